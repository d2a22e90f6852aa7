import json
from pathlib import Path

import pytest

import dqdl
from dqdl.storage.workspace import Workspace
from dqdl_cli.main import main
from tests.helpers import write

ROWS = "day,n,word\n2024-03-01,1,a\n2024-03-02,,secret\n2024-03-02,2,a\n2024-03-03,3,a\n"


@pytest.fixture
def check(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("COLUMNS", "100")

    def command(rules, *arguments, rows=ROWS, by=("--batch-by", "day")):
        write(tmp_path, "t.csv", rows)
        write(tmp_path, "r.dqdl", f"Rules = [{rules}]")
        return main(["check", "t.csv", "--rules", "r.dqdl", *by, *arguments]), *capsys.readouterr()

    return command


def test_the_table_of_rules_by_batches(check):
    status, out, _ = check('IsComplete "n", RowCount >= last() labels=["on_fail"="warn"], RowCount > 0')
    table, failures, summary = (block.splitlines() for block in out.split("\n\n"))
    assert status == 1
    assert [" ".join(line.split()) for line in table] == [
        '3 batches by day of "day", 2024-03-01 to 2024-03-03',
        'IsComplete "n" .X. 1',
        'RowCount >= last() labels=["on_fail"="warn"] ..w 1',
        "RowCount > 0 ...",
        "All rules .Xw 1",
        ". passed w warned X failed",
    ]
    assert failures[:2] == ['FAIL   IsComplete "n"', "       2024-03-02  1 of 2 rows (50%) null"]
    assert summary[-1].startswith("1 of 3 batches failed (4 rows, ")


def test_many_batches_fit_the_terminal_and_no_failure_is_hidden(check):
    rows = "day,n\n" + "".join(f"{at},{'' if at == 177 else 1}\n" for at in range(300))
    table = check('IsComplete "n"', rows=rows)[1].split("\n\n")[0].splitlines()
    assert max(map(len, table)) <= 100
    assert table[1].count("X") == 1
    assert table[-1].endswith("each mark is the worst of 4 batches")


def test_nothing_is_recorded_unless_it_is_asked_for(check):
    assert check("RowCount > last() - 5", "--dataset", "t")[0] == 0
    assert not Workspace.find().path.exists()
    assert 'Recorded 3 batches in the history of "t"' in check("RowCount > 0", "--dataset", "t", "--backfill")[1]
    assert [run.rows for run in dqdl.History(Workspace.find().history_path).runs("t")] == [1, 2, 1]


def test_json_has_each_batch_as_a_check_and_no_value_unless_asked(check):
    rules = 'ColumnValues "word" = "a"'
    out = check(rules, "--format", "json")[1]
    found = json.loads(out)
    assert found["Rules"] == [
        {"Description": rules, "Results": ["PASS", "FAIL", "PASS"], "FailedBatches": ["2024-03-02"]}
    ]
    assert [(each["Batch"], each["Passed"], each["Score"]) for each in found["Batches"]][1] == ("2024-03-02", False, 0)
    assert "secret" not in out
    assert "secret" in check(rules, "--format", "json", "--values")[1]


def test_two_rulesets_are_compared_and_the_first_gives_the_status(check):
    write(Path(), "new.dqdl", 'Rules = [RowCount > 0, IsComplete "n"]')
    status, out, _ = check("RowCount > 0", "--compare", "new.dqdl", "--html", "page.html")
    assert status == 0
    assert 'Failed only by new.dqdl\n       2024-03-02  IsComplete "n"\n' in out
    assert "1 batch fails only under new.dqdl" in Path("page.html").read_text("utf-8")
    found = json.loads(check("RowCount > 0", "--compare", "new.dqdl", "--format", "json")[1])
    assert (found["Passed"], found["Compared"]["Passed"], found["Differences"]) == (True, False, ["2024-03-02"])


def test_by_judges_each_segment_of_each_batch(check):
    assert "word=secret" in check('IsComplete "n"', "--by", "word")[1]


def test_a_batchs_name_stays_text(check):
    _, out, _ = check("RowCount > 1", "--html", "page.html", rows="day,n\n<b>x</b>\x1b[2J,1\ny,1\ny,2\n")
    page = Path("page.html").read_text("utf-8")
    assert "&lt;b&gt;x" in page
    assert "<b>x" not in page
    assert "\x1b" not in out + page


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        (["--period", "week"], "--period needs --batch-by"),
        (["--backfill"], "--backfill needs --batch-by"),
        (["--batch-by", "day", "--backfill"], "--backfill needs --dataset"),
        (["--batch-by", "day", "--rows", "rows.csv"], "--rows does not go with --batch-by"),
        (["--batch-by", "day", "--format", "junit"], "text or json"),
        (["--batch-by", "day", "--html", "t.csv"], "t.csv"),
    ],
)
def test_flags_that_do_not_fit_are_refused(check, arguments, said):
    status, out, error = check("RowCount > 0", *arguments, by=())
    assert (status, out) == (2, "")
    assert said in error


@pytest.mark.parametrize("by", [["partition"], ["day"], ["day", "--partition", "day<'2024-01-04'"]])
def test_a_backfill_of_partitions_is_the_past_of_the_next_one(tmp_path, monkeypatch, capsys, by):
    monkeypatch.chdir(tmp_path)

    def deliver(day, rows):
        (folder := tmp_path / "t" / f"day=2024-01-0{day}").mkdir(parents=True)
        write(folder, "a.csv", "n,word\n" + "1,a\n" * rows)
        assert main(["catalog", "crawl", "t", "--database", "db"]) == 0

    for day in (1, 2, 3):
        deliver(day, 50)
    write(tmp_path, "r.dqdl", "Rules = [RowCount > avg(last(3)) / 2]")
    assert main(["check", "db.t", "--rules", "r.dqdl", "--backfill", "--batch-by", *by]) == 0
    deliver(4, 5)
    assert main(["check", "db.t", "--rules", "r.dqdl", "--partition", "day=2024-01-04"]) == 1
    assert "observed 5, expected > 25" in capsys.readouterr().out


@pytest.mark.parametrize("days", [(1,), (1, 2, 3)])
def test_where_limits_each_file_that_is_a_batch(tmp_path, monkeypatch, capsys, days):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "t").mkdir()
    for day in days:
        write(tmp_path / "t", f"2024-01-0{day}.csv", "n,word\n" + "1,a\n" * day + "2,b\n" * 7)
    write(tmp_path, "r.dqdl", "Rules = [RowCount < 4]")
    command = ["check", "t", "--rules", "r.dqdl", "--batch-by", "file", "--format", "json", "--where"]
    assert main([*command, "word = 'a'"]) == 0
    batches = json.loads(capsys.readouterr().out)["Batches"]
    assert tuple(batch["AggregatedMetrics"]["TotalRowsProcessed"] for batch in batches) == days
    if len(days) > 1:
        assert main([*command, "n < (select max(n) from primary)"]) == 2
        assert "its condition reads other rows or the clock" in capsys.readouterr().err
