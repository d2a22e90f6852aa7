"""An explanation as a page and as JSON show it."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from dqdl.explanations.records import ExplainedSegment, Explanation, RowSet, Stretch


class ChartBar(NamedTuple):
    length: float  # of the longest bar in its chart, in percent
    text: str
    is_earlier: bool = False


class ChartRow(NamedTuple):
    title: str
    is_condition: bool
    share: str
    bars: Sequence[ChartBar]
    is_rest: bool


class ExplanationPanel(NamedTuple):
    is_change: bool
    brief: str
    rows: Sequence[ChartRow]
    remarks: Sequence[str]


def panel(explanation: Explanation, *, values: bool) -> ExplanationPanel | None:
    """Return None if there is nothing to say."""
    remarks = [explanation.change()] if explanation.metric else []
    remarks += filter(None, [explanation.verdict(), *explanation.overlap_lines(), explanation.note])
    if not any(explanation.lines(values=values)):
        return None
    shown: list[RowSet] = [*explanation.places, explanation.rest] if explanation.places else []
    longest = max((abs(size) for each in shown for size, _ in _figures(explanation, each)), default=0) or 1
    rows = [
        ChartRow(
            each.title(values=values) if isinstance(each, ExplainedSegment | Stretch) else "The rest",
            values and isinstance(each, ExplainedSegment),
            explanation.share_of(each),
            [
                ChartBar(round(100 * abs(size) / longest, 1), text, bool(explanation.metric) and at == 0)
                for at, (size, text) in enumerate(_figures(explanation, each))
            ],
            each is explanation.rest,
        )
        for each in shown
    ]
    return ExplanationPanel(bool(explanation.metric), explanation.brief(values=values), rows, remarks)


def _figures(explanation: Explanation, rows: RowSet) -> list[tuple[float, str]]:
    if not explanation.metric:
        return [(rows.failed / (rows.rows or 1), f"{rows.rate} · {rows.failed:,} of {rows.rows:,}")]
    periods = {"before": rows.before, "now": rows.now}
    return [(value or 0, f"{explanation.format_metric(value)} {when}") for when, value in periods.items()]


def as_json(explanation: Explanation, *, values: bool) -> dict[str, object]:
    """Without `values` it names each segment's columns, and leaves out its condition."""

    def counts(rows: RowSet) -> dict[str, object]:
        moved = {"Before": rows.before, "Now": rows.now} if explanation.metric else {}
        return {"Rows": rows.rows, "FailedRows": rows.failed, "Share": rows.share, **moved}

    found: dict[str, object] = {
        "Pattern": explanation.pattern,
        "Metric": explanation.metric,
        "Segments": [
            {"Columns": list(each.columns), **({"Where": each.where} if values else {}), **counts(each)}
            for each in explanation.segments
        ],
        "Stretches": [
            {"FirstRow": each.first, "LastRow": each.last, **({"File": each.file} if values else {}), **counts(each)}
            for each in explanation.stretches
        ],
        "All": counts(explanation.whole),
        "Rest": counts(explanation.rest),
        "SameRows": [{"Rule": each.rule, "Rows": each.rows} for each in explanation.overlaps],
        "Note": explanation.note,
    }
    return {key: value for key, value in found.items() if value or key == "Segments"}
