"""All the places that one job writes to, and the checks that they are safe to write to."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Mapping, Sequence
from itertools import combinations, permutations

from catalog_adapter.catalog.base import Catalog
from catalog_adapter.catalog.names import TableName
from catalog_adapter.jobs.definition.model import Destination, Job, Source
from catalog_adapter.jobs.sources.locations import Found
from catalog_adapter.jobs.sources.stamps import portable
from catalog_adapter.jobs.state.deliveries import Delivery
from catalog_adapter.jobs.state.ledger import Ledger
from catalog_adapter.jobs.targets.base import Receipt, Store, identity
from catalog_adapter.jobs.targets.selection import open_store, place_of
from catalog_adapter.runtime.advice import RESET, SKIP, Message
from catalog_adapter.runtime.errors import RefusalError, doing
from dqdl.common.immutables import frozen
from dqdl.common.names import listed


@frozen
class Sink:
    name: str  # a target's, or OWNER.quarantine
    store: Store
    location: str  # from the job's folder, so the same after the project has been moved
    owners: tuple[str, ...] = ()  # for a quarantine, the gates and targets that reject rows into it

    @property
    def title(self) -> str:
        return f'the quarantine of "{self.owners[0]}"' if self.owners else f'the target "{self.name}"'

    @property
    def place(self) -> str:
        return identity(self.store.address.location)


def open_sinks(job: Job, catalog: Catalog) -> dict[str, Sink]:
    def opened(name: str, destination: Destination, owners: tuple[str, ...] = ()) -> Sink:
        store = open_store(destination, job.name, catalog)
        return Sink(name, store, portable(store.address.location, job.folder), owners)

    sinks = {}
    for name, target in job.targets.items():
        with doing(f'the target "{name}"'):
            sinks[name] = opened(name, target.destination)
    for destination in dict.fromkeys(job.quarantines.values()):
        owners = tuple(owner for owner, theirs in job.quarantines.items() if theirs == destination)
        with doing(f'the quarantine of "{owners[0]}"'):
            name = f"{owners[0]}.quarantine"
            sinks[name] = opened(name, destination, owners)
    for one, other in permutations(sinks.values(), 2):
        if _shows_in(one.place, other.place):
            raise RefusalError(f"{one.title} lies in {other.title}, whose readers would take its rows for their own")
        if one.store.address.table and one.store.address.table == other.store.address.table:
            raise RefusalError(f"{one.title} and {other.title} name the same catalog table")
    _require_distinct_tables(job, catalog, list(sinks.values()))
    return sinks


def _require_distinct_tables(job: Job, catalog: Catalog, sinks: Sequence[Sink]) -> None:
    """A database's table has many names. Written twice it would wait for itself, and read too it would double."""
    tables = [sink for sink in sinks if sink.store.address.format == "postgresql"]
    for one, other in combinations(tables, 2):
        if one.store.place == other.store.place:
            raise RefusalError(f"{one.title} lies in {other.title}: they are two names of one table")
    for name, source in job.sources.items() if tables else ():
        with doing(f'the source "{name}"'):
            place = place_of(_uri_of(source, catalog))
        for sink in (each for each in tables if each.store.place == place):
            raise RefusalError(f'the source "{name}" lies in {sink.title}; write to a table of its own')


def _uri_of(source: Source, catalog: Catalog) -> str:
    """Return the location, with its password if it is a database's."""
    connection, location = source.connection, source.path or source.table or ""
    if source.table and not connection and (record := catalog.find_table(TableName.parse(source.table))):
        connection, location = record.connection, record.location
    return catalog.connections.get(connection).secret_uri(location) if connection else location


def receipts_in(deliveries: Sequence[Delivery], sink: Sink) -> list[Receipt]:
    shares = (share for each in deliveries for share in each.shares if share.location == sink.location)
    return [share.receipt for share in shares if share.receipt is not None]


def require_apart(sinks: Iterable[Sink], sources: Mapping[str, Found]) -> None:
    """A job that read its own output would load it again, and an overwrite would remove its source."""
    for name, found in sources.items():
        folders = {identity(file.uri.rpartition("/")[0] or "/") for file in found.files or ()}
        for sink in sinks:
            if found.folder and _shows_in(sink.place, identity(found.folder.rstrip("/") or "/")):
                raise RefusalError(f'{sink.title} lies in the source "{name}", so the job would read what it wrote')
            if found.location == sink.place or any(_shows_in(folder, sink.place) for folder in folders):
                raise RefusalError(f'the source "{name}" lies in {sink.title}; write to a folder of its own')


def require_known_commits(sinks: Iterable[Sink], ledger: Ledger, *, is_bookmarked: bool) -> None:
    """A full load that overwrites can do no harm by being repeated."""
    for sink in sinks:
        if is_bookmarked or sink.store.address.mode == "append":
            with doing(sink.title):
                if (number := sink.store.last_commit()) is not None and not ledger.knows(number):
                    raise RefusalError.advising(
                        "it holds commits of this job that this workspace does not know, so its rows might be loaded "
                        "twice. Set DQDL_HOME to the workspace that made them. If that is lost, ",
                        SKIP,
                        " takes all that the sources now hold as loaded, and ",
                        RESET,
                        " loads it again",
                    )


def require_earlier_commits(sinks: Collection[Sink], markers: Mapping[str, int], ledger: Ledger) -> None:
    """A bookmark says that a target has the earlier rows. One that was deleted, or restored from a backup, has not."""
    for sink in sinks:
        if sink.location in markers and not sink.owners and sink.store.address.mode != "overwrite":
            with doing(sink.title):
                number = sink.store.last_commit()
                if sink.location in ledger.filled and number is not None and not sink.store.has_rows():
                    raise RefusalError.advising(
                        "it has been emptied, and lacks the rows that count as loaded. ",
                        _ways_to_refill(sinks),
                        ". If another program takes its rows away on purpose, give the target `drained: true`",
                    )
                if number is None or ledger.start < number < markers[sink.location] <= ledger.last:
                    raise RefusalError.advising(
                        "it no longer holds this job's last commit, so it has been deleted or put back to an older "
                        "state, and lacks rows that count as loaded. ",
                        _ways_to_refill(sinks),
                    )


def doubled_by_a_reset(sinks: Iterable[Sink]) -> list[str]:
    """Return the targets that append, and still hold rows that the job would load again."""
    appending = (each for each in sinks if not each.owners and each.store.address.mode == "append")
    return [each.name for each in appending if each.store.last_commit() is not None and each.store.has_rows()]


def _ways_to_refill(sinks: Iterable[Sink]) -> Message:
    """A reset is of the whole job, so it also reaches the targets that have lost nothing."""
    filled = doubled_by_a_reset(sinks)
    warning = f" (first empty {listed(filled)}, which would get rows twice)" if filled else ""
    return Message.of(RESET, f" loads all that the sources hold again{warning}, and ", SKIP, " takes it as loaded")


def _shows_in(inner: str, outer: str) -> bool:
    """Readers pass over a folder whose name starts with _ or a dot."""
    if not f"{inner}/".startswith(f"{outer}/"):
        return False
    return not any(part.startswith(("_", ".")) and "=" not in part for part in inner[len(outer) :].split("/"))
