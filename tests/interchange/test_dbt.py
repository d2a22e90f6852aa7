"""dbt's tests as rules. Each case has rows that dbt passes and rows that it fails."""

from datetime import UTC, datetime, timedelta
from pathlib import Path

import polars as pl
import pytest

import dqdl
from dqdl_cli.main import main
from tests.helpers import write

NOW = datetime(2026, 3, 10, 12, tzinfo=UTC)
U, X = "dbt_utils.", "dbt_expectations.expect_"
CASES = [
    ("not_null", [1], [1, None]),
    ("unique", [1, None, None], [1, 1]),
    ("unique", pl.Series([None, None], dtype=pl.Int64), None),
    ("accepted_values: {values: [a, b]}", ["a", None], ["A"]),
    ("accepted_values: {arguments: {values: [1, 2]}}", [1, None], [3]),
    ("accepted_values: {values: [true], quote: false}", [True, None], [False]),
    ("accepted_values: {values: [true]}", [True, None], [False]),
    ("relationships: {to: ref('parents'), field: id}", [1, None], [3]),
    ("relationships: {to: ref('t'), field: d}", [0, None], [3]),
    ("not_null: {config: {where: '\"c\" is null and false'}}", [None, 1], None),
    ("unique: {config: {error_if: '>1', warn_if: '>5'}}", [1, 1, 1, 2], [1, 1, 2, 2]),
    (U + "accepted_range: {min_value: 1, max_value: 3}", [1, 3, None], [4]),
    (U + "accepted_range: {min_value: 1, inclusive: false}", [2], [1]),
    (U + "at_least_one", [None, 1], pl.Series([None], dtype=pl.Int64)),
    (U + "equal_rowcount: {compare_model: ref('parents')}", [5, 6, 7], [5]),
    (U + "fewer_rows_than: {compare_model: \"source('raw', 'parents')\"}", [5], [5, 6, 7]),
    (U + "expression_is_true: {expression: '> 0'}", [1, None], [0]),
    (U + "not_accepted_values: {values: [x]}", ["a", None], ["x"]),
    (U + "not_constant", [1, 2], [1, 1, None]),
    (U + "not_empty_string", ["a", "\t", None], [" "]),
    (U + "not_null_proportion: {at_least: 0.5}", [1, None], [1, None, None]),
    (U + "not_null_proportion: {at_least: 0, at_most: 0.5}", [1, None], [1]),
    (
        U + "recency: {field: c, datepart: day, interval: 1}",
        [NOW - timedelta(9), NOW - timedelta(1)],
        [NOW - timedelta(1.1)],
    ),
    (
        U + "relationships_where: {to: ref('parents'), field: id, from_condition: c < 9, to_condition: id > 1}",
        [2, 9],
        [1],
    ),
    (U + "unique_combination_of_columns: {combination_of_columns: [c, d]}", [1, None], [1, None, None]),
    (X + "column_values_to_be_in_set: {value_set: [a]}", ["a"], ["a", None]),
    (X + "column_values_to_not_be_in_set: {value_set: [a]}", ["b", None], ["a"]),
    (X + "column_values_to_be_between: {max_value: 3, row_condition: c != 9}", [3, 9, None], [4]),
    (X + "column_values_to_match_regex: {regex: '\\d$'}", ["a1", None], ["a1\n"]),
    (X + "column_values_to_match_like_pattern: {like_pattern: 'a%'}", ["ab", None], ["ba"]),
    (X + "column_value_lengths_to_be_between: {min_value: 1, max_value: 2}", ["ab", None], [""]),
    (X + "column_mean_to_be_between: {min_value: 2, max_value: 2}", [1, 3, None], [1]),
    (X + "column_median_to_be_between: {max_value: 2}", [1, 3], [1, 3, 3]),
    (X + "column_stdev_to_be_between: {max_value: 1}", [1, 2, 3], [1, 3]),
    (X + "column_proportion_of_unique_values_to_be_between: {min_value: 0.5}", [1, 1, None], [1, 1, 1]),
    (X + "table_row_count_to_be_between: {min_value: 2, strictly: true}", [1, 2, 3], [1, 2]),
    (
        X + "compound_columns_to_be_unique: {column_list: [c, d], ignore_row_if: any_value_is_missing}",
        [1, None, None],
        [1, 1],
    ),
    (X + "column_pair_values_A_to_be_greater_than_B: {column_A: c, column_B: d, or_equal: true}", [0, None], [-1]),
]


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def imported(*tests, flags=()):
    listed = "".join(f"\n          - {each}" for each in tests)
    Path("schema.yml").write_text(f"models:\n  - name: t\n    columns:\n      - name: c\n        data_tests:{listed}\n")
    return main(["import", "dbt", "schema.yml", *flags])


