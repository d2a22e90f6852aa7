"""What a rule by segment says, and which rules can be."""

import json
import pickle

import polars as pl
import pytest

import dqdl
from dqdl.lint import lint
from dqdl.results.samples import failing_rows
from dqdl.vocabulary.segments import MOST_SEGMENTS
from dqdl_cli.main import main
from tests.helpers import judge, run, write

BY = 'labels=["by"="carrier"]'
FLIGHTS = pl.DataFrame(
    {
        "id": range(10),
        "carrier": ["AA"] * 4 + ["UA"] * 4 + [None] * 2,
        "delay": [1, 2, 3, None, 1, None, None, 9, None, None],
    }
)


def test_it_fails_if_any_segment_does_and_names_the_worst_first():
    rule = judge(FLIGHTS, f'Completeness "delay" > 0.6 {BY}')
    assert rule.message.splitlines() == [
        "failed in 2 of 3 segments",
        "carrier=null: observed 0, expected > 0.6; 2 of 2 rows (100%) null",
        "carrier=UA: observed 0.5, expected > 0.6; 2 of 4 rows (50%) null",
    ]
    assert (rule.outcome, rule.evidence.failed, rule.columns) == ("FAIL", 5, ["delay", "carrier"])


def test_a_rule_that_passes_shows_the_segment_that_came_nearest_to_failing():
    rule = judge(FLIGHTS, f"RowCount > 1 {BY}")
    assert (rule.outcome, rule.message, rule.observed) == ("PASS", "", "2")


def test_only_the_failing_rows_of_failing_segments_are_quarantined_and_sampled():
    result = run(FLIGHTS, 'Completeness "delay" > 0.6 labels=["by"="carrier", "on_fail"="quarantine"]')
    assert result.split()[1].collect()["id"].to_list() == [5, 6, 8, 9]
    assert [row.cells[0] for row in failing_rows(result.engine, result.rules, ["id"], 9)[0]] == [5, 6, 8, 9]


def test_a_segment_that_cannot_be_judged_is_not_passed_over():
    rule = judge(FLIGHTS, f'Mean "delay" < 9 {BY}')
    assert (rule.outcome, rule.message.splitlines()[0]) == ("ERROR", "could not run in 1 of 3 segments")
    with pytest.raises(dqdl.DataQualityError):
        run(FLIGHTS, 'Uniqueness "delay" < 1 labels=["by"="carrier", "on_fail"="quarantine"]').split()


def test_an_empty_table_does_not_pass_for_want_of_segments():
    result = run(FLIGHTS.clear(), f"RowCount > 0 {BY}", f'IsComplete "id" {BY}')
    assert [rule.outcome for rule in result.rules] == ["FAIL", "ERROR"]


@pytest.mark.parametrize(
    ("rule", "message"),
    [
        ('RowCount > 0 labels=["by"="carier"]', 'did you mean "carrier"?'),
        ('RowCount > 0 labels=["by"="legs"]', "to segment by"),
        (f'IsComplete "dealy" {BY}', 'did you mean "delay"?'),
    ],
)
def test_a_wrong_column_is_said_once(rule, message):
    table = FLIGHTS.with_columns(legs=[1])
    found = judge(table, rule)
    assert (found.outcome, found.message.count(message)) == ("ERROR", 1)
    assert any(message in each.message for each in lint(f"Rules = [{rule}]", data=dqdl.read(table)))


def test_the_option_and_the_default_label_reach_each_rule_that_can_take_them():
    rules = 'RowCount > 1, ColumnCount > 1, RowCount > 1 labels=["by"="delay"], RowCount > 1 labels=["by"=""]'
    for result in (
        dqdl.evaluate(FLIGHTS, f"Rules = [{rules}]", by="carrier"),
        dqdl.evaluate(FLIGHTS, f'DefaultLabels = ["by"="carrier"] Rules = [{rules}]'),
    ):
        assert [rule.segments and rule.segments.columns for rule in result.rules] == [
            ("carrier",),
            None,
            ("delay",),
            None,
        ]
    with pytest.raises(dqdl.UsageError, match='did you mean "carrier"'):
        run(FLIGHTS, "RowCount > 1", by=["carier"])


def test_a_column_may_have_a_comma_or_lie_in_a_struct():
    table = pl.DataFrame({"a,b": [1, 1, 2], "to": [{"town": "x"}, {"town": "y z"}, {"town": "null"}]})
    names = ["a,b=1, to.town=x", "a,b=1, to.town=y z", 'a,b=2, to.town="null"']
    for result in (
        run(table, 'RowCount > 0 labels=["by"="`a,b`, to.town"]'),
        run(table, "RowCount > 0", by=["a,b", "to.town"]),
    ):
        assert [each.name for each in result.rules[0].segments.results] == names


