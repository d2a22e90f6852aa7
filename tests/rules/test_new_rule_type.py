"""A rule type is one file: the example of docs/architecture.md, dropped into a copy of the product."""

import json
import os
import shutil
import subprocess
import sys

import pytest

from tests.docs.manual import ROOT, blocks
from tests.helpers import write

PACKAGES = ("dqdl", "recommender", "reports", "catalog_adapter", "dqdl_cli")
RULES = """
Rules = [
    NullCount "email" < 2,
    NullCount "email" = 0 where "id < 3",
    (NullCount "id" = 0) and (NullCount "email" <= last() + 2)
]
Analyzers = [NullCount AllColumns]
"""
CHECK = ("check", "people.csv", "--rules", "people.dqdl", "--dataset", "people")


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("extended")
    for package in PACKAGES:
        # Bytecode that another process is still writing has a passing name.
        shutil.copytree(ROOT / package, folder / "product" / package, ignore=shutil.ignore_patterns("*.pyc.*"))
    (example,) = blocks(ROOT / "docs/architecture.md", "python")
    write(folder, "product/dqdl/rules/types/null_count.py", example)
    write(folder, "people.csv", "id,email\n1,a@example.com\n2,b@example.com\n3,\n4,\n")
    write(folder, "people.dqdl", RULES)
    return folder


def python(folder, *words, status=0):
    environment = os.environ | {"PYTHONPATH": str(folder / "product"), "DQDL_HOME": str(folder / "home")}
    done = subprocess.run(
        [sys.executable, *words], cwd=folder, env=environment, capture_output=True, encoding="utf-8", check=False
    )
    assert done.returncode == status, done.stdout + done.stderr
    return done.stdout


def dqdl(folder, *words, status=0):
    return python(folder, "-X", "utf8", "-m", "dqdl_cli", *words, status=status)


def test_it_is_parsed_and_linted_by_its_signature(folder):
    write(folder, "typos.dqdl", 'Rules = [NulCount "email" < 2, NullCount "email"]')
    write(folder, "misfits.dqdl", 'Rules = [NullCount "email" < 0, NullCount "emial" < 2]')
    said = dqdl(folder, "lint", "typos.dqdl", "misfits.dqdl", "--data", "people.csv", status=1)
    for finding in (
        "did you mean NullCount?",
        "NullCount needs a condition",
        'for example: NullCount "email" < 10',
        "NullCount is never below 0",
        'no column "emial"; did you mean "email"?',
        "Glue has no NullCount",
    ):
        assert finding in said


def test_it_runs_and_shows_in_every_output(folder):
    result = json.loads(dqdl(folder, *CHECK, "--format", "json", "--html", "people.html", status=1))
    assert [rule["Result"] for rule in result["RuleResults"]] == ["FAIL", "PASS", "PASS"]
    assert result["AnalyzerResults"][0]["EvaluatedMetrics"] == {"Column.id.NullCount": 0, "Column.email.NullCount": 2}
    assert "Null count of email" in (folder / "people.html").read_text(encoding="utf-8")
    assert 'FAIL   NullCount "email" < 2\n       observed 2, expected < 2' in dqdl(folder, *CHECK, status=1)
    assert '<failure message="observed 2, expected &lt; 2">' in dqdl(folder, *CHECK, "--format", "junit", status=1)
    assert '| `NullCount "email" < 2` | 2 | < 2 |' in dqdl(folder, *CHECK, "--format", "markdown", status=1)
    past = json.loads(dqdl(folder, "history", "metric", "people", "id.NullCount", "--format", "json"))
    assert [reading["value"] for reading in past] == [0] * 4


def test_its_docstring_joins_the_reference(folder):
    shutil.copy(ROOT / "docs/write_rule_reference.py", folder)
    python(folder, "write_rule_reference.py")
    entry = '- **`NullCount "email" < 10`**. The number of nulls. Takes `where`.'
    assert entry in (folder / "reference/rules.md").read_text(encoding="utf-8")
