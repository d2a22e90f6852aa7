"""Every case gives the answer that Spark 3.5 gave, or is refused."""

import polars as pl
import pytest

from dqdl.errors import RuleError
from tests.sql import corpus, harness

PRIMARY = harness.frame(corpus.PRIMARY)
SQL = harness.session()
QUERIES = [family for family in corpus.families() if family.startswith("queries")]
EXPRESSIONS = [family for family in corpus.families() if family not in QUERIES]

# array() has no SQL of its own, so Polars works out all that is inside it. On a subquery, DuckDB does all that it can.
ROUTES = {"polars": ("array({})[0]", "primary"), "duckdb": ("{}", "(select * from primary)")}


def is_answered(case, answer):
    return "error" not in answer and not case.endswith(corpus.REFUSED)


def answered(family):
    return {case: answer for case, answer in corpus.answers(family).items() if is_answered(case, answer)}


@pytest.mark.parametrize("family", corpus.families())
def test_every_case_has_an_answer(family):
    assert set(corpus.cases(family)) == set(corpus.answers(family))


@pytest.mark.parametrize("route", ROUTES)
@pytest.mark.parametrize("family", EXPRESSIONS)
def test_expressions(family, route):
    layout, source = ROUTES[route]
    cases = answered(family)
    result = SQL.query(f"select {', '.join(map(layout.format, cases))} from {source}")
    faults = {case: harness.column_fault(column, cases[case]) for case, column in zip(cases, result, strict=True)}
    assert {case: fault for case, fault in faults.items() if fault} == {}


@pytest.mark.parametrize("family", EXPRESSIONS)
def test_predicates(family):
    cases = {case: answer["rows"] for case, answer in answered(family).items() if answer["types"] == ["boolean"]}
    assert {case: harness.truths(SQL, PRIMARY, case) for case in cases} == cases


@pytest.mark.parametrize("family", QUERIES)
def test_queries(family):
    faults = {case: harness.query_fault(case, SQL.query(case), answer) for case, answer in answered(family).items()}
    assert {case: fault for case, fault in faults.items() if fault} == {}


@pytest.mark.parametrize(
    "query",
    [
        case if family in QUERIES else f"select {case}\nfrom primary"
        for family in corpus.families()
        for case, answer in corpus.answers(family).items()
        if not is_answered(case, answer)
    ],
)
def test_what_spark_refuses_or_we_cannot_reproduce_is_an_error(query):
    with pytest.raises(RuleError):
        SQL.query(query)


def test_kernels_give_the_same_on_many_batches(tmp_path):
    cases = [
        "to_date(e, 'dd/MM/yyyy')",
        "round(y, 2)",
        "array_contains(array('o', 'a'), p)",
        "transform(a, v -> v * k)",
        "s rlike p",
        "concat_ws('-', s, p, i)",
    ]
    known = {case: answer["rows"] for family in EXPRESSIONS for case, answer in answered(family).items()}
    copies = 500
    pl.concat([PRIMARY] * copies).write_parquet(tmp_path / "many.parquet", row_group_size=999)
    sql = harness.session(pl.scan_parquet(tmp_path / "many.parquet"))
    for layout, source in ROUTES.values():
        result = sql.query(f"select {', '.join(map(layout.format, cases))} from {source}")
        assert [corpus.plain(column.to_list()) for column in result] == [known[case] * copies for case in cases]


def test_a_small_table_keeps_its_order_in_every_run():
    sql = harness.session(pl.LazyFrame({"n": range(2000)}))
    assert {sql.query("select first(n), last(n) from primary").row(0) for _ in range(20)} == {(0, 1999)}
