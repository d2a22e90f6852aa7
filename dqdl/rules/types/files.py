"""Rules on files: those at a path, or else those that the data was read from."""

from __future__ import annotations

from abc import abstractmethod
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from datetime import UTC, datetime
from fractions import Fraction
from typing import TYPE_CHECKING

from dqdl import regexes
from dqdl.common.display import portable
from dqdl.common.names import listed
from dqdl.common.numbers import counted, order
from dqdl.common.times import find_zone
from dqdl.errors import DqdlError, RuleError
from dqdl.rules.base import (
    DATASET,
    EVERYTHING,
    Analysis,
    Check,
    Dimension,
    Finding,
    Metric,
    RuleType,
    flag,
    qualifier,
    tested,
)
from dqdl.rules.conditions import MEMBERSHIP, holds
from dqdl.rules.context import Context
from dqdl.rules.operands import as_instant, in_utc, number_of, time_of
from dqdl.rules.signature import (
    COUNT,
    NUMERIC,
    SHARE,
    Bounds,
    Mistake,
    Operands,
    Role,
    Signature,
    Slot,
    TagSpec,
)
from dqdl.rules.wording import bound, share_of
from dqdl.syntax import tree
from dqdl.syntax.tree import Condition, Operator, Rule
from dqdl.vocabulary.expressions import PRIMARY

if TYPE_CHECKING:
    from dqdl.storage.listing import StoredFile

_ALGORITHMS = {32: "MD5", 40: "SHA-1", 64: "SHA-256"}  # by the digits of their checksums
_DEFAULT_ALGORITHM = "SHA-256"
_PATH = Slot("path", Role.PATH, optional=True)
_FILTER_NAMES = ("recentFiles", "uriRegex")
_FILTERS = (TagSpec("recentFiles", "count"), TagSpec("uriRegex", "regex"), TagSpec("filterOrder", "list"))
_FAIL_FAST = TagSpec("failFast", "flag")
_MATCH_NAME = TagSpec("matchFileName", "flag")
_FILES_NAMED = 3


class _FileRule(RuleType):
    @abstractmethod
    def inspect(self, rule: Rule, context: Context, files: Sequence[StoredFile]) -> Finding: ...

    def mistakes(self, rule: Rule) -> Iterator[Mistake]:
        for tag in rule.tags:
            if tag.name == "filterOrder" and isinstance(tag.value, tuple):
                for name in tag.value:
                    if name not in _FILTER_NAMES or rule.tag(name) is None:
                        advice = "it orders the rule's own recentFiles and uriRegex"
                        yield Mistake(tag, f'filterOrder names "{name}", which is not a filter on this rule', advice)

    def plan(self, rule: Rule, context: Context) -> Check:
        def find() -> Finding:
            try:
                files = _select(rule, context, *rule.arguments[:1])
                finding = self.inspect(rule, context, files)
            except (DqdlError, OSError) as error:
                raise RuleError(str(error)) from error
            return finding._replace(others=[*finding.others, _metric(rule, "FileCount", len(files))])

        return Check(find)


def _which(rule: Rule) -> str:
    """Return the end of a sentence, which says what files the rule looks at."""
    recent, pattern = rule.tag("recentFiles"), rule.tag("uriRegex")
    parts = [f"at {path}" for path in rule.arguments] + ([f'named like "{pattern}"'] if pattern else [])
    files = f"the {counted(int(float(str(recent))), 'newest file')}" if recent else "those"
    return f", among {' '.join([files, *parts])}" if parts or recent else ""


def _select(rule: Rule, context: Context, path: str | None = None) -> list[StoredFile]:
    from dqdl.storage.listing import list_files

    files = list(context.engine.files(PRIMARY) if path is None else list_files(path))
    if not files:
        raise RuleError(
            "the data was not read from files; give the rule a path" if path is None else f"{path} is empty"
        )
    first = rule.tag("filterOrder")
    for name in dict.fromkeys((*(first if isinstance(first, tuple) else ()), *_FILTER_NAMES)):
        if (value := rule.tag(name)) is None:
            continue
        if name == "uriRegex":
            files = [file for file in files if regexes.search(str(value), file.uri)]
        else:
            files = sorted(files, key=lambda file: file.modified, reverse=True)[: int(float(str(value)))]
    if not files:
        raise RuleError("the rule's filters leave no file to check")
    return files


