"""A job's deliveries: what each one holds, and what has become of it. Nothing here is a row's value."""

from __future__ import annotations

import json
from collections.abc import Iterable, Iterator, Sequence
from copy import copy
from dataclasses import field, replace
from pathlib import Path
from typing import Any, Literal, NamedTuple

import msgspec

from catalog_adapter.jobs.state.home import Home
from catalog_adapter.jobs.state.parcels import Parcel
from catalog_adapter.jobs.state.records import GivenParameter
from catalog_adapter.runtime.advice import Mention, respelled
from dqdl.common.immutables import frozen
from dqdl.common.names import listed
from dqdl.storage.json_files import StateError
from dqdl.storage.sqlite_files import StoreFile

State = Literal["waiting", "halted", "loaded", "set aside", "replaced", "withdrawn", "lost"]
STUCK = ("halted", "lost")  # the states that fail every run until someone acts

_FILE = StoreFile(
    "deliveries.db",
    "record of deliveries",
    b"DQDD",
    version=1,
    schema="CREATE TABLE deliveries (number INTEGER PRIMARY KEY, delivery TEXT NOT NULL)",
    error=StateError,
)


class Version(NamedTuple):
    """A file's content at one time."""

    stamp: str
    digest: str


Files = dict[str, dict[str, Version]]
"""By source, and then by path."""


@frozen
class Approval:
    reason: str
    time: str
    content: str  # it holds for no other
    objections: list[str]  # nor for other rules than those that had failed


@frozen
class Share:
    """What one commit of a delivery gave to one target or quarantine."""

    sink: str
    location: str
    receipt: dict[str, Any] | None


@frozen
class Delivery:
    """The unit that is judged, recorded in the history and committed. Times are ISO text, by the runs' clock."""

    number: int
    place: tuple[int, int]  # in the order of loading; a correction has that of the delivery that it replaces
    seen: str  # when it first came, which is its time in the history
    changed: str  # when its present content came, which is the time that its rules see
    files: Files = field(default_factory=dict)
    until: dict[str, dict[str, str]] = field(default_factory=dict)  # its last keys, for each source with bookmark keys
    members: dict[str, str] = field(default_factory=dict)  # digests of its rows near those keys, where more may come
    state: State = "waiting"
    reason: str = ""
    run: str | None = None  # that judged it last
    replaces: int | None = None
    is_joined: bool = False  # by hand, so it is never cut again
    may_repeat: bool = False  # it was let in by `reload`, whatever else has its bytes
    is_forgotten: bool = False  # its files count as new again, since the bookmarks were reset
    content: str = ""  # a digest of what a gate last halted
    objections: list[str] = field(default_factory=list)  # the reasons for that halt that an approval can waive
    approval: Approval | None = None
    rows_in: int | None = None
    loaded: int = 0
    shares: list[Share] = field(default_factory=list)
    parcels: list[Parcel] = field(default_factory=list)
    parameters: dict[str, GivenParameter] | None = (
        None  # of the run that found it, or of a later one that gave it others
    )
    mentions: list[Mention] = field(default_factory=list)  # of actions, in the reason that a fault gave

    @property
    def is_pending(self) -> bool:
        return self.state in ("waiting", "halted")

    @property
    def is_lost(self) -> bool:
        """Whether its rows went before they were loaded, and nobody has given them up yet."""
        return self.state == "lost"

    @property
    def is_owed(self) -> bool:
        """Whether its rows should be in the targets, and are not."""
        return self.is_pending or self.is_lost

    @property
    def is_stuck(self) -> bool:
        return self.state in STUCK

    @property
    def is_void(self) -> bool:
        """Whether it no longer stands for any file."""
        return self.state == "withdrawn" or self.is_lost

    @property
    def is_unsettled(self) -> bool:
        """Whether some of its rows are neither loaded nor given up."""
        return self.is_owed or bool(self.waiting) or (self.state == "set aside" and not self.is_forgotten)

    @property
    def shown_reason(self) -> str:
        """The reason as the interface in use shows it."""
        return respelled(self.reason, self.mentions)

    @property
    def paths(self) -> list[str]:
        return [path for files in self.files.values() for path in files]

    @property
    def title(self) -> str:
        return f"delivery {self.number}" + (f" ({listed(self.paths, most=3)})" if self.paths else "")

    @property
    def waiting(self) -> int:
        """Its rows that are in quarantine."""
        return sum(parcel.waiting for parcel in self.parcels)

    @property
    def discarded(self) -> int:
        return sum(parcel.discarded for parcel in self.parcels)

    @property
    def by_steps(self) -> int | None:
        """The rows that steps added, or dropped if it is negative. None until it is loaded."""
        return None if self.rows_in is None else self.loaded + self.waiting + self.discarded - self.rows_in

    @property
    def digests(self) -> dict[str, dict[str, str]]:
        return {name: {path: each.digest for path, each in files.items()} for name, files in self.files.items()}

    def with_files(self, files: Files) -> Delivery:
        return replace(self, files=merged(self.files, files))

    def without_files(self, files: Files) -> Delivery:
        kept = {
            name: {path: each for path, each in own.items() if path not in files.get(name, ())}
            for name, own in self.files.items()
        }
        return replace(self, files={name: own for name, own in kept.items() if own})

    def discarding(self, reason: str, time: str) -> Delivery:
        """Return it with none of its rows left waiting."""
        return replace(self, parcels=[each.discarding(each.open_rows, reason, time) for each in self.parcels])


