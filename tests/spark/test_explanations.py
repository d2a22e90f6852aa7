import polars as pl
import pytest

from tests.explanations.cases import AWKWARD_VALUES, explain, failing, flights, recount, wheres
from tests.helpers import run

UA = pl.col("carrier") == "UA"


def test_awkward_values_are_named_and_counted_as_on_polars(spark):
    rows = range(10 * len(AWKWARD_VALUES))
    columns = {}
    for at, (kind, (bad, good)) in enumerate(AWKWARD_VALUES.items()):
        columns[f"the {kind}"] = [bad if row % len(AWKWARD_VALUES) == at else good for row in rows]
        columns[f"c{at}"] = [None if row % len(AWKWARD_VALUES) == at else 1 for row in rows]
    rules = [f'IsComplete "c{at}"' for at in range(len(AWKWARD_VALUES))]
    found = run(columns, *rules, engine="spark").explain()
    assert [[(each.rows, each.failed) for each in one.segments] for one in found] == [[(10, 10)]] * len(rules)
    assert found == run(columns, *rules).explain()


def test_a_large_frame_is_sampled_and_counted_exactly(spark):
    frame = spark.range(60_000, numPartitions=3).selectExpr("id % 50 AS store", "IF(id % 50 < 10, NULL, 1) AS checked")
    (segment,) = explain(frame).segments
    assert (segment.rows, segment.failed) == recount(frame, segment) == (12_000, 12_000)


def test_a_stretch_of_rows_is_found(spark):
    data = failing(flights(500), pl.int_range(pl.len()).is_between(100, 149))
    assert [(each.first, each.last, each.failed) for each in explain(data, engine="spark").stretches] == [
        (101, 150, 50)
    ]


@pytest.mark.parametrize("rule", ["RowCount > 1000", 'Sum "fare" < 0'])
def test_a_change_is_traced(spark, rule):
    found = explain(flights(800, 2).filter(~UA), rule, flights(800, 1), engine="spark")
    assert wheres(found) == ["carrier = 'UA'"]