def _metric(rule: Rule, name: str, value: int | Fraction, bounds: Bounds = COUNT, *deciders: object) -> Metric:
    filters = [tag for tag in rule.tags if tag.name in (*_FILTER_NAMES, "filterOrder")]
    return Metric(f"{DATASET}.{name}", value, qualifier(rule, *rule.arguments, *filters, *deciders), bounds)


def _describe(bad: Sequence[StoredFile], files: Sequence[StoredFile], failing: str) -> str:
    names = listed([portable(file.uri) for file in bad], _FILES_NAMED)
    return f"{len(bad):,} of {counted(len(files), 'file')} {failing}" + (f": {names}" if bad else "")


def _checksum(file: StoredFile, algorithm: object = None) -> str:
    return file.digest(str(algorithm or _DEFAULT_ALGORITHM).lower().replace("-", ""))


def _sharing(files: Sequence[StoredFile], feature: Callable[[StoredFile], object]) -> list[StoredFile]:
    """Return the files that have this feature in common with another."""
    features = [feature(file) for file in files]
    counts = Counter(features)
    return [file for file, found in zip(files, features, strict=True) if counts[found] > 1]


class _EachFile(_FileRule):
    @abstractmethod
    def orders(self, rule: Rule, context: Context, file: StoredFile) -> list[int]:
        """Whether the file is below, equal to or above each operand."""

    def inspect(self, rule: Rule, context: Context, files: Sequence[StoredFile]) -> Finding:
        assert rule.condition
        bad = [file for file in files if not holds(rule.condition.operator, self.orders(rule, context, file))]
        if bad and flag(rule, "failFast"):
            return Finding(detail=f'stopped at the first file that failed: "{portable(bad[0].uri)}"', fault=True)
        share = _metric(rule, f"{self.name}.Compliance", 1 - Fraction(len(bad), len(files)), SHARE, *tested(rule))
        return Finding(share, detail=_describe(bad, files, "failed"))

    def analyze(self, rule: Rule, context: Context) -> Analysis:
        raise RuleError(f"{self.name} measures nothing without a condition; write it as a rule")


class FileFreshness(_EachFile):
    """The time at which each file was last changed meets the condition.

    A date is its midnight in UTC, or the whole day under `=`, `!=`, `in` and `not in`. A time of day is today's,
    in the `timeZone`: a region such as `Europe/Oslo`, or an offset such as `+05:30` or `UTC+2`.
    """

    name = "FileFreshness"
    signature = Signature(
        (_PATH,), (Operands.DATE,), threshold=True, tags=(*_FILTERS, _FAIL_FAST, TagSpec("timeZone", "zone"))
    )
    example = 'FileFreshness > "2020-01-01" with recentFiles = 1'
    dimension = Dimension.TIMELINESS

    def sentence(self, rule: Rule) -> str:
        changed = f"last changed {bound(rule.condition)}"
        return share_of(rule.threshold, "file", f"was {changed}", f"were {changed}") + _which(rule)

    def orders(self, rule: Rule, context: Context, file: StoredFile) -> list[int]:
        assert rule.condition
        zone = find_zone(str(rule.tag("timeZone") or "Z")) or UTC
        modified, orders = in_utc(file.modified), []
        for operand in rule.condition.values:
            bound = time_of(operand, context.now, zone)
            by_day = rule.condition.operator in MEMBERSHIP and not isinstance(bound, datetime)
            ours, theirs = as_instant(modified.date() if by_day else modified), as_instant(bound)
            orders.append((ours > theirs) - (ours < theirs))
        return orders


class FileSize(_EachFile):
    """The size of each file meets the condition. Units are powers of 1024, and a bare number is bytes."""

    name = "FileSize"
    signature = Signature((_PATH,), (Operands.SIZE,), bounds=COUNT, threshold=True, tags=(*_FILTERS, _FAIL_FAST))
    example = "FileSize between 1 KB and 2 GB"
    dimension = Dimension.VOLUME

    def sentence(self, rule: Rule) -> str:
        size = f"a size that is {bound(rule.condition, lambda number: f'{number:,f} B')}"
        return share_of(rule.threshold, "file", f"has {size}", f"have {size}") + _which(rule)

    def orders(self, rule: Rule, context: Context, file: StoredFile) -> list[int]:
        assert rule.condition
        return [order(file.size, number_of(operand)) for operand in rule.condition.values]

    def inspect(self, rule: Rule, context: Context, files: Sequence[StoredFile]) -> Finding:
        least, most = min(file.size for file in files), max(file.size for file in files)
        finding = super().inspect(rule, context, files)
        sizes = f"sizes run from {least:,} to" if least < most else f"{'each' if len(files) > 1 else 'it'} has"
        return finding._replace(
            others=[_metric(rule, "MinimumFileSize", least), _metric(rule, "MaximumFileSize", most)],
            detail=f"{finding.detail}; {sizes} {most:,} bytes",
        )


