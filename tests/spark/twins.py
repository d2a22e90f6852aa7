"""Runs a ruleset on Polars and on Spark, and holds all that they say to be the same."""

import dqdl
from dqdl.engines.spark import cells
from tests.twins import NOW, OUTCOMES, assert_same_findings, ruleset


def assert_alike(local, rules, analyzers=(), *, on_spark=None, rows=True, **options):
    """`on_spark` is the same data as a Spark frame. Returns Spark's result."""
    text = ruleset(rules, analyzers)
    wanted = dqdl.evaluate(local, text, now=NOW, **options)
    got = dqdl.evaluate(local if on_spark is None else on_spark, text, now=NOW, engine="spark", **options)
    assert got.engine.name.startswith("Spark")
    assert_same_findings(got, wanted)
    if rows:
        assert cells.collect(got.rows().select(*OUTCOMES)) == wanted.rows().select(OUTCOMES).collect().rows()
    return got
