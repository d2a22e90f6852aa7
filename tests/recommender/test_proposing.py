import re
from dataclasses import replace
from datetime import UTC, datetime, timedelta

import numpy as np
import polars as pl
import pytest

import dqdl
import recommender
from dqdl.lint import lint
from recommender.data import scan
from tests.recommender.tables import FIRST_DAY, STAFF, failing, in_some, orders, rules_of


def test_the_ruleset_prints_as_the_commented_file_until_it_is_changed():
    recommendation = recommender.propose(orders())
    ruleset = recommendation.ruleset
    assert str(ruleset) == recommendation.text
    assert (
        '    # "status": category\n    Completeness "status" >= 0.998 labels=["on_fail"="warn"],'
        "  # no nulls in 1,000 rows; leaves room for strays\n"
    ) in str(ruleset)
    assert dqdl.parse(str(ruleset)) == ruleset
    assert str(replace(ruleset, rules=ruleset.rules[2:3])) == "Rules = [\n    ColumnCount = 9\n]\n"


def test_a_key_needs_no_rule_on_nulls_and_gets_no_ceiling():
    rules = [rule for rule in rules_of(recommender.propose(orders())) if "order_id" in rule]
    assert rules == ['IsPrimaryKey "order_id"', 'ColumnValues "order_id" > 0']


def test_composite_key():
    lines = pl.DataFrame(
        [(order, line + 1) for order in range(300) for line in range(order % 4 + 1)], ["order_id", "line"], orient="row"
    )
    assert 'IsPrimaryKey "order_id" "line"' in rules_of(recommender.propose(lines))


def test_with_no_key_a_load_that_ran_twice_still_fails():
    rows = orders().select("status", "amount", "weight")
    assert [rule.split()[0] for rule in failing(pl.concat([rows, rows.head(200)]), recommender.recommend(rows))] == [
        "Uniqueness"
    ]


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("x", STAFF),
        ("x", ["ada@example.org", "bo@example.org"]),
        ("x", ["555-010-1234", "555-010-9876"]),
        ("x", ["12 Elm Road", "7 Oak Lane"]),
        ("x", ["Alice", "Priya", "Bertil"]),
        ("x", ["jsmith", "carol", "steve"]),
        ("x", ["Okafor", "Ferris", "Mandel"]),
        ("x", ["OKAFOR", "FERRIS", "Unassigned"]),
        ("x", ["aquill", "bferris"]),
        ("x", ["Ada White", "Bo Green", "Cy North"]),
        ("x", ["White, Ada", "Green, Bo"]),
        ("x", ["Þórunn", "Çağla"]),
        ("x", ["Min-jun", "Seung-hyun", "Ban Ki-moon"]),
        ("x", ["Okafor-Lind", "Ferris-Roux"]),
        ("x", ["White", "Green", "Okafor"]),
        ("x", ["aquill7", "bferris22", "cy.mandel"]),
        ("x", ["user17", "user342"]),
        ("x", ["A.Q.", "B.J.F."]),
        ("x", ["Open", "Closed", "Billing", "Sales", "Support", "Returns", "Priya Okafor"]),
        ("x", ["/home/aquill/data", "/home/bferris/data"]),
        ("mrn", [482113, 993412]),
        ("initials", ["AQ", "BF"]),
        ("cashier", ["AQ", "BF"]),
        ("first_name", ["Ada", "Bertil"]),
        ("approvedBy", ["aquill", "bferris"]),
        ("patient_id", [48213, 77120]),
    ],
)
def test_identifying_values_stay_out_of_the_file(name, values):
    text = recommender.propose(pl.DataFrame({name: values * 200 + values[:1] * 300})).text
    assert [value for value in values if str(value) in text or (isinstance(value, int) and f"{value:,}" in text)] == []


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("x", ["North", "South", "East", "West"]),
        ("x", ["Awaiting Stock", "Partly Shipped", "Cancelled"]),
        ("x", ["EUR", "USD"]),
        ("x", ["Red", "Green", "Blue"]),
        ("x", ["zone1", "zone2"]),
        ("x", ["Craft-repair", "Adm-clerical", "HS-grad", "Self-emp-inc", "Bachelors"]),
        ("colour", ["White", "Green"]),
        ("city", ["Uppsala", "Porto Alegre"]),
    ],
)
def test_everyday_words_and_sorts_of_things_are_listed(name, values):
    text = recommender.propose(pl.DataFrame({name: values * 200})).text
    assert [value for value in values if value not in text] == []


