"""A query that only aggregates is answered in the shared scan, and gets the answer that running it would."""

import math
from datetime import UTC, date, datetime
from decimal import Decimal

import polars as pl
import pytest

from dqdl.engines.polars.engine import PolarsEngine
from dqdl.errors import RuleError
from dqdl.sources.reader import read
from dqdl.sql import database
from dqdl.sql.session import SqlSession
from dqdl.vocabulary.requests import QueryRows

NOW = datetime(2024, 5, 1, tzinfo=UTC)
ROWS = pl.DataFrame(
    {
        "n": [1, 2, 2, None, -7, None],
        "huge": [2**63 - 1, 2**63 - 1, 5, None, 0, 1],
        "x": [0.0, -0.0, 1.5, None, 2.25, 1.5],
        "odd": [math.nan, 1.0, math.nan, None, -math.inf, 3.0],
        "single": pl.Series([0.1, 0.2, None, 0.1, 7.0, 1e30], dtype=pl.Float32),
        "price": pl.Series([Decimal("1.10"), Decimal("2.25"), None, *[Decimal("0.01")] * 3], dtype=pl.Decimal(9, 2)),
        "word": ["a", "A", "a", None, "12", None],
        "day": [date(2024, 1, at) for at in (1, 1, 2, 3, 4, 5)],
        "nothing": pl.Series([None] * 6, dtype=pl.Int64),
    }
)
TEXT = "n,huge,x,odd,single,price,word,day,nothing\n" + "".join(
    f"{'n/a' if at == 3 else at % 4},{at},{at % 3}.0,1,2,1.5,w{at % 2},0{at % 9 + 1}.02.2024,\n" for at in range(30)
)
NUMBERS = ("n", "huge", "x", "odd", "single", "price", "nothing")
SHARED = [
    *(f"select {name}({each}) from primary" for name in ("sum", "avg", "count") for each in (*NUMBERS, "word")),
    *(f"select {name}({each}) from primary" for name in ("min", "max") for each in NUMBERS[:-1]),
    *(f"select count(distinct {each}) from primary" for each in (*NUMBERS, "word", "day")),
    "select count(*) from primary",
    "select count(*) from other",
    "select avg(p.x) as mean from primary p where word = 'a' or n > 1",
    "select coalesce(sum(n), 0) from primary where n > 100",
    "select sum(case when x > 1 then 1 else 0 end) / count(*) from primary",
    "select count_if(n > 1) * 100.0 / count(n) from primary",
    "select sum(n) filter (where x > 0) - count(distinct lower(word)) from primary",
    "select count(*) - count(distinct n) from primary",
    "select max(datediff(day, '2024-01-01')) from primary",
    "select round(sum(price * n), 1) from primary",
    "select sum(1) from primary",
    *(
        f"select count(*) from (select {keys}, count(1) from primary where day > '2000-01-01' group by {keys} "
        "having count(*) > 1) t"
        for keys in ("n", "x", "odd", "word", "word, day")
    ),
]
RUN = [
    "select sum(distinct n) from primary",
    "select stddev(x) from primary",
    "select count(distinct n, word) from primary",
    "select sum(n) from primary group by word is null order by 1",
    "select sum(n) from primary having count(*) > 100",
    "select sum(n) from primary limit 0",
    "select sum(n) from primary where n > (select min(n) from primary)",
    "select sum(a.n) from primary a join other b on a.n = b.n",
    "select sum(n), count(*) from primary",
    "select sum(sum(n)) over () from primary",
    "select count(*) from (select n from primary group by n having count(*) > 2)",
    "select count(*) from (select n from primary group by n having count(*) > 1 limit 1)",
    "select count(*) from (select n from primary group by n having count(*) > 1) where n > 5",
    "select count(*) from (select n from primary group by n with rollup having count(*) > 1)",
    "select count(n) from (select n from primary group by n having count(*) > 1)",
    "select count(*) from (select n as k from primary group by k having count(*) > 1)",
    "with primary as (select 5 as n) select sum(n) from primary",
    "select sum(m) from primary",
    "select n + sum(n) from primary",
]


@pytest.fixture(params=["typed", "empty", "text"])
def tables(request, tmp_path):
    (path := tmp_path / "rows.csv").write_text(TEXT)
    data = {"typed": ROWS, "empty": ROWS.clear(), "text": path}[request.param]
    return {"primary": read(data), "other": read(ROWS.head(3))}


def outcome(find):
    try:
        if isinstance(rows := find(), RuleError):
            raise rows
    except RuleError as error:
        return str(error)
    return [[(type(cell), f"{cell + 0:.12g}" if isinstance(cell, float) else cell) for cell in row] for row in rows]


@pytest.mark.parametrize("query", [*SHARED, *RUN])
def test_the_engine_answers_as_the_query_does(tables, query):
    request, session, engine = QueryRows(query, limit=2), SqlSession(tables, NOW), PolarsEngine(tables, NOW)
    assert outcome(lambda: engine.measure([request])[request]) == outcome(lambda: session.query(query, 2).rows())
    assert [name for name, _ in engine.odd_values(query)] == [name for _, name in session.odd_columns(query)]


def test_aggregates_run_no_query(monkeypatch):
    monkeypatch.delattr(database, "run")
    answers = PolarsEngine({"primary": read(ROWS), "other": read(ROWS)}, NOW).measure(
        [QueryRows(query, limit=2) for query in SHARED]
    )
    assert {request.text: answer for request, answer in answers.items() if isinstance(answer, RuleError)} == {}
    assert answers[QueryRows("select sum(price) from primary", limit=2)] == ((Decimal("3.38"),),)
