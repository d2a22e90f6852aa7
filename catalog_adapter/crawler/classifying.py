"""The finding for each file: remembered where the file is as it was, and otherwise read."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import starmap
from pathlib import Path
from typing import TYPE_CHECKING

from catalog_adapter.crawler import memory
from catalog_adapter.crawler.records import Finding, Problem, Survey
from dqdl.errors import MissingExtraError, SourceError
from dqdl.sources.files import StoredFile, is_s3
from dqdl.sources.options import ReadOptions

if TYPE_CHECKING:
    from dqdl.vocabulary.engine import Progress

_FILES_PER_SAVE = 500  # a crawl that is killed loses no more work than this


def classify(
    start: Path,
    prefix: str,
    files: Sequence[tuple[StoredFile, ReadOptions]],
    survey: Survey,
    *,
    reread: bool,
    progress: Progress | None,
) -> dict[str, Finding]:
    """Every URI starts with `prefix`. A file that cannot be read goes among the survey's problems instead."""
    remembered = memory.recall(start, prefix)
    findings, unread = {}, []
    for file, options in files:
        stamp, finding = remembered.pop(file.uri, (None, None))
        if finding and stamp == memory.stamp(file, options) and not reread:
            findings[file.uri] = finding
        else:
            unread.append((file, options))
    memory.remember(start, {}, forget=remembered if prefix.endswith("/") else ())
    for first in range(0, len(unread), _FILES_PER_SAVE):
        batch, news = unread[first : first + _FILES_PER_SAVE], {}
        for (file, options), found in zip(batch, _inspected(batch), strict=True):
            survey.files_read += 1
            if progress:
                progress(f"reading file {survey.files_read:,} of {len(unread):,}", 0)
            if isinstance(found, Problem):
                survey.problems.append(found)
            else:
                findings[file.uri], news[file.uri] = found, (memory.stamp(file, options), found)
        memory.remember(start, news)
    return findings


def _inspected(files: Sequence[tuple[StoredFile, ReadOptions]]) -> Iterator[Finding | Problem]:
    from catalog_adapter.crawler.inspection import inspect_file  # late, so that an idle recrawl loads no engine

    def inspect(file: StoredFile, options: ReadOptions) -> Finding | Problem:
        try:
            return inspect_file(file, options)
        except (SourceError, MissingExtraError) as error:
            return Problem(file.uri, str(error), error.detail)

    if not is_s3(files[0][0].uri):
        yield from starmap(inspect, files)
        return
    from concurrent.futures import ThreadPoolExecutor

    from dqdl.sources.s3 import CONNECTIONS

    with ThreadPoolExecutor(CONNECTIONS) as pool:
        yield from pool.map(inspect, *zip(*files, strict=True))
