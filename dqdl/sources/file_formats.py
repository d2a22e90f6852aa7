"""Each file of a table has its own decimal mark and order of dates. Where they differ, they are made one.

Nearly always the first rows show that there is nothing to do: no column has a comma in a number, or a day first.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import polars as pl

from dqdl.common.options import Option
from dqdl.frames.columns import column
from dqdl.sources.inference import date_formats, number_formats
from dqdl.sources.inference.detectors import PADDING
from dqdl.sources.inference.inferred_columns import SAMPLE_ROWS, Format, InferredColumn
from dqdl.sources.options import DateOrder
from dqdl.sources.table import Table

_HEAD_ROWS = 20_000  # of all files together
_FEWEST_HEAD_ROWS = 20
_FILES_AT_ONCE = 64
_FILE, _TEXT = "\0file", "\0text"
_NOT_STANDARD = (
    r"^\s*(?:[+−-]?[0-9. '’]*(?:,[0-9][0-9,.]*|\.[0-9]{3}\.[0-9]{3})\s*$"
    r"|[0-9]{1,2}[-/.][0-9]{1,2}[-/.][0-9]{2}|[0-9]{4}[/.][0-9]{1,2}[/.][0-9]|" + date_formats.NAMED_MONTH + ")"
)

Signs = dict[int, dict[str, Any]]
"""For each file by its place, what `numbers.signs` and `dates.signs` count in one column."""


@dataclass
class Respelling:
    tables: list[Table]
    formats: dict[str, Format] = field(default_factory=dict)
    ambiguous: dict[str, InferredColumn] = field(default_factory=dict)

    @property
    def names(self) -> list[str]:
        return [name for name, each in self.formats.items() if each.is_respelled]

    def change(self, place: int, name: str, text: pl.Expr) -> None:
        self.tables[place] = self.tables[place].with_columns({name: text})

    def violation(self, name: str, place: int, what: str, option: str) -> None:
        cause = f"{self.tables[place].name} does not show {what}, and the other files do not settle it"
        advice = f"read such files apart, or say which with {Option(option)}"
        self.ambiguous[name] = InferredColumn(pl.String(), ambiguity=f'column "{name}" is ambiguous: {cause}; {advice}')


def head_rows(files: int) -> int:
    """Return how many of its first rows are looked at in each of so many files."""
    return max(_FEWEST_HEAD_ROWS, min(SAMPLE_ROWS, _HEAD_ROWS // files))


def in_one_spelling(tables: Sequence[Table]) -> Respelling:
    """Return the tables, such that one reading of each column gives every file's values as the file alone has them."""
    result = Respelling(list(tables))
    if sum(bool(table.text_columns) for table in tables) < 2:
        result.formats = {name: each for table in tables for name, each in table.formats.items()}
        return result
    heads = _heads(tables)
    shown = {name for name, texts in heads.items() if texts[_TEXT].str.contains(_NOT_STANDARD).any()}
    shown.update(name for table in tables for name in table.formats if name in heads)
    if any(table.options.separator != "," for table in tables):
        shown.update(name for name, texts in heads.items() if _has_points_in_some(texts))
    if not shown:
        return result
    signs = {name: _signs(texts.lazy()) for name, texts in heads.items()}
    shown = {name for name in shown if _is_mostly(signs[name], "numbers") or _is_mostly(signs[name], "dates")}
    _look_further(tables, {name: signs[name] for name in shown})
    nearby: defaultdict[int, set[str]] = defaultdict(set)
    for place, each in (pair for by_file in signs.values() for pair in by_file.items()):
        if 2 * each["numbers"] > each["values"] and (mark := _proven_mark(each)):
            nearby[place].add(mark)
    for name in sorted(shown):
        if _is_mostly(signs[name], "dates"):
            _settle_dates(result, name, signs[name])
        else:
            _settle_marks(result, name, signs[name], nearby)
    return result


def _heads(tables: Sequence[Table]) -> dict[str, pl.DataFrame]:
    """Return each text column's first values in each file, beside the file's place."""
    rows = head_rows(len(tables))
    parts = defaultdict(list)
    for at in range(0, len(tables), _FILES_AT_ONCE):
        heads = [
            (
                table.shards.head(names, rows).lazy()
                if table.shards
                else table.frame.select(map(column, names)).head(rows)
            ).with_columns(pl.lit(place, pl.Int32).alias(_FILE))
            for place, table in enumerate(tables[at : at + _FILES_AT_ONCE], start=at)
            if (names := _texts(table))
        ]
        if heads:
            head = pl.concat(heads, how="diagonal").collect()
            for texts in head.drop(_FILE):
                parts[texts.name].append(pl.DataFrame([head[_FILE], texts.alias(_TEXT)]))
    return {name: pl.concat(each) for name, each in parts.items()}


def _has_points_in_some(texts: pl.DataFrame) -> bool:
    """Whether only some files show decimal points. The others may start with whole numbers and go on with commas."""
    has_point = pl.col(_TEXT).str.contains(r"^\s*[+-]?[0-9]*\.[0-9]+\s*$").any()
    return texts.group_by(_FILE).agg(has_point)[_TEXT].n_unique() > 1


def _texts(table: Table) -> list[str]:
    return [name for name in table.columns if name in table.text_columns]


def _signs(texts: pl.LazyFrame) -> Signs:
    text = pl.col(_TEXT).str.strip_chars(PADDING)
    counts = {"values": (text != "").sum(), **number_formats.signs(text), **date_formats.signs(text)}
    return {row[_FILE]: row for row in texts.group_by(_FILE).agg(**counts).collect().iter_rows(named=True)}


