"""Each file of a table has its own decimal mark and order of dates. Where they differ, they are made one.

Nearly always the first rows show that there is nothing to do: no column has a comma in a number, or a day first.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, NamedTuple

import polars as pl

from dqdl.common.options import Option
from dqdl.frames.columns import column
from dqdl.sources.inference import date_formats, number_formats
from dqdl.sources.inference.detectors import PADDING
from dqdl.sources.inference.inferred_columns import SAMPLE_ROWS, Format, InferredColumn
from dqdl.sources.inference.number_formats import MarkCounts
from dqdl.sources.options import DateOrder
from dqdl.sources.summaries import FILE, FILES_AT_ONCE, TEXT, summaries
from dqdl.sources.table import Table

_HEAD_ROWS = 20_000  # of all files together
_FEWEST_HEAD_ROWS = 20
_OTHER_NUMBER = r"^\s*[+−-]?[0-9. '’]*(?:,[0-9][0-9,.]*|\.[0-9]{3}\.[0-9]{3})\s*$"
_NOT_STANDARD = (
    _OTHER_NUMBER
    + r"|^\s*(?:[0-9]{1,2}[-/.][0-9]{1,2}[-/.][0-9]{2}|[0-9]{4}[/.][0-9]{1,2}[/.][0-9]|"
    + f"{date_formats.NAMED_MONTH})"
)

Signs = dict[int, dict[str, Any]]
"""For each file by its place, what `numbers.signs` and `dates.signs` count in one column."""


@dataclass
class Respelling:
    """How to stack the tables: the `changes` to each by its place, and how the columns are then read."""

    tables: Sequence[Table]
    changes: dict[int, dict[str, pl.Expr]] = field(default_factory=dict)
    formats: dict[str, Format] = field(default_factory=dict)
    ambiguous: dict[str, InferredColumn] = field(default_factory=dict)

    @property
    def reversible(self) -> set[str]:
        """The converted columns whose characters can all be had back."""
        lost = {name for table in self.tables for name in _converted(table) - table.convertible}
        return {name for name, each in self.formats.items() if each.is_respelled} - lost

    def change(self, place: int, name: str, text: pl.Expr) -> None:
        self.changes.setdefault(place, {})[name] = text

    def applied(self, kept: Collection[str] = ()) -> list[Table]:
        """Return the tables in one spelling, apart from the columns that are to keep their characters."""
        tables = [table.with_characters_of(kept) if kept else table for table in self.tables]
        for place, changes in self.changes.items():
            tables[place] = tables[place].with_columns({name: changes[name] for name in changes if name not in kept})
        return tables

    def violation(self, name: str, place: int, what: str, option: str) -> None:
        cause = f"{self.tables[place].name} does not show {what}, and the other files do not settle it"
        advice = f"read such files apart, or say which with {Option(option)}"
        self.ambiguous[name] = InferredColumn(pl.String(), ambiguity=f'column "{name}" is ambiguous: {cause}; {advice}')


def head_rows(files: int) -> int:
    """Return how many of its first rows are looked at in each of so many files."""
    return max(_FEWEST_HEAD_ROWS, min(SAMPLE_ROWS, _HEAD_ROWS // files))


def in_one_spelling(tables: Sequence[Table]) -> Respelling:
    """Return what it takes for one reading of each column to give every file's values as the file alone has them.

    Only a file that does not settle a column by itself follows the others.
    """
    result = _settled(tables)
    for name in {name for table in tables for name in _converted(table)}:  # in a table that is a folder itself
        result.formats[name] = replace(result.formats.get(name, Format(None)), is_respelled=True)
    return result


def _converted(table: Table) -> set[str]:
    return set(filter(table.is_converted, table.formats))


def _settled(tables: Sequence[Table]) -> Respelling:
    result = Respelling(tables)
    if sum(bool(table.text_columns) for table in tables) < 2:
        result.formats = {name: each for table in tables for name, each in table.formats.items()}
        return result
    heads, separators = _heads(tables), {table.options.separator for table in tables}
    shown = {name for name, texts in heads.items() if texts[TEXT].str.contains(_NOT_STANDARD).any()}
    shown.update(name for table in tables for name in table.formats if name in heads)
    if separators != {","}:
        may_group = any(heads[name][TEXT].str.contains(_OTHER_NUMBER).any() for name in shown)
        shown.update(name for name, texts in heads.items() if _has_doubtful_points(texts, may_group=may_group))
    if not shown and len(separators) == 1:
        return result
    signs = {name: _signs(texts.lazy()) for name, texts in heads.items()}
    nearby = _marks_by_file(signs.values())
    if len(separators) > 1 or len({frozenset(marks) for marks in nearby.values()}) > 1:
        shown.update(name for name in heads if _is_mostly(signs[name], "numbers"))  # whole numbers may go on otherwise
    shown = {name for name in shown if _is_mostly(signs[name], "numbers") or _is_mostly(signs[name], "dates")}
    dated = {name for name in shown if _is_mostly(signs[name], "dates")}
    _look_further(tables, {name: signs[name] for name in shown})
    nearby |= _marks_further_down(tables, signs, shown, nearby)
    for name in sorted(shown):
        if name in dated:
            _settle_dates(result, name, signs[name])
        else:
            _settle_marks(result, name, signs[name], nearby)
    return result


def _heads(tables: Sequence[Table]) -> dict[str, pl.DataFrame]:
    """Return each text column's first values in each file, beside the file's place."""
    rows = head_rows(len(tables))
    parts = defaultdict(list)
    for at in range(0, len(tables), FILES_AT_ONCE):
        heads = [
            (
                table.shards.head(names, rows).lazy()
                if table.shards
                else table.frame.select(map(column, names)).head(rows)
            ).with_columns(pl.lit(place, pl.Int32).alias(FILE))
            for place, table in enumerate(tables[at : at + FILES_AT_ONCE], start=at)
            if (names := _texts(table))
        ]
        if heads:
            head = pl.concat(heads, how="diagonal").collect()
            for texts in head.drop(FILE):
                parts[texts.name].append(pl.DataFrame([head[FILE], texts.alias(TEXT)]))
    return {name: pl.concat(each) for name, each in parts.items()}


def _has_doubtful_points(texts: pl.DataFrame, *, may_group: bool) -> bool:
    """Whether some file's points may be no decimal marks, or it starts with whole numbers and may go on with commas."""
    points = pl.col(TEXT).str.contains(r"^\s*[+−-]?[0-9]*\.[0-9]+\s*$").sum()
    two_way = pl.col(TEXT).str.contains(r"^\s*[+−-]?[1-9][0-9]{0,2}\.[0-9]{3}\s*$").sum() if may_group else pl.lit(0)
    files = texts.group_by(FILE).agg(has_points=points > 0, is_sure=points > two_way)
    return files["has_points"].any() and not files["is_sure"].all()


