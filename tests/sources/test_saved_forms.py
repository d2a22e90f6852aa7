"""However a table was saved, rules give the same verdicts with no options."""

import pytest

import dqdl
from tests.sources.saved_forms import GRIDS, SPELLINGS, as_text, saved_forms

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


def marks_of(name):
    spelling, suffix = name.rsplit(".", 1)
    is_untyped = suffix in ("json", "jsonl") and spelling in SPELLINGS and spelling != "numbers as text"
    return pytest.mark.xfail(is_untyped, reason="the JSON reader does not offer its strings as text columns")


@pytest.mark.parametrize("name", [pytest.param(name, marks=marks_of(name)) for name in FORMS])
def test_a_saved_form_gives_the_same_verdicts_and_metrics(tmp_path, clean, name):
    (tmp_path / name).write_bytes(FORMS[name])
    assert outcomes(tmp_path / name) == clean