def checked(values):
    data, parents = pl.DataFrame({"c": values}).with_columns(d=0), pl.DataFrame({"id": [1, 2, None]})
    return dqdl.evaluate(data, Path("rules/t.dqdl"), references={"parents": parents}, now=NOW)


@pytest.mark.parametrize(("test", "good", "bad"), CASES, ids=[case[0] for case in CASES])
def test_the_verdicts_are_dbts(test, good, bad):
    assert imported(test) == 0
    assert checked(good).score == 1
    assert bad is None or [rule.outcome for rule in checked(bad).blocking] == ["FAIL"]


def test_severity_and_thresholds_give_warnings():
    assert imported("not_null: {config: {error_if: '>1'}}", "unique: {config: {severity: warn}}") == 0
    results = [checked(values) for values in ([1, None], [1, 1], [1, None, None])]
    assert [(each.passed, each.score < 1) for each in results] == [(True, True), (True, True), (False, True)]
    assert "    # schema.yml: unique on t.c\n    IsUnique" in Path("rules/t.dqdl").read_text()


@pytest.mark.parametrize(
    ("test", "reason"),
    [
        ("my_own_test", "this test is not known"),
        ("not_null: {config: {where: \"c > {{ var('x') }}\"}}", "jinja"),
        (U + "not_constant: {group_by_columns: [d]}", "group_by_columns is not known"),
        (U + "expression_is_true: {expression: '= my_udf(d)'}", "my_udf"),
        (U + "expression_is_true: {expression: '= cast(d as int)'}", "whole number"),
        ("accepted_values: {}", "lacks 'values'"),
        ("not_null: {config: {limit: 1}}", "its own limit"),
    ],
)
def test_what_cannot_be_carried_over_is_listed(test, reason, capsys):
    assert imported("unique", test) == 1
    assert reason in capsys.readouterr().err.lower()
    text = Path("rules/t.dqdl").read_text()
    assert (text.startswith("# Not carried over: schema.yml"), len(dqdl.parse(text).rules)) == (True, 1)


@pytest.mark.parametrize("is_enforced", [True, False])
def test_an_enforced_contract_is_listed(is_enforced, capsys):
    model = f"name: t, config: {{contract: {{enforced: {is_enforced}}}}}, columns: [{{name: c, tests: [unique]}}]"
    write(Path(), "schema.yml", f"models: [{{{model}}}]")
    assert main(["import", "dbt", "schema.yml"]) == is_enforced
    assert ("the contract of t" in capsys.readouterr().err) is is_enforced


def test_an_edited_file_is_kept_unless_forced():
    assert imported("unique") == imported("unique") == 0
    assert (imported("not_null"), imported("not_null", flags=["--force"])) == (2, 0)


def test_a_project_has_sources_singular_tests_and_packages(capsys):
    files = {
        "models/a.yml": "sources: [{name: raw, tables: [{name: t, columns: [{name: c, tests: [not_null]}]}]}]",
        "models/b.yml": "models: [{name: t, tests: [{unique: {column_name: c}}]}]",
        "dbt_packages/x/c.yml": "models: [{name: theirs, tests: [odd]}]",
        "tests/totals.sql": "select 1",
    }
    for name, text in files.items():
        write(Path("shop"), name, text)
    assert main(["import", "dbt", "shop"]) == 1
    assert capsys.readouterr().err == "not carried over: totals.sql: it is a singular test\n"
    assert sorted(each.name for each in Path("rules").iterdir()) == ["raw_t.dqdl", "t.dqdl"]


