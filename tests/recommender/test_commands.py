import json
import re

import pytest

from dqdl_cli.main import main
from tests.recommender.tables import in_some, orders


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    orders(rows=200).with_columns(in_some("amount", -999, 100)).write_csv("orders.csv")
    return tmp_path


def test_recommended_rules_go_straight_into_a_check(folder, capsys):
    assert main(["recommend-rules", "orders.csv"]) == 0
    printed, notes = capsys.readouterr()
    assert 'NOTICE "amount": likely placeholders' in notes
    assert main(["recommend-rules", "orders.csv", "-o", "orders.dqdl"]) == 0
    assert (folder / "orders.dqdl").read_text() == printed
    assert main(["lint", "--strict", "orders.dqdl"]) == main(["check", "orders.csv", "--rules", "orders.dqdl"]) == 0


def test_only_force_replaces_a_different_file(folder, capsys):
    command, rules = ["recommend-rules", "orders.csv", "-o", "orders.dqdl"], folder / "orders.dqdl"
    assert main(command) == main(command) == 0
    rules.write_text("# mine")
    assert (main(command), rules.read_text()) == (2, "# mine")
    assert "give --force" in capsys.readouterr().err
    assert main([*command, "--force"]) == 0
    assert "Rules = [" in rules.read_text()


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["-o", "orders.csv", "--force"], "is part of the data"),
        (["-o", "nowhere/orders.dqdl"], "its folder does not exist"),
        (["orders.csv", "--batch-by", "placed"], "but not both"),
    ],
)
def test_refusals(flags, message, capsys):
    assert main(["recommend-rules", "orders.csv", *flags]) == 2
    assert message in capsys.readouterr().err


@pytest.mark.parametrize(
    "command", [["profile", "--html"], ["recommend-rules", "--html"], ["recommend-rules", "--output"]], ids=" ".join
)
def test_nothing_is_written_where_it_would_be_read_as_data(command, folder, capsys):
    (folder / "data").mkdir()
    (folder / "orders.csv").rename(folder / "data" / "orders.csv")
    assert main([*command, "data/out.html", "data"]) == 2
    assert "in the data's folder" in capsys.readouterr().err
    assert not (folder / "data" / "out.html").exists()


def test_several_files_are_batches(capsys):
    orders(1, rows=200).write_csv("next.csv")
    assert main(["recommend-rules", "orders.csv", "next.csv", "--false-alarms", "1%"]) == 0
    assert "from 2 batches with 400 rows" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("flags", "shows_values"),
    [([], True), (["--no-values"], False), (["--format", "json"], False), (["--format", "json", "--values"], True)],
)
def test_where_a_profile_shows_values(flags, shows_values, capsys):
    assert main(["profile", "orders.csv", *flags]) == 0
    shown = capsys.readouterr().out
    assert "likely placeholders" in shown
    assert [bool(re.search(value, shown)) for value in ("Ada Quill", r"-999\b", "2024-03-01")] == [shows_values] * 3


def test_profile_as_json(capsys):
    main(["profile", "orders.csv", "--format", "json"])
    profile = json.loads(capsys.readouterr().out)
    assert (profile["rows"], profile["columns"][4]["kind"], profile["columns"][4]["distinct"]) == (200, "category", 3)


@pytest.mark.parametrize("command", ["profile", "recommend-rules"])
@pytest.mark.parametrize("values", [True, False])
def test_pages(command, values, folder):
    assert main([command, "orders.csv", "--html", "page.html", "--values" if values else "--no-values"]) == 0
    page = (folder / "page.html").read_text()
    assert "order_id" in page
    assert ("Ada Quill" in page) is values
