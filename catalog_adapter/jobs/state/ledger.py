"""What a job has committed: its commits' numbers, and how far each source has been read."""

from __future__ import annotations

import secrets
from dataclasses import asdict, dataclass, field, replace
from typing import Any

from catalog_adapter.jobs.state.home import Home
from catalog_adapter.stored import read_json, write_json


@dataclass(frozen=True)
class Bookmark:
    location: str  # by which it is found again if its source is renamed
    files: dict[str, list[str]] = field(default_factory=dict)  # each loaded file's stamp and digest
    keys: dict[str, str] = field(default_factory=dict)  # the key columns with their last loaded values
    columns: dict[str, str] = field(default_factory=dict)  # with their types, for a run in which it has no new file
    texts: list[str] = field(default_factory=list)  # columns loaded as text, which stay so whatever a batch holds


@dataclass(frozen=True)
class Ledger:
    """Commits are numbered upwards from a random start, so a number in a target tells whether this ledger made it."""

    start: int
    last: int
    adopted: list[int] = field(default_factory=list)  # others' numbers that the user has vouched for
    bookmarks: dict[str, Bookmark] = field(default_factory=dict)
    recovered_inputs: str | None = None  # those of a run that was cut short, until a later one reports its success
    file: str | None = None  # the job's

    def knows(self, number: int) -> bool:
        return self.start < number <= self.last or number in self.adopted

    @classmethod
    def new(cls) -> Ledger:
        start = secrets.randbits(52)  # any reader of JSON holds it exactly
        return cls(start, start)

    @classmethod
    def from_json(cls, content: dict[str, Any]) -> Ledger:
        bookmarks = {name: Bookmark(**each) for name, each in content["bookmarks"].items()}
        return replace(cls(**content), bookmarks=bookmarks)


def read_ledger(home: Home) -> Ledger:
    content = read_json(home.ledger)
    return Ledger.from_json(content) if content else Ledger.new()


def write_ledger(home: Home, ledger: Ledger) -> None:
    write_json(home.ledger, asdict(ledger))
