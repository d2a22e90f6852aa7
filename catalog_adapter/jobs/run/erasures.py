"""Has each target's journal follow the erasures in the target, at the start of every run."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from datetime import UTC, datetime

from catalog_adapter.jobs.state.deliveries import Deliveries, in_order
from catalog_adapter.jobs.state.home import Home
from catalog_adapter.jobs.state.ledger import read_ledger
from catalog_adapter.jobs.targets.receipts import replayable
from catalog_adapter.jobs.targets.sinks import Sink, receipts_in
from catalog_adapter.runtime.errors import JobError, doing
from dqdl.common.numbers import counted
from dqdl.storage.json_files import read_json, write_json

Tell = Callable[[str, Sequence[str]], None]


@contextmanager
def following_erasures(home: Home, sinks: Mapping[str, Sink], tell: Tell) -> Iterator[None]:
    """A journal is compared with its target only if that may have lost rows since the job's last run left it."""
    stored: dict[str, list[str] | None] = (read_json(home.journals) or {}).get("stamps", {})
    stamps, followed = dict(stored), []
    for sink in (each for each in sinks.values() if each.store.address.is_journaled or each.location in stored):
        with suppress(JobError), doing():  # a target that cannot be reached says so when it is needed
            is_as_left = (left := stored.get(sink.location)) and set(left).issubset(_stamp(sink) or ())
            if is_as_left or _follow(home, sink, tell):
                if sink.store.address.is_journaled:
                    followed.append(sink)
                elif not is_as_left:  # its mode has changed, and the journal has now gone
                    del stamps[sink.location]
    try:
        yield
    finally:
        with suppress(JobError), doing():  # the next run compares again
            if (stamps := stamps | {sink.location: _stamp(sink) for sink in followed}) != stored:
                write_json(home.journals, {"stamps": stamps})


def _stamp(sink: Sink) -> list[str] | None:
    """It lasts a week, since an erasure made during a run passes for that run's own work."""
    stamp = sink.store.edit_stamp()
    return None if stamp is None else [f"{datetime.now(UTC):%G-%V}", *stamp]


def _follow(home: Home, sink: Sink, tell: Tell) -> bool:
    """Return whether it was done. The journal of a namesake in another workspace is left alone."""
    ledger, deliveries = read_ledger(home), Deliveries(home)
    if (number := sink.store.last_commit()) is not None and not ledger.knows(number):
        return False
    if ledger.deliveries > deliveries.last_number:  # their record is out of date, and may yet be restored
        return False
    address = sink.store.address
    receipts = receipts_in(in_order(each for each in deliveries if each.state == "loaded"), sink)
    try:
        with doing():
            count = sink.store.forget_erased(replayable(address, receipts)) if receipts else 0
    except JobError as error:  # loads work without a journal, so its faults stop none
        tell(sink.name, [f"its journal could not be compared with it, and may hold erased rows: {error}"])
        return False
    if count:
        what = counted(count, "key" if address.mode == "merge" else "partition")
        tell(sink.name, [f"something else has deleted or rewritten the rows of {what}, so its journal drops them"])
    return True
