"""Quarantined rows wait until they are released, exactly once, or discarded."""

import json
import shutil
from datetime import date, datetime

import polars as pl
import pytest
from polars.testing import assert_frame_equal

Q = 'labels=["on_fail"="quarantine"]'
LENIENT = f'Rules = [ColumnValues "total" > -5 {Q}]'


def counts(project):
    return [(each["rows_in"], each["loaded"], each["waiting"], each["discarded"]) for each in project.deliveries()]


def export(project, name="rows.csv", *arguments):
    path = project.folder / name
    assert project.quarantine("export", "-o", path, *arguments)[0] == 0
    return path


def edit(path, old, new):
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new, 1))


def release(project, *arguments):
    status, output, errors = project.quarantine("release", *arguments)
    assert status == 0, errors
    return output


@pytest.fixture
def waiting(project):
    project.gated()
    project.deliver("a", 1, 2, 3, 4, bad=[3, 4])
    project.load(now=datetime(2025, 3, 1))
    return project


def test_the_list_shows_rules_and_ages(waiting):
    output = waiting.quarantine("list", "--now", "2025-03-04")[1]
    assert (output.splitlines()[1].split()[:6], output.splitlines()[-1]) == (
        ["2", "3", "d", "1", "checked", "ColumnValues"],
        "2 rows waiting",
    )
    assert json.loads(waiting.quarantine("list", "--format", "json", "--rule", "IsComplete")[1])["waiting"] == 0


@pytest.mark.parametrize("format", ["parquet", "csv", "jsonl", "delta", "postgres"])
@pytest.mark.parametrize("name", ["rows.csv", "rows.jsonl"])
def test_mended_rows_are_loaded_once(project, request, table_name, format, name):
    place = f"path: out/rejected, format: {format}"
    project.gated(
        quarantine=f'path: "{request.getfixturevalue("postgres").uri(table_name)}"' if format == "postgres" else place
    )
    project.deliver("a", 1, 2, 3, 4, bad=[3, 4])
    project.load()
    edit(path := export(project, name), "-1", "9")
    output = release(project, "--from", path)
    assert ("1 row released, 1 still waiting" in output, "1 row still failed ColumnValues" in output) == (True, True)
    assert "0 rows released" in release(project, "--from", path)
    assert project.read().sort("id").rows() == [(1, "b", 1.5), (2, "a", 2.5), (3, "b", 9.0)]
    assert project.quarantine("discard", "--reason", "a test order")[1] == "discarded 1 row\n"
    project.write("rules.dqdl", LENIENT)
    assert ("0 rows released" in release(project), counts(project)) == (True, [(4, 3, 0, 1)])


def test_rules_on_a_batch_and_the_history_have_no_part_in_a_release(waiting):
    rules = f'RowCount > 99, Mean "total" > 0, DetectAnomalies "RowCount", ColumnValues "total" > -5 {Q}'
    waiting.write(
        "rules.dqdl", f'Rules = [{rules}, Completeness "part" > 2, ColumnValues "id" < 0 labels=["on_fail"="warn"]]'
    )
    release(waiting)
    assert (waiting.ids(), len(waiting.history.runs("load.checked"))) == ([1, 2, 3, 4], 1)


@pytest.mark.parametrize(
    ("rule", "ids"),
    [
        ('ColumnValues "id" != 4', [1, 2, 3]),
        (f'ColumnValues "id" != 4 with threshold > 0.2 {Q}', [1, 2, 3]),
        ('(ColumnValues "id" = 3) or (ColumnValues "id" = 4)', [1, 2, 3, 4]),
        ("RowCount > 99", [1, 2, 3, 4]),
    ],
)
def test_each_row_answers_for_itself(waiting, rule, ids):
    waiting.write("rules.dqdl", f"Rules = [{rule}]")
    release(waiting)
    assert (waiting.ids(), waiting.ids("out/rejected")) == (ids, [3, 4])


def test_a_rule_that_cannot_run_halts_a_release(waiting):
    waiting.write("rules.dqdl", 'Rules = [IsComplete "nothing"]')
    assert (waiting.quarantine("release")[0], waiting.ids()) == (1, [1, 2])


@pytest.mark.parametrize("step", ["select: [id, total]", "filter: id > 0", "sql: 'select * from checked'"])
def test_a_row_whose_key_is_loaded_goes_on_waiting(project, step):
    project.write("rules.dqdl", f'Rules = [ColumnValues "total" > 0 {Q}]')
    project.define(f"""
        sources: {{inbox: {{path: in, bookmark: true}}}}
        steps:
          checked: {{input: inbox, check: {{rules: rules.dqdl, quarantine: out/rejected}}}}
          next: {{input: checked, {step}}}
        targets: {{clean: {{input: next, path: out/clean, key: id}}}}
        """)
    project.deliver("a", 1, 2, 3, 4, bad=[3, 4])
    project.load()
    project.deliver("b", 4)
    project.load()
    project.write("rules.dqdl", LENIENT)
    assert 'still failed to be new: a loaded row has the same "id"' in release(project)
    assert (project.ids(), counts(project)[0]) == ([1, 2, 3, 4], (4, 3, 1, 0))


