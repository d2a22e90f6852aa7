"""What a job has committed: its commits' numbers, and how far each source has been read."""

from __future__ import annotations

import secrets
from dataclasses import field
from typing import Any

from catalog_adapter.jobs.state.deliveries import Version
from catalog_adapter.jobs.state.home import Home
from dqdl.common.immutables import frozen
from dqdl.storage.json_files import read_record, write_record

FORMAT = 2


@frozen
class Window:
    """The loaded rows whose keys are so near the last ones that more may yet come among them."""

    columns: list[str]  # that tell one row from another
    digests: str  # of those rows, in base 64
    floor: str | None = None  # the least value of the first key; None if it holds only the rows with the last keys


@frozen
class Known:
    """Where to find the hashes of the rows that bookmark keys have passed."""

    columns: dict[str, str]  # that are hashed, with their types
    salt: str
    files: dict[str, int] = field(default_factory=dict)  # in the job's `known_rows`, with their numbers of hashes
    checksums: list[int] = field(default_factory=list)  # of the bookmark's ranges


@frozen
class Bookmark:
    location: str  # by which it is found again if its source is renamed
    files: dict[str, Version] = field(default_factory=dict)  # that count as loaded, though no delivery has them
    keys: dict[str, str] = field(default_factory=dict)  # the key columns with their last loaded values
    columns: dict[str, str] = field(default_factory=dict)  # with their types, for a run in which it has no new file
    texts: list[str] = field(default_factory=list)  # of format 1: columns that stay text whatever a batch holds
    formats: dict[str, Any] = field(default_factory=dict)  # in which its numbers and dates are written
    window: Window | None = None
    last_news: str | None = None  # when something last came, by the runs' clock
    encoding: str | None = None  # the code page last detected, for a file that proves none
    ranges: list[tuple[str, str, int]] | None = None  # of the first key below the window: least, greatest and rows
    known: Known | None = None


@frozen
class Ledger:
    """Commits are numbered upwards from a random start, so a number in a target tells whether this ledger made it."""

    start: int
    last: int
    adopted: list[int] = field(default_factory=list)  # others' numbers that the user has accepted
    bookmarks: dict[str, Bookmark] = field(default_factory=dict)
    recovered_inputs: str | None = None  # those of a run that was cut short, until a later one reports its success
    file: str | None = None  # the job's
    markers: dict[str, int] | None = None  # the last commit in each target, by location; format 1 has none
    filled: list[str] = field(default_factory=list)  # the targets that those commits left with rows
    deliveries: int = 0  # the highest number of a delivery that has been committed

    def knows(self, number: int) -> bool:
        return self.start < number <= self.last or number in self.adopted

    @classmethod
    def new(cls) -> Ledger:
        start = secrets.randbits(52)  # any reader of JSON holds it exactly
        return cls(start, start, markers={})


def read_ledger(home: Home) -> Ledger:
    return read_record(home.ledger, Ledger, FORMAT) or Ledger.new()


def write_ledger(home: Home, ledger: Ledger) -> None:
    """Replace the ledger, and delete the hashes that it does not name."""
    write_record(home.ledger, ledger, FORMAT)
    named = {name for each in ledger.bookmarks.values() if each.known for name in each.known.files}
    for path in home.known_rows.glob("*"):
        if path.name not in named:
            path.unlink()
