"""A table, described column by column."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Iterable, Sequence

import numpy as np

from dqdl.sources.databases.sessions import one_snapshot
from recommender.data.batch import DAY
from recommender.data.scan import SAMPLE_SEED, read, scan
from recommender.records import Bin, ColumnProfile, ColumnRole, Profile, Quantile, ValueCount
from recommender.survey.column import SurveyedColumn
from recommender.survey.findings import findings
from recommender.survey.layouts import layouts_of
from recommender.survey.table import Survey
from recommender.survey.tallies import Tally

_QUANTILES = (0.01, 0.05, 0.25, 0.5, 0.75, 0.95, 0.99)
_BINS = 20
_MOST_VALUES, _MOST_PATTERNS = 10, 5


@one_snapshot()
def profile(data: object) -> Profile:
    """Describe a table: its columns' types, nulls, ranges, commonest values and patterns, and what looks wrong.

    Args:
        data: A path or URI, a Polars, Arrow, pandas or Spark frame, or what `dqdl.read` returns.
    """
    return describe(Survey(scan([read(data)])))


def describe(survey: Survey, notes: Sequence[str] = ()) -> Profile:
    names = list(dict.fromkeys(batch.name for batch in survey.batches))
    name = names[0] if len(names) == 1 else f"{names[0]} to {names[-1]}"
    said = [*dict.fromkeys(note for batch in survey.batches for note in batch.notes), *notes]
    if survey.sampled_rows < survey.rows:
        said.append(
            f"distinct and commonest values, quantiles, histograms and patterns are of {survey.sampled_rows:,} rows "
            f"picked at random (seed {SAMPLE_SEED})"
        )
    columns = tuple(map(_column, survey.columns))
    return Profile(name, survey.rows, survey.sampled_rows, columns, tuple(findings(survey)), tuple(said))


def _column(column: SurveyedColumn) -> ColumnProfile:
    totals, has_order = column.totals, len(column.ordered) > 0
    moments = totals if totals and not column.is_temporal else None
    texts = column.texts if column.is_text else None
    return ColumnProfile(
        column.name,
        column.kind,
        column.type.name,
        column.nulls,
        distinct=len(column.counts) if column.kind is not ColumnRole.OTHER else 0,
        identifying=column.identifying,
        minimum=column.shown(totals.minimum) if totals else None,
        maximum=column.shown(totals.maximum) if totals else None,
        mean=moments.mean if moments else None,
        deviation=math.sqrt(moments.variance) if moments else None,
        lengths=(min(map(len, texts)), max(map(len, texts))) if texts else None,
        quantiles=tuple(Quantile(share, _point(column, column.quantile(share))) for share in _QUANTILES if has_order),
        histogram=_histogram(column) if has_order else (),
        commonest=_tallies(column, column.counts.most_common(_MOST_VALUES))
        if column.kind is not ColumnRole.OTHER
        else (),
        patterns=_tallies(column, _layouts(texts).most_common(_MOST_PATTERNS))
        if texts and column.kind is not ColumnRole.TEXT
        else (),
        placeholders=_tallies(column, column.placeholders.most_common()),
    )


def _layouts(texts: Tally) -> Counter[str]:
    """Count the texts' layouts. Letters of every script are masked, since a layout is shown where values are not."""
    masked: Counter[str] = Counter()
    for shape, rows in layouts_of(texts).items():
        masked[shape if shape.isascii() else "".join(map(_masked, shape))] += rows
    return masked


def _masked(character: str) -> str:
    return "9" if character.isnumeric() else "A" if character.isupper() else "a" if character.isalpha() else character


def _tallies(column: SurveyedColumn, counts: Iterable[tuple[object, int]]) -> tuple[ValueCount, ...]:
    return tuple(ValueCount(column.shown(value), rows) for value, rows in counts)


def _point(column: SurveyedColumn, position: float) -> object:
    return int(position) if column.is_whole and abs(position) < 2**53 else column.shown(position)


def _histogram(column: SurveyedColumn) -> tuple[Bin, ...]:
    """Return bins of equal width. Whole numbers and days get whole widths, so that no bin spans more than another."""
    low, high = column.quantile(0), column.quantile(1)
    unit = 1 if column.is_whole else DAY if column.is_in_days else 0
    width = (high - low + unit) / _BINS
    if not math.isfinite(width) or low + width == low:
        return (Bin(_point(column, low), _point(column, high), len(column.ordered)),)
    width = float(math.ceil(width / unit) * unit) if unit else width
    starts = low + width * np.arange(math.ceil((high - low + unit) / width) if unit else _BINS)
    counts = np.diff([*np.searchsorted(column.ordered, starts), len(column.ordered)])
    edges = [_point(column, float(edge)) for edge in (*starts, high)]
    return tuple(Bin(edges[at], edges[at + 1], int(rows)) for at, rows in enumerate(counts))
