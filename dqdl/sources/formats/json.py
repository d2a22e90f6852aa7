"""JSON: an array of records, one record after another (JSON Lines), or the records under a path."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import polars as pl

from dqdl.common.names import listed
from dqdl.common.options import Option
from dqdl.frames.columns import column
from dqdl.sources.delimited.text import TextFile, encoding_notes
from dqdl.sources.formats import json_paths
from dqdl.sources.formats.json_cursor import Cursor
from dqdl.sources.inference.value_shapes import TOO_DEEP, ValueShape
from dqdl.sources.options import ReadOptions
from dqdl.sources.python_rows import Batch, tabulate
from dqdl.sources.table import Caveat, Table
from dqdl.storage.failures import UnreadableError

BATCH_CHARACTERS = 2 * 2**20


def read(path: Path, name: str, options: ReadOptions) -> Table:
    encoding = TextFile(path, name, options.encoding).find_encoding()
    where = options.json_path or ("$" if options.format == "jsonl" else None)
    path_notes: list[str] = []
    if where is None:
        with _opened(path, encoding) as cursor:
            where, path_notes = json_paths.find(cursor)
    steps = json_paths.parse(where)

    def batches(renames: Mapping[str, str], shape: ValueShape) -> Iterator[Batch]:
        with _opened(path, encoding) as cursor:
            records = _records(cursor, steps, where)
            yield from _batches(
                cursor, map(partial(_renamed, renames), records) if renames else records, shape, len(steps)
            )

    frame, notes = tabulate(partial(batches, {}))
    if not options.exact_case and (renames := _case_variants(frame)):
        frame, notes = tabulate(partial(batches, renames))
        advice = f"to keep them apart, give {Option('exact_case', True)}"
        notes += (Caveat(f"joined keys that differ only in case: {listed(sorted({*renames.values()}))}; {advice}"),)
    if steps:
        notes = (f"read the JSON records at {where}, and nothing outside them", *notes)
    notes = (*notes, *path_notes, *encoding_notes(encoding))
    return Table(
        name, frame, options=replace(options, encoding=encoding, json_path=where), notes=notes, spells_values=True
    )


def _case_variants(frame: pl.LazyFrame) -> dict[str, str]:
    """Map `userid` to an earlier `userId`, as among the files of a folder, unless some record has values for both."""
    spellings = defaultdict(list)
    for name in frame.collect_schema():
        spellings[name.casefold()].append(name)
    groups = [names for names in spellings.values() if len(names) > 1]
    if not groups:
        return {}
    filled = (pl.sum_horizontal(column(name).is_not_null() for name in names).max() for names in groups)
    most = frame.select(each.alias(str(at)) for at, each in enumerate(filled)).collect(engine="streaming").row(0)
    return {name: names[0] for names, count in zip(groups, most, strict=True) if count < 2 for name in names[1:]}


def _renamed(renames: Mapping[str, str], record: dict[str, Any]) -> dict[str, Any]:
    renamed: dict[str, Any] = {}
    for key, value in record.items():
        if renamed.get(name := renames.get(key, key)) is None:
            renamed[name] = value
    return renamed


@contextmanager
def _opened(path: Path, encoding: str) -> Iterator[Cursor]:
    try:
        with path.open(encoding=encoding, newline="") as stream:
            yield Cursor(stream)
    except UnicodeError:
        raise UnreadableError(
            f"the bytes are not {encoding} text; name the encoding with {Option('encoding')}"
        ) from None
    except RecursionError:
        raise UnreadableError(TOO_DEEP) from None


def _records(cursor: Cursor, steps: json_paths.Steps, where: str) -> Iterator[dict[str, Any]]:
    is_found = False
    while cursor.peek():
        for _ in json_paths.matches(cursor, steps):
            is_found = True
            for _ in cursor.entries() if cursor.peek() == "[" else (None,):
                record = cursor.value()
                if record is not None and type(record) is not dict:
                    raise cursor.error(f"a record is not an object; say where they are with {Option('json_path')}")
                yield record or {}
    if steps and not is_found:
        raise UnreadableError(f"there is nothing at the path {where}")


def _batches(cursor: Cursor, records: Iterator[dict[str, Any]], shape: ValueShape, path_depth: int) -> Iterator[Batch]:
    batch = []
    end = BATCH_CHARACTERS
    for record in records:
        batch.append(record)
        if cursor.offset >= end:
            yield batch
            in_array = cursor.depth > path_depth
            if in_array or not cursor.depth:
                from dqdl.sources.formats.json_blocks import foreseen_blocks

                yield from foreseen_blocks(cursor, shape, BATCH_CHARACTERS, in_array)
            batch, end = [], cursor.offset + BATCH_CHARACTERS
    if batch:
        yield batch
