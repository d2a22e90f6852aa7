import os
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

from dqdl_cli.main import COMMANDS, main
from tests.helpers import write


@pytest.mark.parametrize(
    ("command", "said", "helped"),
    [
        ("chek", "did you mean check?", "dqdl"),
        ("scheduler", "give one of run, next", "dqdl scheduler"),
        ("job load.yaml", "choose from run, preview", "dqdl job"),
        ("check t.csv --rule r.dqdl", "no flag --rule; did you mean --rules?", "dqdl check"),
        ("history runs t --limt=3", "no flag --limt; did you mean --limit?", "dqdl history runs"),
        ("check t.csv --format jsn", "did you mean json?", "dqdl check"),
        ("check t.csv mysql://u:secret@host/db", "too many arguments", "dqdl check"),
        ("scheduler next w.yaml --now soon", "'soon' is not a time such as", "dqdl scheduler next"),
        ("scheduler run w.yaml --poll often", "'often' is not a duration such as", "dqdl scheduler run"),
        ("query sql --limit 0", "'0' is not a whole number from 1 up", "dqdl query"),
    ],
)
def test_a_mistake_gets_two_lines(capsys, command, said, helped):
    with pytest.raises(SystemExit, match="2"):
        main(shlex.split(command))
    error, advice = capsys.readouterr().err.splitlines()
    assert said in error
    assert "secret" not in error
    assert advice == f"help: see {helped} --help"


def test_the_usage_line_spells_out_only_what_must_be_given(capsys):
    for command, usage in (("check", "[FLAGS] DATA"), ("report", "--html FOLDER [FLAGS]")):
        with pytest.raises(SystemExit, match="0"):
            main([command, "--help"])
        assert capsys.readouterr().out.startswith(f"usage: dqdl {command} {usage}\n")


@pytest.mark.parametrize(
    ("typed", "offered"),
    [
        ("dqdl rec", "recommend-rules"),
        ("dqdl job pre", "preview"),
        ("dqdl check t.csv --format ju", "junit"),
        ("dqdl catalog crawl --data", "--database"),
        ("dqdl check t.csv --rules ord", "orders.dqdl"),
        ("dqdl check raw.", "raw.plots"),
        ("dqdl check rea", "readme.txt"),
        ("dqdl catalog show r", "raw.plots"),
    ],
)
def test_bash_completes(tmp_path, typed, offered):
    write(tmp_path, "orders.dqdl", "")
    write(tmp_path, "readme.txt", "")
    (tmp_path / "plots").mkdir()
    plots = write(tmp_path, "plots/a.csv", "id\n1\n").parent
    assert main(["catalog", "crawl", str(plots), "--database", "raw"]) == 0
    script = """eval "$(dqdl completion bash)"
        COMP_LINE=$1 COMP_POINT=${#1}
        $(complete -p dqdl | sed 's/.*-F //; s/ .*//') dqdl
        echo "${COMPREPLY[@]}"
    """
    path = {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    shown = subprocess.check_output(
        ["bash", "-c", script, "bash", typed], text=True, cwd=tmp_path, env=os.environ | path
    )
    assert shown.split() == [offered]


def test_help_groups_the_commands_by_purpose(capsys):
    with pytest.raises(SystemExit):
        main(["--help"])
    groups = [each.splitlines() for each in capsys.readouterr().out.split("\n\n") if "\n  " in each]
    listed = {title: [line.split()[0] for line in lines] for title, *lines in groups}
    assert listed["load data:"] == ["job", "workflow", "scheduler"]
    assert [name for names in listed.values() for name in names] == list(COMMANDS)
