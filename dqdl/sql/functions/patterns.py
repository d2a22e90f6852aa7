"""LIKE and regular expressions."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import polars as pl

from dqdl.errors import RuleError
from dqdl.regexes import columns as regexes
from dqdl.sql.functions.registry import call, function
from dqdl.sql.values.terms import ConstantTerm, Term, aligned, apply, constant, on_batches
from dqdl.sql.values.types import BOOLEAN, INT, STRING, Type, array_of


def _with_pattern(
    kind: Type, text: Term, settings: Sequence[Term], build: Callable[..., pl.Expr], name: str = ""
) -> Term:
    """Call `build` with the text and the settings as Python values: once for each distinct set, if they are columns."""
    values = [term.value for term in settings if isinstance(term, ConstantTerm)]
    if None in values:
        return constant(None, kind)
    if len(values) == len(settings):
        build(pl.col("text"), *values)  # a bad pattern is refused before any data is read
        return apply(kind, [text], lambda column: build(column, *values), operation=(name, *values) if name else ())

    def by_settings(*columns: pl.Series) -> pl.Series:
        frame = aligned(columns).with_row_index()
        results = [frame.clear().select("index", result=pl.lit(None, kind.polars))]
        for key, rows in frame.partition_by(frame.columns[2:], as_dict=True).items():
            result = pl.lit(None) if None in key or rows["0"].is_null().all() else _quietly(build, key)
            results.append(rows.select("index", result=result.cast(kind.polars)))
        return pl.concat(results).sort("index")["result"]

    return apply(kind, [text, *settings], lambda *args: on_batches(by_settings, args, kind.polars), refuses=True)


def _quietly(build: Callable[..., pl.Expr], settings: Sequence[Any]) -> pl.Expr:
    try:
        return build(pl.col("0"), *settings)
    except RuleError:  # its message would quote the data
        raise RuleError("a pattern taken from a column is not valid") from None


@function("like", STRING)
def like(text: Term, pattern: Term, escape: Term | None = None) -> Term:
    return _with_pattern(BOOLEAN, text, [pattern, escape or constant("\\", STRING)], _like, "like")


@function("ilike", STRING)
def ilike(text: Term, pattern: Term, escape: Term | None = None) -> Term:
    return like(call("lower", text), call("lower", pattern), escape)


def _like(text: pl.Expr, pattern: str, escape: str) -> pl.Expr:
    if len(escape) != 1:
        raise RuleError("ESCAPE needs one character")
    parts, characters = [], iter(pattern)
    for character in characters:
        if character == escape:
            if (escaped := next(characters, "")) not in ("_", "%", escape):
                raise RuleError(f'in the LIKE pattern "{pattern}", {escape} must come before _, % or itself')
            parts.append(pl.escape_regex(escaped))
        else:
            parts.append({"_": ".", "%": ".*"}.get(character) or pl.escape_regex(character))
    return text.str.contains(rf"(?s)\A{''.join(parts)}\z")


@function("rlike regexp regexp_like", STRING)
def rlike(text: Term, pattern: Term) -> Term:
    return _with_pattern(
        BOOLEAN, text, [pattern], lambda column, regex: regexes.matches(column, regex, whole=False), "rlike"
    )


@function("regexp_extract", STRING, STRING, INT)
def regexp_extract(text: Term, pattern: Term, group: Term | None = None) -> Term:
    found = _with_pattern(STRING, text, [pattern, group or constant(1, INT)], regexes.extract)
    known = call("and", *(call("isnotnull", term) for term in (text, pattern, group) if term))
    return call("if", known, call("coalesce", found, constant("", STRING)), constant(None, STRING))


@function("regexp_extract_all", STRING, STRING, INT)
def regexp_extract_all(text: Term, pattern: Term, group: Term | None = None) -> Term:
    return _with_pattern(array_of(STRING), text, [pattern, group or constant(1, INT)], regexes.extract_all)


@function("regexp_substr", STRING)
def regexp_substr(text: Term, pattern: Term) -> Term:
    return call("nullif", regexp_extract(text, pattern, constant(0, INT)), constant("", STRING))


@function("regexp_replace", STRING)
def regexp_replace(text: Term, pattern: Term, replacement: Term) -> Term:
    return _with_pattern(STRING, text, [pattern, replacement], regexes.replace_all)


@function("regexp_count", STRING)
def regexp_count(text: Term, pattern: Term) -> Term:
    return _with_pattern(INT, text, [pattern], regexes.count)


@function("regexp_instr", STRING)
def regexp_instr(text: Term, pattern: Term) -> Term:
    return _with_pattern(INT, text, [pattern], _first_match_position)


def _first_match_position(text: pl.Expr, pattern: str) -> pl.Expr:
    """Return the first match's position from 1, in UTF-16 units as Java counts, or 0 if nothing matches."""
    from dqdl.regexes.matcher import Matcher

    matcher = Matcher(pattern, ())

    def position(value: str) -> int:
        match = matcher.find(value)
        return len(value[: match.start()].encode("utf-16-le")) // 2 + 1 if match else 0

    def positions(values: pl.Series) -> pl.Series:
        with matcher.guard:
            return pl.Series([None if value is None else position(value) for value in values], dtype=INT.polars)

    return on_batches(positions, [text], INT.polars)


@function("split", STRING, STRING, INT)
def split(text: Term, pattern: Term, limit: Term | None = None) -> Term:
    return _with_pattern(array_of(STRING), text, [pattern, limit or constant(-1, INT)], regexes.split)
