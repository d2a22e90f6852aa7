"""Values that do not fit a declared type, on their way through steps."""

import polars as pl
import pytest

from catalog_adapter.catalog.definitions import define_table
from catalog_adapter.catalog.records import Column
from catalog_adapter.jobs.steps.sql_lineage import names_through

ROWS = "id,price\n7,0.5\n8,$12.00\n9,7.5\n"
PROBLEM = 'double cannot hold 1 value of "{}"'


def define(project, *steps, source="path: in, types: {price: double}"):
    """Each step reads the one before it. GATE stands for a gate that quarantines what is no number."""
    project.write("in/a.csv", ROWS)
    project.write("other.csv", "id,price\n7,1.5\n8,2.5\n9,3.5\n")
    project.write("rules.dqdl", 'Rules = [ColumnDataType "price" = "DOUBLE" labels=["on_fail"="quarantine"]]')
    project.write("f.py", "def same(rows): return rows\ndef fewer(rows): return rows.head(1)")
    lines = []
    for at, step in enumerate(steps):
        step = step.replace("GATE", "check: {rules: rules.dqdl, quarantine: out/rejected}")
        lines.append(f"s{at + 1}: {{{'' if step.startswith(('sql', 'input')) else f'input: s{at}, '}{step}}}")
    last = f"s{len(steps)}" + (".default" if steps[-1].startswith("route") else "")
    project.define(
        f"sources: {{s0: {{{source}, bookmark: true}}, other: other.csv}}\nsteps: {{{', '.join(lines)}}}\n"
        f"targets: {{clean: {{input: {last}, path: out/clean}}}}"
    )


@pytest.mark.parametrize(
    ("steps", "column"),
    [
        (["filter: PRICE > 0", "GATE"], "price"),
        (["sql: select sum(price) revenue from s0"], "price"),
        (["derive: {price: price * 2}"], "price"),
        (["route: {dear: price > 5}"], "price"),
        (["aggregate: {columns: {most: max(price)}}"], "price"),
        (["aggregate: {group_by: price, columns: {n: count(*)}}", "select: n"], "price"),
        (["input: [other, s0], join: {on: price, how: semi}"], "price"),
        (["drop_duplicates: [price]", "select: id"], "price"),
        (["python: 'f.py:fewer'"], "price"),
        (["python: 'f.py:same'", "filter: price > 0"], "price"),
        (["rename: {price: cost}", "filter: cost > 0"], "cost"),
        (["apply_mapping: {price: cost}", "filter: cost > 0"], "cost"),
        (["derive: {cost: price}", "filter: cost > 0"], "cost"),
        (["sql: select price as Cost from s0", "filter: cost > 0"], "Cost"),
        (["input: [other, s0], join: {on: id}", "filter: s0_price > 0"], "s0_price"),
        (["input: [other, s0], union: all", "filter: price > 0"], "price"),
    ],
)
def test_a_step_that_uses_such_values_stops_the_run(project, steps, column):
    define(project, *steps)
    message = project.refusal()
    assert PROBLEM.format(column) in message
    assert "at a gate before this step" in message
    assert (project.files(), b"$12.00" in project.stored_bytes()) == ([], False)
    define(project, "GATE")
    project.load()
    assert (project.ids(), project.ids("out/rejected")) == ([7, 9], [8])


@pytest.mark.parametrize(
    ("steps", "prices"),
    [
        (["GATE", "filter: price > 0"], [0.5, 7.5]),
        (["filter: id > 0 and price is not null", "sql: 'select id, price from s1'", "GATE"], [0.5, 7.5]),
        (["python: 'f.py:same'", "drop_duplicates: true", "fill_nulls: {price: 0}", "GATE"], [0.5, 7.5]),
        (["filter: id != 8", "filter: price > 0"], [0.5, 7.5]),
        (["filter: try_cast(price as double) > 0"], [0.5, 7.5]),
        (["derive: {price: \"replace(price, '$', '')\"}", "filter: price > 0"], [0.5, 7.5, 12.0]),
        (["apply_mapping: {price: {type: double, or_null: true}}", "filter: price > 0"], [0.5, 7.5]),
        (["sql: select o.price * 2 price from s0 join other o using (id)"], [3.0, 5.0, 7.0]),
    ],
)
def test_other_steps_go_on(project, steps, prices):
    define(project, *steps)
    assert "its declared type, double, cannot hold 1 value" in project.load().notes["s0"][0]
    assert sorted(project.read()["price"]) == prices


