"""Contracts as rules, and rules as contracts."""

from pathlib import Path

import polars as pl
import pytest
import yaml

import dqdl
from dqdl_cli.main import main

CASES = [
    ("required: true", [1], [None, 1]),
    ("unique: true", [1, None, None], [1, 1]),
    ("primaryKey: true", [1, 2], [1, None]),
    ("logicalType: integer", ["1", "5000000000", None], ["1", "n/a"]),
    ("logicalType: integer, physicalType: double", [1.0, None], [1.5]),
    ("logicalType: number", [1.5, None], ["1.5", "x"]),
    ("logicalType: number, physicalType: 'numeric(4,2)'", [10.25], [10.255]),
    ("physicalType: decimal", [10.2555], ["x"]),
    ("logicalType: boolean", [True, None], ["perhaps"]),
    ("logicalType: date", ["2026-01-31", None], ["2026-01-31 10:00:00"]),
    ("logicalType: date, physicalType: timestamp", ["2026-01-31 10:00:00"], ["2026-02-30"]),
    ("logicalType: date, logicalTypeOptions: {format: dd/MM/yyyy}", ["31/01/2026"], ["01/31/2026"]),
    ("logicalType: timestamp, physicalType: odd_type", ["2026-01-31T10:00:00Z"], ["soon"]),
    ("logicalType: string, physicalType: VARCHAR(2)", ["ab", None], ["abc"]),
    ("logicalType: array", [[1], None], [1]),
    ("logicalType: object", [{"a": 1}], ["a"]),
    ("enum: [{value: a}]", ["a", None], ["b"]),
    ("logicalTypeOptions: {minimum: 1, exclusiveMaximum: 3}", [1, None], [3]),
    ("logicalTypeOptions: {pattern: 'b$', maxLength: 3}", ["ab", None], ["ba"]),
    ("relationships: [{to: parents.id}]", [1, None], [3]),
    ("quality: [{metric: nullValues, unit: percent, mustBeLessOrEqualTo: 50}]", [1, None], [1, None, None]),
    ("quality: [{metric: missingValues, arguments: {missingValues: [null, '']}, mustBe: 0}]", ["a"], [""]),
    (
        "quality: [{metric: invalidValues, arguments: {validValues: [a]}, mustBeBetween: [0, 1]}]",
        ["b", None],
        ["b", "b"],
    ),
    ("quality: [{metric: duplicateValues, mustBe: 1}]", [1, 1, 1, None, None], [1, 1, 2, 2]),
    ("quality: [{type: sql, query: 'select max({property}) from {object}', mustNotBeBetween: [2, 3]}]", [4], [3]),
    ("quality: [{type: sql, query: \"select count(*) from t where t.c = 'from t'\", mustBe: 0}]", ["a"], ["from t"]),
]


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def imported(check):
    tables = f"[{{name: t, properties: [{{name: c, {check}}}]}}, {{name: parents, properties: [{{name: id}}]}}]"
    Path("c.yaml").write_text(f"apiVersion: v3.1.0\nkind: DataContract\nschema: {tables}\n")
    return main(["import", "odcs", "c.yaml"])


def checked(values):
    return dqdl.evaluate(
        pl.DataFrame({"c": values}), Path("rules/t.dqdl"), references={"parents": pl.DataFrame({"id": [1]})}
    )


@pytest.mark.parametrize(("check", "good", "bad"), CASES, ids=[case[0] for case in CASES])
def test_the_verdicts_are_the_contracts(check, good, bad):
    assert imported(check) == 0
    assert checked(good).score == 1
    assert [rule.outcome for rule in checked(bad).blocking] == ["FAIL"]


def test_a_low_severity_only_warns():
    assert imported("quality: [{metric: nullValues, mustBe: 0, severity: Warning}]") == 0
    assert checked([None, 1]).summary == "1 passed, 0 failed, 1 gave a warning"


