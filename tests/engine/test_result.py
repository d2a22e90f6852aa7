import json
import pickle

import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import dqdl
from tests.helpers import run, write

DATA = {"id": [1, 2, 2, 4], "mail": ["a", None, "secret", "d"], "n": [1, 1, 1, -1]}


def labelled(rule, on_fail):
    return f'{rule} labels=["on_fail"="{on_fail}"]'


@pytest.mark.parametrize("make", [pl.DataFrame, pl.LazyFrame, pa.table, pd.DataFrame])
def test_frames(make):
    result = run(make(DATA), 'IsComplete "mail"', 'Sum "n" = 2')
    assert (result.passed, result.score, bool(result)) == (False, 0.5, False)


def test_rules_as_text_path_or_ruleset(tmp_path):
    text = "Rules = [RowCount = 4]"
    for rules in (text, write(tmp_path, "r.dqdl", text), dqdl.parse(text)):
        assert dqdl.evaluate(pl.DataFrame(DATA), rules).passed


@pytest.mark.parametrize("option", [{"composite": "rows"}, {"engine": "duck"}, {"references": {"Primary": DATA}}])
def test_a_bad_option_is_refused(option):
    with pytest.raises(dqdl.UsageError):
        run(DATA, "RowCount > 0", **option)


def test_glues_shape():
    shown = dqdl.evaluate(
        pl.DataFrame(DATA), 'DefaultLabels = ["team"="a"] Rules = [IsComplete "mail"] Analyzers = [Sum "n"]'
    ).to_dict()
    assert shown["Score"] == 0
    assert (
        shown["RuleResults"][0].items()
        >= {
            "Name": "Rule_1",
            "Description": 'IsComplete "mail"',
            "Result": "FAIL",
            "EvaluatedMetrics": {"Column.mail.Completeness": 0.75},
            "Labels": {"team": "a"},
        }.items()
    )
    assert shown["AnalyzerResults"] == [
        {"Name": "Analyzer_1", "Description": 'Sum "n"', "EvaluatedMetrics": {"Column.n.Sum": 2.0}}
    ]


def test_values_travel_only_when_asked():
    result = run(DATA, 'ColumnLength "mail" < 2', 'Mean "mail" > 0', '(ColumnValues "mail" = "a") and (RowCount > 0)')
    with pytest.raises(dqdl.DataQualityError) as raised:
        result.raise_if_failed()
    assert "secret" not in json.dumps(result.to_dict()) + str(raised.value) + repr(result)
    assert all("secret" in json.dumps(rule) for rule in result.to_dict(values=True)["RuleResults"])


def test_each_rule_is_in_exactly_one_list():
    rules = ['IsUnique "id"', "RowCount > 9", 'IsComplete "nope"']
    rows = run(DATA, *rules).rows().collect()
    assert rows.select(list(DATA)).to_dict(as_series=False) == DATA
    assert rows.row(1)[3:] == ([], rules[:1], rules[1:], "Failed")
    assert rows.row(0)[3:] == (rules[:1], [], rules[1:], "Passed")


def test_checking_marked_rows_again_marks_them_anew():
    again = run(run(DATA, 'IsUnique "id"').rows(), "RowCount = 4").rows().collect()
    assert (again.width, set(again["DataQualityEvaluationResult"])) == (7, {"Passed"})


def test_rows_of_a_ruleset_with_only_analyzers_or_of_no_rows():
    assert dqdl.evaluate(pl.DataFrame(DATA), "Analyzers = [RowCount]").rows().collect().row(0)[3:] == (
        [],
        [],
        [],
        "Passed",
    )
    assert run(pl.DataFrame(DATA).clear(), 'IsUnique "id"').rows().collect().shape == (0, 7)


def test_split_quarantines_only_for_failed_quarantine_rules():
    load, rejected = run(
        DATA,
        labelled('IsUnique "id"', "quarantine"),
        labelled('ColumnValues "n" > 0 with threshold > 0.5', "quarantine"),
        labelled('ColumnValues "id" > 1', "warn"),
        labelled('IsComplete "nope"', "warn"),
    ).split()
    assert load.collect().to_dict(as_series=False) == {"id": [1, 4], "mail": ["a", "d"], "n": [1, -1]}
    assert rejected.collect()["DataQualityRulesFail"].list.len().to_list() == [1, 1]


@pytest.mark.parametrize(
    "rule",
    [
        'IsUnique "id"',
        labelled("RowCount > 9", "quarantine"),
        labelled('IsComplete "nope"', "quarantine"),
        labelled('Completeness "id" < 0.5', "quarantine"),
    ],
)
def test_split_raises_where_a_gate_would_halt(rule):
    with pytest.raises(dqdl.DataQualityError) as raised:
        run(DATA, rule).split()
    assert str(pickle.loads(pickle.dumps(raised.value))) == str(raised.value)


def test_split_of_good_data_loads_it_all():
    load, rejected = run(DATA, "RowCount = 4").split()
    assert (load.collect().height, rejected.collect().height) == (4, 0)


