"""Daily CSV files whose shape varies."""

import polars as pl
import pytest


def test_a_file_with_only_a_header_halts_until_it_is_set_aside(project):
    project.gated()
    project.deliver("a")
    assert project.run().record.state == "halted"
    project.deliver("b", 1)
    assert (project.run().record.state, project.files()) == ("halted", [])
    project.command("deliveries", "--set-aside", "a.csv")
    project.load()
    assert pl.read_parquet(project.folder / "out/clean").rows() == [(1, "b", 1.5)]


@pytest.mark.parametrize("mode", ["append", "overwrite"])
def test_a_header_that_the_rules_allow_leaves_the_target_as_it_is(project, mode):
    project.gated(f"path: out/clean, mode: {mode}", rules='Rules = [IsComplete "id" where "true"]')
    project.deliver("a")
    project.load()
    assert project.files() == []
    project.deliver("b", 1)
    project.load()
    project.deliver("c")
    project.load()
    assert project.load().record.message == "nothing new"
    assert pl.read_parquet(project.folder / "out/clean").rows() == [(1, "b", 1.5)]


def test_a_line_of_other_words_is_no_header(project):
    project.gated(rules='Rules = [IsComplete "id" where "true"]')
    project.deliver("a", 1)
    project.load()
    project.write("in/b.csv", "Bad Gateway\n")
    assert project.run().record.state == "halted"


def test_a_gate_halts_when_a_step_loses_every_row(project):
    project.define("""
        sources: {inbox: {path: in, bookmark: true}}
        steps:
          none: {input: inbox, filter: id > 9}
          checked: {input: none, check: 'Rules = [IsComplete "id"]'}
        """)
    project.deliver("a", 1)
    assert project.run().record.state == "halted"


@pytest.mark.parametrize("last_step", ["checked", "copied"])
def test_a_stated_type_applies_once_the_gate_has_removed_what_did_not_fit(project, last_step):
    project.gated()
    text = project.file.read_text().replace("bookmark: true", "bookmark: true, types: {total: double}")
    steps = "  copied: {sql: select * from checked}\ntargets:"
    project.define(text.replace("input: checked", f"input: {last_step}").replace("targets:", steps))
    for name, rows in [("a", "1,n/a\n2,2\n3,3\n"), ("b", "4,4.5\n")]:
        project.write(f"in/{name}.csv", "id,total\n" + rows)
        project.load()
    assert pl.read_parquet(project.folder / "out/clean")["total"].to_list() == [2.0, 3.0, 4.5]


@pytest.mark.parametrize(("stated", "value"), [("double", "n/a"), ("bigint", "2.5")])
def test_a_value_that_does_not_fit_a_stated_type_never_lands(project, stated, value):
    project.define(f"""
        sources: {{inbox: {{path: in, types: {{total: {stated}}}}}}}
        steps: {{kept: {{input: inbox, filter: id > 0}}}}
        targets: {{clean: {{input: kept, path: out/clean}}}}
        """)
    project.write("in/a.csv", f"id,total\n1,{value}\n2,2\n")
    assert f'{stated} cannot hold 1 value of "total"' in project.refusal()
    assert project.files() == []


def test_a_column_that_the_gate_has_mended_is_typed_by_all_of_its_values(project):
    project.gated()
    whole = "".join(f"{each},{each}\n" for each in range(1, 1500))
    project.write("in/a.csv", f"id,total\n0,n/a\n{whole}1500,2.5\n")
    project.load()
    assert project.read()["total"].tail(2).to_list() == [1499, 2.5]