def test_misspellings_show_among_names_that_are_not_listed():
    data = pl.DataFrame({"x": ["Okafor", "Ferris", "Mandel"] * 100 + ["Quill", "Brandt", "Ueda"]})
    ruleset = recommender.recommend(data)
    assert "Okafor" not in str(ruleset)
    slips = pl.DataFrame({"x": [f"Okaf{a}{b}" for a in "aeiu" for b in "bcdfghjklm"]})
    assert [rule.split()[0] for rule in failing(pl.concat([data, slips]), ruleset)] == ["DistinctValuesCount"]


@pytest.mark.parametrize(
    ("name", "value", "message"), [("amount", 9e7, "far beyond all the others"), ("status", "pakced", "spelled almost")]
)
def test_a_lone_slip_is_pointed_out(name, value, message):
    data = orders()
    data[5, name] = value
    (found,) = recommender.propose(data).findings
    assert (found.columns, found.values) == ((name,), ((value, 1),))
    assert message in found.message


def test_a_placeholder_is_reported_and_capped_but_does_not_widen_the_range():
    data = orders().with_columns(in_some("amount", -999, 100))
    recommendation = recommender.propose(data)
    assert [(each.columns, each.values) for each in recommendation.findings] == [(("amount",), ((-999, 10),))]
    assert '# - "amount": likely placeholders' in recommendation.text
    assert failing(data, recommendation.ruleset) == []
    assert failing(data.with_columns(in_some("amount", -999, 4)), recommendation.ruleset)
    assert failing(data.with_columns(in_some("amount", -5, 999)), recommendation.ruleset)


def test_a_large_table_is_sampled_but_measured_in_full(monkeypatch):
    monkeypatch.setattr(scan, "SAMPLE_ROWS", 1_000)
    data = orders(rows=20_000)
    data[7, "status"], data[8, "order_id"] = "lost", 1
    recommendation = recommender.propose(data)
    assert "a sample of 1,000 rows" in recommendation.text
    assert failing(data, recommendation.ruleset) == []
    assert '"order_id": nearly a key' in recommendation.text
    assert recommender.propose(data).text == recommendation.text


def test_types_held_as_text(tmp_path):
    orders().write_csv(path := tmp_path / "orders.csv")
    recommendation = recommender.propose(path)
    assert {
        'ColumnDataType "order_id" = "INTEGER"',
        'ColumnDataType "placed" = "TIMESTAMP" where "`placed` is not null"',
    } <= set(rules_of(recommendation))
    assert failing(path, recommendation.ruleset) == []


def test_a_stray_word_among_numbers_costs_the_column_no_rule():
    data = orders().with_columns(pl.col("amount").cast(pl.String)).with_columns(in_some("amount", pl.lit("ten"), 999))
    ruleset = recommender.recommend(data)
    assert failing(data, ruleset) == []
    data[1, "amount"] = "-5"
    assert len(failing(data, ruleset)) == 1


def test_a_flag_may_not_stick():
    data = orders().select("order_id", paid=pl.col("amount") > 20)
    assert failing(data.with_columns(paid=False), recommender.recommend(data)) == ['DistinctValuesCount "paid" >= 2']


def test_struct_fields_get_rules():
    nested = orders().select(parcel=pl.struct("status", "weight"))
    assert 'Completeness "parcel.status" >= 0.998' in rules_of(recommender.propose(nested))


def test_a_list_is_closed_unless_a_rare_value_hints_at_more():
    closed = 'ColumnValues "status" in ["new","packed","shipped"] where "`status` is not null"'
    assert closed in rules_of(recommender.propose(orders(rows=100)))
    ruleset = recommender.recommend(orders().with_columns(in_some("status", pl.lit("lost"), 400)))
    assert failing(orders(1).with_columns(in_some("status", pl.lit("held"), 400)), ruleset) == []
    assert failing(orders(1).with_columns(in_some("status", pl.lit("held"), 10)), ruleset)


def test_counts_of_one_are_worded_well():
    assert not re.search(r"\b1 (rows|columns|values)", recommender.propose(pl.DataFrame({"n": [1]})).text)


@pytest.mark.parametrize(
    ("name", "choices", "rows"), [("zip", 20_000, 300), ("postal_code", 90_000, 50), ("x", 90_000, 1_000)]
)
def test_codes_that_seldom_repeat_by_luck_are_no_key(name, choices, rows):
    codes = [f"{code:05}" for code in np.random.default_rng(0).integers(0, choices, rows)]
    recommendation = recommender.propose(orders(rows=rows).select("order_id").with_columns(pl.Series(name, codes)))
    assert (recommendation.profile.columns[1].kind, recommendation.findings) == ("code", ())


