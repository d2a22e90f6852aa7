"""The tables in a folder, on disk or in S3."""

from __future__ import annotations

from bisect import bisect_left
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

from catalog_adapter.catalog import exclusions
from catalog_adapter.catalog.layout import folder_key, folder_of, list_location, partition_at
from catalog_adapter.catalog.records import Partition, TableRecord, given_options
from catalog_adapter.crawler.file_summaries import classify
from catalog_adapter.crawler.records import Classifier, CrawlSurvey, FileSummary, FoundTable, Problem
from catalog_adapter.crawler.schemas import widened
from catalog_adapter.crawler.table_folders import family, group
from dqdl.common.immutables import frozen
from dqdl.common.numbers import counted
from dqdl.common.options import Option
from dqdl.errors import MissingExtraError, SourceError, UsageError
from dqdl.sources.options import ReadOptions
from dqdl.storage.listing import Listing, StoredFile, listing

if TYPE_CHECKING:
    from dqdl.vocabulary.engine import Progress


@frozen
class CrawlSettings:
    exclude: Sequence[str]
    classifiers: Sequence[Classifier]
    table_level: int | None
    sample_size: int | None
    afresh: bool
    progress: Progress | None


class FolderCrawl:
    """A crawl of the files at one location.

    `known` are the database's tables. Those inside the location keep their bounds, options and exclusions.
    """

    def __init__(self, start: Path, location: str, known: Sequence[TableRecord], settings: CrawlSettings) -> None:
        self._start, self._settings, self._location = start, settings, location.rstrip("/")
        inside = [table for table in known if (table.location + "/").startswith(self._location + "/")]
        self._known = {table.location.rstrip("/"): table for table in sorted(inside, key=lambda table: table.crawled)}
        self._unlisted: dict[str, SourceError] = {}
        self._listing = (list_location if inside else listing)(location, self._unlisted.__setitem__)
        if self._listing.kind == "glob":
            raise UsageError(f"a crawl takes a folder or a file, not a glob; leave files out with {Option('exclude')}")
        root = self._listing.root
        self._given = tuple(exclusions.below(root, pattern) for pattern in settings.exclude)
        self._inherited = tuple(dict.fromkeys(pattern for table in inside for pattern in table.exclusions))
        self._classifiers = [
            (exclusions.matcher([exclusions.below(root, each.pattern)]), given_options(each.options))
            for each in settings.classifiers
        ]
        self._survey = CrawlSurvey()

    def survey(self) -> CrawlSurvey:
        files = {file.uri: file for file in self._listing.files}
        uris = list(files)
        owners = _holders(uris, self._known)
        kept = self._unexcluded(uris, owners)
        lakes = self._lakes()
        in_lakes = _holders(kept, lakes)
        plain = [uri for uri in kept if uri not in in_lakes]
        options = self._options(self._sampled(plain, files), owners)
        findings = classify(
            self._start,
            self._location if self._listing.kind == "file" else self._listing.root,
            [(files[uri], each) for uri, each in options.items()],
            self._survey,
            reread=self._settings.afresh,
            progress=self._settings.progress,
        )
        filled = {uri: findings[uri] for uri in plain if uri in findings and findings[uri].format}
        reasons = self._roots(filled, lakes)
        for location, reason in reasons.items():
            held = [uri for uri in _within(plain, location) if uri in filled or uri not in findings]
            if read := {uri: filled[uri] for uri in held if uri in filled}:
                self._survey.tables.append(self._table(location, reason, held, read, options))
        for location, table in self._known.items():
            # A table whose files are there, but cannot be read or were not reached, has not gone.
            is_there = location in lakes or (location in reasons and _within(plain, location))
            if table.crawled and not is_there and (_within(uris, location) or _is_empty(location)):
                self._survey.gone.append(table.name)
        self._report_unlisted()
        self._note_skipped(len(files) - len(kept), len(findings) - len(filled))
        self._survey.files = len(plain)
        return self._survey

    def _exclusions(self, location: str | None) -> tuple[str, ...]:
        """Return a location's exclude patterns. Outside the known tables, those of earlier crawls still hold."""
        own = self._known[location].exclusions if location in self._known else self._inherited
        return tuple(dict.fromkeys((*own, *self._given)))

    def _unexcluded(self, uris: Sequence[str], owners: Mapping[str, str]) -> list[str]:
        matcher = cache(lambda owner: exclusions.matcher(self._exclusions(owner)))
        return [uri for uri in uris if not matcher(owners.get(uri))(uri)]

    def _report_unlisted(self) -> None:
        paths = sorted(path + "/" for path in self._unlisted)
        for path in self._unexcluded(paths, _holders(paths, self._known)):
            self._survey.problems.append(Problem(path[:-1], str(self._unlisted[path[:-1]])))

    def _sampled(self, uris: list[str], files: Mapping[str, StoredFile]) -> list[str]:
        if self._settings.sample_size is None:
            return uris
        seen, sample = Counter[str](), []
        for uri in uris:
            seen[folder_of(uri)] += bool(files[uri].size)
            if seen[folder_of(uri)] <= self._settings.sample_size:
                sample.append(uri)
        return sample

    def _options(self, uris: Sequence[str], owners: Mapping[str, str]) -> dict[str, ReadOptions]:
        @cache
        def combined(owner: str | None, classifier: int | None) -> ReadOptions:
            saved = self._known[owner].options if owner else ReadOptions()
            return saved if classifier is None else replace(saved, **self._classifiers[classifier][1])

        first_match: dict[str, int] = {}
        for at, (matches, _) in enumerate(self._classifiers):
            first_match = dict.fromkeys(filter(matches, uris), at) | first_match
        return {uri: combined(owners.get(uri), first_match.get(uri)) for uri in uris}

    def _lakes(self) -> list[str]:
        """Survey the Delta and Iceberg tables, and return their locations, unreadable ones included."""
        locations: list[str] = []
        for log in sorted(self._listing.logs):
            from catalog_adapter.crawler.file_summaries import inspect_lake

            location = log.rpartition("/")[0]
            is_inside_another = any(location.startswith(other + "/") for other in locations)
            if is_inside_another or exclusions.matcher(self._exclusions(location))(location + "/"):
                continue
            files = tuple(file for file in self._listing.files if file.uri.startswith(location + "/"))
            try:
                if (table := inspect_lake(Listing("folder", location + "/", files, logs=frozenset([log])))) is None:
                    continue
                self._survey.tables.append(table)
            except (SourceError, MissingExtraError) as error:
                self._survey.problems.append(Problem(location, str(error), error.detail))
            locations.append(location)
        return locations

    def _roots(self, findings: Mapping[str, FileSummary], lakes: Sequence[str]) -> dict[str, str]:
        """Return the location of each table of plain files, with the reason for it."""
        if self._listing.kind == "file":
            return {self._location: "it is the file that was named"}
        root, level = self._listing.root, self._settings.table_level
        regroups = self._settings.afresh or level is not None
        reasons = {
            location: "it is a table of the catalog already"
            for location, table in self._known.items()
            if not (table.crawled and (regroups or table.vanished)) and location not in lakes
        }
        taken = _holders(list(findings), reasons)
        free = {uri: finding for uri, finding in findings.items() if uri not in taken}
        if level is not None:
            for uri in free:
                location = "/".join([self._location, *uri[len(root) :].split("/")[: level - 1]])
                reasons[location] = f"the table level is {level}"
            return reasons
        return reasons | {table.location: table.reason for table in group(root, free, [*reasons, *lakes])}

    def _table(
        self,
        location: str,
        reason: str,
        uris: Sequence[str],
        findings: Mapping[str, FileSummary],
        options: Mapping[str, ReadOptions],
    ) -> FoundTable:
        counts = Counter(findings.values())
        usual_family = max(
            dict.fromkeys(map(family, counts)),
            key=lambda kind: sum(n for each, n in counts.items() if family(each) == kind),
        )
        usual = next(finding for finding, _ in counts.most_common() if family(finding) == usual_family)
        names = {name for name, _ in usual.columns}
        fitting = {finding: None for finding in counts if _fits(finding, usual, names)}
        misfits = counts.keys() - fitting.keys()
        for uri in (uri for uri, finding in findings.items() if misfits and finding in misfits):
            advice = f"move it, leave it out with {Option('exclude')}, or regroup with {Option('afresh', True)}"
            message = f"{uri} differs in format or columns from the other files of {location}; {advice}"
            self._survey.problems.append(Problem(uri, message))
        folders = list(dict.fromkeys(folder_of(uri) for uri in uris if uri != location))
        keys = tuple(dict.fromkeys(_keys_of(folders, location)))
        used = options[next(uri for uri, finding in findings.items() if finding == usual)]
        known = self._known.get(location)
        return FoundTable(
            location.rpartition("/")[2],
            location,
            usual.format or "",
            reason,
            tuple(column for column in widened(each.columns for each in fitting) if column[0] not in keys),
            tuple((key, "string") for key in keys),
            _partitions(location, folders, keys),
            None if known and known.options == used else used,
            self._given if known else self._exclusions(location),
            parameters=usual.parameters,
            files=len(uris),
            unlisted=tuple(self._unlisted),
        )

    def _note_skipped(self, excluded: int, empty: int) -> None:
        counts = {"excluded file": excluded, "empty file": empty, "hidden or marker file": self._listing.hidden}
        self._survey.notes += [f"skipped {counted(count, kind)}" for kind, count in counts.items() if count]


