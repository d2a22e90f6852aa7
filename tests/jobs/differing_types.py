"""Unions and joins of columns that are read in different ways, for each engine to run."""

from datetime import date

import polars as pl

# The two inputs' values, and those of their union. A list is a Parquet column.
UNIONS = {
    "codes": ("1.10 +4712", "A1 B2", ["1.10", "+4712", "A1", "B2"]),
    "truths": ("TRUE False", "3 4", ["TRUE", "False", "3", "4"]),
    "stored": ("1.10 12.0", ["A1", " "], ["1.10", "12.0", "A1", " "]),
    "like_dates": ("13-11-12 14-11-12", "A1 B2", ["13-11-12", "14-11-12", "A1", "B2"]),
    "commas": ("1,10 2,5", "A1 B2", ["1,10", "2,5", "A1", "B2"]),
    "two_spellings": ("5/31/2021 6/1/2021", ["2021-06-02"] * 2, ["2021-05-31", "2021-06-01", *["2021-06-02"] * 2]),
    "odd": ("1.10 2.50", "3.0 n/a", ["1.10", "2.50", "3.0", "n/a"]),
    "widened": ("1 2", "1.10 2.5", [1, 2, 1.1, 2.5]),
    "two_marks": ("1,5 1.200,0", "1.25 3", [1.5, 1200, 1.25, 3]),
    "blank": ("5/31/2021 6/1/2021", " ", [date(2021, 5, 31), date(2021, 6, 1), None, None]),
}
# The keys on the left and on the right, and the pairs of their places that match. None if the run stops.
JOINS = {
    "padded": ("7 12", "007 012", [(0, 0), (1, 1)]),
    "repeated": ("7 12", "007 007 013 13", [(0, 0), (0, 1)]),
    "twice": ("7 12", "007 7 012", None),
    "stored": ([7, 12], "007 7", None),
    "looked_up": ("007 7 012", [7, 12], [(0, 0), (1, 0), (2, 1)]),
}


def source(project, name, values, start=0):
    if isinstance(values, list):
        return project.write(f"{name}.parquet", pl.DataFrame({"k": values}).with_row_index("id", start)).name
    lines = (f"{at}|{each}\n" for at, each in enumerate(values.split(" "), start))
    project.write(f"{name}.csv", "id|k\n" + "".join(lines))
    return f"{{path: {name}.csv, header: true, separator: '|'}}"


def define(project, one, other, *steps, target="", engine="polars"):
    """The first step reads both sources, and each other one the step before it."""
    inputs = ["[a, b]", *(f"s{at}" for at in range(len(steps)))]
    project.define(f"""
        engine: {engine}
        sources: {{a: {source(project, "a", one)}, b: {source(project, "b", other, 10)}}}
        steps: {{{", ".join(f"s{at}: {{input: {inputs[at]}, {step}}}" for at, step in enumerate(steps))}}}
        targets: {{clean: {{input: s{len(steps) - 1}, path: out/clean, mode: overwrite, {target}}}}}
        """)


def assert_union_keeps_values(project, case, engine):
    one, other, values = UNIONS[case]
    define(project, one, other, "union: all", engine=engine)
    project.load()
    assert project.read().sort("id")["k"].to_list() == values


def assert_join_matches(project, case, engine):
    one, other, pairs = JOINS[case]
    define(project, one, other, "join: {on: k}", engine=engine)
    if pairs is None:
        assert "its row would be doubled" in project.refusal()
    else:
        project.load()
        assert sorted((ours, theirs - 10) for ours, theirs in project.read().select("id", "b_id").rows()) == pairs
