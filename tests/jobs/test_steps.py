from datetime import UTC, date, datetime
from decimal import Decimal

import polars as pl
import pytest

from catalog_adapter import jobs

NOW = datetime(2025, 3, 9, 17, 5, tzinfo=UTC)


@pytest.fixture
def step(project):
    """The rows that a step gives."""
    project.write("a.csv", "id,Name,total,day\n1,ann,1.50,13/01/2025\n2,bob,,14/01/2025\n2,bob,,14/01/2025\n,cy,7,\n")
    project.write("b.csv", "id,name\n1,x\n3,y\n,z\n")
    project.write("c.parquet", pl.DataFrame({"who": [{"Town": "Lyon"}], "big": [2**40]}))

    def rows(text, node="it", **parameters):
        project.define(f"""
            parameters: {{word: ann, least: 1}}
            sources: {{a: a.csv, b: b.csv, c: c.parquet}}
            steps: {{it: {{{text}}}}}
            targets: {{out: {{input: {node}, path: out}}}}
            """)
        return jobs.preview_job(jobs.load_job(project.file, parameters), node, now=NOW).head

    return rows


@pytest.mark.parametrize(
    ("text", "columns", "first"),
    [
        ("select: [name, id]", ["Name", "id"], ("ann", 1)),
        ("drop: [day, name]", ["id", "total"], (1, 1.5)),
        ("rename: {key: id}", ["id", "Name", "total", "day"], (1, "ann", 1.5, date(2025, 1, 13))),
        ("rename: {id: total, total: id}", ["total", "Name", "id", "day"], (1, "ann", 1.5, date(2025, 1, 13))),
        (
            "apply_mapping: {name: who, id: null, total: {type: 'decimal(5,2)'}, day: {to: d, type: string}}",
            ["who", "id", "total", "d"],
            ("ann", 1, Decimal("1.50"), "13/01/2025"),
        ),
        (
            "derive: {ID: id + 1, day: year(day), loud: upper(name) -- why}",
            ["id", "Name", "total", "day", "loud"],
            (2, "ann", 1.5, 2025, "ANN"),
        ),
        ("aggregate: {columns: {n: count(*), m: max(id)}}", ["n", "m"], (4, 2)),
    ],
)
def test_columns(step, text, columns, first):
    rows = step(f"input: a, {text}")
    assert (rows.columns, rows.row(0)) == (columns, first)


@pytest.mark.parametrize(
    ("text", "column", "values"),
    [
        ("filter: total > 2 or id = 1", "Name", ["ann", "cy"]),
        ("drop_duplicates: true", "id", [1, 2, None]),
        ("drop_duplicates: [total]", "Name", ["ann", "bob", "cy"]),
        ("fill_nulls: {total: 0}", "total", [1.5, 0, 0, 7]),
        ("fill_nulls: {day: 2000-01-01}", "day", [date(2025, 1, 13), *[date(2025, 1, 14)] * 2, date(2000, 1, 1)]),
        ("add_timestamp: true", "current_timestamp", [NOW] * 4),
        ("add_timestamp: {column: at, format: '%Y-%m'}", "at", ["2025-03"] * 4),
        ("aggregate: {group_by: name, columns: {s: sum(total)}}", "s", [1.5, None, 7]),
        ("apply_mapping: {total: {type: int, or_null: true}}", "total", [None, None, None, 7]),
    ],
)
def test_rows(step, text, column, values):
    assert step(f"input: a, {text}")[column].to_list() == values


@pytest.mark.parametrize(
    ("how", "ids"),
    [
        ("inner", [1]),
        ("left", [None, 1, 2, 2]),
        ("right", [None, 1, 3]),
        ("outer", [None, None, 1, 2, 2, 3]),
        ("semi", [1]),
        ("anti", [None, 2, 2]),
    ],
)
def test_joins(step, how, ids):
    rows = step(f"input: [a, b], join: {{on: id, how: {how}}}")
    assert rows["id"].sort().to_list() == ids
    assert rows.columns[4:] == ([] if how in ("semi", "anti") else ["b_name"])


def test_unions(step):
    assert [step(f"input: [b, b], union: {kind}").height for kind in ("all", "distinct")] == [6, 3]


def test_a_row_takes_every_route_that_it_matches(step):
    text = "input: a, route: {low: id < 3, priced: total < 5}"
    names = [step(text, f"it.{group}")["Name"].to_list() for group in ("low", "priced", "default")]
    assert names == [["ann", "bob", "bob"], ["ann"], ["cy"]]


def test_a_field_of_a_struct(step):
    assert step("input: c, apply_mapping: {who.town: town}").to_dicts() == [{"town": "Lyon"}]


@pytest.mark.parametrize("word", ["x' or '1'='1", "ann'; drop table a; --", "\\", ":least", "${least}"])
def test_a_parameter_stays_a_value(step, word):
    text = 'sql: "select :word as word, count(*) as n, :least + 1 as sum from a where name = :word"'
    assert step(text, word=word, least="-41").rows() == [(word, 0, -40)]
    assert step(text).rows() == [("ann", 1, 2)]


@pytest.mark.parametrize(
    ("text", "problem", "detail"),
    [
        ("input: a, apply_mapping: {total: {type: int}}", 'int cannot hold 1 value of "total"', "1.50"),
        ("input: a, apply_mapping: {name: {type: date}}", 'date cannot hold 4 values of "Name"', "ann"),
        ("input: c, apply_mapping: {big: {type: int}}", "int cannot hold", "1099511627776"),
        ("input: a, drop: nmae", 'did you mean "Name"', ""),
        ("input: a, rename: {key: id, id: old}", 'no column "key"', ""),
        ("input: a, rename: {id: day}", 'two columns would be named "day"', ""),
        ("input: a, fill_nulls: {id: none}", "cannot hold none", ""),
        ("input: [a, b], union: all", 'has "day", "total"', ""),
        ("sql: select totl from a", "total", ""),
    ],
)
def test_what_a_step_refuses(step, text, problem, detail):
    with pytest.raises(jobs.JobError, match=problem) as raised:
        step(text)
    assert detail in raised.value.detail
    assert not detail or f'"{detail}' not in str(raised.value)


def test_a_result_of_many_parts_keeps_its_order(project):
    project.write("in.parquet", pl.DataFrame({"id": range(600_000)}))
    project.define("""
        parameters: {most: 590000, flag: true, rate: 0.10}
        sources: {rows: in.parquet}
        steps:
          some: {input: rows, filter: "id > 0 and :flag"}
          first: {sql: "select id, 3 * :rate as fee from some limit :most"}
        targets: {clean: {input: first, path: out/clean}}
        """)
    project.load()
    assert project.read()["id"].to_list() == list(range(1, 590_001))
    assert project.read()["fee"][0] == Decimal("0.30")


def test_a_job_and_its_function_from_python(project):
    def scaled(rows, parameters):
        return rows.select(pl.col("id") * parameters["by"]).collect()

    project.deliver("a", 1, 2)
    definition = {
        "name": "scale",
        "parameters": {"by": 2, "to": None},
        "sources": {"rows": {"path": project.folder / "in", "bookmark": True}},
        "steps": {"scaled": {"input": "rows", "python": scaled}},
        "targets": {"clean": {"input": "scaled", "path": "out/${to}"}},
    }
    jobs.run_job(jobs.define_job(definition, {"by": 10, "to": "clean"}, folder=project.folder)).raise_if_failed()
    assert project.ids() == [10, 20]
