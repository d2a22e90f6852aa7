"""Requests that need rows grouped or sorted. Each is narrowed down in the server to the few rows of its answer."""

from __future__ import annotations

import random
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

import polars as pl

from dqdl.engines.database.dialect import Unpushable
from dqdl.engines.database.scan import Scan, places, selected
from dqdl.engines.database.values import TEXT, Sql, as_python
from dqdl.engines.pushdown.groupings import apart, ranks, repeats_of, shown_key
from dqdl.engines.pushdown.passes import has_null_key
from dqdl.frames.dtypes import from_polars
from dqdl.vocabulary import expressions as ex
from dqdl.vocabulary import requests as rq
from dqdl.vocabulary.expressions import TRUE, Expr, IsNull, any_of
from dqdl.vocabulary.requests import REPEATS_SHOWN, Repeats, ValueCounts
from dqdl.vocabulary.segments import Segment
from dqdl.vocabulary.types import Kind

SegmentRows = Mapping[Segment, list[tuple[Any, ...]]]

_GROUPINGS_AT_ONCE = 12  # each row that one of them takes carries the keys of all


class ServerSegments:
    """The keys that tell segments apart. Every row that is fetched starts with them."""

    def __init__(self, scan: Scan, by: tuple[Expr, ...]) -> None:
        self.scan, self.by, self.keys = scan, by, scan.keys(by)
        self.types = tuple(from_polars(key.dtype) for key in self.keys)
        self.names = [f"k{at}" for at in range(len(by))]
        if any(held.kind is Kind.OTHER for held in self.types):
            raise Unpushable("segments of this type")

    def apart(self, rows: Iterable[Sequence[Any]], values: Sequence[Sql] = ()) -> SegmentRows:
        """Return the rows of each segment, without their keys. `values` are those that follow the keys."""
        dtypes = [each.dtype for each in (*self.keys, *values)]
        typed = ((*map(as_python, row, dtypes), *row[len(dtypes) :]) for row in rows)
        return apart(typed, len(self.by), len(self.by))

    def counted(self, where: Expr, expressions: Sequence[Expr], keys: Sequence[Sql]) -> str:
        """Return a query for each segment's distinct keys, as k0, k1 and so on, with their number `n`."""
        texts = [each.text for each in (*self.keys, *keys)]
        rows = self.scan.rows([*self.by, *expressions], where)
        return f"SELECT {selected(texts)}, count(*) AS n {rows} GROUP BY {places(len(texts))}"

    def window(self, order: str = "", *groups: str) -> str:
        partition = f"PARTITION BY {', '.join([*groups, *self.names])}" if groups or self.by else ""
        return f"OVER ({' '.join(filter(None, [partition, order and f'ORDER BY {order}']))})"

    def by_count(self, keys: int) -> str:
        names = (f"k{len(self.by) + at}" for at in range(keys))
        return ", ".join(["n DESC", *map(self.scan.ops.order, names)])


def repeats_query(segments: ServerSegments, request: rq.Frequencies) -> str:
    keys = segments.scan.keys(request.keys)
    repeated = f"{segments.counted(request.where, request.keys, keys)} HAVING count(*) > 1"
    totals = ", ".join(
        f"{total} {segments.window()} AS t{at}" for at, total in enumerate(("count(*)", "sum(n)", "sum(n * ln(n))"))
    )
    placed = f"SELECT g.*, {totals}, row_number() {segments.window(segments.by_count(len(keys)))} AS place"
    return f"SELECT * FROM ({placed} FROM ({repeated}) AS g) AS p WHERE place <= {REPEATS_SHOWN} ORDER BY place"


def repeats(segments: ServerSegments, request: rq.Frequencies, rows: Mapping[Segment, int]) -> dict[Segment, Repeats]:
    keys = segments.scan.keys(request.keys)
    found = segments.apart(segments.scan.run(repeats_query(segments, request)), keys)

    def answer(segment: Segment) -> Repeats:
        commonest = tuple((shown_key(row[: len(keys)]), row[len(keys)]) for row in found.get(segment, ()))
        repeated, in_repeats, weight, _ = found[segment][0][-4:] if commonest else (0, 0, 0.0, 0)
        return repeats_of(rows[segment], commonest, repeated, int(in_repeats), float(weight))

    return {segment: answer(segment) for segment in rows}


