import ast
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import boto3
import jsonschema
import psycopg
import pytest
import yaml

import dqdl
from catalog_adapter import crawl, open_catalog
from catalog_adapter.jobs import run_job
from catalog_adapter.jobs.definition.schema import JOB
from catalog_adapter.workflows import run_workflow
from catalog_adapter.workflows.schema import WORKFLOW
from dqdl_cli.commands.init import STARTER, write_project
from tests.docs.manual import NOT_RUN, PAGES, ROOT, blocks, commands, fences, is_run, parse_command, play, runnable
from tests.helpers import write
from tests.sources.servers import PASSWORD, USER
from tests.workflows.project import Receiver, without_processes

ORDERS = (STARTER / "data/orders/2025-03.csv").read_text(encoding="utf-8")
# What a page takes its reader to have, beside the project of `dqdl init`.
GIVEN = {
    "data-sources.md": {
        "app.log": "2025-03-09T17:05:00Z INFO started\n",
        "app.dqdl": 'Rules = [ColumnValues "level" = "INFO"]',
    },
    "jobs.md": {"orders.csv": ORDERS},
    "workflows.md": {"inbox/orders.csv": ORDERS},
    "recommender.md": dict.fromkeys(["mon.csv", "tue.csv", "wed.csv"], ORDERS),
}
# What must hold after a page's Python.
AFTERWARDS = {
    "architecture.md": "import dqdl; assert dqdl.evaluate('data/orders', 'Rules = [NullCount email = 7]').passed",
    "catalog.md": "assert (orders.collect().height, totals.height) == (120, 3)",
    "python.md": "assert result.score == 0.5",
}
DATABASE_HOST = "db.example.com"
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.relative_to(ROOT).as_posix())


def on_page(name):
    (page,) = [page for page in PAGES if page.name == name]
    return pytest.mark.parametrize("page", [page], ids=[name])


def pages_that_run(*languages):
    """tests/spark runs the page on Spark, and test_rule_reference the one on rules."""
    pages = [page for page in PAGES if page.name not in ("spark.md", "rules.md") and runnable(page, *languages)]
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
    if page.name == "delimited-text.md":
        write(tmp_path, "harvest.csv", blocks(page, "text")[0])


@pages_that_run("sh", "console")
def test_the_commands_run(page, project):
    for kind, text in runnable(page, "sh", "console"):
        if DATABASE_HOST not in text:
            play(kind, text)


@on_page("catalog.md")
def test_the_commands_for_a_database_run(page, project, postgres, monkeypatch, request):
    postgres.execute("CREATE DATABASE shop")
    request.addfinalizer(lambda: postgres.execute("DROP DATABASE shop WITH (FORCE)"))
    with psycopg.connect(host="127.0.0.1", port=postgres.port, user=USER, password=PASSWORD, dbname="shop") as shop:
        shop.execute("CREATE TABLE orders AS SELECT 1 AS order_id; CREATE TABLE tmp_orders (n int)")
    write(Path(), "orders.dqdl", 'Rules = [IsPrimaryKey "order_id"]')
    monkeypatch.setenv("SHOP_PASSWORD", PASSWORD)
    (text,) = [text for _, text in fences(page) if DATABASE_HOST in text]
    play("sh", text.replace(DATABASE_HOST, f"127.0.0.1:{postgres.port}"))
    assert [str(table.name) for table in open_catalog().tables("live")] == ["live.shop_public_orders"]


@on_page("catalog.md")
def test_the_walk_through_starts_the_same_on_glue(page, project, moto_endpoint, monkeypatch, request):
    """The rest saves rulesets, which moto lacks."""
    monkeypatch.setenv("AWS_ENDPOINT_URL", moto_endpoint)
    monkeypatch.setenv("DQDL_CATALOG", "glue")
    request.addfinalizer(lambda: boto3.Session().client("glue").delete_database(Name="shop"))
    play("console", blocks(page, "console")[0])


@pages_that_run("dqdl")
def test_every_rule_gets_a_verdict(page, project):
    history = dqdl.History("history.db")
    for text in blocks(page, "dqdl"):
        result = dqdl.evaluate(
            "data/orders", ruleset(text), references={"customers": "data/customers"}, history=history, dataset="orders"
        )
        assert result.rules
        assert [rule.message for rule in result.rules if rule.outcome == "ERROR"] == []
        assert [each.message for each in result.analyzers if each.message] == []