def test_copies_of_a_key_are_released_one_at_most(project):
    project.gated(rules=f'Rules = [IsUnique "id" {Q}]')
    project.write("in/a.csv", "id,name\n1,a\n2,b\n3,c\n3,d\n")
    project.load()
    assert "0 rows released" in release(project)
    path = export(project)
    path.write_text("".join(path.read_text().splitlines(keepends=True)[:2]))
    release(project, "--from", path)
    assert ("0 rows released" in release(project), project.ids()) == (True, [1, 2, 3])


def test_rows_that_a_key_refused_go_to_that_target_alone(project):
    project.define("""
        sources: {inbox: {path: in, bookmark: true}}
        targets:
          clean: {input: inbox, path: out/clean, key: id, on_duplicate: quarantine, quarantine: out/rejected}
          all: {input: inbox, path: out/all}
        """)
    for name, ids in (("a", (1, 2)), ("b", (2, 3))):
        project.deliver(name, *ids)
        project.load()
    edit(path := export(project), ",2,a,", ",4,a,")
    release(project, "--from", path)
    assert (project.ids(), project.ids("out/all")) == ([1, 2, 3, 4], [1, 2, 2, 3])


@pytest.mark.parametrize("format", ["parquet", "csv", "jsonl"])
def test_values_come_back_as_they_were(project, format):
    rows = pl.DataFrame(
        {
            "id": [1, 2, 3, 4],
            "text": ["=1+1", "'=1+1", "", None],
            "code": ["007", "1.50", "12", "x"],
            "tags": [["a"], [], None, ["b", "c"]],
            "price": pl.Series(["1.10", "2.25", None, "0.01"]).cast(pl.Decimal(9, 2)),
            "at": pl.Series(["2025-03-01 10:00:00.000001"] * 4).str.to_datetime(time_zone="UTC"),
            "bytes": [b"\0", b"a", None, b"b"],
            "flag": [True, False, None, True],
            "ratio": [0.1, float("nan"), None, 1e300],
        }
    )
    rules = f'Rules = [ColumnValues "id" > 9 {Q}]'
    project.gated(quarantine=f"path: out/rejected, format: {format}", check="max_quarantine: 100%", rules=rules)
    project.write("in/a.parquet", rows)
    project.load()
    project.write("rules.dqdl", "Rules = [RowCount > 0]")
    release(project, "--from", export(project))
    assert_frame_equal(project.read(), rows)


def test_odd_values_and_local_spellings_are_mended(project):
    project.gated()
    project.write("in/a.csv", "id;zip;total\n1;00501;1.234,50\n2;00502;2,5\n3;00503;3,5\n4;00504;n/a\n5;00505;-1.200\n")
    project.load()
    path = export(project)
    edit(path, "n/a", "4.25")
    project.write("rules.dqdl", f'Rules = [ColumnValues "total" > -9999 {Q}]')
    release(project, "--from", path)
    assert project.read().sort("id").rows()[3:] == [(4, "00504", 4.25), (5, "00505", -1200.0)]


@pytest.mark.parametrize(
    ("old", "new", "problem"),
    [
        ("00502", "502", "a spreadsheet seems"),
        ("total", "totl", 'has "totl"'),
        ("\nd1_", "\nd2_", "not of this job's quarantine"),
        ("DataQualityRowId", "row", "has no column DataQualityRowId"),
    ],
)
def test_a_spoilt_file_is_refused(project, old, new, problem):
    project.gated()
    project.write("in/a.csv", "id,zip,total\n1,00501,1\n2,00502,-1\n")
    project.load()
    project.write("rules.dqdl", LENIENT)
    edit(path := export(project), old, new)
    status, _, errors = project.quarantine("release", "--from", path)
    assert (status, problem in errors, project.ids()) == (2, True, [1]), errors


def test_an_export_cannot_land_in_a_source(waiting):
    assert waiting.quarantine("export", "-o", waiting.folder / "in/rows.csv")[0] == 2
    assert not (waiting.folder / "in/rows.csv").exists()


@pytest.mark.parametrize(
    ("step", "ids"),
    [
        ("input: [checked, shops], join: {on: [part]}", [1, 2, 3]),
        ("sql: 'select c.id from shops s join checked c using (part)'", [1, 2, 3]),
        ("input: [checked, shops], union: all", [1, 2, 3, 8, 9]),
        ("sql: 'select c.id from shops s left join checked c using (part)'", None),
        ("sql: 'select max(id) as id from checked'", None),
        ("input: checked, derive: {n: 'count(*) over ()'}", None),
        ("input: checked, drop_duplicates: [part]", None),
    ],
)
def test_released_rows_take_only_steps_that_work_row_by_row(project, step, ids):
    project.write("rules.dqdl", f'Rules = [ColumnValues "total" > 0 {Q}]')
    project.write("shops.csv", "id,part,total\n8,a,1\n9,b,2\n")
    project.define(f"""
        sources: {{inbox: {{path: in, bookmark: true}}, shops: shops.csv}}
        steps:
          checked: {{input: inbox, check: {{rules: rules.dqdl, quarantine: out/rejected}}}}
          next: {{{step}}}
        targets: {{clean: {{input: next, path: out/clean}}}}
        """)
    project.deliver("a", 1, 2, 3, bad=[3])
    project.load()
    project.write("rules.dqdl", LENIENT)
    status, _, errors = project.quarantine("release")
    if ids:
        assert project.ids() == ids, errors
    else:
        assert (status, "works on a whole delivery" in errors) == (2, True)