def _texts(table: Table) -> list[str]:
    return [name for name in table.columns if name in table.text_columns]


def _signs(texts: pl.LazyFrame, *, rows: int | None = None, of_dates: bool = True) -> Signs:
    """Count in each file's rows, or in so many of its first. Dates take most of the time, and can be left out."""
    text = pl.col(TEXT).str.strip_chars(PADDING)
    counts = {"rows": pl.len(), "values": (text != "").sum(), **number_formats.signs(text)}
    counts |= date_formats.signs(text) if of_dates else {}
    files = (texts.group_by(FILE).head(rows) if rows else texts).group_by(FILE)
    return {row[FILE]: row for row in files.agg(**counts).collect().iter_rows(named=True)}


def _is_mostly(signs: Signs, kind: str) -> bool:
    return bool(2 * sum(each[kind] for each in signs.values()) >= sum(each["values"] for each in signs.values()) > 0)


def _marks_by_file(columns: Iterable[Signs]) -> dict[int, set[str]]:
    """Return the decimal marks that each file proves, in its columns that are mostly numbers."""
    marks = defaultdict(set)
    for place, each in (pair for by_file in columns for pair in by_file.items()):
        if 2 * each["numbers"] > each["values"] and each["."] != each[","]:
            marks[place].add(max(".,", key=each.__getitem__))
    return dict(marks)


def _look_further(tables: Sequence[Table], signs: Mapping[str, Signs]) -> None:
    """Count anew in all the rows of those files whose first rows prove nothing."""
    for name, by_file in signs.items():
        places = [
            place
            for place, each in by_file.items()
            if each["rows"] >= head_rows(len(tables)) and not _is_proven(each, tables[place].options.separator)
        ]
        whole = _signs_in(tables, places, name, of_dates=_is_mostly(by_file, "dates"))
        by_file.update({place: by_file[place] | each for place, each in whole.items()})


def _is_proven(signs: Mapping[str, Any], separator: str | None) -> bool:
    if _proven_order(signs) or signs["look"] in date_formats.ONE_WAY_LOOKS:
        return True
    counts = MarkCounts.of(signs)
    return bool(counts.proven and counts.decimal_mark(separator, set))


def _marks_further_down(
    tables: Sequence[Table], signs: Mapping[str, Signs], shown: Collection[str], known: Collection[int]
) -> dict[int, set[str]]:
    """Among many files the heads are short. A file that needs its other columns gets the rows that it has alone."""
    if (rows := head_rows(len(tables))) == SAMPLE_ROWS:
        return {}
    places = {
        place
        for name in shown
        for place, each in signs[name].items()
        if place not in known and each["rows"] > rows and each["."] == each[","] and MarkCounts.of(each).has_two_way
    }
    return _marks_by_file(
        _signs_in(tables, [at for at in sorted(places) if _may_be_numbers(by_file.get(at))], name, rows=SAMPLE_ROWS)
        for name, by_file in signs.items()
    )


