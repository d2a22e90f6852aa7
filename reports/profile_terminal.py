"""A profile for the terminal: a few lines for each column, then what looks wrong."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence

from dqdl.common.display import format_value, format_values, paint, printable
from dqdl.common.immutables import frozen
from dqdl.common.numbers import counted, format_share
from recommender.records import ColumnProfile, ColumnRole, Profile, ValueCount
from reports.phrases import label
from reports.privacy import with_masked_names

_BARS = " ▁▂▃▄▅▆▇█"
_MOST_LISTED = 5


@frozen
class ProfileTerminal:
    colour: bool = False
    values: bool = True

    def render(self, profile: Profile) -> str:
        profile = self._shown(profile)
        size = f"{counted(profile.rows, 'row')}, {counted(len(profile.columns), 'column')}"
        blocks = [
            *(list(self._column(column, profile)) for column in profile.columns),
            list(self.findings(profile)),
            [*self.notes(profile), self._paint(size, "bold")],
        ]
        return "\n\n".join("\n".join(block) for block in blocks if block) + "\n"

    def findings(self, profile: Profile) -> Iterator[str]:
        for finding in self._shown(profile).findings:
            yield self._paint("NOTICE ", "yellow", "bold") + printable(str(finding))
            if self.values and finding.values:
                yield f"       {self._paint('values: ', 'dim')}{format_values(finding.values)}"

    def notes(self, profile: Profile) -> Iterator[str]:
        if profile.notes:
            yield self._paint(printable(f"{profile.name}: {'; '.join(self._shown(profile).notes)}"), "dim")

    def _shown(self, profile: Profile) -> Profile:
        return profile if self.values else with_masked_names(profile)

    def _paint(self, text: str, *styles: str) -> str:
        return paint(text, *styles) if self.colour else text

    def _column(self, column: ColumnProfile, profile: Profile) -> Iterator[str]:
        nulls = (
            f"{counted(column.nulls, 'null')} ({format_share(column.nulls, profile.rows)})"
            if column.nulls
            else "no nulls"
        )
        distinct = f", {column.distinct:,} distinct{' in the sample' * profile.is_sampled}" if column.distinct else ""
        name, kind = self._paint(printable(column.name), "bold"), self._paint(column.kind, "cyan")
        yield f"{name}  {kind} ({printable(column.type)}), {nulls}{distinct}"
        for heading, text in self._details(column, profile.sampled_rows):
            yield f"  {self._paint(heading.ljust(11), 'dim')}{printable(text)}"

    def _details(self, column: ColumnProfile, rows: int) -> Iterator[tuple[str, str]]:
        is_spread = column.kind is not ColumnRole.CATEGORY and column.distinct > 1
        if self.values and column.minimum is not None:
            yield "range", f"{_point(column, column.minimum)} to {_point(column, column.maximum)}"
        if column.kind is ColumnRole.MEASURE and column.mean is not None and column.deviation is not None:
            yield "mean", f"{label(column.mean)}, standard deviation {label(column.deviation)}"
        if self.values and column.kind is ColumnRole.MEASURE:
            yield "quantiles", ", ".join(f"{share:.0%} {label(value)}" for share, value in column.quantiles)
        if is_spread and len(column.histogram) > 1:
            yield "histogram", _sparkline([each.rows for each in column.histogram])
        if self.values and column.commonest and column.commonest[0].rows > max(1, rows / 1000):
            yield "commonest", _shares(column.commonest, rows, format_value)
        if column.lengths and column.kind is not ColumnRole.CATEGORY:
            yield "lengths", " to ".join(f"{length:,}" for length in dict.fromkeys(column.lengths))
        if column.patterns and column.kind is not ColumnRole.CATEGORY:
            yield "layouts", _shares(column.patterns, rows, label)


def _point(column: ColumnProfile, value: object) -> str:
    """A year or an id takes no thousands separator."""
    return str(value) if isinstance(value, int) and column.kind is not ColumnRole.MEASURE else label(value)


def _shares(tallies: Sequence[ValueCount], rows: int, show: Callable[[object], str]) -> str:
    listed = ", ".join(f"{show(value)} {format_share(count, rows)}" for value, count in tallies[:_MOST_LISTED])
    return listed + (", ..." if tallies[_MOST_LISTED:] else "")


def _sparkline(counts: Sequence[int]) -> str:
    """A bin that is not empty always shows."""
    return "".join(_BARS[-(-count * (len(_BARS) - 1) // max(counts))] for count in counts)
