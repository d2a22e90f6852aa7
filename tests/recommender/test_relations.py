"""Rules between columns and within segments catch damage that leaves each column looking as it did."""

import uuid
from datetime import date, datetime, timedelta

import numpy as np
import polars as pl
import pytest

import recommender
from dqdl.lint import lint
from tests.recommender.tables import failing, in_some, orders, outcome, rules_of

PORTS = ["AMS", "BCN", "CPH", "DUB", "FCO", "HEL"]
REGIONS = ["north", "south", "east", "west", "central", "urban", "rural", "foreign"]


def shipments(seed=0, rows=1_500):
    random = np.random.default_rng(seed)
    product, origin, to = random.integers(0, 40, rows), random.integers(0, 6, rows), random.integers(0, 6, rows)
    status = random.choice(["new", "packed", "shipped"], rows)
    placed = pl.Series([date(2024, 1, 1) + timedelta(int(days)) for days in random.integers(0, 300, rows)])
    has_coupon = pl.Series(random.random(rows) < 0.6)
    return pl.DataFrame(
        {
            "product_code": [f"P{each:03}" for each in product],
            "product": [f"Widget model {chr(65 + each % 26)}{each}" for each in product],
            "quantity": random.integers(1, 30, rows),
            "price": random.uniform(5, 60, rows).round(2),
            "fee": random.uniform(1, 9, rows).round(2),
            "origin": np.array(PORTS)[origin],
            "destination": np.array(PORTS)[to],
            "distance": 300 + 97 * origin + 613 * to,
            "region": random.choice(REGIONS, rows, p=[0.3, 0.2, 0.15, 0.1, 0.1, 0.06, 0.06, 0.03]),
            "status": status,
            "placed": placed,
            "coupon": random.integers(1, 9, rows),
            "saving": random.uniform(1, 5, rows).round(2),
        }
    ).with_columns(
        pl.when(has_coupon).then(pl.col("coupon", "saving")),
        total=(pl.col("quantity") * pl.col("price") + pl.col("fee")).round(2),
        tax=(pl.col("price") * 0.19).round(2),
        month=pl.col("placed").dt.month(),
        shipped=pl.when(pl.col("status") == "shipped").then(pl.col("placed") + pl.duration(days="quantity")),
    )


@pytest.fixture(scope="module", params=[1, 5], ids=["one batch", "history"])
def ruleset(request):
    return recommender.recommend([shipments(seed) for seed in range(request.param)])


def test_clean_batches_pass_and_lint_is_silent(ruleset):
    assert [failing(shipments(seed), ruleset) for seed in (10, 11, 12)] == [[]] * 3
    assert lint(str(ruleset)) == []


@pytest.mark.parametrize("name", ["total", "tax", "month", "product", "distance", "saving", "shipped"])
def test_values_that_trade_rows_are_caught(ruleset, name):
    damaged = shipments(10).with_columns(in_some(name, pl.col(name).reverse(), 10))
    assert [rule for rule in failing(damaged, ruleset) if name in rule]


def in_port(name, change):
    return pl.when(pl.col("origin") == "DUB").then(change).otherwise(pl.col(name)).alias(name)


@pytest.mark.parametrize(
    "damage",
    [
        lambda rows: rows.with_columns(in_port("coupon", None), in_port("saving", None)),
        lambda rows: rows.with_columns(in_port("saving", pl.col("saving") / 10)),
        lambda rows: rows.filter(pl.col("region") != "foreign"),
    ],
    ids=["nulls", "level", "presence"],
)
def test_a_fault_in_one_small_segment_is_caught(ruleset, damage):
    assert [rule for rule in failing(damage(shipments(10)), ruleset) if "having" in rule or "Distinct" in rule]


def test_a_relation_that_nearly_holds_is_a_finding_with_its_rows():
    data = shipments().with_columns(in_some("total", 1.0, 100), in_some("product", pl.lit("Gadget"), 1_500))
    findings = {each.columns[:2]: each for each in recommender.propose(data).findings}
    where = "abs(`total` - (`quantity` * `price` + `fee`)) > 0.015"
    assert findings["total", "quantity"].message.endswith(f"but for 15 rows: those where {where}")
    assert [each.value for each in findings["product_code", "product"].values] == [data[0, "product_code"]]


def test_chance_gives_no_relation():
    """A near-unique left side and a skewed right side both seem to fix, or follow from, anything."""
    random = np.random.default_rng(0)
    data = pl.DataFrame(
        {
            "ticket": [f"T{each:06}" for each in random.integers(0, 50_000, 2_000)],
            "flag": random.choice(["ok", "bad"], 2_000, p=[0.995, 0.005]),
            "shop": random.choice(PORTS, 2_000),
            **{name: random.integers(0, 3, 2_000) * (random.random(2_000) < 0.02) for name in "abc"},
        }
    )
    assert [rule for rule in rules_of(recommender.propose(data)) if "distinct" in rule or "RowCount = 0" in rule] == []


@pytest.mark.parametrize(
    ("name", "values", "allowed", "impossible"),
    [
        ("month", [3, 4], 12, 13),
        ("start_hour", list(range(8, 18)), 0, 24),
        ("lat", [40.1 + n / 50 for n in range(50)], -33.9, 90.5),
        ("humidity", [30.5 + n for n in range(50)], 100.0, 100.5),
        ("dep_time", [100 * hour + minute for hour in range(6, 20) for minute in (0, 15, 45)], 5, 2460),
    ],
)
def test_a_known_meaning_gives_the_real_domain(name, values, allowed, impossible):
    data = pl.DataFrame({name: np.random.default_rng(0).choice(values, 600)})
    ruleset = recommender.recommend(data)
    outcomes = [outcome(data.with_columns(in_some(name, value, 999)), ruleset) for value in (allowed, impossible)]
    assert outcomes == ["passes", "stops"]