def _is_mostly(signs: Signs, kind: str) -> bool:
    return bool(2 * sum(each[kind] for each in signs.values()) >= sum(each["values"] for each in signs.values()) > 0)


def _look_further(tables: Sequence[Table], signs: Mapping[str, Signs]) -> None:
    """Count anew in all the rows of those files whose first rows prove nothing."""
    for name, by_file in signs.items():
        places = [
            place
            for place, each in by_file.items()
            if name in tables[place].text_columns
            and not (_proven_mark(each) or _proven_order(each) or each["look"] in date_formats.ONE_WAY_LOOKS)
        ]
        parts = [tables[place].with_columns({_FILE: pl.lit(place, pl.Int32), _TEXT: column(name)}) for place in places]
        if sharded := [part.shards for part in parts if part.shards]:
            runs = sharded[0].followed_by(sharded[1:]).map([_FILE, _TEXT], _signs_of_run)
        else:
            starts = range(0, len(parts), _FILES_AT_ONCE)
            frames = ([each.frame.select(_FILE, _TEXT) for each in parts[at : at + _FILES_AT_ONCE]] for at in starts)
            runs = [_signs(pl.concat(each)) for each in frames]
        whole: Signs = {}
        for place, each in (pair for run in runs for pair in run.items()):
            whole[place] = _added(whole[place], each) if place in whole else each
        by_file.update(whole)


def _signs_of_run(rows: pl.LazyFrame, first_row: int) -> Signs:
    return _signs(rows)


def _added(one: Mapping[str, Any], other: Mapping[str, Any]) -> dict[str, Any]:
    return {key: (one[key] or other[key]) if key == "look" else one[key] + other[key] for key in one}


def _proven_mark(signs: Mapping[str, Any]) -> str | None:
    return None if signs["."] == signs[","] else "." if signs["."] > signs[","] else ","


def _proven_order(signs: Mapping[str, Any]) -> DateOrder | None:
    return None if signs["dmy"] == signs["mdy"] else "dmy" if signs["dmy"] > signs["mdy"] else "mdy"


def _settle_marks(result: Respelling, name: str, signs: Signs, nearby: Mapping[int, set[str]]) -> None:
    tables = result.tables
    if {table.options.decimal_comma for table in tables} in ({True}, {False}):
        return
    marks: dict[int, str] = {}
    for place, each in signs.items():
        table = tables[place]
        given = table.formats[name].decimal_comma if name in table.formats else table.options.decimal_comma
        if mark := _proven_mark(each) if given is None else ".,"[given]:
            marks[place] = mark
    proofs = defaultdict(list)
    for place, mark in marks.items():
        proofs[tables[place].options.separator].append((mark, signs[place]["grouped"]))
    for place, each in signs.items():
        if place not in marks and (each["either ."] or each["either ,"]):
            separator = tables[place].options.separator
            if mark := _likely_mark(each, separator, nearby[place], proofs[separator]):
                marks[place] = mark
            elif marks:
                result.violation(name, place, "whether its mark is for decimals or thousands", "decimal_comma")
                return
            else:
                return
    are_cells = all(name in tables[place].formats and tables[place].formats[name].is_proven for place in marks)
    if len(set(marks.values())) > 1:
        for place in (place for place, mark in marks.items() if mark == "," and name in tables[place].text_columns):
            result.change(place, name, number_formats.with_points(column(name)))
        result.formats[name] = Format(None, decimal_comma=False, is_respelled=True)
    elif marks and (len({table.options.separator for table in tables}) > 1 or any(name in t.formats for t in tables)):
        result.formats[name] = Format(None, decimal_comma="," in marks.values(), is_proven=are_cells)


def _likely_mark(
    signs: Mapping[str, Any], separator: str | None, nearby: set[str], peers: Sequence[tuple[str, int]]
) -> str | None:
    """Guess the mark of a file with only the likes of `1.250`.

    `peers` are those that files with its separator prove.
    """
    if separator == "," and signs["either ."]:
        return "."
    if len(nearby) == 1:
        return next(iter(nearby))
    held = "." if signs["either ."] else ","
    alone = "." if held == "." or separator == "," else "," if separator == ";" else None
    proven = {mark for mark, _ in peers}
    if len(proven) != 1:
        return None if proven else alone
    (mark,) = proven
    return mark if alone in (mark, None) or any(grouped for _, grouped in peers) else None


def _settle_dates(result: Respelling, name: str, signs: Signs) -> None:
    looks = {place: each["look"] for place, each in signs.items() if each["look"]}
    orders: dict[int, DateOrder] = {}
    for place, look in looks.items():
        if look not in date_formats.ONE_WAY_LOOKS:
            by_custom: DateOrder | None = "dmy" if "." in look else None
            if order := result.tables[place].options.date_order or _proven_order(signs[place]) or by_custom:
                orders[place] = order
    if len(set(looks.values())) <= 1 and len(set(orders.values())) <= 1:
        return
    proven = defaultdict(set)
    for place, order in orders.items():
        proven[looks[place]].add(order)
    for place, look in looks.items():
        if place not in orders and look not in date_formats.ONE_WAY_LOOKS:
            if len(proven[look]) != 1 and signs[place]["either way"]:
                result.violation(name, place, "whether the day or the month comes first", "date_order")
                return
            orders[place] = min(proven[look], default="dmy")
    for place, look in looks.items():
        if look != date_formats.ISO_LOOK:
            result.change(place, name, date_formats.as_standard(column(name), look, orders.get(place)))
    result.formats[name] = Format(None, is_respelled=True)
