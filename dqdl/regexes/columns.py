"""Java's regex operations as elementwise Polars expressions on String. Null in gives null out.

Polars' own engine answers wherever it gives Java's answer. The backtracking matcher takes the other patterns, and the
few values on which a translation may be wrong, such as those that end in a line break when the pattern has a `$`.
"""

from __future__ import annotations

from collections.abc import Callable, Collection
from functools import lru_cache
from typing import TYPE_CHECKING

import polars as pl

from dqdl.errors import RuleError
from dqdl.regexes.automata import Question, TranslatedPattern, translate
from dqdl.regexes.parser import parse
from dqdl.regexes.replacement import check_group, parse_replacement
from dqdl.regexes.tree import Anchor, Group, Node, Sequence, children, walk

if TYPE_CHECKING:
    from dqdl.regexes.matcher import Matcher

_Native = Callable[[pl.Expr, str], pl.Expr]  # from a column and a pattern in Rust's syntax
_PerValue = Callable[["Matcher", str], object]


def matches(text: pl.Expr, pattern: str, *, whole: bool) -> pl.Expr:
    """Whether the pattern covers the whole value (Java's `matches`) or is found in it (`find`)."""
    return _apply(
        text,
        pattern,
        _translate(pattern, Question.WHOLE if whole else Question.FOUND),
        lambda column, rust: column.str.contains(rust),
        lambda matcher, value: matcher.matches(value) if whole else matcher.find(value) is not None,
        pl.Boolean(),
    )


def extract(text: pl.Expr, pattern: str, group: int) -> pl.Expr:
    """Return a group of the first match: null if nothing matches, and "" if the group took no part."""
    check_group(group, parse(pattern))

    def native(column: pl.Expr, rust: str) -> pl.Expr:
        found = column.str.extract(rust, group)
        if group == 0 or _always_captures(parse(pattern).root, group):
            return found
        return found.fill_null(pl.when(column.str.contains(rust)).then(pl.lit("")))

    def per_value(matcher: Matcher, value: str) -> str | None:
        match = matcher.find(value)
        return match[group] or "" if match else None

    return _apply(text, pattern, _translate(pattern, Question.FIRST), native, per_value, pl.String(), [group])


def extract_all(text: pl.Expr, pattern: str, group: int) -> pl.Expr:
    """Return a list with a group of every match, "" where it took no part."""
    check_group(group, parse(pattern))

    def native(column: pl.Expr, rust: str) -> pl.Expr:
        found = column.str.extract_all(rust)
        return found.list.eval(pl.element().str.extract(rf"\A{rust}\z", group).fill_null("")) if group else found

    def per_value(matcher: Matcher, value: str) -> list[str]:
        return [match[group] or "" for match in matcher.find_all(value)]

    # Polars finds a group by matching each match again, cut off from the surroundings that an anchor looks at.
    needs_surroundings = group and any(isinstance(node, Anchor) for node in walk(parse(pattern).root))
    translation = None if needs_surroundings else _translate(pattern, Question.EVERY)
    return _apply(text, pattern, translation, native, per_value, pl.List(pl.String), [group])


def replace_all(text: pl.Expr, pattern: str, replacement: str) -> pl.Expr:
    """Replace every match. In the replacement, $1 and ${name} are groups and a backslash escapes."""
    parts = parse_replacement(replacement, parse(pattern))
    for_rust = "".join(part.replace("$", "$$") if isinstance(part, str) else f"${{{part}}}" for part in parts)
    return _apply(
        text,
        pattern,
        _translate(pattern, Question.EVERY),
        lambda column, rust: column.str.replace_all(rust, for_rust),
        lambda matcher, value: matcher.replace_all(value, parts),
        pl.String(),
        [part for part in parts if isinstance(part, int)],
    )


def split(text: pl.Expr, pattern: str, limit: int = -1) -> pl.Expr:
    """Split as Spark 3.5 does: into at most `limit` pieces if that is positive, keeping empty ones at the end."""
    if not pattern:  # Spark gives the characters, and drops those past the limit
        characters = text.str.extract_all(r"(?s).|\A\z")
        return characters.list.head(limit) if limit > 0 else characters
    return _apply(
        text,
        pattern,
        None if limit > 0 else _translate(pattern, Question.EVERY),
        lambda column, rust: column.str.split(rust, literal=False),
        lambda matcher, value: matcher.split(value, limit),
        pl.List(pl.String),
    )


def count(text: pl.Expr, pattern: str) -> pl.Expr:
    """Return the number of matches, as UInt32."""
    return _apply(
        text,
        pattern,
        _translate(pattern, Question.EVERY),
        lambda column, rust: column.str.count_matches(rust),
        lambda matcher, value: sum(1 for _ in matcher.find_all(value)),
        pl.UInt32(),
    )


def _always_captures(node: Node, group: int) -> bool:
    if isinstance(node, Group) and node.number == group:
        return True
    return isinstance(node, Group | Sequence) and any(_always_captures(child, group) for child in children(node))


@lru_cache(maxsize=512)
def _translate(pattern: str, question: Question) -> TranslatedPattern | None:
    translation = translate(parse(pattern).root, question)
    if translation is None:
        return None
    try:
        pl.Series([""]).str.contains(translation.source)
    except pl.exceptions.ComputeError:  # past Rust's limit on size, as with a big counted repeat
        return None
    return translation


def _apply(
    text: pl.Expr,
    pattern: str,
    translation: TranslatedPattern | None,
    native: _Native,
    per_value: _PerValue,
    dtype: pl.DataType,
    groups: Collection[int] = (),
) -> pl.Expr:
    if translation and not translation.exceptions:
        return native(text, translation.source)
    backtrack = _Backtracker(pattern, groups, per_value, dtype)

    def answer(values: pl.Series) -> pl.Series:
        if not (translation and translation.exceptions):
            return backtrack(values)
        answers = pl.select(native(pl.lit(values), translation.source)).to_series()
        exceptions = values.str.contains(translation.exceptions)
        if not exceptions.any():
            return answers
        exact = backtrack(pl.select(pl.when(exceptions).then(values)).to_series())
        return pl.select(pl.when(exceptions).then(exact).otherwise(answers)).to_series()

    return text.map_batches(answer, dtype, is_elementwise=True)


class _Backtracker:
    """Answers for a batch by trying each distinct value once."""

    def __init__(self, pattern: str, groups: Collection[int], per_value: _PerValue, dtype: pl.DataType) -> None:
        from dqdl.regexes.matcher import Matcher

        self._matcher = Matcher(pattern, groups)
        self._per_value = per_value
        self._dtype = dtype
        self._failure: str | None = None

    def __call__(self, values: pl.Series) -> pl.Series:
        if self._failure:  # the engine runs a failed scan again to find the culprit, which must not cost the wait again
            raise RuleError(self._failure)
        distinct = values.drop_nulls().unique(maintain_order=True)
        texts = distinct.to_list()
        try:
            with self._matcher.guard:
                answers = [self._per_value(self._matcher, value) for value in texts]
        except RuleError as error:
            self._failure = str(error)
            raise
        results = pl.Series(answers, dtype=self._dtype)
        if len(distinct) == len(values):
            return results
        places = values.replace_strict(distinct, pl.int_range(len(distinct), eager=True), default=None)
        return results.gather(places.cast(pl.UInt32))
