import json
import os
import pty
import subprocess
import sys

import polars as pl
import pytest

import dqdl
from dqdl.storage.workspace import Workspace
from dqdl_cli import terminal
from dqdl_cli.commands.init import STARTER
from dqdl_cli.main import main
from tests.helpers import write


@pytest.fixture
def check(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    write(tmp_path, "t.csv", "id,kind,x\n1,fig,1\n2,secret\x1b[2J,NaN\n")

    def command(rules, *arguments, data="t.csv"):
        write(tmp_path, "r.dqdl", f"Rules = [{rules}]")
        status = main(["check", data, "--rules", "r.dqdl", *arguments])
        return status, *capsys.readouterr()

    return command


def in_a_process(*arguments, **options):
    return subprocess.run([sys.executable, *arguments], capture_output=True, text=True, check=False, **options)


@pytest.mark.parametrize(
    ("rules", "status"),
    [("RowCount = 2", 0), ("RowCount = 3", 1), ('IsComplete "nope"', 1), ('RowCount = 3 labels=["on_fail"="warn"]', 0)],
)
def test_exit_status(check, rules, status):
    assert check(rules)[0] == status


@pytest.mark.parametrize(
    ("rules", "arguments", "data", "said"),
    [
        ('Completness "id" > 0', [], "t.csv", "did you mean Completeness"),
        ("RowCount > 0", [], "gone.csv", "gone.csv"),
        ("RowCount > 0", ["--rows", "out.txt"], "t.csv", ".parquet"),
        ("RowCount > 0", ["--rows", "no/out.csv"], "t.csv", "folder"),
        ("RowCount > 0", ["--rules", "gone.dqdl"], "t.csv", "gone.dqdl"),
    ],
)
def test_a_run_that_cannot_start(check, rules, arguments, data, said):
    status, out, err = check(rules, *arguments, data=data)
    assert (status, out) == (2, "")
    assert said in err
    assert "Traceback" not in err


def test_text_gives_failures_the_space_and_ends_on_a_summary(check):
    _, out, _ = check('RowCount = 2, ColumnValues "kind" = "fig", Mean "y" > 0')
    assert "RowCount" not in out
    assert r'values: "secret\u001b[2J"' in out
    assert "\x1b" not in out
    assert out.splitlines()[-1].startswith("1 passed, 1 failed, 1 could not run (2 rows, ")
    assert "PASS   RowCount = 2" in check("RowCount = 2", "--verbose")[1]


@pytest.mark.parametrize(
    ("arguments", "shown"),
    [([], True), (["--no-values"], False), (["--format", "json"], False), (["--format", "json", "--values"], True)],
)
def test_where_values_appear(check, arguments, shown):
    assert ("secret" in check('ColumnValues "kind" = "fig", Sum "kind" > 0', *arguments)[1]) == shown


def test_json_is_strict(check):
    shown = json.loads(check('Mean "x" > 0', "--format", "json")[1], parse_constant=pytest.fail)
    assert shown["RuleResults"][0]["EvaluatedMetrics"] == {"Column.x.Mean": "NaN"}


def test_nothing_is_written_unless_asked(check, tmp_path, monkeypatch):
    monkeypatch.delenv("DQDL_HOME", raising=False)
    check("RowCount > 0")
    assert sorted(path.name for path in tmp_path.iterdir()) == ["r.dqdl", "t.csv"]
    check('ColumnValues "id" = 1', "--rows", "rows.parquet")
    assert pl.read_parquet("rows.parquet")["DataQualityEvaluationResult"].to_list() == ["Passed", "Failed"]


def test_a_dataset_keeps_history(check, tmp_path, monkeypatch):
    monkeypatch.delenv("DQDL_HOME", raising=False)
    assert check("RowCount > last()", "--dataset", "t", "--now", "2025-03-01")[0] == 0
    assert check("RowCount > last()", "--dataset", "t", "--now", "2025-03-02")[0] == 1
    assert (tmp_path / ".dqdl").is_dir()


def test_the_example_passes_with_two_warnings(capsys):
    assert main(["check", f"{STARTER}/data/orders", "--rules", f"{STARTER}/orders.dqdl"]) == 0
    assert capsys.readouterr().out.count("WARN") == 2


def test_a_plain_check_imports_only_what_it_uses(tmp_path):
    pl.DataFrame({"n": [1, 2]}).write_parquet(tmp_path / "t.parquet")
    write(tmp_path, "r.dqdl", 'Rules = [IsUnique "n", Mean "n" > 0, ColumnValues "n" matches "[0-9]"]')
    script = "import sys; from dqdl_cli.main import main; main(sys.argv[1:]); print(*sys.modules)"
    loaded = set(in_a_process("-c", script, "check", "t.parquet", "--rules", "r.dqdl", cwd=tmp_path).stdout.split())
    assert "polars" in loaded
    assert not loaded & {"duckdb", "sqlglot", "pyarrow", "numpy", "pandas", "scipy", "jinja2", "boto3", "sqlite3"}
    assert "argcomplete" not in loaded


def test_a_users_own_reports_package_does_no_harm(check, tmp_path):
    check("RowCount > 0")
    write(tmp_path, "reports/__init__.py", "raise RuntimeError")
    done = in_a_process("-m", "dqdl_cli", "check", "t.csv", "--rules", "r.dqdl", cwd=tmp_path)
    assert (done.returncode, done.stderr) == (0, "")


def test_progress_shows_on_a_terminal_and_is_cleared(monkeypatch):
    screen, line = pty.openpty()
    monkeypatch.setattr(terminal, "_QUIET_SECONDS", 0)
    monkeypatch.setenv("TERM", "xterm")
    shown = b""
    with os.fdopen(line, "w") as stream:
        monkeypatch.setattr(sys, "stderr", stream)
        with terminal.progress_line() as progress:
            progress("checking", 1_500_000)
            while b"checking: 1,500,000 rows" not in shown:
                shown += os.read(screen, 1000)
        print("end", file=stream, flush=True)
        while b"end" not in shown:
            shown += os.read(screen, 1000)
    os.close(screen)
    assert b"\r\x1b[Kend" in shown


@pytest.mark.parametrize(("rules", "data"), [("RowCount > 0", "gone.csv"), ("RowCont > 0", "t.csv")])
def test_a_night_on_which_the_check_could_not_run_is_its_datasets_latest_run(check, rules, data):
    assert check(rules, "--dataset", "t", data=data)[0] == 2
    assert not Workspace.find().history_path.exists()
    statuses = [
        check(*words, "--dataset", "t", data=path)[0] for *words, path in (("RowCount > 0", "t.csv"), (rules, data))
    ]
    assert check(rules, "--dataset", "mistyped", data=data)[0] == 2
    history = dqdl.History(Workspace.find().history_path)
    assert (statuses, [each.name for each in history.datasets()]) == ([0, 2], ["t"])
    assert [run.passed for run in history.runs("t")] == [False, True]
    assert check("RowCount = last()", "--dataset", "t", "--now", "2100-01-01")[0] == 0


@pytest.mark.parametrize("flags", [["--rules", "gone.dqdl"], ["--where", "gone = 1"]])
def test_so_is_one_whose_rules_or_filtered_column_are_gone(check, flags):
    assert [check("RowCount > 0", "--dataset", "t", *each)[0] for each in ([], flags)] == [0, 2]
    assert [run.passed for run in dqdl.History(Workspace.find().history_path).runs("t")] == [False, True]