@pytest.mark.parametrize("source", ["in", "{path: in, bookmark: true}"])
def test_a_release_adds_to_an_overwritten_target_and_brings_back_nothing_old(project, source):
    project.gated("path: out/clean, mode: overwrite")
    project.define(project.file.read_text().replace("{path: in, bookmark: true}", source))
    first = project.deliver("a", 1, 2, bad=[2])
    project.load()
    first.unlink()
    project.deliver("b", 3, 4, bad=[4])
    project.load()
    project.write("rules.dqdl", LENIENT)
    release(project)
    assert project.ids() == [3, 4]


def test_a_correction_takes_released_rows_out_too(waiting):
    waiting.write("rules.dqdl", LENIENT)
    release(waiting)
    waiting.deliver("a", 3, 5)
    waiting.load(on_change="replace")
    assert waiting.ids() == [3, 5]


def test_rows_that_come_again_after_a_reset_wait_only_once(waiting):
    shutil.rmtree(waiting.folder / "out/clean")
    waiting.command("reset")
    waiting.load()
    waiting.write("rules.dqdl", LENIENT)
    release(waiting)
    assert waiting.ids() == [1, 2, 3, 4]


def test_rows_deleted_from_the_quarantine_are_told(waiting):
    shutil.rmtree(waiting.folder / "out/rejected")
    assert "no longer in the quarantine" in waiting.quarantine("list")[1]
    assert (waiting.quarantine("discard", "--reason", "purged")[1], counts(waiting)) == (
        "discarded 2 rows\n",
        [(4, 2, 0, 2)],
    )


def test_a_quarantine_label_on_a_rule_with_no_rows_is_refused(project):
    project.gated(rules=f"Rules = [RowCount > 9 {Q}]")
    status, _, errors = project.command("validate")
    assert (status, "RowCount" in errors) == (2, True)


@pytest.mark.parametrize(
    ("rule", "step", "status"),
    [
        ('IsPrimaryKey "id"', "rename: {id: number}", 0),
        ('IsUnique "id" where "id > 0"', "select: [id]", 0),
        ('(IsUnique "id") and (RowCount > 0)', "select: [id]", 0),
        ('IsUnique "id"', "select: [total]", 2),
    ],
)
def test_a_row_that_is_mended_into_a_duplicate_is_not_released(project, rule, step, status):
    project.write("rules.dqdl", f'Rules = [{rule}, ColumnValues "total" > 0 {Q}]')
    project.define(f"""
        sources: {{inbox: {{path: in, bookmark: true}}}}
        steps:
          checked: {{input: inbox, check: {{rules: rules.dqdl, quarantine: out/rejected}}}}
          next: {{input: checked, {step}}}
        targets: {{clean: {{input: next, path: out/clean}}}}
        """)
    project.deliver("a", 1, 2, bad=[2])
    project.load()
    edit(path := export(project), ",2,a,-1.0,", ",1,a,1.0,")
    assert (project.quarantine("release", "--from", path)[0], project.read().height) == (status, 1)


def test_what_a_spreadsheet_does_to_other_cells_is_not_loaded(project):
    project.gated(source="date_order: mdy")
    project.write("in/a.csv", "id,day,ratio,total\n1,03/04/2025,0.5,1.5\n2,03/04/2025,0.123456789012,-1\n")
    project.load()
    edit(path := export(project), "2025-03-04,0.123456789012,-1.0", "04/03/2025,0.123456789,2")
    assert '1 value of "total" changed' in release(project, "--from", path)
    assert project.read().sort("id").row(1) == (2, date(2025, 3, 4), 0.123456789012, 2.0)


def test_rows_wait_on_after_a_reset_and_a_skip_and_a_new_name_for_their_gate(waiting):
    waiting.command("reset")
    waiting.command("skip")
    waiting.define(waiting.file.read_text().replace("checked", "judged"))
    waiting.write("rules.dqdl", LENIENT)
    release(waiting)
    assert waiting.ids() == [1, 2, 3, 4]


def test_rows_follow_a_function_only_if_it_is_said_to_work_row_by_row(project):
    project.gated()
    project.write("steps.py", "def same(rows):\n    return rows\n")
    text = project.file.read_text().replace("clean: {input: checked", "clean: {input: own")
    project.define(text := text.replace("targets:", "  own: {input: checked, python: 'steps.py:same'}\ntargets:"))
    project.deliver("a", 1, 2, 3, bad=[3])
    project.load()
    project.write("rules.dqdl", 'Rules = [IsComplete "id"]')
    assert "row_by_row: true" in project.quarantine("release")[2]
    project.define(text.replace("same'", "same', row_by_row: true"))
    assert (project.quarantine("release")[0], project.ids()) == (0, [1, 2, 3])