def _is_empty(location: str) -> bool:
    try:
        found = list_location(location)
    except SourceError:
        return False
    return found.kind == "glob" or not found.files  # no crawl takes a glob, so those are another table's files


def _fits(finding: FileSummary, usual: FileSummary, names: set[str]) -> bool:
    """Whether the folder's reader would take this file with the others."""
    is_related = not (finding.columns and names) or any(name in names for name, _ in finding.columns)
    return is_related and family(finding) == family(usual)


def _holders(uris: Sequence[str], locations: Iterable[str]) -> dict[str, str]:
    """Map each of the sorted URIs that lies in any of the locations to the innermost one."""
    return {uri: location for location in sorted(locations) for uri in _within(uris, location)}


def _within(uris: Sequence[str], location: str) -> Sequence[str]:
    """Return those of the sorted URIs that are the location, or lie in it."""
    at = bisect_left(uris, location)
    if uris[at : at + 1] == [location]:
        return [location]
    return uris[bisect_left(uris, location + "/") : bisect_left(uris, location + chr(ord("/") + 1))]


def _keys_of(folders: Sequence[str], location: str) -> Iterator[str]:
    levels = dict.fromkeys(
        level for folder in folders for level in enumerate(folder[len(location) + 1 :].split("/")[:-1])
    )
    return (folder_key(name, depth)[0] for depth, name in sorted(levels, key=lambda level: level[0]))


def _partitions(location: str, folders: Sequence[str], keys: tuple[str, ...]) -> tuple[Partition, ...]:
    found = (partition_at(location + "/", folder, keys) for folder in folders)
    return tuple({each.values: each for each in found if each.location != location}.values())