def _may_be_numbers(signs: Mapping[str, Any] | None) -> bool:
    return signs is not None and bool(signs["numbers"] or not signs["values"])


def _signs_in(
    tables: Sequence[Table], places: Iterable[int], name: str, *, rows: int | None = None, of_dates: bool = False
) -> Signs:
    files = {place: tables[place] for place in places if name in tables[place].text_columns}
    whole: Signs = {}
    for run in summaries(files, name, partial(_signs, rows=rows, of_dates=of_dates)):
        for place, each in run.items():
            whole[place] = _added(whole[place], each) if place in whole else each
    return whole


def _added(one: Mapping[str, Any], other: Mapping[str, Any]) -> dict[str, Any]:
    return {key: (one[key] or other[key]) if key == "look" else one[key] + other[key] for key in one}


def _proven_order(signs: Mapping[str, Any]) -> DateOrder | None:
    return None if signs["dmy"] == signs["mdy"] else "dmy" if signs["dmy"] > signs["mdy"] else "mdy"


class _Peers(NamedTuple):
    """What the files with one separator show together, for those of them that do not settle a column."""

    marks: set[str]  # of those that do
    has_thousands: bool
    counts: MarkCounts
    nearby: set[str]


def _settle_marks(result: Respelling, name: str, signs: Signs, nearby: Mapping[int, set[str]]) -> None:
    tables = result.tables
    if {table.options.decimal_comma for table in tables} in ({True}, {False}):
        return
    counts = {place: MarkCounts.of(each) for place, each in signs.items()}
    own = {at: mark for at in signs if (mark := _own_mark(tables[at], name, counts[at], nearby.get(at, ())))}
    by_separator = defaultdict(list)
    for place in signs:
        by_separator[tables[place].options.separator].append(place)
    marks, overrules_default = dict(own), False
    for separator, places in by_separator.items():
        peers = _Peers(
            {own[place] for place in places if place in own},
            any(counts[place].has_thousands(own[place]) for place in places if place in own),
            MarkCounts.of(*(signs[place] for place in places)),
            {mark for place in places for mark in nearby.get(place, ())},
        )
        for place in (place for place in places if place not in own and counts[place].has_two_way):
            if not (mark := _followed_mark(counts[place], separator, nearby.get(place, set()), peers)):
                result.violation(name, place, "whether its mark is for decimals or thousands", "decimal_comma")
                return
            marks[place] = mark
            overrules_default |= mark == "," and _has_default(counts[place], separator, nearby.get(place, ()))
    if len(set(marks.values())) > 1:
        for place in (place for place, mark in marks.items() if mark == "," and name in tables[place].text_columns):
            result.change(place, name, number_formats.with_points(column(name)))
        result.formats[name] = Format(None, decimal_comma=False, is_respelled=True, is_borrowed=overrules_default)
        return
    # With no sign in any file, the mark is left open, for a job's earlier batches to settle.
    is_at_stake = bool(own or nearby) and any(each.has_two_way for each in counts.values())
    if marks and (is_at_stake or len(by_separator) > 1 or any(name in table.formats for table in tables)):
        are_cells = all(name in tables[place].formats and tables[place].formats[name].is_proven for place in marks)
        result.formats[name] = Format(None, "," in marks.values(), is_proven=are_cells, is_borrowed=overrules_default)


def _own_mark(table: Table, name: str, counts: MarkCounts, nearby: Collection[str]) -> str | None:
    """Return the mark that the file's values, separator or other columns give it, if any value depends on one."""
    given = table.formats[name].decimal_comma if name in table.formats else table.options.decimal_comma
    if given is not None:
        return ".,"[given]
    separator = table.options.separator
    if not (counts.has_two_way or any(counts.needing.values())) or counts.is_default(separator, nearby):
        return None
    return counts.decimal_mark(separator, lambda: nearby)


def _has_default(counts: MarkCounts, separator: str | None, nearby: Collection[str]) -> bool:
    """Whether the file alone is read with decimal points, for want of any sign."""
    return counts.is_default(separator, nearby) and counts.decimal_mark(separator, lambda: nearby) is not None


def _followed_mark(counts: MarkCounts, separator: str | None, nearby: set[str], peers: _Peers) -> str | None:
    """Return the mark that the others give a file with the likes of `1.250`, unless its own signs speak against it."""
    if len(peers.marks) > 1:
        return None
    if peers.marks:
        (mark,) = peers.marks
        is_far_fetched = mark == "," and (counts.two_way["."] or separator == ",")
        if is_far_fetched and not (peers.has_thousands or (nearby == {mark} and not counts.proven)):
            return None
    else:
        together = peers.counts.decimal_mark(separator, lambda: peers.nearby)
        if _has_default(counts, separator, nearby):
            return together if together == "." else None
        if together is None or len(peers.nearby) > 1:
            return None
        mark = together
    return mark if counts.proven in (None, mark) and (mark in nearby or not nearby) else None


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
