"""Rules that do not fit the data: unknown columns and references, and columns of the wrong type."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import fields
from datetime import UTC, datetime
from typing import Any

import polars as pl

from dqdl.common.options import Option
from dqdl.engines.polars.engine import PolarsEngine
from dqdl.errors import RuleError
from dqdl.history.store import History
from dqdl.rules.analysis import ALL_COLUMNS, analyze
from dqdl.rules.context import Context
from dqdl.rules.registry import parameters_in_role, rule_types
from dqdl.rules.signature import Mistake, Role
from dqdl.sources.table import Table
from dqdl.storage.temporary import TemporaryFolder
from dqdl.syntax.tree import Composite, Node, Rule, Ruleset, walk
from dqdl.validation.traits import SEGMENT_LABEL, column_list
from dqdl.verdicts.segment_context import SegmentContext
from dqdl.vocabulary.expressions import PRIMARY
from dqdl.vocabulary.requests import Count, QueryRows, Request


def misfits(ruleset: Ruleset, data: Table, references: Mapping[str, Table]) -> list[Mistake]:
    tables = {**references, PRIMARY: data}
    with _context(tables) as context:
        found = list(_unplannable(ruleset, context))
        if found and context.engine.confirm_types():  # a text file's sample may have misled
            found = list(_unplannable(ruleset, context))
    with _context({alias: _emptied(table) for alias, table in tables.items()}) as context:
        return [*found, *_unrunnable_sql(ruleset, context)]


def coercions(ruleset: Ruleset, data: Table, references: Mapping[str, Table]) -> Iterator[Mistake]:
    """Yield each place where SQL takes text for a number or a date, and so passes over what is neither."""
    for rule in ruleset.leaves():
        for sql in filter(None, (*parameters_in_role(rule, Role.SQL), rule.where)):
            from dqdl.sql.analysis.constructs import spelling
            from dqdl.sql.session import SqlSession

            tables = {alias: _emptied(table) for alias, table in {**references, PRIMARY: data}.items()}
            try:
                outline = SqlSession(tables, datetime.now(UTC)).vet(sql.value, {}, is_condition=sql is rule.where)
            except RuleError:
                continue  # which `misfits` reports
            for node, kind, is_widened in outline.amendments.coercions:
                text, wanted = spelling(node)[:60], "a number" if is_widened else str(kind)
                cut = ", so a fraction is cut off" if kind.is_integral else ""
                message = f"{text} is text, which SQL casts to {wanted} here{cut}; what does not fit becomes null"
                cast = f"try_cast({text} as {'double' if kind.is_numeric else kind})"
                advice = f"settle it with {Option('types')}, or write {cast}"
                yield Mistake(sql, message, advice)


@contextmanager
def _context(tables: Mapping[str, Table]) -> Iterator[Context]:
    """Yield the context of a first run with a history, since the real run may keep one."""
    now = datetime.now(UTC)
    with TemporaryFolder() as folder, History(folder / "history.db").baseline("lint", now) as baseline:
        yield Context(PolarsEngine(tables, now), now, baseline, fixed_forecast=False)


def _unplannable(ruleset: Ruleset, context: Context) -> Iterator[Mistake]:
    """Plan each rule as a run would, and measure nothing."""
    yield from _unfit_segments(ruleset, context)
    rules = [(rule, rule_types()[rule.type].plan) for item in ruleset.rules for rule in item.leaves()]
    for rule, plan in (*rules, *((analyzer, analyze) for analyzer in ruleset.analyzers)):
        if unknown := list(_unknown_columns(rule, context)):
            yield from unknown
            continue
        try:
            plan(rule, context)
        except RuleError as error:
            yield Mistake(rule, str(error))


def _unfit_segments(ruleset: Ruleset, context: Context) -> Iterator[Mistake]:
    own = (label for node in walk(ruleset) if isinstance(node, Rule | Composite) for label in node.labels)
    for label in (*ruleset.default_labels, *own):
        if label.key == SEGMENT_LABEL:
            try:
                SegmentContext(context, column_list(label.value))
            except RuleError as error:
                yield Mistake(label, str(error))


def _unknown_columns(rule: Rule, context: Context) -> Iterator[Mistake]:
    for parameter in parameters_in_role(rule, Role.COLUMN):
        try:
            if parameter.value != ALL_COLUMNS:
                context.column(parameter.value)
        except RuleError as error:
            yield Mistake(parameter, str(error))


def _unrunnable_sql(ruleset: Ruleset, context: Context) -> Iterator[Mistake]:
    requests: list[tuple[Node, Request[Any]]] = []
    for rule in ruleset.leaves():
        requests += [(query, QueryRows(query.value, limit=1)) for query in parameters_in_role(rule, Role.SQL)]
        if rule.where:
            requests.append((rule.where, Count(where=context.scope(rule))))
    answers = context.engine.measure({request for _, request in requests})
    for node, request in requests:
        if isinstance(answer := answers[request], RuleError):
            yield Mistake(node, str(answer))


def _emptied(table: Table) -> Table:
    """Return a table with the same columns and no rows, on which SQL can be tried at no cost."""
    empty = table.part(pl.LazyFrame(schema=table.stored_schema))
    return _SampleTyped(**{each.name: getattr(empty, each.name) for each in fields(Table)})


class _SampleTyped(Table):
    """Its text is read as that of the whole table has been so far, with no pass to confirm it."""

    def confirm(self, names: Iterable[str]) -> bool:
        return False

    def violation(self, name: str) -> None:
        return None
