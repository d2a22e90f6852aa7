from datetime import UTC, datetime

import polars as pl
from hypothesis import given, settings
from hypothesis import strategies as st

import dqdl
from dqdl.backtests.trials import try_on
from dqdl.engines.polars.splits import split_rows
from tests.engine.test_against_a_model import frame, tables
from tests.engine.test_fast_paths import RULES

NOW = datetime(2024, 1, 1, tzinfo=UTC)
MORE = [
    "ColumnCount = 4",
    'CustomSql "select count(distinct s) from primary" > 1',
    'RowCount > 0 where "n = (select max(n) from primary)"',
    'ReferentialIntegrity "n" "known.n" > 0.5',
]


def findings(rules):
    return [(rule.outcome, [f"{float(metric.value):.9}" for metric in rule.metrics]) for rule in rules]


@settings(max_examples=20)
@given(tables, st.lists(st.sampled_from(RULES + MORE), min_size=1, unique=True))
def test_parts_that_are_measured_together_fare_as_each_does_alone(rows, rules):
    ruleset, references = dqdl.parse(f"Rules = [{', '.join(rules)}]"), {"known": pl.DataFrame({"n": [0, 1]})}
    parts = split_rows(dqdl.read(frame(rows)), pl.col("n").hash() % 3, 4)
    alone = [findings(dqdl.evaluate(part, ruleset, references=references, now=NOW).rules) for part in parts]
    assert list(map(findings, try_on(parts, ruleset, references, None, NOW))) == alone