@pytest.mark.parametrize(
    ("name", "seen", "real"), [("country", ["DE", "FR"], "PT"), ("currency", ["EUR", "USD"], "CHF")]
)
def test_a_new_code_of_the_standard_only_warns(name, seen, real):
    data = pl.DataFrame({name: np.random.default_rng(0).choice(seen, 600)})
    ruleset = recommender.recommend(data)
    assert lint(str(ruleset)) == []
    outcomes = [outcome(data.with_columns(in_some(name, pl.lit(code), 10)), ruleset) for code in (real, "QQQ")]
    assert outcomes == ["warns", "stops"]


def test_a_name_alone_gives_no_domain():
    random = np.random.default_rng(0)
    data = pl.DataFrame(
        {"month": random.integers(1, 200, 500), "pct_change": random.uniform(1, 40, 500), "country": "Peru"}
    )
    assert [
        rule for rule in rules_of(recommender.propose(data)) if " 0 and 13" in rule or ' 100"' in rule or "$" in rule
    ] == []


def test_ids_get_their_form_and_no_mean():
    random = np.random.default_rng(0)
    ids = [str(uuid.UUID(bytes=random.bytes(16))) for _ in range(500)]
    rules = rules_of(recommender.propose(pl.DataFrame({"id": ids, "flight": random.integers(1, 900, 500)})))
    assert 'ColumnValues "id" matches "[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}"' in rules
    assert not [rule for rule in rules if rule.startswith("Mean")]


def test_a_small_table_has_its_key():
    assert 'IsPrimaryKey "port"' in rules_of(
        recommender.propose(pl.DataFrame({"port": PORTS, "gates": [9, 9, 4, 2, 7, 4]}))
    )


@pytest.mark.parametrize("nullable", [False, True])
def test_a_foreign_key_of_two_columns(nullable):
    data = shipments().select("origin", "destination")
    references = {"routes": data.unique(maintain_order=True).filter(pl.col("origin") != pl.col("destination"))}
    data = data.filter(pl.col("origin") != pl.col("destination"))
    data = data.with_columns(in_some("origin", None)) if nullable else data
    ruleset = recommender.recommend(data, references=references)
    assert lint(str(ruleset)) == failing(data, ruleset, references=references) == []
    data[1, "destination"] = data[1, "origin"]
    assert ["routes" in rule for rule in failing(data, ruleset, references=references)] == [True]


def test_a_coarse_column_that_rises_with_another_has_no_rate():
    random = np.random.default_rng(0)
    hour = random.integers(5, 24, 2_000)
    table = pl.DataFrame({"departure": hour * 100 + random.integers(0, 60, 2_000), "slot": hour})
    assert "computed" not in recommender.propose(table).text


def test_the_date_of_a_timestamp_needs_no_rule_on_their_order():
    table = pl.concat(orders(day, 100) for day in range(9)).select("placed", day=pl.col("placed").dt.date())
    relations = [rule for rule in rules_of(recommender.propose(table)) if rule.startswith("RowCount = 0")]
    assert relations == ['RowCount = 0 where "`day` <> to_date(`placed`)"']


def test_what_rows_of_one_moment_mostly_share_is_no_rule():
    random = np.random.default_rng(0)
    calls = np.repeat(np.arange(400), 3)
    kinds = np.where(random.random(1_200) < 0.02, "other", random.choice(["fire", "theft", "noise"], 400)[calls])
    data = pl.DataFrame({"called": pl.from_epoch(pl.Series(1_700_000_000 + 977 * calls)), "kind": kinds})
    assert "mostly follows" not in str(recommender.recommend(data))
    named = data.with_columns(called=pl.Series([f"C-{call:04}" for call in calls]))
    assert "mostly follows" in str(recommender.recommend(named))


def test_a_key_is_made_of_ids_rather_than_of_a_moment():
    random, rows = np.random.default_rng(0), 6_000
    basket = np.arange(rows) // 6
    lines = pl.DataFrame(
        {
            "paid_at": [
                datetime(2024, 1, 1) + timedelta(seconds=97 * int(each // 2 if each < 40 else each)) for each in basket
            ],
            "basket_id": basket,
            "product_id": np.concatenate([random.choice(100, 12, replace=False) for _ in range(rows // 12)]),
        }
    )
    assert 'IsPrimaryKey "basket_id" "product_id"' in str(recommender.recommend(lines))


@pytest.mark.parametrize(("every", "has_rule"), [(300, True), (28, False)])
def test_a_dependency_with_many_exceptions_is_only_a_finding(every, has_rule):
    rows = shipments().select("product_code", "product")
    found = recommender.propose(rows.with_columns(in_some("product", pl.lit("Other thing"), every)))
    assert any("nearly fixes" in each.message for each in found.findings)
    assert ("it mostly follows from" in found.text) is has_rule


@pytest.mark.parametrize("has_opened", [False, True])
def test_one_of_many_shops_may_close_only_where_shops_have_come_and_gone(has_opened):
    def day(shops):
        return pl.DataFrame({"shop": [f"S{each:02}" for each in shops] * 60, "paid": 1.5})

    rules = recommender.recommend([day(range(20 + (has_opened and night > 2))) for night in range(8)])
    lost = [[each for each in failing(day(range(gone, 20)), rules) if "DistinctValuesCount" in each] for gone in (1, 2)]
    assert list(map(bool, lost)) == [not has_opened, True]