@pytest.mark.parametrize(
    "check",
    [
        "quality: [{type: text, description: It is right}]",
        "quality: [{type: custom, engine: soda, implementation: x}]",
        "quality: [{metric: nullValues}]",
        "quality: [{metric: invalidValues, arguments: {validValues: [a, NO]}, mustBe: 0}]",
        "logicalTypeOptions: {format: email}",
        "logicalType: time",
        "physicalType: geometry",
        "logicalType: array, items: {logicalType: integer}",
        "properties: [{name: inner, required: true}]",
    ],
)
def test_what_cannot_be_carried_over_is_listed(check, capsys):
    assert imported(check) == 1
    assert "not carried over: t.c" in capsys.readouterr().err


@pytest.mark.parametrize(
    "head", ["", 'KINDS = ["a"]\nDefaultLabels = ["owner"="ops"]\n'], ids=["rules", "more sections"]
)
def test_an_exported_contract_imports_back_to_the_same_rules(head):
    listed = "$KINDS" if head else '["a: #b"]'
    text = f'{head}Rules = [RowCount > 0, IsUnique "id", (IsComplete "id") or (ColumnValues "kind" in {listed})]'
    Path("r.dqdl").write_text(text)
    Path("orders.csv").write_text("id,kind,day\n1,a,2026-01-01\n")
    assert main(["export", "odcs", "orders.csv", "--rules", "r.dqdl", "-o", "c.yaml"]) == 0
    (table,) = yaml.safe_load(Path("c.yaml").read_text())["schema"]
    assert [each["logicalType"] for each in table["properties"]] == ["integer", "string", "date"]
    assert main(["import", "odcs", "c.yaml"]) == 0
    assert dqdl.parse(Path("rules/orders.dqdl").read_text()) == dqdl.parse(text)


def test_one_check_in_dqdl_leaves_the_rest_of_a_contract_in_force():
    check = "{type: custom, engine: dqdl, implementation: RowCount > 5, severity: warning}"
    Path("c.yaml").write_text(
        f"apiVersion: v3.1.0\nschema: [{{name: t, properties: [{{name: gone}}], quality: [{check}]}}]"
    )
    assert main(["import", "odcs", "c.yaml"]) == 0
    assert checked([1]).summary == "0 passed, 1 failed, 1 gave a warning"


@pytest.mark.parametrize("bound", ["mustBeLessThan: 1", "mustBeLessOrEqualTo: 0.9", "mustBeBetween: [0, 0.9]"])
def test_a_share_of_duplicates_counts_the_rows_that_repeat_another(bound):
    assert imported(f"quality: [{{metric: duplicateValues, unit: percent, {bound}}}]") == 0
    columns = [[*range(991), *range(9)], [*range(990), *range(10)], [7] * 1000, [1, *[None] * 999]]
    assert [checked(each).passed for each in columns] == [True, False, False, True]


@pytest.mark.parametrize(
    ("edit", "rule"),
    [
        ({"logicalType": "integer"}, 'ColumnDataType "c" = "LONG"'),
        ({"logicalType": "integer", "physicalType": "bigint"}, 'ColumnDataType "c" = "LONG"'),
        ({"physicalType": "varchar(1)"}, "length(`c`) > 1"),
        ({"name": "e"}, 'ColumnExists "e"'),
        ({"physicalName": "e"}, 'ColumnExists "e"'),
    ],
)
def test_a_column_that_was_edited_after_an_export_is_tested(edit, rule):
    Path("r.dqdl").write_text("Rules = [RowCount > 0]")
    Path("t.csv").write_text("id,c\n1,XX\n")
    assert main(["export", "odcs", "t.csv", "--rules", "r.dqdl", "-o", "c.yaml"]) == 0
    contract = yaml.safe_load(Path("c.yaml").read_text())
    contract["schema"][0]["properties"][1].update(edit)
    Path("c.yaml").write_text(yaml.safe_dump(contract))
    assert main(["import", "odcs", "c.yaml"]) == 0
    text = Path("rules/t.dqdl").read_text()
    assert (rule in text, '"id"' in text, checked(["XX"]).passed) == (True, False, False)