def test_a_bookmark_key_must_fit(project):
    define(project, "GATE", source="path: in, types: {price: double}, bookmark_keys: [price]")
    assert PROBLEM.format("price") + ", which is a bookmark key" in project.refusal()


def test_a_catalog_tables_declared_types_count_too(project):
    define(project, "filter: price > 0", source="table: raw.t")
    columns = [Column("id", "string"), Column("price", "double")]
    define_table(project.catalog, "raw.t", str(project.folder / "in"), columns)
    assert PROBLEM.format("price") in project.refusal()
    define(project, "filter: price != ''", source="table: raw.t, types: {price: string}")
    project.load()
    assert project.read().rows() == [("7", "0.5"), ("8", "$12.00"), ("9", "7.5")]


def test_a_list_that_a_table_keeps_as_text_is_no_such_value(project):
    project.write("in.parquet", pl.DataFrame({"id": [1], "tags": [[1, 2]]}))
    project.copying("path: out/text, format: csv, table: raw.t")
    project.load()
    project.copying("path: out/clean", source="{table: raw.t}")
    project.load()
    assert project.ids() == [1]


@pytest.mark.parametrize(
    ("query", "names"),
    [
        ("select t.*, p as q from t", {"p", "q"}),
        ("select count(p), count(*), cast(p as string) s, trim(p) r from t where p is null", {"r"}),
        ("with C as (select try_cast(p as double) p from t) select sum(p) from c", set()),
        ("select try_cast(replace(p, '$', '') as double) p from t order by p", set()),
        ("select u.* from t join u on t.id = u.id where u.p > 0", set()),
        ("select p from u union all select p from t", {"p"}),
        ("select * from (select p q from t)", {"q"}),
        ("(select p from t)", {"p"}),
        ("select cast(p as double) from t", None),
        ("select try_cast(sum(p) as int) from t", None),
        ("select trim(p) + 1 from t", None),
        ("select p q, q * 2 from t", None),
        ("with C as (select p q from t) select sum(q) from c", None),
        ("select sum(b) from t as x(a, b)", None),
        ("select sum(b) from (select * from t) x(a, b)", None),
        ("select id from t order by p limit 1", None),
        ("select id, p from t order by 2 limit 1", None),
        ("select id, rank() over (order by p) from t", None),
        ("select id from u where n in (select p from t)", None),
        ("select id from t where exists (select 1 from u where n > p)", None),
        ("select id from t join u using (p)", None),
        ("select id from t natural join u", None),
        ("select id from t join u on t.p = u.n", None),
        ("select x from t lateral view explode(array(p, 1)) e as x", None),
        ("select n from u union all select p from t", {"n"}),
        ("select n, p from u union all select p, n from t", {"n"}),
        ("select sum(p) from (select * from u union all select * from t)", None),
        ("select 1 + 1, n from u union all select p, n from t", None),
        ("select sum(p) from (t join u on t.id = u.id)", None),
        ("select sum(n) from ((select n from u) union all (select p from t))", None),
        ("(select p from t) order by p limit 1", None),
        ("select * from t pivot (sum(p) for id in (1, 2))", None),
        ("select n from u except select p as n from t", None),
        ("select id from t group by id having sum(p) > 1", None),
    ],
)
def test_a_column_is_followed_through_a_query(query, names):
    assert names_through(query, "t", "p") == names