@pytest.mark.parametrize(("name", "read"), [("r.parquet", pl.read_parquet), ("r.jsonl", pl.read_ndjson)])
def test_rows_to_a_file(tmp_path, name, read):
    result = run(DATA, 'IsUnique "id"', "RowCount > 0")
    result.write_rows(tmp_path / name)
    assert read(tmp_path / name).to_dicts() == result.rows().collect().to_dicts()
    assert [path.name for path in tmp_path.iterdir()] == [name]


def test_rows_to_csv_keep_the_files_characters_and_run_no_formula(tmp_path):
    source = write(tmp_path, "in.csv", "price,note\n9.50,=1+1\n-1.00,+31 6 1234\n2.00,@SUM(A1)\n")
    run(source, 'ColumnValues "price" > 0').write_rows(tmp_path / "out.csv")
    rows = pl.read_csv(tmp_path / "out.csv", infer_schema=False)
    assert rows["price"].to_list() == ["9.50", "-1.00", "2.00"]
    assert rows["note"].to_list() == ["'=1+1", "+31 6 1234", "'@SUM(A1)"]
    assert json.loads(rows["DataQualityRulesFail"][1]) == ['ColumnValues "price" > 0']


def test_nested_rows_to_csv(tmp_path):
    run({"tags": [["a"], None], "raw": [b"\x01", b""]}, "RowCount > 0").write_rows(tmp_path / "out.csv")
    assert pl.read_csv(tmp_path / "out.csv", infer_schema=False).row(0)[:2] == ('["a"]', "01")


def test_rows_never_overwrite_the_input(tmp_path):
    source = write(tmp_path, "in.csv", "n\n1\n")
    with pytest.raises(dqdl.UsageError, match="part of the data"):
        run(source, "RowCount > 0").write_rows(source)
    assert source.read_text() == "n\n1\n"


def test_rows_to_json_lines_lose_no_float(tmp_path):
    run({"x": [float("nan"), float("-inf"), 0.5, None], "b": [b"\x01"] * 4}, "RowCount > 0").write_rows(
        tmp_path / "r.jsonl"
    )
    rows = [json.loads(line) for line in (tmp_path / "r.jsonl").read_text().splitlines()]
    assert [(row["x"], row["b"]) for row in rows] == [("NaN", "01"), ("-Infinity", "01"), (0.5, "01"), (None, "01")]


def test_a_table_without_columns_has_no_rows():
    assert run({}, "RowCount = 0").rows().collect().height == 0


def test_an_operands_label_can_only_make_a_composite_stricter():
    def passed(default, inner):
        rule = f"""({labelled('IsUnique "id"', inner)}) and (RowCount > 0)"""
        return dqdl.evaluate(pl.DataFrame(DATA), f'DefaultLabels = ["on_fail"="{default}"] Rules = [{rule}]').passed

    assert [passed("warn", "halt"), passed("halt", "warn"), passed("warn", "warn")] == [False, False, True]


@pytest.mark.parametrize("filtered_rows", ["passed", "skipped"])
def test_rows_are_marked_alike_from_what_the_check_remembered(filtered_rows):
    data = pl.DataFrame({"id": [1, 2, 2, 4, None] * 3, "kind": ["a", "b", None] * 5})
    rules = ['IsUnique "id" where "kind = \'a\'"', '(IsComplete "id") and (IsComplete "kind")', 'IsComplete "id"']

    def marks(label):
        text = "Rules = [" + ", ".join(f'{rule} labels=["on_fail"="{label}"]' for rule in rules) + "]"
        rows = dqdl.evaluate(data, text, filtered_rows=filtered_rows).rows()
        return rows.select("id", pl.col(pl.List(pl.String)).list.len()).collect()

    assert marks("quarantine").equals(marks("halt"))


def test_rows_never_go_where_the_next_check_would_count_them(tmp_path):
    source = write(tmp_path, "data/in.csv", "n\n1\n")
    with pytest.raises(dqdl.UsageError, match="data's folder"):
        run(source.parent, "RowCount > 0").write_rows(source.with_name("out.csv"))
    run(source, "RowCount > 0").write_rows(source.with_name("beside.csv"))
    assert sorted(path.name for path in source.parent.iterdir()) == ["beside.csv", "in.csv"]


@pytest.mark.parametrize("changed", ["data.csv", "shops.csv"])
def test_rows_are_not_handed_over_from_a_file_that_has_changed(tmp_path, changed):
    data, shops = tmp_path / "data.csv", tmp_path / "shops.csv"
    for path in (data, shops):
        path.write_text("v\n1\n")
    result = dqdl.evaluate(data, 'Rules = [ReferentialIntegrity "v" "s.v" = 1]', references={"s": shops})
    kept, _ = result.split()
    assert kept.collect().rows() == [(1,)]
    (tmp_path / changed).write_text("v\n-2\n")
    for hand_over in (result.split, result.rows, lambda: result.write_rows(tmp_path / "rows.csv")):
        with pytest.raises(dqdl.SourceError, match=f"{changed} has changed"):
            hand_over()
    with pytest.raises((dqdl.SourceError, pl.exceptions.PolarsError), match="has changed"):
        kept.collect()
