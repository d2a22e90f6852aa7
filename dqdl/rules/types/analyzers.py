"""The two types that are analyzers only."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from decimal import Decimal
from typing import Any

from dqdl.common.numbers import format_share
from dqdl.errors import RuleError
from dqdl.history.records import Series
from dqdl.rules import base
from dqdl.rules.analysis import analyze_what_fits
from dqdl.rules.base import Analysis, Check, RuleType, flag
from dqdl.rules.columns import RuleColumn
from dqdl.rules.context import Context
from dqdl.rules.measures import no_values
from dqdl.rules.signature import COLUMN, Mistake, Signature, TagSpec
from dqdl.syntax.tree import Rule
from dqdl.vocabulary.expressions import IsNull, convert
from dqdl.vocabulary.requests import Binned, Commonest, Count, Histogram
from dqdl.vocabulary.types import DOUBLE, Kind

_MOST_BINS = 20
_DRIFT, _STRONG_DRIFT = 0.02, 0.05
_DRIFTING_RUNS_BEFORE_REBIN = 3


class _AnalyzerOnly(RuleType):
    def plan(self, rule: Rule, context: Context) -> Check:
        raise RuleError(f"{self.name} is an analyzer and has no verdict")


class AllStatistics(_AnalyzerOnly):
    """RowCount, ColumnCount, Completeness and Uniqueness.

    For numbers also Minimum, Maximum, Entropy, Mean, StandardDeviation and Sum; for text, the least and most length.
    """

    name = "AllStatistics"
    signature = Signature((COLUMN,), analyzer_only=True)
    example = 'AllStatistics "total"'

    def analyze(self, rule: Rule, context: Context) -> Analysis:
        held = context.column(rule.arguments[0]).type
        names = ["Completeness", "Uniqueness"]
        if held.is_number:
            names += ["ColumnValues", "Entropy", "Mean", "StandardDeviation", "Sum"]
        elif held.kind is Kind.TEXT:
            names.append("ColumnLength")
        parts = [Rule("RowCount"), Rule("ColumnCount"), *(Rule(name, rule.parameters) for name in names)]
        return analyze_what_fits(parts, context)


class Distribution(_AnalyzerOnly):
    """Counts of numbers in equal bins, 20 unless `bins` asks for fewer, or of the commonest other values.

    With history the first run's edges are kept, and values beyond them fall in the end bins. If over 2% of the values
    do, you get an observation. After three runs in a row with over 5%, the next draws new edges, unless
    `rebin = false`.
    """

    name = "Distribution"
    signature = Signature((COLUMN,), tags=(TagSpec("bins", "count"), TagSpec("rebin", "flag")), analyzer_only=True)
    example = 'Distribution "total" with bins = 10'

    def mistakes(self, rule: Rule) -> Iterator[Mistake]:
        for tag in rule.tags:
            if tag.name == "bins" and Decimal(str(tag.value)) > _MOST_BINS:
                yield Mistake(tag, f"a distribution has at most {_MOST_BINS} bins")

    def analyze(self, rule: Rule, context: Context) -> Analysis:
        column, bins = context.column(rule.arguments[0]).usual(), int(Decimal(str(rule.tag("bins") or _MOST_BINS)))
        if column.type.kind is Kind.OTHER:
            raise column.unfit("single values")
        series = Series(f"Column.{column.name}.Distribution", f"{bins} bins")
        if column.type.is_number:
            return self._binned(series, column, context, bins, rebin=flag(rule, "rebin", default=True))
        tally = context.ask(Commonest((column.value(),), bins))

        def commonest() -> list[base.DistributionMetric]:
            if not tally().values:
                raise no_values()
            values, counts = zip(*tally().values, strict=True)
            tail = tally().rows - tally().nulls - sum(counts)
            return [base.DistributionMetric(series, column.type.name, values, counts, nulls=tally().nulls, tail=tail)]

        return commonest

    def _binned(self, series: Series, column: RuleColumn, context: Context, bins: int, *, rebin: bool) -> Analysis:
        earlier = context.earlier(series, 1) if context.has_history else []
        state: Mapping[str, Any] = (earlier[0].detail if earlier else None) or {}
        if "edges" not in state or (rebin and state["drifting_runs"] >= _DRIFTING_RUNS_BEFORE_REBIN):
            state = {"edges": (), "drifting_runs": 0}
        histogram = context.ask(Histogram(convert(column.value(), column.type, DOUBLE), bins, tuple(state["edges"])))
        nulls = context.ask(Count(where=IsNull(column.value())))

        def binned() -> list[base.DistributionMetric]:
            if (found := histogram()) is None:
                raise no_values()
            drifting = found.outside > _STRONG_DRIFT * sum(found.counts)
            kept = {
                "edges": found.edges,
                "counts": found.counts,
                "drifting_runs": state["drifting_runs"] + 1 if drifting else 0,
            }
            drift = _drift(column, found)
            return [base.DistributionMetric(series, column.type.name, found.edges, found.counts, kept, drift, nulls())]

        return binned


def _drift(column: RuleColumn, found: Binned) -> str | None:
    values = sum(found.counts)
    if found.outside <= _DRIFT * values:
        return None
    how = "has moved sharply" if found.outside > _STRONG_DRIFT * values else "is drifting"
    return f'"{column.name}" {how}: {format_share(found.outside, values)} of its values lie outside the earlier bins'