def merged(one: Files, other: Files) -> Files:
    return {name: {**one.get(name, {}), **other.get(name, {})} for name in {**one, **other}}


class Deliveries:
    """All of a job's deliveries. Changes stay in memory until `save`, which needs the job's lock."""

    def __init__(self, home: Home) -> None:
        self._path = home.folder / _FILE.name
        self._all: dict[int, Delivery] = {}
        self._unsaved: set[int] = set()
        if self._path.exists():
            _FILE.prepare(self._path)
            with _FILE.transaction(self._path) as db:
                rows = db.execute("SELECT number, delivery FROM deliveries ORDER BY number").fetchall()
            self._all = {number: msgspec.convert(json.loads(text), Delivery) for number, text in rows}

    def __iter__(self) -> Iterator[Delivery]:
        """Oldest first."""
        return iter(list(self._all.values()))

    def __getitem__(self, number: int) -> Delivery:
        return self._all[number]

    def __contains__(self, number: int) -> bool:
        return number in self._all

    @property
    def last_number(self) -> int:
        return next(reversed(self._all), 0)

    def pending(self) -> list[Delivery]:
        """Return those that are yet to be loaded, in their turn."""
        return in_order(each for each in self._all.values() if each.is_pending)

    def lost(self) -> list[Delivery]:
        return [each for each in self._all.values() if each.is_lost]

    def correction_of(self, delivery: Delivery) -> Delivery | None:
        return next((each for each in self.pending() if each.replaces == delivery.number), None)

    def new(self, time: str, **details: Any) -> Delivery:
        """Return the next delivery, which is not one of them until it is `put`."""
        number = self.last_number + 1
        return replace(Delivery(number, (number, number), time, time), **details)

    def put(self, delivery: Delivery) -> Delivery:
        if self._all.get(delivery.number) != delivery:
            self._all[delivery.number] = delivery
            self._unsaved.add(delivery.number)
        return delivery

    def part(self, delivery: Delivery, files: Files) -> Delivery:
        """Return these of a pending delivery's files as a delivery of their own."""
        rest = delivery.without_files(files)
        if not rest.files and not rest.until:
            return delivery
        self.put(rest)
        place = delivery.place[0], self.last_number + 1  # behind it, and before all that came later
        part = self.new(delivery.seen, place=place, changed=delivery.changed, files=files, run=delivery.run)
        return self.put(replace(part, parameters=delivery.parameters))

    def correct(self, loaded: Delivery, files: Files, time: str) -> Delivery:
        """Return the delivery that is to replace a loaded one, which has its files and these."""
        correction = self.correction_of(loaded) or self.new(
            loaded.seen, place=loaded.place, files=loaded.files, replaces=loaded.number, parameters=loaded.parameters
        )
        return self.put(
            replace(correction.with_files(files), changed=time, is_joined=correction.is_joined or loaded.is_joined)
        )

    def drop_idle_corrections(self) -> None:
        for each in self.pending():
            if each.replaces and each.digests == self[each.replaces].digests:
                self.put(replace(each, state="withdrawn", reason="there is nothing left to correct"))

    def copy(self) -> Deliveries:
        other = copy(self)
        other._all, other._unsaved = dict(self._all), set(self._unsaved)
        return other

    def save(self) -> None:
        save_deliveries(self._path.parent, [self._all[number] for number in self._unsaved])
        self._unsaved.clear()


def save_deliveries(folder: Path, deliveries: Iterable[Delivery]) -> None:
    if rows := [(each.number, json.dumps(msgspec.to_builtins(each))) for each in deliveries]:
        _FILE.prepare(path := folder / _FILE.name)
        with _FILE.transaction(path, write=True) as db:
            db.executemany("REPLACE INTO deliveries VALUES (?, ?)", rows)


def recent(deliveries: Sequence[Delivery], limit: int) -> list[Delivery]:
    """Return the last so many, and any earlier one that is unsettled."""
    return [each for at, each in enumerate(deliveries) if at >= len(deliveries) - limit or each.is_unsettled]


def in_order(deliveries: Iterable[Delivery]) -> list[Delivery]:
    return sorted(deliveries, key=lambda each: (each.place, each.number))
