"""Glue's four outcome columns."""

from __future__ import annotations

import json
from collections.abc import Sequence

import polars as pl

from dqdl.vocabulary.engine import FAIL_COLUMN, PASS_COLUMN, RESULT_COLUMN, SKIP_COLUMN

LISTS = (PASS_COLUMN, FAIL_COLUMN, SKIP_COLUMN)


def outcome_lists(texts: Sequence[str], outcomes: Sequence[pl.Expr], *, as_json: bool) -> pl.Expr:
    """A struct of the three lists. Few rows differ in their outcomes, so the lists are built once for each pattern."""
    names = [str(number) for number in range(len(texts))]
    dtype = pl.Struct(dict.fromkeys(LISTS, pl.String if as_json else pl.List(pl.String)))

    def listed(outcome: bool | None) -> pl.Expr:
        shown = [json.dumps(text, ensure_ascii=False) if as_json else text for text in texts]
        chosen = (
            pl.when(pl.col(name).eq_missing(outcome)).then(pl.lit(text))
            for name, text in zip(names, shown, strict=True)
        )
        rules = pl.concat_list([pl.lit(None, pl.String), *chosen]).list.drop_nulls()
        return pl.format("[{}]", rules.list.join(", ")) if as_json else rules

    lists = [listed(outcome).alias(name) for outcome, name in zip((True, False, None), LISTS, strict=True)]

    def build(batch: pl.Series) -> pl.Series:
        rows = batch.struct.unnest()
        patterns = rows.unique().with_columns(lists)
        return (
            rows.join(patterns, on=names, how="left", nulls_equal=True, maintain_order="left").select(LISTS).to_struct()
        )

    if not texts:
        return pl.struct(lists)
    return pl.struct(map(pl.Expr.alias, outcomes, names)).map_batches(build, dtype, is_elementwise=True)


def overall(outcomes: Sequence[pl.Expr]) -> pl.Expr:
    failed = pl.any_horizontal(pl.lit(value=False), *(~outcome for outcome in outcomes))
    return pl.when(failed).then(pl.lit("Failed")).otherwise(pl.lit("Passed")).alias(RESULT_COLUMN)