def test_a_projects_own_folders_and_names_are_followed(capsys):
    link = "{relationships: {column_name: c, to: \"source('raw', 'u')\", field: c}}"
    files = {
        "dbt_project.yml": "test-paths: [checks]",
        "models/logs/a.yml": f"models: [{{name: u, tests: [{link}]}}]\nunit_tests: [{{name: x}}]",
        "target/b.yml": "models: [{name: old, tests: [odd]}]",
        "checks/totals.sql": "select 1",
    }
    for name, text in files.items():
        write(Path("shop"), name, text)
    assert main(["import", "dbt", "shop"]) == 1
    assert [line.split(": ")[1] for line in capsys.readouterr().err.splitlines()] == ["totals.sql", "a.yml"]
    assert "`raw_u`" in Path("rules/u.dqdl").read_text()


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("a: 1\nb: !!bool maybe", "in line 2: this is no valid bool"),
        ("a:\xa01\nb: 2", "a no-break space"),
        ("a: !!timestamp x", "no valid timestamp"),
        ("a: 2020-13-45", "put quotes round it"),
        ('a: "\\U99999999"', "a bad escape"),
        ("a: &a [*a]", "inside its own anchor"),
        ("a0: &a0 [x]\n" + "".join(f"a{at + 1}: &a{at + 1} [*a{at}, *a{at}]\n" for at in range(40)), "its aliases"),
        ("models:\n- name: t\n  tests: [a]\n  tests: [b]", 'in line 4: "tests" is given twice'),
    ],
    ids=lambda value: value[:12],
)
@pytest.mark.parametrize("kind", ["dbt", "odcs"])
def test_yaml_that_cannot_be_read_is_refused(kind, text, said, capsys):
    Path("file.yml").write_text(text, encoding="utf-8")
    assert main(["import", kind, "file.yml"]) == 2
    assert said in capsys.readouterr().err


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("sources: [{name: s, freshness: {warn_after: 1}, tables: [{name: t}]}]", "the freshness of t"),
        ("sources: [{name: s, config: {freshness: {warn_after: 1}}, tables: [{name: t}]}]", "the freshness of t"),
        ("sources: [{name: s, tables: [{name: t, config: {freshness: {warn_after: 1}}}]}]", "the freshness of t"),
        ("models: [{name: t, columns: [{nmae: c, tests: [unique]}]}]", "has no name"),
        ("- models: []", "holds no mapping"),
    ],
)
def test_no_check_is_dropped_in_silence(text, said, capsys):
    Path("schema.yml").write_text(text)
    assert main(["import", "dbt", "schema.yml"]) == 1
    assert said in capsys.readouterr().err


@pytest.mark.parametrize(
    ("holder", "to", "file", "other"),
    [
        ("sources: [{name: raw, tables: [{name: t, TESTS}]}]", "ref('t')", "raw_t", "t"),
        ("sources: [{name: raw, tables: [{name: t, TESTS}]}]", "source('raw', 't')", "t", "primary"),
        ("sources: [{name: raw, tables: [{name: built, TESTS}]}]", "ref('u')", "raw_built", "u"),
        ("models: [{name: t, TESTS}]", "ref('core', 't')", "t", "core_t"),
        ("models: [{name: t, TESTS}]", "ref('core', 'u')", "t", "u"),
        ("models: [{name: t, TESTS}]", "ref('shop', 't')", "t", "primary"),
        ("models: [{name: t, TESTS}]", "source('shop', 't')", "t", "shop_t"),
        ("models: [{name: raw_built, TESTS}]", "source('raw', 'built')", "raw_built", "raw_built_source"),
    ],
)
def test_two_tables_never_share_a_name(holder, to, file, other):
    tests = f'tests: [{{{U}equal_rowcount: {{compare_model: "{to}"}}}}]'
    files = {"dbt_project.yml": "name: shop", "models/built.sql": "", "models/a.yml": holder.replace("TESTS", tests)}
    for name, text in files.items():
        write(Path("shop"), name, text)
    assert main(["import", "dbt", "shop"]) == 0
    assert f"from `{other}`) as w" in Path(f"rules/{file}.dqdl").read_text()