@on_page("jobs.md")
def test_the_job_runs(page, project):
    local, _with_deliveries = blocks(page, "yaml")
    crawl(open_catalog(), "data", "raw")
    record = run_job(write(Path(), "shown.yaml", local)).record
    assert (record.state, record.loaded) == ("succeeded", 200)


@on_page("jobs.md")
def test_the_job_with_deliveries_runs(page, project):
    _local, text = blocks(page, "yaml")
    record = run_job(write(Path(), "shown.yaml", text)).record
    assert (record.loaded, len(record.deliveries)) == (200, len(list(Path("data/orders").iterdir())))


@on_page("workflows.md")
def test_the_workflow_and_its_parts_run(page, project, monkeypatch):
    whole, on_files, alerts = blocks(page, "yaml")
    started = without_processes(monkeypatch)
    with Receiver() as receiver:
        for name in ("ALERT_WEBHOOK", "SLACK_WEBHOOK", "EVENTS_WEBHOOK"):
            monkeypatch.setenv(name, receiver.address)
        run_workflow(write(Path(), "nightly.yaml", whole)).raise_if_failed()
        assert started == ["crawl", "load", "audit"]
        at_once = on_files.replace("30s", "0s").replace("15m", "0s")
        write(Path(), "inbox.yaml", at_once + alerts + "tasks: {look: {check: {path: inbox, rules: orders.dqdl}}}")
        (crontab,) = blocks(page, "cron")
        play("sh", "\n".join(re.findall("/bin/(dqdl .*)", crontab)).replace("/srv/pipeline/", ""))
    assert started[3:] == ["crawl", "load", "audit", "look"]
    assert [body["detail"]["state"] for body in receiver.bodies] == ["SUCCEEDED"]


@on_page("reports.md")
def test_the_steps_for_github_run(page, project, monkeypatch):
    monkeypatch.setenv("GITHUB_STEP_SUMMARY", "summary.md")
    (text,) = blocks(page, "yaml")
    *steps, upload = yaml.safe_load(text)["jobs"]["check"]["steps"]
    play("sh", "\n".join(filter(is_run, (step.get("run", "") for step in steps))))
    assert "passed" in Path("summary.md").read_text(encoding="utf-8")
    assert Path(upload["with"]["path"]).is_file()


def test_no_example_is_left_out_unnoticed():
    assert [mark for mark in NOT_RUN if not any(mark in text for page in PAGES for _, text in fences(page))] == []
    own_tests = {(page.name, kind) for page in PAGES for kind, _ in runnable(page, "yaml", "cron", "ini")}
    assert own_tests == {
        ("jobs.md", "yaml"),
        ("spark.md", "yaml"),  # see tests/spark
        ("workflows.md", "yaml"),
        ("workflows.md", "cron"),
    }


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


def ruleset(text):
    if re.search(r"^(Rules|Analyzers) =", text, re.MULTILINE):
        return dqdl.parse(text)
    try:
        return dqdl.parse(f"Rules = [\n{text}]")
    except dqdl.RulesetError:
        return dqdl.parse(f"Analyzers = [\n{text}]")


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
    "dqdl": ruleset,
    "yaml": check_yaml,
    "cron": check_dqdl_calls,
    "ini": check_dqdl_calls,
    "text": check_plain,
}


@on_page("delimited-text.md")
def test_the_harvest_report_is_read_as_described(page, tmp_path):
    table = dqdl.read(write(tmp_path, "harvest.csv", blocks(page, "text")[0])).typed().collect()
    assert (table["kg"].to_list(), str(table["sown"][0])) == ([1.5, 2.25], "2024-05-31")


@on_page("reports.md")
def test_the_pytest_recipe_has_a_test_for_each_rule(page, project):
    write(Path(), "test_orders.py", blocks(page, "python")[-1])
    done = subprocess.run([sys.executable, "-m", "pytest", "-q"], capture_output=True, text=True, check=True)
    assert "10 passed, 2 xfailed" in done.stdout
