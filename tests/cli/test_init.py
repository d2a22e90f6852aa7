import shlex
import shutil

import pytest

from dqdl_cli.commands.init import FIRST_STEPS
from dqdl_cli.main import main
from tests.helpers import write


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def contents(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}


def test_the_steps_that_it_suggests_work(capsys, monkeypatch):
    assert main(["init", "new/my shop"]) == 0
    enter, *steps = map(shlex.split, capsys.readouterr().out.partition("try:\n")[2].partition("\n\n")[0].splitlines())
    assert (enter, len(steps)) == (["cd", "new/my shop"], len(FIRST_STEPS))
    monkeypatch.chdir(enter[1])
    assert [main(words) for _, *words in steps] == [0, 0, 0]
    assert main(["fmt", "--check", "orders.dqdl"]) == main(["lint", "--strict", "orders.dqdl"]) == 0


def test_it_leads_through_an_incident(capsys):
    assert main(["init"]) == 0
    steps = [shlex.split(line) for line in capsys.readouterr().out.splitlines() if line.startswith("  ")]
    said = []
    for program, *words in (each for each in steps if each[1] not in ("check", "workflow")):
        if program == "cp":
            shutil.copy(*words)
        else:
            said.append((main(words), "".join(capsys.readouterr())))
    assert [status for status, _ in said] == [0, 1, 0, 0, 0, 0, 0]
    _, halt, _, load, waiting, _, accounts = (text for _, text in said)
    assert "where: country = 'SE'" in halt
    assert "79 rows loaded, 1 quarantined" in load
    assert ('"quantity"' in waiting, '"email"' in waiting) == (True, False)
    assert accounts.splitlines()[-1].split()[4:8] == ["80", "79", "0", "1"]
    assert main(["check", "example.loaded", "--rules", "orders.dqdl"]) == 0  # as the workflow does


def test_it_writes_beside_other_files(tmp_path, capsys):
    notes = write(tmp_path, "notes.txt", "mine")
    assert main(["init"]) == 0
    assert "cd " not in capsys.readouterr().out
    assert (notes.read_text(), (tmp_path / "job.yaml").is_file()) == ("mine", True)


@pytest.mark.parametrize(
    ("mine", "folder", "said"),
    [("workflow.yaml", ".", "has workflow.yaml"), ("data/mine.csv", ".", "has data"), ("shop", "shop", "not a folder")],
)
def test_it_writes_nothing_where_a_name_is_taken(tmp_path, capsys, mine, folder, said):
    write(tmp_path, mine, "mine")
    before = contents(tmp_path)
    assert main(["init", folder]) == 2
    assert said in capsys.readouterr().err
    assert contents(tmp_path) == before


def test_it_does_not_write_through_a_dangling_link(tmp_path):
    (tmp_path / "orders.dqdl").symlink_to("elsewhere")
    assert main(["init"]) == 2
    assert [path.name for path in tmp_path.iterdir()] == ["orders.dqdl"]
