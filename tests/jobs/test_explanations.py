import polars as pl
import pytest

from tests.explanations.cases import RULE, failing, flights, wheres

SECRET = pl.col("carrier") == "hidden-air"
WHERE = "carrier = 'hidden-air'"


def deliver(project, day, keep=True, fails=False):
    rows = flights(600, day).with_columns(pl.col("carrier").replace("UA", "hidden-air"), day=day)
    return project.write(f"in/{day}.csv", failing(rows.filter(keep), fails).write_csv())


def test_a_halt_is_explained_on_the_terminal_and_stored_without_values(project):
    project.gated(rules=f"Rules = [{RULE}]")
    deliver(project, 1, fails=SECRET)
    status, printed, _ = project.command("run")
    assert (status, f"where: {WHERE}" in printed) == (1, True)
    assert "hidden-air" not in project.command("run", "--no-values")[1]
    assert b"hidden-air" not in project.stored_bytes()
    assert b"Where the failures gather" in project.stored_bytes()


def test_a_job_can_keep_samples_and_explanations(project):
    project.gated(rules=f'Rules = [{RULE} labels=["on_fail"="quarantine"]]', extra="keep_samples: true")
    deliver(project, 1, fails=SECRET)
    folder = project.load().folder
    assert WHERE in (folder / "gate-checked.json").read_text()
    assert "Sample: the first 10" in (folder / "gate-checked.html").read_text()


def test_a_gate_that_does_not_halt_is_explained_only_if_asked(project):
    project.gated(rules=f'Rules = [{RULE} labels=["on_fail"="warn"]]')
    deliver(project, 1, fails=SECRET)
    assert WHERE not in project.command("run")[1]
    deliver(project, 2, fails=SECRET)
    assert WHERE in project.command("run", "--explain")[1]


@pytest.mark.parametrize(("removed", "expected"), [([], [WHERE]), ([2], [WHERE]), ([1, 2], [])], ids=str)
def test_a_change_is_traced_to_the_last_good_deliveries_that_are_left(project, removed, expected):
    project.gated(rules="Rules = [RowCount > 550]")
    for day in (1, 2):
        deliver(project, day)
        project.load()
    for day in removed:
        (project.folder / f"in/{day}.csv").unlink()
    deliver(project, 3, keep=~SECRET)
    run = project.run()
    found = run.results["checked"].explanations
    assert (run.record.state, [where for each in found for where in wheres(each)]) == ("halted", expected)
    assert [each.whole.before for each in found] == [600] * len(expected)
    assert project.read().height == 1_200


def test_earlier_deliveries_go_through_the_same_steps(project):
    project.write("rules.dqdl", "Rules = [RowCount > 360]")
    project.define("""
        sources: {inbox: {path: in, bookmark: true}}
        steps:
          kept: {input: inbox, filter: "origin != 'LGA'"}
          named: {input: kept, rename: {carrier: airline}}
          checked: {input: named, check: {rules: rules.dqdl}}
        targets: {clean: {input: checked, path: out/clean}}
        """)
    deliver(project, 1)
    loaded = project.load().record.loaded
    deliver(project, 2, keep=~SECRET)
    (found,) = project.run().results["checked"].explanations
    assert (wheres(found), found.whole.before) == (["airline = 'hidden-air'"], loaded)
