"""`dqdl check --engine spark`, in a process and a session of its own."""

import json
import os
import subprocess
import sys
from pathlib import Path

import polars as pl
import pytest

from dqdl_cli.main import main

COMMAND = str(Path(sys.executable).with_name("dqdl"))
RULES = 'Rules = [ColumnValues "price" < 1000, ReferentialIntegrity "shop" "shops.id" = 1]'


@pytest.fixture
def folder(tmp_path, monkeypatch):
    (tmp_path / "work").mkdir()
    monkeypatch.chdir(tmp_path / "work")
    Path("rules.dqdl").write_text(RULES)
    Path("shops.csv").write_text("id\n0\n1\n2\n")
    return tmp_path / "work"


def check(*words, **environment):
    command = [COMMAND, "check", *words, "--rules", "rules.dqdl", "--engine", "spark"]
    return subprocess.run(command, capture_output=True, text=True, env=os.environ | environment, check=False)


def test_a_check_of_s3_says_and_leaves_nothing_of_sparks(folder, bucket):
    rows = "".join(f"{n};{n % 3};{n % 900},5;some words\n" for n in range(60_000)) + "60000;1;1.000,5;last\n"
    bucket.put_object(Key="orders/day=1/a.csv", Body=f"id;shop;price;note\n{rows}".encode())
    outputs = ["--rows", "rows.parquet", "--html", "report.html", "--format", "json", "--dataset", "orders"]
    done = check(f"s3://{bucket.name}/orders", "--ref", "shops=shops.csv", "--master", "local[2]", *outputs)
    assert (done.returncode, done.stderr) == (1, "")
    assert [rule["Result"] for rule in json.loads(done.stdout)["RuleResults"]] == ["FAIL", "PASS"]
    failed = pl.read_parquet("rows.parquet").filter(DataQualityEvaluationResult="Failed")
    assert failed.select("id", "price", "day").rows() == [(60_000, 1000.5, 1)]
    assert sorted(path.name for path in folder.iterdir()) == ["report.html", "rows.parquet", "rules.dqdl", "shops.csv"]


def test_missing_java_gets_one_line(folder):
    done = check("shops.csv", JAVA_HOME=str(folder))
    assert done.returncode == 2
    assert done.stderr.startswith("error: the Spark engine needs Java")
    assert done.stderr.count("\n") == 1


def test_an_unreachable_server_gets_one_line_without_its_token(folder, closed_port):
    done = check("shops.csv", "--master", f"sc://127.0.0.1:{closed_port}/;token=hush")
    assert (done.returncode, done.stderr) == (2, f"error: cannot reach Spark Connect at 127.0.0.1:{closed_port}\n")


def test_a_master_needs_the_engine(folder, capsys):
    assert main(["check", "shops.csv", "--rules", "rules.dqdl", "--master", "yarn"]) == 2
    assert "--master needs --engine spark" in capsys.readouterr().err
