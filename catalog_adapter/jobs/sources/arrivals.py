"""What has happened to a source's files since the last run: which are new, mended, changed, moved or gone."""

from __future__ import annotations

import re
from collections.abc import Mapping
from dataclasses import replace
from math import inf

from catalog_adapter.jobs.definition.model import Job, OnChange, Source
from catalog_adapter.jobs.sources.duplicates import (
    are_of_different_days,
    begin_alike,
    is_numbered,
    is_summary,
    new_versions,
    redelivered,
)
from catalog_adapter.jobs.sources.growth import growing, has_grown
from catalog_adapter.jobs.sources.locations import Found
from catalog_adapter.jobs.sources.stamps import inode_in, kept_by_rename, located, portable
from catalog_adapter.jobs.state.deliveries import Deliveries, Delivery, State, Version, in_order
from catalog_adapter.runtime.advice import IGNORE, RELOAD, REPLACE, Action
from catalog_adapter.runtime.errors import RefusalError
from dqdl.common.names import listed
from dqdl.common.numbers import counted
from dqdl.errors import SourceError
from dqdl.storage.partitions import partition_of
from dqdl.storage.stamps import stamps


class Arrivals:
    """Compares a source's files with its deliveries, and brings those up to date.

    A file is known by its path and content, never by its date. One with no bytes has yet to arrive.
    """

    def __init__(
        self,
        job: Job,
        source: Source,
        found: Found,
        passed_over: Mapping[str, Version],
        deliveries: Deliveries,
        on_change: OnChange,
        time: str,
    ) -> None:
        self._job, self._name, self._found = job, source.name, found
        self._deliveries, self._on_change, self._time = deliveries, on_change, time
        self.files = {portable(file.uri, job.folder): file for file in found.files or ()}
        self.passed_over = dict(passed_over)  # files that count as loaded, though no delivery has them
        self.new: dict[str, Version] = {}
        self.growing: list[str] = []
        self.out_of_reach: set[str] = set()  # files that wait, and that only other parameters lead to
        self.problems: list[RefusalError] = []  # that stop the run until someone decides
        self.notes: list[str] = []
        self.has_news = False
        self._is_cut_by_folder = source.delivery == "partition"
        self._reuses_names = source.on_change == "reload"
        self._doubtful: list[str] = []
        self._untraced: list[str] = []
        self._has_lost_a_halted_file = False
        self._open = self._holders("waiting", "halted", "set aside")
        self._loaded = self._holders("loaded")
        versions = self._versions(source.settle)
        self._follow_renames(versions)
        self._gone = self._likenesses_of_the_gone()
        for path, version in versions.items():
            if not self._keeps_its_delivery(path, version):
                self._place(path, version)
        self._drop_what_has_gone()
        self._find_the_lost(versions)
        self.aside = self._set_aside_before_a_reset()  # the reason, for each new file that is not to be loaded
        held = {path: self.new.pop(path) for path in self.aside}
        self._drop_duplicates()
        self._drop_new_versions()
        self.new |= held
        self._explain()
        self.has_news |= any(not source.expect_within or self._has_rows(path) for path in self.new)

    def partition(self, path: str) -> object:
        """Return what the files of one partition have in common."""
        keys = tuple(partition_of(path).items())
        if keys or not (self._found.folders_are_partitions or self._is_cut_by_folder):
            return keys
        root = portable(self._found.folder or "", self._job.folder).rstrip("/")
        return path.removeprefix(f"{root}/").rpartition("/")[0]

    def apart(self) -> dict[str, object]:
        """Return the new files that are not to be pooled with others, each with a label of its own delivery.

        A file that did not get through must not come back and hide among good ones. After a reset, files that are
        only added to the targets come in their former deliveries.
        """
        if self._has_lost_a_halted_file:
            return {path: path for path in self.new}
        labels: dict[str, object] = {}
        if all(each.destination.mode in ("append", "merge") for each in self._job.targets.values()):
            forgotten = (each for each in self._deliveries if each.is_forgotten and each.state == "loaded")
            labels = {path: each.number for each in forgotten for path in each.files.get(self._name, ())}
        unloaded = (each for each in self._deliveries if each.is_void or each.state in ("halted", "set aside"))
        digests = {version.digest for each in unloaded for version in each.files.get(self._name, {}).values()}
        return labels | {path: path for path, version in self.new.items() if version.digest in digests}

    def as_before(self, groups: list[list[str]]) -> list[list[str]]:
        """Return new files' groups in the order that they had before a reset, and with what was joined together.

        A file's date is that of its last correction, and would let old rows overwrite newer ones.
        """
        forgotten = sorted((each for each in self._deliveries if each.is_forgotten), key=lambda each: not each.is_void)
        former = {path: each for each in forgotten for path in each.files.get(self._name, ())}
        known: dict[tuple[tuple[int, int], int], list[str]] = {}
        for paths in (paths for paths in groups if not former.keys().isdisjoint(paths)):
            first = min((former[path] for path in paths if path in former), key=lambda each: each.place)
            known.setdefault((first.place, 0 if first.is_joined else len(known)), []).extend(paths)
        return [*(known[place] for place in sorted(known)), *filter(former.keys().isdisjoint, groups)]

    def _set_aside_before_a_reset(self) -> dict[str, str]:
        """Someone may have known better than the rules, so the decision holds for as long as the bytes do."""
        standing = (each for each in self._deliveries if not each.is_void)
        latest = {path: each for each in standing for path in each.files.get(self._name, ()) if path in self.new}
        found = {}
        for path, each in latest.items():
            digest = self.new[path].digest
            if each.is_forgotten and each.state == "set aside" and each.digests[self._name][path] == digest:
                corrected = self._deliveries[each.replaces].digests.get(self._name, {}) if each.replaces else {}
                if corrected.get(path) != digest:  # a correction also holds the files that did not change
                    found[path] = each.reason
        return found

    def _holders(self, *states: str) -> dict[str, int]:
        """The newest such delivery of each path. One that is set aside yields to any that came after it."""
        chosen = (each for each in self._deliveries if each.state in states and not each.is_forgotten)
        return {path: each.number for each in chosen for path in each.files.get(self._name, ())}

    def _version_in(self, holders: Mapping[str, int], path: str) -> Version | None:
        return self._deliveries[holders[path]].files[self._name].get(path) if path in holders else None

    def _known(self, path: str) -> list[Version]:
        """The versions of a file whose rows are not to be loaded."""
        return list(filter(None, [self._version_in(self._loaded, path), self.passed_over.get(path)]))

    def _versions(self, settle: float) -> dict[str, Version]:
        """Return the version of each file that is ready. Only those whose stamps are new are read."""
        seen, versions, unread = stamps(file.uri for file in self.files.values()), {}, {}
        for path, file in self.files.items():
            known = list(filter(None, [self._version_in(self._open, path), *self._known(path)]))
            is_awaited = path in self._open or (known and self._on_change == "replace")
            if same := next((each for each in known if each.stamp == seen.get(file.uri)), None):
                versions[path] = same
            elif (path.endswith(_UNFINISHED) and not known) or (not file.size and is_awaited):
                self.growing.append(path)
            elif file.uri in seen and (file.size or known):
                unread[path] = file
        unfinished = growing(list(unread.values()), seen, settle)
        for path, file in unread.items():
            if file.uri in unfinished:
                self.growing.append(path)
            else:
                versions[path] = Version(seen[file.uri], file.digest())
        return versions

    def _follow_renames(self, versions: Mapping[str, Version]) -> None:
        """Find the files that have another name, though their bytes or their former name no longer show it."""
        unknown = [path for path in versions if path not in self._open and not self._known(path)]
        by_inode = {inode_in(versions[path].stamp): path for path in unknown}
        for former in list(self._loaded) if unknown else ():
            before = self._version_in(self._loaded, former)
            if (
                before
                and (inode := inode_in(before.stamp))
                and (path := by_inode.get(inode))
                and former not in self._open
            ):
                has_successor = former in versions and versions[former].digest != before.digest
                is_rotated = has_successor and self._on_change == "replace" and versions[path].digest == before.digest
                had_rows = self._deliveries[self._loaded[former]].rows_in
                if is_rotated or (had_rows and former not in self.files and has_grown(self.files[path], before)):
                    self._rename(former, path, versions[path])
        for former in [path for path in self._open if path not in self.files and not self._known(path)]:
            stem = re.escape(former.rpartition(".")[0] or former)
            mends = [path for path in unknown if re.match(rf"{stem}[ ._(-]+(?![0-9]+[^)0-9])", path)]
            if len(mends) == 1 and mends[0] not in self._open and self._deliveries[self._open[former]].is_pending:
                self._rename(former, mends[0], versions[mends[0]])  # as mon_fixed.csv for mon.csv

    def _rename(self, former: str, path: str, version: Version) -> None:
        for holders in (self._open, self._loaded):
            if (before := self._version_in(holders, former)) is not None:
                holders[path] = holders.pop(former)
                delivery = self._deliveries[holders[path]].without_files({self._name: {former: before}})
                own = version if before.digest == version.digest else before
                self._deliveries.put(delivery.with_files({self._name: {path: own}}))
        if self._known(path) and former in self.passed_over:
            self.passed_over[path] = self.passed_over.pop(former)

    def _likenesses_of_the_gone(self) -> dict[object, str]:
        gone = (path for path in {**self.passed_over, **self._loaded, **self._open} if path not in self.files)
        return {
            likeness: path
            for path in gone
            for version in filter(None, [*self._known(path), self._version_in(self._open, path)])
            for likeness in _likenesses(path, version)
        }

    def _keeps_its_delivery(self, path: str, version: Version) -> bool:
        """A file of a delivery that is not loaded stays in it, however it is mended."""
        if (before := self._version_in(self._open, path)) is None:
            return False
        delivery = self._deliveries[self._open[path]]
        if delivery.state == "withdrawn" or self._open[path] < self._loaded.get(path, 0):
            return False
        own, known = {self._name: {path: version}}, [each.digest for each in self._known(path)]
        if delivery.replaces:
            if not delivery.is_pending and version.digest != before.digest and self._on_change != "replace":
                return False
            if delivery.state == "halted" and self._on_change == "ignore" and known and version.digest not in known:
                loaded = self._version_in(self._loaded, path)
                self._deliveries.put(delivery.with_files({self._name: {path: loaded or version}}))
                return False
        elif known and (version.digest in known or (delivery.is_pending and self._on_change in ("replace", "ignore"))):
            self._withdraw(delivery, path, "the change to its file is not to be loaded again")  # as a reload would
            return False
        if version.digest != before.digest:
            self.has_news = True
            if delivery.state == "waiting" and not delivery.run:
                self.notes.append(
                    f"{path} changed while delivery {delivery.number} waited, and its earlier content is gone"
                )
            if self._would_lose(delivery) and self._on_change != "replace" and not has_grown(self.files[path], before):
                reason = f"overwritten while it waited in delivery {delivery.number}"
                lost = self._deliveries.new(delivery.seen, files={self._name: {path: before}})
                self._deliveries.put(replace(lost, state="lost", reason=reason))
            delivery = replace(delivery, changed=self._time, state="waiting", reason="")
        self._deliveries.put(delivery.with_files(own))
        return True

    def _would_lose(self, delivery: Delivery) -> bool:
        """Whether rows that should be loaded go with a file of this delivery.

        One that a run has stopped at is there to be mended or removed, unless a new file of that name means new rows.
        """
        is_snapshot = all(each.destination.mode == "overwrite" for each in self._job.targets.values())
        if is_snapshot or delivery.replaces or not delivery.is_pending:
            return False
        return not delivery.run or self._reuses_names

    def _find_the_lost(self, versions: Mapping[str, Version]) -> None:
        """Lost bytes that are there again, under any name, are judged as any others."""
        holders = {version.digest: path for path, version in versions.items()}
        for each in self._deliveries.lost():
            for version in each.files.get(self._name, {}).values():
                if path := holders.get(version.digest):
                    self._deliveries.put(replace(each, state="withdrawn", reason=f"its rows came again in {path}"))

    def _place(self, path: str, version: Version) -> None:
        loaded = self._version_in(self._loaded, path)
        if loaded and loaded.digest == version.digest:
            self._deliveries.put(self._deliveries[self._loaded[path]].with_files({self._name: {path: version}}))
        elif (known := self._known(path)) and known[-1].digest == version.digest:
            self.passed_over[path] = version
        elif known:
            self._place_changed(path, version, loaded)
        elif former := next(filter(None, map(self._gone.get, _likenesses(path, version))), None):
            self._place_moved(path, version, former)
        else:
            self.new[path] = version

    def _place_changed(self, path: str, version: Version, loaded: Version | None) -> None:
        file, choice = self.files[path], self._on_change
        if choice == "ignore" or (choice == "reload" and not file.size):
            self.passed_over[path] = version
            self.notes.append(f"ignored the change to {path}")
        elif loaded and (choice == "replace" or (path not in self.passed_over and has_grown(file, loaded))):
            if (delivery := self._deliveries[self._loaded[path]]).until:
                self._untraced.append(path)
            else:
                self._deliveries.correct(delivery, {self._name: {path: version}}, self._time)
                self.has_news = True
        elif choice == "reload":
            self.new[path] = version
        else:
            (self._untraced if choice == "replace" else self._doubtful).append(path)

    def _place_moved(self, path: str, version: Version, former: str) -> None:
        """A file that is just like one which is no longer there is that file."""
        follows_loaded = former in self._loaded and self._on_change in ("replace", "ignore")
        if not self._known(former) or follows_loaded:
            self._gone = {likeness: each for likeness, each in self._gone.items() if each != former}
            self._rename(former, path, version)
        elif self._on_change == "reload":
            self.new[path] = version
        elif self._on_change == "stop":
            self._doubtful.append(path)
        else:
            self.passed_over[path] = version

    def _drop_what_has_gone(self) -> None:
        for path, number in self._open.items():
            delivery = self._deliveries[number]
            if path in self.files or not delivery.is_pending or path not in delivery.files.get(self._name, ()):
                continue
            if delivery.parameters and stamps([located(path, self._job.folder)]):  # as with `path: in/${day}`
                self.out_of_reach.add(path)
            elif not (delivery.replaces and path in self._loaded):  # whose rows would be lost; loading it says so
                state: State = "lost" if self._would_lose(delivery) and not delivery.run else "withdrawn"
                self._withdraw(delivery, path, "its file was taken away", state)
                self._has_lost_a_halted_file |= delivery.state == "halted"
        self._deliveries.drop_idle_corrections()

    def _withdraw(self, delivery: Delivery, path: str, reason: str, state: State = "withdrawn") -> None:
        part = self._deliveries.part(delivery, {self._name: {path: delivery.files[self._name][path]}})
        self._deliveries.put(replace(part, state=state, reason=reason))
        if delivery.is_pending:
            self.notes.append(f"{path} has left delivery {delivery.number}: {reason}")

    def _drop_duplicates(self) -> None:
        """The same bytes under another name need a decision, unless every target would take them as what they are."""
        pending = [each for each in self._deliveries.pending() if self._name in each.files]
        if self._on_change == "reload":
            for each in pending:
                self._deliveries.put(replace(each, may_repeat=True))
            return
        queued = {
            path: (each, version)
            for each in pending
            for path, version in each.files[self._name].items()
            if not each.may_repeat and path in self.files and version not in self._known(path)
        }
        if not queued and not self.new:
            return
        earlier = self._harmful_to_repeat(is_alone=len(queued) + len(self.new) == 1)
        earlier = {path: each for path, each in earlier.items() if path.removesuffix(_REPLACED) not in queued}
        versions = {**earlier, **{path: version for path, (_, version) in queued.items()}, **self.new}
        present = {*self.files, *(path for path in earlier if path.endswith(_REPLACED))}

        def likeness(path: str) -> tuple[object, ...]:
            return versions[path].digest, self.partition(path)

        # A copy has the longer name, unless the deliveries from before a reset tell which file was loaded.
        former = {path for each in self._deliveries if each.state == "loaded" for path in each.paths}
        candidates = [*queued, *sorted(self.new, key=lambda path: (path not in former, len(path)))]
        duplicates = redelivered(candidates, list(earlier), present, likeness, self._may_be_alike)
        for path, original in duplicates.items():
            self.new.pop(path, None)
            if self._on_change != "stop":
                self.passed_over[path] = versions[path]
                self.notes.append(f"passed over {path}, which has the same bytes as {original}")
                if path in queued:
                    self._leave_out(self._deliveries[queued[path][0].number], path)
        if duplicates and self._on_change == "stop":
            path, original = next(iter(duplicates.items()))
            loaded = ", which is loaded" if self._known(original) else ""
            others = f", and {counted(len(duplicates) - 1, 'more file')} came twice" if len(duplicates) > 1 else ""
            self._refuse(
                f"{path} has the same bytes as {original}{loaded}{others}. Run with ",
                IGNORE,
                " to load those rows only once, or ",
                RELOAD,
                " to load every copy",
            )

    def _drop_new_versions(self) -> None:
        """Other bytes under nearly the name of another file are most likely its rows again."""
        if not self.new or self._on_change == "reload" or not self._doubles_repeats:
            return
        loaded = (path for path, number in self._loaded.items() if self._deliveries[number].rows_in != 0)
        for path, original in new_versions(self.new, loaded).items():
            if is_numbered(path) and self._has_other_rows(path, original):
                continue
            version = self.new.pop(path)
            if self._on_change == "ignore":
                self.passed_over[path] = version
                self.notes.append(f"passed over {path}, which is named as another version of {original}")
            else:
                self._refuse(
                    f"{path} is named as another version of {original}. If it corrects that file, move it over that "
                    "one and run with ",
                    REPLACE.later,
                    ". Or run with ",
                    RELOAD,
                    " to load the rows of both, or ",
                    IGNORE,
                    " to leave it out",
                )

    def _has_other_rows(self, path: str, original: str) -> bool:
        try:
            both = [self._found.read([self.files[each]]) for each in (path, original) if each in self.files]
            return len(both) == 2 and not begin_alike(*both)
        except SourceError:
            return False

    @property
    def _doubles_repeats(self) -> bool:
        return any(each.destination.mode == "append" and not each.key for each in self._job.targets.values())

    def _leave_out(self, delivery: Delivery, path: str) -> None:
        if delivery.replaces and (loaded := self._version_in(self._loaded, path)):
            self._deliveries.put(delivery.with_files({self._name: {path: loaded}}))
            self._deliveries.drop_idle_corrections()
        else:
            self._withdraw(delivery, path, "it came twice")

    def _harmful_to_repeat(self, *, is_alone: bool) -> dict[str, Version]:
        """A repeat doubles rows that are appended with no key, and undoes what has been merged or overwritten since."""
        targets, doubles = self._job.targets.values(), self._doubles_repeats
        is_snapshot = all(each.destination.mode in ("append", "overwrite") for each in targets)
        if not doubles and (is_snapshot or not self._job.order_matters):
            return {}
        done = in_order(each for each in self._deliveries if each.state in ("loaded", "replaced"))
        found = dict(self.passed_over)
        for each in done[:-1] if is_alone and not doubles else done:
            files = {} if each.is_forgotten else each.files.get(self._name, {})
            found |= {path + _REPLACED * (each.state == "replaced"): version for path, version in files.items()}
        return dict(sorted(found.items(), key=lambda item: item[0].endswith(_REPLACED)))

    def _may_be_alike(self, path: str, other: str) -> bool:
        """Whether a file can be new though it has another's bytes: it has no rows, or is another day's summary."""
        if (rows := self._count_rows(path)) != 1:
            return not rows
        is_of_summaries = all((each.rows_in or 0) <= len(each.paths) for each in self._deliveries if each.paths)
        return (
            is_of_summaries
            and are_of_different_days(path, other)
            and is_summary(self._found.read([self.files[path]]), partition_of(path))
        )

    def _has_rows(self, path: str) -> bool:
        return self.files[path].size > _HEADER_BYTES or self._count_rows(path) > 0

    def _count_rows(self, path: str) -> float:
        """A file that cannot be read is no harmless header."""
        try:
            return self._found.read([self.files[path]]).count()
        except SourceError:
            return inf

    def _refuse(self, *parts: str | Action) -> None:
        self.problems.append(RefusalError.advising(*parts))

    def _explain(self) -> None:
        if self._doubtful:
            self._refuse(
                f"{counted(len(self._doubtful), 'file')} moved or changed after being loaded: "
                f"{listed(self._doubtful, most=3)}. Run with ",
                REPLACE,
                " to load the new rows in place of the old, ",
                RELOAD,
                " to load them beside the old, or ",
                IGNORE,
                " to keep what was loaded",
            )
        if self._untraced:
            self._refuse(
                f"the rows that {listed(self._untraced, most=3)} gave cannot be told from the others, and so cannot be "
                "replaced: the file was skipped, loaded before deliveries were recorded, or loaded together with rows "
                "found by bookmark_keys. Take those rows out of the targets and run with ",
                RELOAD,
                ", or keep them with ",
                IGNORE,
            )


_UNFINISHED = (".part", ".partial", ".filepart", ".crdownload")  # as upload tools and browsers name them
_HEADER_BYTES = 1 << 16  # a larger file has rows
_REPLACED = " before it was replaced"


def _likenesses(path: str, version: Version) -> list[object]:
    """A move keeps a file's name, and a rename its date. Under another partition, the same bytes are other rows."""
    rows = (version.digest, *partition_of(path).items())
    return [(path.rpartition("/")[2], *rows), (kept_by_rename(version.stamp), *rows)]