class FileUniqueness(_FileRule):
    """The share of files whose content is unique. With `matchFileName`, their names must be unique too."""

    name = "FileUniqueness"
    signature = Signature((_PATH,), NUMERIC, bounds=SHARE, tags=(*_FILTERS, _MATCH_NAME))
    example = "FileUniqueness = 1"
    dimension = Dimension.UNIQUENESS

    def sentence(self, rule: Rule) -> str:
        return share_of(rule.condition, "file", "differs from all others", "differ from all others") + _which(rule)

    def inspect(self, rule: Rule, context: Context, files: Sequence[StoredFile]) -> Finding:
        copies = _sharing(_sharing(files, lambda file: file.size), _checksum)
        by_name = flag(rule, "matchFileName")
        if by_name:
            copies = list({file.uri: file for file in (*copies, *_sharing(files, lambda file: file.name))}.values())
        share = 1 - Fraction(len(copies), len(files))
        metric = _metric(rule, "FileUniquenessRatio", share, SHARE, *(["by name"] if by_name else []))
        return Finding(metric, detail=_describe(copies, files, "repeated"))


class FileMatch(_FileRule):
    """Each file's checksum is in the list. Given two paths instead, their files must pair up by content.

    With `matchFileName`, no name may repeat, and two paths must also agree on which name has which content.
    """

    name = "FileMatch"
    signature = Signature(
        (_PATH, _PATH),
        (Operands.TEXT,),
        MEMBERSHIP,
        condition_optional=True,
        tags=(*_FILTERS, _MATCH_NAME, TagSpec("hashAlgorithm", "text", tuple(_ALGORITHMS.values()))),
    )
    example = 'FileMatch not in ["d41d8cd98f00b204e9800998ecf8427e"] with hashAlgorithm = "MD5"'
    dimension = Dimension.CONSISTENCY

    def sentence(self, rule: Rule) -> str:
        if rule.condition is None:
            return f"The files at {rule.arguments[0]} are the same as those at {rule.arguments[1]}"
        wanted = rule.condition.operator in (Operator.EQUAL, Operator.IN)
        return f"{'Every' if wanted else 'No'} file has one of the listed checksums{_which(rule)}"

    def mistakes(self, rule: Rule) -> Iterator[Mistake]:
        yield from super().mistakes(rule)
        if (len(rule.parameters) == 2) == (rule.condition is not None):
            advice = 'write FileMatch "path" in ["checksum"], or FileMatch "path" "other path"'
            yield Mistake(rule, "FileMatch takes either a list of checksums or two paths", advice)

    def expectation(self, rule: Rule) -> Condition:
        return EVERYTHING

    def inspect(self, rule: Rule, context: Context, files: Sequence[StoredFile]) -> Finding:
        algorithm, by_name = rule.tag("hashAlgorithm"), flag(rule, "matchFileName")
        if by_name and (namesakes := _sharing(files, lambda file: file.name)):
            return Finding(detail=_describe(namesakes, files, "with a repeated name"), fault=True)
        if rule.condition:
            sums = [operand.value.lower() for operand in rule.condition.values if isinstance(operand, tree.Text)]
            wanted = rule.condition.operator in (Operator.EQUAL, Operator.IN)
            kinds = {_ALGORITHMS.get(len(each)) for each in sums} - {None, str(algorithm or _DEFAULT_ALGORITHM).upper()}
            if kinds and not wanted:  # no file could have such a checksum, so the rule would never fail
                raise RuleError(f"a checksum has the length of {min(map(str, kinds))}; name that with hashAlgorithm")
            bad = [file for file in files if (_checksum(file, algorithm) in sums) != wanted]
            return Finding(detail=_describe(bad, files, "with the wrong checksum"), fault=bool(bad))
        others = _select(rule, context, rule.arguments[1])
        ours, theirs = (
            [(file.name if by_name else "", _checksum(file, algorithm)) for file in side] for side in (files, others)
        )
        surplus = Counter(ours)
        surplus.subtract(theirs)
        both = [*files, *others]
        bad = [file for file, content in zip(both, ours + theirs, strict=True) if surplus[content]]
        return Finding(detail=_describe(bad, both, "without a match on the other side"), fault=bool(bad))
