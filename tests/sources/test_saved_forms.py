"""However a table was saved, rules give the same verdicts with no options."""

import json

import polars as pl
import pytest

import dqdl
from tests.sources.helpers import write
from tests.sources.saved_forms import GRIDS, as_text, saved_forms

FORMS = dict(saved_forms())
VERDICTS = {
    "RowCount = 20": "PASS",
    "ColumnCount = 7": "PASS",
    'IsPrimaryKey "id"': "PASS",
    'IsComplete "note"': "FAIL",
    'Completeness "note" = 0.7': "PASS",
    'ColumnValues "grower" in ["Zoë Müller", "Lee, Ann", "Bo \\"Big\\" Ray"]': "PASS",
    'ColumnLength "zip" = 5': "PASS",
    'Sum "kg" = 182.5': "PASS",
    'Mean "price" = 3260.25': "PASS",
    'ColumnValues "kg" > 0': "FAIL",
    'ColumnValues "sown" between "2024-01-14" and "2024-12-15"': "PASS",
    'ColumnValues "sown" < "2024-12-14"': "FAIL",
    'RowCount = 4 where "price > 5000"': "PASS",
}
RULES = f"Rules = [{', '.join(VERDICTS)}]"


def outcomes(path):
    return [(rule["Result"], rule["EvaluatedMetrics"]) for rule in dqdl.evaluate(path, RULES).to_dict()["RuleResults"]]


@pytest.fixture(scope="module")
def clean(tmp_path_factory):
    path = tmp_path_factory.mktemp("clean") / "harvest.csv"
    path.write_bytes(as_text(GRIDS["clean"]))
    return outcomes(path)


def test_the_clean_file_gives_the_right_verdicts(clean):
    assert [verdict for verdict, _ in clean] == list(VERDICTS.values())


@pytest.mark.parametrize("name", FORMS)
def test_a_saved_form_gives_the_same_verdicts_and_metrics(tmp_path, clean, name):
    (tmp_path / name).write_bytes(FORMS[name])
    *by_rules, by_sql = outcomes(tmp_path / name)
    assert by_rules == clean[:-1]
    if name.startswith(("decimal", "thousands", "exponents")) and ".json" in name:
        assert by_sql[0] == "FAIL"  # SQL sees the string, and as in Spark "5,278.50" is no number
    else:
        assert by_sql == clean[-1]


def check_json(tmp_path, values, *rules, **options):
    path = write(tmp_path / "day=1" / "part.jsonl", "".join(json.dumps({"v": value}) + "\n" for value in values))
    return dqdl.evaluate(dqdl.read(path.parents[1], **options), f"Rules = [{', '.join(rules)}]").to_dict()[
        "RuleResults"
    ]


def test_json_strings_stay_strings(tmp_path):
    rules = ('IsComplete "v"', 'DistinctValuesCount "v" = 3', "RowCount = 1 where \"v = '1,50'\"")
    assert [each["Result"] for each in check_json(tmp_path, ["1,5", "1,50", ""], *rules)] == ["PASS"] * 3


def test_ambiguous_json_dates_name_the_option_that_settles_them(tmp_path):
    rule = 'ColumnValues "v" > "2021-03-31"'
    (ambiguous,) = check_json(tmp_path, ["03/04/2021"], rule)
    assert ambiguous["Result"] == "ERROR"
    assert "--date-order" in str(ambiguous)
    assert check_json(tmp_path, ["03/04/2021"], rule, date_order="dmy")[0]["Result"] == "PASS"


@pytest.mark.parametrize(("last", "verdict"), [("31/05/2021", "PASS"), ("05/31/2021", "FAIL")])
def test_a_late_json_string_settles_the_spelling(tmp_path, last, verdict):
    (outcome,) = check_json(tmp_path, ["03/04/2021"] * 1500 + [last], 'ColumnValues "v" > "2021-03-31"')
    assert outcome["Result"] == verdict


def test_strings_of_a_typed_source_have_no_spelling():
    frame = pl.DataFrame({"v": ["1,5"], "kind": pl.Series(["2"], dtype=pl.Categorical)})
    results = dqdl.evaluate(frame, 'Rules = [ColumnValues "v" > 1, Sum "kind" = 2]').to_dict()["RuleResults"]
    assert [each["Result"] for each in results] == ["FAIL", "PASS"]