def ranked_query(segments: ServerSegments, request: rq.Ranked) -> str:
    scan, value = segments.scan, f"k{len(segments.by)}"
    counts = segments.counted(request.where & ~IsNull(request.value), [request.value], scan.keys([request.value]))
    running = f"SELECT g.*, sum(n) {segments.window(value)} AS reached, sum(n) {segments.window()} AS total"
    positions = (f"{scan.ops.literal(float(share))} * (total - 1)" for share in request.shares)
    ends = (f"min(CASE WHEN reached > {side}({at}) THEN {value} END)" for at in positions for side in ("floor", "ceil"))
    grouping = f" GROUP BY {places(len(segments.by))}" if segments.by else ""
    return (
        f"SELECT {', '.join([*segments.names, *ends])}, max(total) FROM ({running} FROM ({counts}) AS g) AS r{grouping}"
    )


def ranked(segments: ServerSegments, request: rq.Ranked) -> dict[Segment, object]:
    ends = [segments.scan.sql(request.value)] * (2 * len(request.shares))
    found = segments.apart(segments.scan.run(ranked_query(segments, request)), ends)
    return {segment: ranks(request, int(row[-1]), row) if row[-1] else None for segment, (row,) in found.items()}


def commonest_queries(
    segments: ServerSegments, requests: Sequence[rq.Commonest]
) -> Iterator[tuple[Sequence[rq.Commonest], str]]:
    """Failing rows are few as a rule, so one scan serves several requests. One for all rows has a scan of its own."""
    some = [each for each in requests if each.where != TRUE]
    runs = [some[at : at + _GROUPINGS_AT_ONCE] for at in range(0, len(some), _GROUPINGS_AT_ONCE)]
    for run in (*runs, *([each] for each in requests if each.where == TRUE)):
        yield run, _commonest_query(segments, run)


def _commonest_query(segments: ServerSegments, requests: Sequence[rq.Commonest]) -> str:
    scan, own = segments.scan, len(segments.by)
    wheres = [request.where & ~has_null_key(request) for request in requests]
    tests = [scan.sql(where).text for where in wheres]
    keys = [(at, key) for at, request in enumerate(requests) for key in scan.keys(request.keys)]
    expressions = [key for request in requests for key in request.keys]
    if len(requests) == 1:
        counts = (
            f"SELECT 0 AS tag, c.* FROM ({segments.counted(wheres[0], expressions, [key for _, key in keys])}) AS c"
        )
    else:
        flags = [scan.sql(ex.IsTrue(where)) for where in wheres]
        masked = [scan.ops.only_if(tests[at], key) for at, key in keys]
        together = segments.counted(any_of(wheres), expressions, [*masked, *flags])
        tags = " UNION ALL ".join(f"SELECT {at} AS tag" for at in range(len(requests)))
        is_taken = " ".join(f"WHEN {at} THEN k{own + len(keys) + at}" for at in range(len(requests)))
        values = [
            *segments.names,
            *(f"CASE WHEN tag = {at} THEN k{own + place} END" for place, (at, _) in enumerate(keys)),
        ]
        counts = (
            f"SELECT tag, {selected(values)}, sum(n) AS n FROM ({together}) AS c CROSS JOIN ({tags}) AS tags "
            f"WHERE CASE tag {is_taken} END GROUP BY {places(1 + len(values))}"
        )
    placed = f"SELECT g.*, row_number() {segments.window(segments.by_count(len(keys)), 'tag')} AS place"
    most = max(request.limit for request in requests)
    return f"SELECT * FROM ({placed} FROM ({counts}) AS g) AS p WHERE place <= {most} ORDER BY place"


def commonest(segments: ServerSegments, requests: Sequence[rq.Commonest]) -> list[dict[Segment, ValueCounts]]:
    scan, answers = segments.scan, {}
    for run, query in commonest_queries(segments, requests):
        rows, start = scan.run(query), 0
        keys = [key for request in run for key in scan.keys(request.keys)]
        for tag, request in enumerate(run):
            found = segments.apart((row[1:] for row in rows if row[0] == tag and row[-1] <= request.limit), keys)
            answers[request] = {
                segment: tuple((_shown(scan, request.keys, row[start:]), int(row[-2])) for row in top)
                for segment, top in found.items()
            }
            start += len(scan.keys(request.keys))
    return [answers[request] for request in requests]


