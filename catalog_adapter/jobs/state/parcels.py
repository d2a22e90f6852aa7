"""The rows that one gate quarantined in one commit, and which of them have been released or discarded since."""

from __future__ import annotations

import secrets
import string
from collections.abc import Iterable, Iterator
from dataclasses import field, replace
from itertools import groupby

from dqdl.common.immutables import frozen

Spans = list[tuple[int, int]]
"""Row numbers as runs, each with its first and its last."""


@frozen
class Closure:
    """Rows that left the queue together."""

    spans: Spans
    time: str
    run: str | None = None  # that released them
    reason: str | None = None  # for which they were discarded

    @property
    def rows(self) -> int:
        return sum(last - first + 1 for first, last in self.spans)


@frozen
class Parcel:
    """The rows are in the quarantine itself, where each has the id `NAME_NUMBER`, counted from 1."""

    name: str
    owner: str  # the gate, or the target whose key refused them
    location: str
    rows: int
    time: str
    columns: dict[str, str] = field(default_factory=dict)  # of the owner's input, with their Hive types
    closures: list[Closure] = field(default_factory=list)
    bystanders: list[str] = field(default_factory=list)  # row rules that passed or only warned, and so held no row back

    @property
    def waiting(self) -> int:
        return self.rows - sum(each.rows for each in self.closures)

    @property
    def discarded(self) -> int:
        return sum(each.rows for each in self.closures if each.reason is not None)

    @property
    def open_rows(self) -> Iterator[int]:
        """Return the numbers of the rows that wait."""
        start = 1
        for first, last in sorted(span for each in self.closures for span in each.spans):
            yield from range(start, first)
            start = last + 1
        yield from range(start, self.rows + 1)

    def releasing(self, rows: Iterable[int], run: str, time: str) -> Parcel:
        return self._closing(Closure(_spans(rows), time, run=run))

    def discarding(self, rows: Iterable[int], reason: str, time: str) -> Parcel:
        return self._closing(Closure(_spans(rows), time, reason=reason))

    def _closing(self, closure: Closure) -> Parcel:
        return replace(self, closures=[*self.closures, closure]) if closure.spans else self


def parcel_name(delivery: int) -> str:
    """Return a name that no other job's parcel has, and that no spreadsheet takes for a number or a date."""
    return f"d{delivery}_{''.join(secrets.choice(string.ascii_lowercase) for _ in range(6))}"


def _spans(rows: Iterable[int]) -> Spans:
    runs = (list(run) for _, run in groupby(enumerate(sorted(rows)), lambda pair: pair[1] - pair[0]))
    return [(run[0][1], run[-1][1]) for run in runs]
