"""Rules that look for each row in a reference."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence

from dqdl.common.names import listed
from dqdl.common.numbers import counted
from dqdl.errors import RuleError
from dqdl.rules.base import Check, Dimension, Finding, RowTest, RuleType
from dqdl.rules.column_pairs import comparable, finer_parts
from dqdl.rules.columns import RuleColumn
from dqdl.rules.compliance import compliance, gather
from dqdl.rules.context import Context
from dqdl.rules.signature import NUMERIC, REFERENCE, SHARE, Mistake, Role, Signature, Slot
from dqdl.rules.wording import series, share_of, with_article
from dqdl.syntax.tree import Rule
from dqdl.vocabulary.expressions import PRIMARY, TRUE, Expr, InTable, IsNull, all_of, any_of
from dqdl.vocabulary.requests import Count, Frequencies

_Pair = tuple[RuleColumn, RuleColumn]


def _names(text: str) -> list[str]:
    return [name.strip() for name in text.split(",")]


def _is_in(alias: str, keys: Sequence[_Pair], compared: Sequence[_Pair] = ()) -> Expr:
    """Return whether each row is in the reference.

    A null key matches nothing. In a compared column null equals null, and unreadable text equals nothing.
    """
    sides = [comparable(*pair) for pair in (*keys, *compared)]
    usable = [~IsNull(ours) for ours, _ in sides[: len(keys)]]
    for (ours, theirs), (our_value, _) in zip(compared, sides[len(keys) :], strict=True):
        if ours.type != theirs.type or ours.is_mixed or theirs.is_mixed:
            usable.append(ours.is_null | ~IsNull(our_value))
            sides.append((ours.is_null, theirs.is_null))
    sides += [part for pair in (*keys, *compared) for part in finer_parts(*pair)]
    our_values, their_values = zip(*sides, strict=True)
    return all_of([*usable, InTable(our_values, alias, their_values)])


class ReferentialIntegrity(RuleType):
    """The share of rows whose key is in the reference. A key that has a null never matches.

    The key is `"shop" "shops.id"`, or for several columns `"country, town" "places.{country, name}"`.
    For a key that may be null, add `where "shop is not null"`.
    """

    name = "ReferentialIntegrity"
    signature = Signature(
        (Slot("columns", Role.TEXT), Slot("reference columns", Role.TEXT)),
        NUMERIC,
        bounds=SHARE,
        where=True,
        row_outcomes=True,
    )
    example = 'ReferentialIntegrity "customer_id" "customers.id" = 1'
    dimension = Dimension.CONSISTENCY

    def sentence(self, rule: Rule) -> str:
        key = f"{with_article(series(_names(rule.arguments[0])))} found in {self._target(rule)[0]}"
        return share_of(rule.condition, "row", f"has {key}", f"have {key}")

    def mistakes(self, rule: Rule) -> Iterator[Mistake]:
        alias, theirs = self._target(rule)
        if not alias or not all(theirs):
            advice = 'write "alias.column" or "alias.{column, column}"'
            yield Mistake(rule.parameters[1], "this does not name a reference and its columns", advice)

    def plan(self, rule: Rule, context: Context) -> Check:
        written_alias, their_names = self._target(rule)
        alias = context.reference(written_alias)
        our_names = _names(rule.arguments[0])
        if len(our_names) != len(their_names):
            raise RuleError(f"the key has {counted(len(our_names), 'column')} here and {len(their_names)} in {alias}")
        keys = [(context.column(a), context.column(b, alias)) for a, b in zip(our_names, their_names, strict=True)]
        test = RowTest(_is_in(alias, keys), context.scope(rule))
        gathered = gather(context, test, [ours.stored for ours, _ in keys])
        name = f"Column.{alias}.ReferentialIntegrity"
        return Check(lambda: compliance(rule, name, gathered(), f"not in {alias}", *rule.arguments), test)

    @staticmethod
    def _target(rule: Rule) -> tuple[str, list[str]]:
        text = rule.arguments[1].strip()
        if text.endswith("}"):
            alias, _, names = text[:-1].rpartition(".{")
            return alias, _names(names)
        alias, _, name = text.rpartition(".")
        return alias, [name]


class DatasetMatch(RuleType):
    """The share of rows for which the reference has the same key and equal values in the compared columns.

    Keys and compared columns are comma lists of `name` or `ours->theirs`; by default all other columns are compared.
    In compared columns, null equals null. The keys must be unique and not null in both tables.
    """

    name = "DatasetMatch"
    signature = Signature(
        (REFERENCE, Slot("keys", Role.TEXT), Slot("compared columns", Role.TEXT, optional=True)),
        NUMERIC,
        bounds=SHARE,
        row_outcomes=True,
    )
    example = 'DatasetMatch "yesterday" "order_id" "total, status" >= 0.9'
    dimension = Dimension.CONSISTENCY

    def sentence(self, rule: Rule) -> str:
        keys, *compared = (
            series([item.partition("->")[0].strip() for item in _names(text)]) for text in rule.arguments[1:]
        )
        match = (
            f"{f'in {compared[0]} ' if compared else ''}with the row of {rule.arguments[0]} that has the same {keys}"
        )
        return share_of(rule.condition, "row", f"agrees {match}", f"agree {match}")

    def plan(self, rule: Rule, context: Context) -> Check:
        alias = context.reference(rule.arguments[0])
        keys, *named = (self._pairs(text, context, alias) for text in rule.arguments[1:])
        our_keys, their_keys = [ours for ours, _ in keys], [theirs for _, theirs in keys]
        note = ""
        if named:
            compared = named[0]
        else:
            taken = {key.actual_name for key in our_keys}
            others = [column for column in context.columns() if column.name not in taken]
            compared = [(column, context.column(column.name, alias)) for column in others]
            paired = {theirs.actual_name for _, theirs in (*keys, *compared)}
            if lacking := [column.name for column in context.columns(alias) if column.name not in paired]:
                note = f"not compared, as only {alias} has them: {listed(lacking, most=5)}"
        requirements = [self._require_key(context, columns) for columns in (our_keys, their_keys)]
        test = RowTest(_is_in(alias, keys, compared), TRUE)
        gathered = gather(context, test, [key.stored for key in our_keys])

        def find() -> Finding:
            for require in requirements:
                require()
            failing = f"absent or different in {alias}"
            finding = compliance(rule, f"Dataset.{alias}.DatasetMatch", gathered(), failing, *rule.arguments[1:])
            return finding._replace(note=note)

        return Check(find, test)

    @staticmethod
    def _pairs(text: str, context: Context, alias: str) -> list[_Pair]:
        items = (item.partition("->") for item in _names(text))
        return [(context.column(a.strip()), context.column((b or a).strip(), alias)) for a, _, b in items]

    @staticmethod
    def _require_key(context: Context, columns: Sequence[RuleColumn]) -> Callable[[], None]:
        table = columns[0].table
        nulls = context.ask(Count(where=any_of(column.is_null for column in columns), table=table))
        frequencies = context.ask(Frequencies(tuple(column.key() for column in columns), table=table))
        place = "the table" if table == PRIMARY else f'the reference "{table}"'

        def require() -> None:
            if nulls():
                raise RuleError(f"the key is null in {counted(nulls(), 'row')} of {place}")
            repeats = frequencies()
            if repeated := repeats.rows - repeats.once:
                raise RuleError(f"the key repeats in {counted(repeated, 'row')} of {place}", repeats.commonest)

        return require