def _shown(scan: Scan, keys: Sequence[Expr], values: Iterable[object]) -> object:
    """A query's key of several columns is shown as a dict."""
    remaining, parts = iter(values), []
    for columns in map(scan.columns_of, keys):
        names = (each.column for each in columns if isinstance(each, ex.Field))
        parts.append({name: next(remaining) for name in names} if columns[1:] else next(remaining))
    return shown_key(parts)


def first_rows(segments: ServerSegments, requests: Sequence[rq.FirstRows]) -> list[dict[Segment, Any]]:
    """Rows have no order, so any will do."""
    if any(ex.RowDraw() in part.walk() for request in requests for part in request.expressions):
        if segments.by:
            raise Unpushable("a random sample of each segment")
        return [{(): rows} for rows in _drawn(segments, requests)]
    answers = []
    for request in requests:
        values = [_cut(segments.scan, value, request.longest) for value in request.values]
        listed = selected(each.text for each in (*segments.keys, *values))
        rows = segments.scan.rows([*segments.by, *request.values], request.where)
        query = f"SELECT {listed} {rows} LIMIT {request.limit}"
        if segments.by:
            placed = f"SELECT r.*, row_number() {segments.window()} AS place FROM (SELECT {listed} {rows}) AS r"
            query = f"SELECT * FROM ({placed}) AS p WHERE place <= {request.limit}"
        found = segments.apart(segments.scan.run(query), values)
        answers.append({segment: tuple(row[: len(values)] for row in first) for segment, first in found.items()})
    return answers


def _drawn(segments: ServerSegments, requests: Sequence[rq.FirstRows]) -> list[tuple[tuple[object, ...], ...]]:
    """Answer requests whose rows are those that meet a condition and have a draw below some share.

    A server's random number differs each time that a query names it. So the server takes each row at the largest of
    its shares, and the row's draw is then made here, evenly below that share.
    """
    scan, strata = segments.scan, [_stratum(request.where) for request in requests]
    expressions = [each for each in requests[0].values if each != ex.RowDraw()]
    values = [_cut(scan, each, requests[0].longest) for each in expressions]
    flags = [scan.sql(ex.IsTrue(where)) for where, _ in strata]
    by_share = sorted(zip(flags, strata, strict=True), key=lambda each: -each[1][1])
    largest = " ".join(f"WHEN {flag.text} THEN {scan.ops.literal(share)}" for flag, (_, share) in by_share)
    source, implied = scan.source([*expressions, *(w for w, _ in strata)]), scan.implied(w for w, _ in strata)
    is_taken = f"{scan.ops.dialect('random')} < CASE {largest} ELSE 0 END" + (implied and f" AND ({implied})")
    listed, limit = selected(each.text for each in (*values, *flags)), sum(request.limit for request in requests)
    rows = scan.run(f"SELECT {listed} {source} WHERE {is_taken} LIMIT {limit}", scan.ops.dialect.before_random)
    draws, answers = random.Random(0), defaultdict(list)
    for row in segments.apart(rows, values).get((), ()):
        shares = {at: strata[at][1] for at, flag in enumerate(row[len(values) :]) if flag}
        draw, cells = draws.random() * max(shares.values()), iter(row)
        whole = tuple(draw if each == ex.RowDraw() else next(cells) for each in requests[0].values)
        for at in (at for at, share in shares.items() if draw < share):
            answers[at].append(whole)
    return [tuple(answers[at][: request.limit]) for at, request in enumerate(requests)]


def _stratum(where: Expr) -> tuple[Expr, float]:
    match where.operands if isinstance(where, ex.All) else (where,):
        case (*rest, ex.Compare(ex.RowDraw(), "<", ex.ConstantValue(float(share)))):
            return ex.all_of(rest), share
    return where, 1.0


def _cut(scan: Scan, expression: Expr, longest: int) -> Sql:
    value = scan.sql(expression)
    return Sql(f"substr({value.text}, 1, {longest})", value.dtype) if value.dtype in (TEXT, pl.Binary) else value
