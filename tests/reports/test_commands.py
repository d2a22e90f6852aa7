import os
import shlex
import subprocess
import sys
from html import unescape
from pathlib import Path

import pytest

import dqdl
from dqdl.sources import row_files
from dqdl_cli.main import main
from reports import files
from tests.helpers import write
from tests.reports.scenes import WARN, Page

CHECK = ["check", "t.csv", "--rules", "r.dqdl"]


@pytest.fixture(autouse=True)
def _project(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write(tmp_path, "t.csv", "id,kind\n1,fig\n2,secret\n")
    write(tmp_path, "r.dqdl", 'Rules = [ColumnValues "kind" = "fig"]')


def test_a_page_shows_values_unless_told_not_to(capsys):
    assert main([*CHECK, "--html", "out.html", "--format", "junit"]) == 1
    assert "secret" in Path("out.html").read_text()
    assert "secret" not in capsys.readouterr().out
    assert main([*CHECK, "--html", "out.html", "--no-values"]) == 1
    assert "secret" not in Path("out.html").read_text()
    assert sorted(path.name for path in Path().iterdir()) == ["out.html", "r.dqdl", "t.csv"]


@pytest.mark.parametrize(("form", "start"), [("junit", "<?xml"), ("markdown", "## ⚠️ Passed with warnings")])
def test_a_warning_exits_0_in_every_format(capsys, form, start):
    Path("r.dqdl").write_text(f"Rules = [RowCount = 0 {WARN}]")
    assert main([*CHECK, "--format", form]) == 0
    assert capsys.readouterr().out.startswith(start)


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        (["t.csv"], "another file of this command"),
        (["./r.dqdl"], "another file of this command"),
        (["link.html"], "another file of this command"),
        (["rows.csv", "--rows", "rows.csv"], "another file of this command"),
        (["notes.txt"], "is not a web page"),
        (["."], "it is a folder"),
        (["pipe"], "not a regular file"),
        (["no/out.html"], "its folder does not exist"),
    ],
)
def test_a_bad_destination_is_refused_before_the_run(capsys, arguments, said):
    Path("link.html").symlink_to("t.csv")
    Path("notes.txt").write_text("mine")
    os.mkfifo("pipe")
    assert main([*CHECK, "--dataset", "d", "--html", *arguments]) == 2
    assert said in capsys.readouterr().err
    assert not Path(os.environ["DQDL_HOME"]).exists()
    assert (Path("t.csv").read_text()[:2], Path("notes.txt").read_text()) == ("id", "mine")


def test_a_page_does_not_go_into_the_folder_that_is_checked(tmp_path, capsys):
    write(tmp_path, "data/t.csv", "id,kind\n1,fig\n")
    assert main(["check", "data", "--rules", "r.dqdl", "--html", "data/out.html"]) == 2
    assert "would be read as data" in capsys.readouterr().err


def test_a_failed_write_leaves_the_old_page_and_a_new_one_keeps_its_mode(monkeypatch):
    path = Path("out.html")
    path.write_text("old")
    path.chmod(0o600)
    with monkeypatch.context() as patch:
        patch.setattr(Path, "replace", lambda *_: Path("no/such").touch())
        with pytest.raises(dqdl.DqdlError, match="cannot write out"):
            files.write_page(path, "new")
    assert path.read_text() == "old"
    files.write_page(path, "new")
    assert (path.read_text(), path.stat().st_mode & 0o777) == ("new", 0o600)


def test_the_command_in_a_page_gives_the_same_result(capsys):
    Path("my ref.csv").write_text("1\n")
    Path("r.dqdl").write_text('Rules = [IsComplete "kind", ReferentialIntegrity "id" "ref.col0" = 0.5]')
    options = ["--null-value", "secret", "--header", "--ref", "ref=my ref.csv", "--ref-option", "ref.no-header"]
    main([*CHECK, *options, "--html", "out.html", "--format", "json"])
    first = capsys.readouterr().out
    command = unescape(Path("out.html").read_text().partition("<code>dqdl ")[2].partition("</code>")[0])
    assert main([*shlex.split(command), "--format", "json"]) == 1
    assert capsys.readouterr().out == first


def test_report_needs_a_history_and_then_prints_its_front_page(capsys):
    assert main(["report", "--html", "site"]) == 2
    assert "--dataset NAME" in capsys.readouterr().err
    main([*CHECK, "--dataset", "fruit"])
    assert main(["report", "--html", "site"]) == 0
    assert "fruit" in Page(Path(capsys.readouterr().out.splitlines()[-1]).read_text()).text
    assert main(["report", "--html", "t.csv"]) == main(["report", "--html", "site", "--runs", "0"]) == 2


def test_a_users_own_reports_package_is_no_obstacle(tmp_path):
    write(tmp_path, "reports/__init__.py", "raise SystemExit('the wrong package')")
    write(tmp_path, "reports/templates/check.html", "the wrong template")
    subprocess.run([sys.executable, "-m", "dqdl_cli", *CHECK, "--html", "out.html"], capture_output=True, check=False)
    assert "Data quality report" in Path("out.html").read_text()


def test_only_a_page_loads_jinja():
    script = (
        "import sys; from dqdl_cli.main import main\n"
        f"for form in ('text', 'junit', 'markdown'): main({CHECK} + ['--format', form])\n"
        "sys.exit('jinja2' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", script], capture_output=True, check=False).returncode == 0


def test_the_verdicts_are_printed_though_the_page_cannot_be_written(capsys, monkeypatch):
    monkeypatch.setattr(Path, "replace", lambda *_: Path("no/such").touch())
    assert main([*CHECK, "--html", "out.html"]) == 2
    printed = capsys.readouterr()
    assert "0 passed, 1 failed" in printed.out
    assert "cannot write out.html" in printed.err


def test_the_verdicts_and_the_page_outlive_rows_that_cannot_be_written(capsys, monkeypatch):
    monkeypatch.setattr(row_files, "write", lambda *_: Path("no/such").touch())
    assert main([*CHECK, "--html", "out.html", "--rows", "out.csv"]) == 2
    printed = capsys.readouterr()
    assert "0 passed, 1 failed" in printed.out
    assert "cannot write out.csv" in printed.err
    assert "1 of 1 rule failed." in Path("out.html").read_text()


@pytest.mark.parametrize("form", ["junit", "markdown"])
@pytest.mark.parametrize(("working", "shown"), [(".", "t.csv"), ("work", "~/t.csv")])
def test_what_travels_names_neither_the_working_folder_nor_the_home(
    tmp_path, monkeypatch, capsys, form, working, shown
):
    rules = write(tmp_path, "r.dqdl", "Rules = [FileSize > 1 GB, (FileSize > 1 GB) or (RowCount = 0)]")
    Path(working).mkdir(exist_ok=True)
    monkeypatch.chdir(working)
    monkeypatch.setenv("HOME", str(tmp_path))
    main(["check", str(tmp_path / "t.csv"), f"--rules={rules}", "--dataset=d", "--html=out.html", "--format", form])
    main(["report", "--html", "site"])
    main(["history", "show", "1", "--format", "json"])
    for text in (capsys.readouterr().out, Path("out.html").read_text(), Path("site/runs/1.html").read_text()):
        assert f'"{shown}"' in unescape(text)
        assert str(tmp_path) not in text