def test_a_larger_budget_gives_tighter_bounds():
    def bounds(data, budget):
        return [each.value for each in recommender.recommend(data, false_alarms=budget).rules[0].condition.operands]

    batches = [orders(day) for day in range(4)]
    assert bounds(batches, 0.001)[0] < bounds(batches, 0.15)[0] < bounds(batches, 0.5)[0]
    assert bounds(orders(), 0.001)[1] >= bounds(orders(), 0.15)[1] > bounds(orders(), 0.5)[1]


def test_bounds_follow_a_trend():
    growing = [orders(day, rows=round(200 * 1.2**day)) for day in range(10)]
    assert "RowCount" not in " ".join(failing(growing[-1], recommender.recommend(growing[:-2])))


def test_cutting_by_a_date_gives_the_rules_of_the_batches():
    days = [orders(day, rows=200) for day in range(4)]
    cut = recommender.propose(pl.concat(days[::-1]), batch_by="placed", latest=3)
    assert cut.ruleset == recommender.recommend(days[1:])
    assert "only the latest 3 of 4 batches" in cut.basis
    assert recommender.propose(pl.concat(days), batch_by="placed", period="week").batches == 2


def test_one_days_rows_are_read_as_the_whole_file_is(tmp_path):
    path = tmp_path / "days.csv"
    path.write_text("on,n\n" + "".join(f"5/{day}/2011,{n}\n" for day in (1, 2, 31) for n in range(5)) + ",7\n")
    recommendation = recommender.propose(path, batch_by="on")
    assert (recommendation.batches, recommendation.findings) == (3, ())
    assert 'the rows with no "on" (1) were left out' in recommendation.basis


@pytest.mark.parametrize("nullable", [False, True])
def test_foreign_keys(nullable):
    random = np.random.default_rng(0)
    references = {"shops": pl.DataFrame({"id": range(1, 41)})}
    sales = pl.DataFrame({"shop_id": random.integers(1, 41, 500), "quantity": random.integers(1, 30, 500)})
    sales = sales.with_columns(in_some("shop_id", None)) if nullable else sales
    recommendation = recommender.propose(sales, references=references)
    key, _ = (rule for rule in rules_of(recommendation) if "shops" in rule)
    assert "--ref shops=DATA" in recommendation.basis
    assert failing(sales, recommendation.ruleset, references=references) == []
    sales[1, "shop_id"] = 99
    assert failing(sales, recommendation.ruleset, references=references) == [key]


def test_orphans_are_reported():
    sales = pl.DataFrame({"shop_id": [*range(1, 50), 77] * 4})
    found = recommender.propose(sales, references={"shops": pl.DataFrame({"id": range(1, 50)})}).findings
    assert list(map(str, found)) == ['"shop_id": 2% of the values are not in shops']


@pytest.mark.parametrize("days", [[60], [0, 60]], ids=["one load", "whole table"])
def test_freshness(days):
    data, now = pl.concat([orders(day, 100) for day in days]), (FIRST_DAY + timedelta(62)).replace(tzinfo=UTC)
    ruleset = recommender.recommend(data, freshness=True, now=now)
    assert failing(data, ruleset, now=now + timedelta(1)) == []
    assert len(failing(data, ruleset, now=now + timedelta(10))) == 1


def test_what_was_asked_for_and_could_not_be_given_is_said():
    references = {"shops": pl.DataFrame({"id": ["x", "y"]})}
    batches = [orders(rows=rows).drop("email") for rows in (5, 200)]
    found = recommender.propose(batches, references=references, freshness=True).findings
    assert "--ref" not in recommender.propose(batches, references=references).basis
    assert [each.message.split(", so ")[-1] for each in found] == [
        "some may be incomplete",
        "no column was found to be a foreign key into shops",
        "tighten the rule on freshness",
    ]


def test_dynamic_rules_pass_a_first_run_and_then_follow_the_history(tmp_path):
    ruleset = recommender.recommend(orders(), dynamic=True)
    options = {"history": dqdl.History(tmp_path / "history.db"), "dataset": "orders"}
    assert lint(str(ruleset)) == []
    assert failing(orders(0, 9_000), ruleset, now=datetime(2024, 1, 1), **options) == []
    assert failing(orders(1), ruleset, now=datetime(2024, 1, 2), **options) == ["RowCount > min(last(7)) * 0.6"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"false_alarms": 5}, "at most 0.5, not 5"),
        ({"batch_by": "plced"}, 'did you mean "placed"'),
        ({"batch_by": "status", "period": "week"}, "not all the values .* are dates"),
        ({"period": "week"}, "needs a column"),
        ({"batch_by": "placed", "period": "year"}, "day, week or month"),
        ({"batch_by": "placed", "latest": 0}, "at least 1 batch"),
    ],
)
def test_bad_options(options, message):
    with pytest.raises(dqdl.UsageError, match=message):
        recommender.propose(orders(rows=10), **options)
