"""What waits in quarantine, as it is listed, exported and given back."""

import json
from datetime import UTC, datetime, time, timedelta

import polars as pl
import pytest

HELD = 'ColumnValues "id" > 1 labels=["on_fail"="quarantine"]'
MOMENT = datetime(2013, 3, 13, 1, 2, 3)


@pytest.mark.parametrize("suffix", ["csv", "jsonl"])
def test_an_untouched_export_changes_no_value(project, suffix):
    values = {
        "naive": MOMENT,
        "zoned": MOMENT.replace(tzinfo=UTC),
        "nanoseconds": pl.lit(1363136523000000001).cast(pl.Datetime("ns")),
        "time": time(1, 2, 3),
        "duration": timedelta(seconds=61),
        "infinity": float("inf"),
    }
    rows = pl.DataFrame({"id": [1, 2]}).with_columns(**values)
    project.gated(rules=f"Rules = [{HELD}]")
    project.write("in/a.parquet", rows)
    project.load()
    project.quarantine("export", "-o", file := project.folder / f"rows.{suffix}")
    project.write("rules.dqdl", 'Rules = [IsComplete "id"]')
    status, out, _ = project.quarantine("release", "--from", file)
    assert (status, "changed" in out) == (0, False)
    assert pl.read_parquet(project.folder / "out/clean/*.parquet").sort("id").equals(rows)


def test_rows_are_listed_only_under_the_rules_that_set_them_aside(project):
    others = 'ColumnValues "part" = "a" with threshold > 0.1, ColumnValues "total" > 2 labels=["on_fail"="warn"]'
    project.gated(rules=f"Rules = [{HELD}, {others}]")
    project.deliver("a", 1, 2, 3)
    project.load()
    _, *listed, _, total = project.quarantine("list")[1].splitlines()
    assert ([HELD in line for line in listed], total) == ([True], "1 row waiting")
    assert len(project.read("out/rejected")["DataQualityRulesFail"][0]) == 3


@pytest.mark.parametrize("step", ["filter: id > 0", "drop: [note]", None])
def test_rows_from_before_a_column_are_released_once_it_is_optional(project, step):
    def define(source=""):
        before = f"first: {{input: a, {step}}}, " if step else ""
        gate = f"g: {{input: {'first' if step else 'a'}, check: {{rules: rules.dqdl, quarantine: q}}}}"
        sources = f"sources: {{a: {{path: in, bookmark: true, {source}}}}}"
        project.define(f"{sources}\nsteps: {{{before}{gate}}}\ntargets: {{t: {{input: g, path: out/clean}}}}")

    define()
    project.write("rules.dqdl", f"Rules = [{HELD}]")
    project.write("in/1.csv", "id,note\n1,x\n2,x\n")
    project.load()
    project.write("in/2.csv", "id,note,points\n3,x,7\n")
    project.load()
    project.write("rules.dqdl", 'Rules = [IsComplete "id"]')
    assert "optional_columns" in project.quarantine("release")[2]
    define("optional_columns: [points, note]")
    status, out, _ = project.quarantine("release", "--format", "json")
    assert (status, json.loads(out)["is_release"]) == (0, True)
    rows = project.read().sort("id")
    assert (rows["points"].to_list(), "note" in rows.columns) == ([None, None, 7], step != "drop: [note]")
