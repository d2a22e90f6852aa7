import ast
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import jsonschema
import pytest
import yaml

import dqdl
from catalog_adapter.jobs.definition.schema import JOB
from catalog_adapter.workflows.schema import WORKFLOW
from dqdl_cli.commands.init import STARTER, write_project
from tests.docs.manual import PAGES, ROOT, blocks, commands, fences, parse_command, play, runnable
from tests.helpers import write

ORDERS = (STARTER / "data/orders/2025-03.csv").read_text(encoding="utf-8")
# What a page takes its reader to have, beside the project of `dqdl init`.
GIVEN = {
    "data-sources.md": {
        "export.json": '{"orders": [{"id": 1}, {"id": 2}], "refunds": [{"id": 1}]}',
        "app.log": "2025-03-09T17:05:00Z INFO started\n",
        "app.dqdl": 'Rules = [ColumnValues "level" = "INFO"]',
    },
    "delimited-text.md": {"towns.csv": "1,Varna\n2,Ruse\n"},
    "jobs.md": {"orders.csv": ORDERS},
    "recommender.md": dict.fromkeys(["mon.csv", "tue.csv", "wed.csv"], ORDERS),
}
# What must hold after a page's Python.
AFTERWARDS = {
    "architecture.md": "import dqdl; assert dqdl.evaluate('data/orders', 'Rules = [NullCount email = 7]').passed",
    "catalog.md": "assert (orders.collect().height, totals.height) == (120, 3)",
    "python.md": "assert result.score == 0.5",
}
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


def pages_that_run(*languages):
    pages = [page for page in PAGES if page.name != "spark.md" and runnable(page, *languages)]  # see tests/spark
    return pytest.mark.parametrize("page", pages, ids=lambda page: page.name)


@pytest.fixture
def project(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("DQDL_CATALOG", raising=False)
    monkeypatch.delenv("SLACK_WEBHOOK", raising=False)
    if page.name == "catalog.md":
        shutil.copytree(ROOT / "examples/lake", tmp_path, dirs_exist_ok=True)
    else:
        write_project(tmp_path)
    for name, text in GIVEN.get(page.name, {}).items():
        write(tmp_path, name, text)


@pages_that_run("sh", "console")
def test_the_commands_run(page, project):
    for kind, text in runnable(page, "sh", "console"):
        play(kind, text)


@pages_that_run("python")
def test_the_python_runs(page, project):
    """In a process of its own, since one page adds a rule type."""
    script = "\n".join([*(text for _, text in runnable(page, "python")), AFTERWARDS.get(page.name, "")])
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stderr


@each_page
def test_every_block_is_valid_even_if_it_is_not_run(page):
    for kind, text in fences(page):
        assert kind in CHECKS, text
        CHECKS[kind](text)


def check_shell(text):
    subprocess.run(["bash", "-n"], input=text, text=True, check=True)
    for command, _ in commands("sh", text):
        check_dqdl_calls(command)
    named = re.findall(r"\b(?:benchmarks|examples|docs)/[\w/.]+\.(?:py|txt|dqdl)", text)
    assert [path for path in named if not (ROOT / path).exists()] == []
    for target in re.findall(r"^make (\S+)", text, re.MULTILINE):
        assert f"\n{target}:" in (ROOT / "Makefile").read_text(encoding="utf-8")


def check_dqdl_calls(text):
    for call in re.findall(r"(?:^|/bin/)dqdl (.*)", text, re.MULTILINE):
        assert parse_command(shlex.split(re.split(r" (?:>>?|\|) (?=[\"$a-z][^\"']*\"?$)", call)[0], comments=True))


def check_ruleset(text):
    if re.search(r"^(Rules|Analyzers) =", text, re.MULTILINE):
        dqdl.parse(text)
        return
    try:
        dqdl.parse(f"Rules = [\n{text}]")
    except dqdl.RulesetError:
        dqdl.parse(f"Analyzers = [\n{text}]")


def check_yaml(text):
    content = yaml.safe_load(re.sub(r"\bon:", '"on":', text))  # which this loader would take for true
    if "jobs" in content:  # of GitHub Actions
        for job in content["jobs"].values():
            check_shell("\n".join(step.get("run", "") for step in job["steps"]))
        return
    schema = JOB if set(content) <= set(JOB["properties"]) else WORKFLOW
    jsonschema.validate(content, schema if {"sources", "tasks"} & set(content) else schema | {"required": []})


def check_plain(text):
    assert not re.search(r"^(Rules =|\$? ?dqdl )", text, re.MULTILINE), (
        "give the block its language, so that it is tested"
    )


CHECKS = {
    "sh": check_shell,
    "console": lambda text: check_shell("\n".join(command for command, _ in commands("console", text))),
    "python": ast.parse,
    "dqdl": check_ruleset,
    "yaml": check_yaml,
    "cron": check_dqdl_calls,
    "ini": check_dqdl_calls,
    "text": check_plain,
}


@pytest.mark.parametrize("page", [ROOT / "docs/delimited-text.md"], ids=["delimited-text.md"])
def test_the_harvest_report_is_read_as_described(page, tmp_path):
    table = dqdl.read(write(tmp_path, "harvest.csv", blocks(page, "text")[0])).typed().collect()
    assert (table["kg"].to_list(), str(table["sown"][0])) == ([1.5, 2.25], "2024-05-31")


@pytest.mark.parametrize("page", [ROOT / "docs/reports.md"], ids=["reports.md"])
def test_the_pytest_recipe_has_a_test_for_each_rule(page, project):
    write(Path(), "test_orders.py", blocks(page, "python")[-1])
    done = subprocess.run([sys.executable, "-m", "pytest", "-q"], capture_output=True, text=True, check=True)
    assert "10 passed, 2 xfailed" in done.stdout
