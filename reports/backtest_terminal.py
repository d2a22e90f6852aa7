"""A back-test for the terminal: a table of rules by batches, then the failures, and the summary last."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import groupby

from dqdl.backtests.records import Backtest, RuleTrack, worst
from dqdl.common.display import paint, printable
from dqdl.common.immutables import frozen
from dqdl.common.numbers import counted
from dqdl.verdicts.rule_results import Status
from reports import backtest_grid as grid
from reports.phrases import clip, flat

_MARKS = {Status.PASS: ".", Status.WARN: "w", Status.FAIL: "X", Status.ERROR: "?"}
_COLOURS = {Status.PASS: "green", Status.WARN: "yellow", Status.FAIL: "red", Status.ERROR: "magenta"}
_WORDS = {Status.PASS: "passed", Status.WARN: "warned", Status.FAIL: "failed", Status.ERROR: "could not run"}
_MARGIN = " " * 7
_LONGEST_RULE = 400
_BATCHES_LISTED = 5
_TOTAL = "All rules"


@frozen
class BacktestTerminal:
    colour: bool = False
    values: bool = True
    verbose: bool = False  # list every batch that a rule fails
    width: int = 100
    names: tuple[str, str] = ("the ruleset", "the other")

    def render(self, backtest: Backtest) -> str:
        backtest = grid.as_shown(backtest, values=self.values)
        failing = [track for track in grid.worst_first(backtest.rules) if track.failures]
        blocks = [
            list(self._table(backtest)),
            [line for track in failing for line in self._failures(backtest, track)],
            list(self._differences(backtest)),
            list(self._summary(backtest)),
        ]
        return "\n\n".join("\n".join(block) for block in blocks if block) + "\n"

    def _paint(self, text: str, *styles: str) -> str:
        return paint(text, *styles) if self.colour else text

    def _table(self, backtest: Backtest) -> Iterator[str]:
        rows = _rows(backtest, backtest.rules, _TOTAL)
        if (other := backtest.compared) is not None:
            rows = [*_rows(backtest, backtest.rules, f"{_TOTAL} of {self.names[0]}"), ("", [])]
            rows += _rows(other, other.rules_not_in(backtest), f"{_TOTAL} of {self.names[1]}")
        count = len(backtest.batches)
        room = max(self.width, 60) - len(f"  {count:,}") - 2
        margin = min(max(len(text) for text, _ in rows), max(room * 2 // 5, room - count))
        step = -(-count // (room - margin))
        yield printable(grid.extent(backtest))
        for text, statuses in rows:
            marks = [worst(statuses[at : at + step]) for at in range(0, len(statuses), step)]
            drawn = "".join(self._paint(_MARKS[each] * len(list(run)), _COLOURS[each]) for each, run in groupby(marks))
            passing = (Status.PASS, Status.WARN) if text.startswith(_TOTAL) else (Status.PASS,)
            failed = sum(status not in passing for status in statuses)
            name = text if len(text) <= margin else clip(text, margin - 1)
            yield f"{name:{margin}}  {drawn}  {f'{failed:,}' if failed else ''}".rstrip()
        used = {status for _, statuses in rows for status in statuses}
        legend = [f"{mark} {_WORDS[status]}" for status, mark in _MARKS.items() if status in used]
        yield self._paint("   ".join(legend + [f"each mark is the worst of {step:,} batches"] * (step > 1)), "dim")

    def _failures(self, backtest: Backtest, track: RuleTrack) -> Iterator[str]:
        status = self._paint(track.status.ljust(len(_MARGIN)), _COLOURS[track.status], "bold")
        yield status + clip(_one_line(track.description), _LONGEST_RULE)
        found = grid.failures(backtest, track)
        if len(found) == len(backtest.batches) > 1 and len({verdict.message for _, verdict in found}) == 1:
            yield f"{_MARGIN}every batch  {_one_line(found[0][1].message)}"
        else:
            yield from self._listed([(batch.name, verdict.message) for batch, verdict in found])

    def _differences(self, backtest: Backtest) -> Iterator[str]:
        for side, name in enumerate(self.names):
            if alone := [pair[side] for pair in backtest.differences if not pair[side].result.passed]:
                yield self._paint(printable(f"Failed only by {name}"), "bold")
                yield from self._listed([(batch.name, ", ".join(grid.causes(batch))) for batch in alone])

    def _listed(self, lines: Sequence[tuple[str, str]]) -> Iterator[str]:
        shown = lines if self.verbose or len(lines) <= _BATCHES_LISTED + 1 else lines[:_BATCHES_LISTED]
        margin = max(len(printable(name)) for name, _ in shown)
        for name, text in shown:
            yield f"{_MARGIN}{printable(name):{margin}}  {clip(_one_line(text), _LONGEST_RULE)}"
        if more := len(lines) - len(shown):
            yield self._paint(f"{_MARGIN}and {more:,} more; --verbose lists all", "dim")

    def _summary(self, backtest: Backtest) -> Iterator[str]:
        yield from map(printable, grid.notices(backtest, None if self.verbose else _BATCHES_LISTED))
        if backtest.compared is not None:
            yield printable(grid.comparison(backtest, *self.names))
        summary = self._paint(backtest.summary, "green" if backtest.passed else "red", "bold")
        yield f"{summary} ({counted(backtest.row_count, 'row')}, {backtest.seconds:.1f} s)"


def _rows(backtest: Backtest, tracks: Sequence[RuleTrack], total: str) -> list[tuple[str, list[Status]]]:
    rows = [(_one_line(track.description), [verdict.status for verdict in track.verdicts]) for track in tracks]
    return [*rows, (printable(total), [batch.status for batch in backtest.batches])]


def _one_line(text: str) -> str:
    return printable(flat(text))