def test_an_operand_can_have_segments_of_its_own():
    rule = judge(FLIGHTS, f"(RowCount > 2 {BY}) and (RowCount > 9)")
    assert ([each.outcome for each in rule.operands], "carrier=null" in rule.message) == (["FAIL", "PASS"], True)


@pytest.mark.parametrize(
    "rule",
    [
        "ColumnCount > 1",
        'DetectAnomalies "ColumnCount"',
        'RowCountMatch "other" = 1',
        'CustomSql "select max(id) from primary" > 1',
        'CustomSql "select count(*) from primary where id > 1 group by id" > 1',
        '((RowCount > 1) and (ColumnExists "id"))',
        f"((RowCount > 1 {BY}) and (RowCount > 2))",
    ],
)
def test_the_label_is_refused_where_it_could_not_be_obeyed(rule):
    with pytest.raises(dqdl.RulesetError, match=r"no segments|and for its operand"):
        dqdl.parse(f"Rules = [{rule} {BY}]")


def test_lint_says_what_glue_would_do():
    text = f'Rules = [RowCount > 1 {BY}, DetectAnomalies "RowCount" where "a > 1", '
    text += 'ReferentialIntegrity "a" "b.a" = 1 where "a > 1"]'
    assert [(each.severity, each.message) for each in lint(text)] == [
        ("warning", 'Glue ignores the label "by", and judges the whole table'),
        ("warning", 'Glue refuses "where" on DetectAnomalies'),
        ("warning", 'Glue refuses "where" on ReferentialIntegrity'),
    ]


def test_past_the_limit_the_rule_is_refused_and_the_others_are_judged():
    result = run({"id": range(MOST_SEGMENTS + 1)}, 'RowCount > 0 labels=["by"="id"]', "RowCount > 0")
    assert [rule.outcome for rule in result.rules] == ["ERROR", "PASS"]
    assert f"more than {MOST_SEGMENTS:,} segments" in result.rules[0].message


def test_the_command_names_segments_and_no_other_value(tmp_path, capsys):
    data = write(tmp_path, "t.csv", "carrier,code\nAA,x\nUA,secret\nUA,secret\n")
    rules = write(tmp_path, "r.dqdl", 'Rules = [ColumnValues "code" = "x"]')
    command = ["check", str(data), "--rules", str(rules), "--by", "carrier"]
    assert main([*command, "--format", "json", "--html", str(tmp_path / "page.html")]) == 1
    output = capsys.readouterr().out
    segments = json.loads(output)["RuleResults"][0]["Segments"]
    assert [(each["Values"], each["Rows"], each["Result"]) for each in segments] == [
        ({"carrier": "UA"}, 2, "FAIL"),
        ({"carrier": "AA"}, 1, "PASS"),
    ]
    assert "secret" not in output
    assert "--by=carrier" in (tmp_path / "page.html").read_text()
    assert main(command) == 1
    assert '"secret" (2 rows)' in capsys.readouterr().out


def test_a_detached_result_keeps_its_segments():
    result = pickle.loads(pickle.dumps(run(FLIGHTS, f'IsComplete "delay" {BY}').detached()))
    assert [each.name for each in result.rules[0].segments.failing] == ["carrier=null", "carrier=UA", "carrier=AA"]


@pytest.mark.parametrize(("other", "is_noted"), [("1.10", True), ("1.2", False)])
def test_two_spellings_that_make_one_segment_are_noted(tmp_path, other, is_noted):
    data = write(tmp_path, "a.csv", "carrier,delay\n" + "1.1,5\n" * 19 + f"{other},5\n,5\n")
    assert ("are one in 1 segment" in judge(data, f'IsComplete "delay" {BY}').message) is is_noted


def test_the_option_names_the_rules_that_it_cannot_reach():
    result = run(FLIGHTS, "RowCount > 0", "ColumnCount = 3", by=["carrier"])
    assert result.notes == ["judged on the whole table, having no segments: ColumnCount"]


@pytest.mark.parametrize("key", ["By", "group_by", "segment by"])
def test_lint_warns_of_a_label_that_is_nearly_by(key):
    (found,) = lint(f'Rules = [RowCount > 0 labels=["{key}"="carrier"]]')
    assert "sets no segments" in found.message
