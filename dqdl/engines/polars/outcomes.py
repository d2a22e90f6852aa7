"""Glue's four outcome columns."""

from __future__ import annotations

import json
from collections.abc import Sequence

import polars as pl

from dqdl.vocabulary.engine import FAIL_COLUMN, PASS_COLUMN, RESULT_COLUMN, SKIP_COLUMN

LISTS = (PASS_COLUMN, FAIL_COLUMN, SKIP_COLUMN)


def outcome_lists(texts: Sequence[str], outcomes: Sequence[pl.Expr], form: str) -> pl.Expr:
    """A struct of the three lists. Few rows differ in their outcomes, so the lists are built once for each pattern.

    For the `form` "csv" they are JSON text. For "parquet" their items are codes, which it writes three times as fast.
    """
    names, as_json = [str(number) for number in range(len(texts))], form == "csv"
    held = pl.String() if as_json else pl.List(pl.Enum(sorted(set(texts))) if form == "parquet" else pl.String)

    def listed(outcome: bool | None) -> pl.Expr:
        shown = [json.dumps(text, ensure_ascii=False) if as_json else text for text in texts]
        chosen = (
            pl.when(pl.col(name).eq_missing(outcome)).then(pl.lit(text))
            for name, text in zip(names, shown, strict=True)
        )
        rules = pl.concat_list([pl.lit(None, pl.String), *chosen]).list.drop_nulls()
        return pl.format("[{}]", rules.list.join(", ")) if as_json else rules.cast(held)

    lists = [listed(outcome).alias(name) for outcome, name in zip((True, False, None), LISTS, strict=True)]

    def build(batch: pl.Series) -> pl.Series:
        rows = batch.struct.unnest()
        keys = [each.name for each in rows if _varies(each)] or names[:1]
        patterns = rows.unique(keys).select(*keys, *lists)
        listing = rows.select(keys).join(patterns, on=keys, how="left", nulls_equal=True, maintain_order="left")
        return listing.select(LISTS).to_struct()

    if not texts:
        return pl.struct(lists)
    dtype = pl.Struct(dict.fromkeys(LISTS, held))
    return pl.struct(map(pl.Expr.alias, outcomes, names)).map_batches(build, dtype, is_elementwise=True)


def _varies(outcomes: pl.Series) -> bool:
    passed, skipped = outcomes.sum(), outcomes.null_count()
    return len(outcomes) not in (passed, skipped) and bool(passed or skipped)


def overall(outcomes: Sequence[pl.Expr]) -> pl.Expr:
    failed = pl.any_horizontal(pl.lit(value=False), *(~outcome for outcome in outcomes))
    return pl.when(failed).then(pl.lit("Failed")).otherwise(pl.lit("Passed")).alias(RESULT_COLUMN)
