"""The deliveries that a job has yet to load, brought up to date with what its sources hold."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import replace
from datetime import datetime
from functools import partial, reduce
from typing import NamedTuple

from catalog_adapter.jobs.definition.model import Cut, Job, OnChange, Source
from catalog_adapter.jobs.run.options import RunOptions
from catalog_adapter.jobs.run.parameters import changed_parameters
from catalog_adapter.jobs.sources import batches
from catalog_adapter.jobs.sources.arrivals import Arrivals
from catalog_adapter.jobs.sources.batches import SourceBatch
from catalog_adapter.jobs.sources.cuts import cut, oldest_first, serial_of
from catalog_adapter.jobs.sources.growth import growing
from catalog_adapter.jobs.sources.keys import KeyedRows, Keys, Taken
from catalog_adapter.jobs.sources.locations import Found
from catalog_adapter.jobs.sources.stamps import portable
from catalog_adapter.jobs.state.deliveries import Deliveries, Delivery, Files, merged
from catalog_adapter.jobs.state.home import Home
from catalog_adapter.jobs.state.ledger import Bookmark, Ledger
from catalog_adapter.jobs.state.runs import missed_runs
from catalog_adapter.jobs.targets.sinks import Sink
from catalog_adapter.runtime.advice import IGNORE, RELOAD
from catalog_adapter.runtime.errors import RefusalError, doing
from dqdl.common.names import listed
from dqdl.sources.table import Table
from dqdl.storage.stamps import Stamps, stamps


class Arrival(NamedTuple):
    """What is new, before it is a delivery."""

    files: Files
    until: dict[str, Keys]
    wait: str = ""  # why it cannot be one yet
    members: Mapping[str, str] = {}

    @property
    def paths(self) -> list[str]:
        return [path for files in self.files.values() for path in files]

    @property
    def reason(self) -> str:
        return self.wait and f"waits {self.wait}"


class Queue:
    """It changes the `deliveries` and its own `bookmarks` in memory. Storing them is the caller's choice."""

    def __init__(
        self,
        job: Job,
        found: Mapping[str, Found],
        sinks: Mapping[str, Sink],
        ledger: Ledger,
        deliveries: Deliveries,
        options: RunOptions,
        *,
        is_stored: bool = False,
    ) -> None:
        """Only a caller that holds the job's lock may say `is_stored`. It has the hashes of keyed rows written."""
        self._is_stored, self._home = is_stored, Home(job.name, job.folder)
        self._job, self._found, self._sinks, self._options = job, found, sinks, options
        self.deliveries, self.bookmarks = deliveries, dict(ledger.bookmarks)
        self.new: list[Arrival] = []  # oldest first
        self.problems: list[RefusalError] = []  # that stop the run until someone decides
        self.notes: dict[str, list[str]] = {}
        self.growing: dict[str, list[str]] = {}
        self.time = options.now.isoformat()
        self._arrivals: dict[str, Arrivals] = {}
        self._keyed: dict[str, tuple[KeyedRows, Stamps]] = {}
        self._overlooking: dict[str, RefusalError] = {}  # the sources with late rows, whose bookmarks must not move
        cuts = {}
        for name, source in job.sources.items():
            if source.bookmark:
                with doing(f'the source "{name}"'):
                    self._find_bookmark(source)
                    cuts[name] = self._new_rows(source) if source.bookmark_keys else self._new_files(source)
        self._drop_what_is_not_read()
        self.new = self._combined(cuts)

    def admit(self) -> None:
        """Make a delivery of all that is new and ready. From then on nothing joins it unasked."""
        for delivery in self.deliveries.pending():
            if not (delivery.is_joined or delivery.replaces or self._job.paired):
                self.split(delivery, lambda source: source.delivery)  # which may have been made finer since
        forgotten = {tuple(sorted(each.paths)): each for each in self.deliveries if each.is_forgotten and each.files}
        for arrival in self.new:
            if not arrival.wait:
                content = {"files": arrival.files, "until": arrival.until, "members": dict(arrival.members)}
                may_repeat = any(self._on_change(self._job.sources[name]) == "reload" for name in arrival.files)
                delivery = self.deliveries.new(self.time, **content, may_repeat=may_repeat)
                if former := forgotten.get(tuple(sorted(arrival.paths))):  # its approval holds for the same content
                    delivery = replace(delivery, is_joined=former.is_joined, approval=former.approval)
                self._keep_aside(self.deliveries.put(replace(delivery, parameters=dict(self._job.given))))
            else:
                self.notes.setdefault(next(iter({**arrival.files, **arrival.until})), []).append(
                    f"{listed(arrival.paths, most=3) or 'what is new'} {arrival.reason}"
                )
        self.new = [each for each in self.new if each.wait]

    def _keep_aside(self, delivery: Delivery) -> None:
        """Take out the files that were set aside before a reset. They have their turn, in case they are restored."""
        for name, own in delivery.files.items():
            reasons = self._arrivals[name].aside
            if files := {path: version for path, version in own.items() if path in reasons}:
                part = self.deliveries.part(self.deliveries[delivery.number], {name: files})
                self.deliveries.put(replace(part, state="set aside", reason=reasons[next(iter(files))]))
                self.notes[name] += [f"{path} stays set aside, as delivery {part.number}" for path in files]

    def split(self, delivery: Delivery, how: Callable[[Source], Cut]) -> list[Delivery]:
        """Cut a pending delivery again. Its oldest files keep its number, and the others go right behind them."""
        parts = [self.deliveries.put(delivery)]
        for name, own in delivery.files.items():
            arrivals, source = self._arrivals[name], self._job.sources[name]
            present = {path: arrivals.files[path] for path in own if path not in arrivals.out_of_reach}
            for paths in cut(present, how(source), arrivals.partition)[1:]:
                files = {name: {path: own[path] for path in paths}}
                parts.append(self.deliveries.part(self.deliveries[delivery.number], files))
        return [self.deliveries[each.number] for each in parts]

    def pass_over(self, delivery: Delivery | Arrival) -> int:
        """Move the bookmarks past it, as if it had been loaded. Return how many rows bookmark keys had found for it."""
        for name, own in delivery.files.items():
            self.bookmarks[name].files.update(own)
        count = 0
        for name in delivery.until:
            if name not in self._keyed:
                raise RefusalError(f'the source "{name}" is still being written')
            if name in self._overlooking:
                raise self._overlooking[name]
            rows, moved, _ = self._take(name, self.bookmarks[name], delivery)
            self.bookmarks[name] = self._recorded(name, moved)
            count += rows.count()
        return count

    def held_back(self, name: str, moved: Bookmark, accepted: Table) -> Bookmark:
        """Return a source's next bookmark, given the rows that its gates accepted."""
        return self._keyed[name][0].held_back(self.bookmarks[name], moved, accepted)

    def batches(self, delivery: Delivery | None) -> dict[str, SourceBatch]:
        """Return what each source gives to the delivery or, with none, to a run that has nothing new."""
        taken = {}
        for name, source in self._job.sources.items():
            with doing(f'the source "{name}"'):
                taken[name] = self._batch(source, delivery)
        lacking = [name for name in self._job.paired if delivery and name not in {**delivery.files, **delivery.until}]
        if lacking and len(lacking) < len(self._job.paired):
            raise RefusalError(f"deliveries pair up, and this one has nothing of {listed(lacking)}; join that to it")
        return taken

    def unfinished(self, delivery: Delivery) -> list[str]:
        """Return those of its files that are being written."""
        own = {name: self.growing.get(name, ()) for name in delivery.until} | delivery.files
        return [path for name, paths in own.items() for path in paths if path in self.growing.get(name, ())]

    def overdue(self) -> list[str]:
        """Return a sentence for each source that has been silent for too long."""
        late = []
        for name, source in self._job.sources.items():
            if source.expect_within and (last := self.bookmarks[name].last_news):
                since = datetime.fromisoformat(last)
                if (self._options.now - since).total_seconds() > source.expect_within:
                    late.append(
                        f'nothing new has come in "{name}" since {since:%Y-%m-%d %H:%M} UTC, '
                        f"and it is expected within {_duration(source.expect_within)}"
                    )
        return late

    def _on_change(self, source: Source) -> OnChange:
        return self._options.on_change or source.on_change

    def _find_bookmark(self, source: Source) -> None:
        """A renamed source keeps the bookmark of its location. One table's keys say nothing of another's."""
        found, name = self._found[source.name], source.name
        left = (old for old, each in self.bookmarks.items() if each.location == found.location)
        if name not in self.bookmarks and (old := next((each for each in left if each not in self._job.sources), None)):
            self.bookmarks[name] = self.bookmarks.pop(old)
            for each in self.deliveries:
                files = {name if own == old else own: files for own, files in each.files.items()}
                until = {name if own == old else own: keys for own, keys in each.until.items()}
                self.deliveries.put(replace(each, files=files, until=until))
        bookmark = self.bookmarks.get(name, Bookmark(found.location))
        if bookmark.keys and found.files is None and bookmark.location != found.location:
            if self._on_change(source) == "reload":
                bookmark = Bookmark(found.location)
            elif self._on_change(source) != "ignore":
                raise RefusalError.advising(
                    f"its bookmark was set in {bookmark.location}, and it now reads {found.location}. Run with ",
                    RELOAD,
                    " to load all of the rows, or ",
                    IGNORE,
                    " to go on from the same keys",
                )
        self.bookmarks[name] = replace(bookmark, location=found.location, last_news=bookmark.last_news or self.time)

    def _new_files(self, source: Source) -> list[Arrival]:
        name, found = source.name, self._found[source.name]
        if found.files is None:
            raise RefusalError("it is not a table of plain files, so its bookmark needs bookmark_keys: [COLUMN]")
        bookmark, choice = self.bookmarks[name], self._on_change(source)
        arrivals = Arrivals(self._job, source, found, bookmark.files, self.deliveries, choice, self.time)
        self._arrivals[name] = arrivals
        self.problems += [RefusalError.advising(f'the source "{name}": ', each.message) for each in arrivals.problems]
        last_news = self.time if arrivals.has_news else bookmark.last_news
        self.bookmarks[name] = replace(bookmark, files=arrivals.passed_over, last_news=last_news)
        self._note_growing(name, arrivals.growing)
        self.notes[name] += arrivals.notes
        files = {path: arrivals.files[path] for path in arrivals.new}
        missed = missed_runs(self._home) if len(files) > 1 else []
        groups, waits = cut(files, source.delivery, arrivals.partition, arrivals.apart(), missed), self._waits(source)
        return [
            Arrival(
                {name: {path: arrivals.new[path] for path in paths}}, {}, max(waits.get(each, "") for each in paths)
            )
            for paths in arrivals.as_before(groups)
        ]

    def _waits(self, source: Source) -> dict[str, str]:
        """The new files that must wait for one that is being written, each with the reason."""
        arrivals, waits = self._arrivals[source.name], {}
        if self._job.order_matters and (unready := [path for path in arrivals.growing if arrivals.files[path].size]):
            order = oldest_first({path: arrivals.files[path] for path in (*arrivals.new, *unready)})
            waits = dict.fromkeys(order[min(map(order.index, unready)) :], "for an older file to be written")
        if source.delivery == "partition":
            unfinished = set(map(arrivals.partition, arrivals.growing))
            waits |= {
                path: "for the rest of its partition" for path in arrivals.new if arrivals.partition(path) in unfinished
            }
        return waits

    def _new_rows(self, source: Source) -> list[Arrival]:
        name, found, bookmark = source.name, self._found[source.name], self.bookmarks[source.name]
        seen = stamps(file.uri for file in found.files or ())
        unfinished = growing([file for file in found.files or () if file.uri in seen], seen, source.settle)
        self._note_growing(name, [portable(uri, self._job.folder) for uri in sorted(unfinished)])
        if unfinished:
            return []
        fed = [each for each in self._job.targets.values() if name in self._job.upstream(each.name)]
        table = batches.read_for_keys(source, found, self._job, bookmark)

        def loaded(keys: Table) -> Table | None:
            return self._sinks[fed[0].name].store.holding(found.engine, keys, keys.columns)

        rows = KeyedRows(
            found.engine,
            table,
            source,
            [each.key for each in fed],
            bookmark,
            self._on_change(source),
            loaded,
            found.server,
            partial(batches.unfetched, source, found),
            self._home.known_rows,
            takes_updates=all(each.destination.mode == "merge" for each in fed),
            can_overlap=len(found.files or ()) > 1,
        )
        self._keyed[name] = rows, seen
        overlooked = rows.overlooked(bookmark, has_pending=bool(self.deliveries.pending()))
        if overlooked and self._on_change(source) != "ignore":
            self._overlooking[name] = RefusalError.advising(f'the source "{name}": ', overlooked.refusal)
            self.problems.append(self._overlooking[name])
            return []
        if overlooked:
            self.notes[name].append(f"{overlooked.news}; they are not loaded")
            self.bookmarks[name] = bookmark = self._recorded(name, bookmark)
        until, ahead = rows.later_of(rows.last_keys, bookmark.keys), bookmark
        for each in (each for each in self.deliveries.pending() if name in each.until):
            ahead = self._take(name, ahead, each).bookmark
        new = rows.take(ahead, rows.later_of(until, ahead.keys))
        if new.rows.count():
            self.bookmarks[name] = replace(bookmark, last_news=self.time)
            return [Arrival({}, {name: new.bookmark.keys}, members={name: new.members})]
        if ahead is bookmark:
            self.bookmarks[name] = new.bookmark if rows.is_recorded(bookmark) else self._recorded(name, new.bookmark)
        return []

    def _take(self, name: str, bookmark: Bookmark, delivery: Delivery | Arrival) -> Taken:
        rows, until = self._keyed[name][0], delivery.until.get(name, {})
        return rows.take(bookmark, until and rows.later_of(until, bookmark.keys), delivery.members.get(name))

    def _recorded(self, name: str, bookmark: Bookmark) -> Bookmark:
        return self._keyed[name][0].recorded(bookmark) if self._is_stored else bookmark

    def _note_growing(self, name: str, paths: list[str]) -> None:
        self.growing[name] = paths
        self.notes[name] = [f"{listed(paths, most=3)} must wait, as it is still being written"] if paths else []

    def _drop_what_is_not_read(self) -> None:
        """A source may have left the job, or changed its kind of bookmark."""
        for each in self.deliveries.pending():
            files = {name: own for name, own in each.files.items() if name in self._arrivals or each.replaces}
            keyed = (name for name, source in self._job.sources.items() if source.bookmark and source.bookmark_keys)
            until = {name: each.until[name] for name in keyed if name in each.until}
            gone = replace(each, state="withdrawn", reason="the job no longer reads its source")
            self.deliveries.put(replace(each, files=files, until=until) if files or until else gone)

    def _combined(self, cuts: Mapping[str, list[Arrival]]) -> list[Arrival]:
        """The sources that are cut by run share a delivery, and so do those that pair up."""
        job = self._job
        combined: dict[tuple[bool, object], list[Arrival]] = {}
        for name, arrivals in cuts.items():
            how = job.sources[name].delivery
            for turn, arrival in enumerate(arrivals):
                label: object = turn if how == "run" or name in job.paired else (name, turn)
                if name in job.paired and how == "partition":
                    label = self._arrivals[name].partition(arrival.paths[0])
                elif name in job.paired and how == "file":
                    label = serial_of(arrival.paths[0]) or turn
                combined.setdefault((name in job.paired, label), []).append(arrival)
        found = []
        for (is_paired, _), parts in combined.items():
            files = reduce(merged, (part.files for part in parts))
            until = {name: keys for part in parts for name, keys in part.until.items()}
            wait = next((part.wait for part in parts if part.wait), "")
            if is_paired and (lacking := [name for name in job.paired if name not in {**files, **until}]):
                wait = f"to pair up with {listed(lacking)}"
            elif is_paired and any(self.growing[name] for name in job.paired):
                wait = "for a file that is still being written"
            members = {name: own for part in parts for name, own in part.members.items()}
            found.append(Arrival(files, until, wait, members))
        return found

    def _batch(self, source: Source, delivery: Delivery | None) -> SourceBatch:
        name, found = source.name, self._found[source.name]
        if not source.bookmark:
            return batches.whole(source, found, self._job)
        bookmark = self.bookmarks[name]
        if name in self._keyed:
            rows, seen = self._keyed[name]
            table, moved, _ = self._take(name, bookmark, delivery or Arrival({}, {}))
            if delivery and name in delivery.until:
                moved = batches.remembering(self._recorded(name, moved), rows.whole)
            return batches.of_rows(source, found, self._job, moved, table, seen)
        own = delivery.files.get(name, {}) if delivery else {}
        present = self._arrivals[name].files if own else {}
        if delivery and own and not self._arrivals[name].out_of_reach.isdisjoint(own):
            flags = changed_parameters(self._job, delivery)
            raise RefusalError.advising(
                f"{delivery.title} is not loaded, and this run does not read its files. Run with ",
                flags or "the path that it came by",
                ", or set it aside",
            )
        if gone := [path for path in own if path not in present]:
            raise RefusalError.advising(
                f"{listed(gone, most=3)} came with the changed file and is gone, so replacing the delivery would lose "
                "its rows. Put it back, or keep what was loaded with ",
                IGNORE,
            )
        is_first = not (bookmark.files or bookmark.columns)
        files = {present[path]: version.stamp for path, version in own.items()}
        return batches.of_files(source, found, self._job, bookmark, files, is_first=is_first)


def _duration(seconds: float) -> str:
    count, unit = next(
        ((seconds / size, unit) for size, unit in ((3600, "h"), (60, "m")) if not seconds % size), (seconds, "s")
    )
    return f"{count:g}{unit}"
