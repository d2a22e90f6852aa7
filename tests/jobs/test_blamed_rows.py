"""Gates and releases with rules by segment, and with rules that count forbidden rows."""

import pytest

from tests.jobs.test_quarantine import Q, edit, export, release

BY_PART = 'labels=["by"="part", "on_fail"="quarantine"]'
COUNTS = ['RowCount = 0 where "total < 0"', 'CustomSql "select count(*) from primary where total < 0" = 0']


def test_only_failing_segments_lose_rows_and_those_come_back_only_when_mended(project):
    project.gated(
        rules=f'Rules = [ColumnValues "total" > 0 {BY_PART} with threshold > 0.6]', check="max_quarantine: 0.25"
    )
    project.deliver("a", *range(1, 9), bad=[1, 3, 4])
    project.load()
    assert (project.ids(), project.ids("out/rejected")) == ([2, 4, 5, 6, 7, 8], [1, 3])
    edit(path := export(project), "-1", "9")
    assert "1 row released, 1 still waiting" in release(project, "--from", path)


def test_a_segment_that_vanishes_halts_the_job(project):
    project.gated(rules='Rules = [RowCount > 0 labels=["by"="part"]]')
    project.deliver("a", 1, 2)
    project.load()
    project.deliver("b", 4, 6)
    run = project.run()
    assert (run.record.state, "part=b (vanished)" in run.record.message, project.ids()) == ("halted", True, [1, 2])


@pytest.mark.parametrize(("part", "released"), [("a", 0), ("", 0), ("b", 1)])
def test_a_released_key_may_repeat_a_loaded_one_only_in_another_segment(project, part, released):
    project.gated(rules=f'Rules = [IsUnique "id" {BY_PART}, ColumnValues "total" > 0 {Q}]')
    project.write("in/a.csv", "id,part,total\n1,a,1\n1,,1\n3,b,1\n2,c,-1\n")
    project.load()
    edit(path := export(project), ",2,c,-1,", f",1,{part},1,")
    release(project, "--from", path)
    assert project.read().height == 3 + released


@pytest.mark.parametrize("rule", COUNTS)
def test_the_rows_that_a_count_forbids_are_quarantined_until_mended(project, rule):
    project.gated(rules=f"Rules = [{rule} {Q}]")
    project.deliver("a", 1, 2, 3, 4, bad=[3, 4])
    project.load()
    assert (project.ids(), "0 rows released" in release(project)) == ([1, 2], True)
    edit(path := export(project), "-1", "9")
    assert "1 row released, 1 still waiting" in release(project, "--from", path)


@pytest.mark.parametrize(
    "rule", [*COUNTS, f'{COUNTS[0]} labels=["on_fail"="halt"]', f'({COUNTS[0]}) or (ColumnValues "part" = "c")']
)
def test_a_count_that_halts_holds_a_row_that_was_mended_wrongly(project, rule):
    project.gated(rules=f'Rules = [{rule}, IsComplete "total" {Q}]')
    project.write("in/a.csv", "id,part,total\n1,a,1\n2,a,1\n3,a,\n4,b,\n")
    project.load()
    edit(path := export(project), ",3,a,,", ",3,a,-1,")
    edit(path, ",4,b,,", ",4,b,1,")
    assert ("1 row released, 1 still waiting" in release(project, "--from", path), project.ids()) == (True, [1, 2, 4])
