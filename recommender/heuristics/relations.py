"""Rules on how a row's columns agree with each other."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np

from dqdl.common.names import listed
from dqdl.common.numbers import counted
from recommender.candidates import BreachCount, Brief, Candidate, Rank
from recommender.intervals import Prior
from recommender.nodes import can_be_listed, rule, sql_list, sql_name
from recommender.queries import OddRows, Versions
from recommender.records import DataFinding, ValueCount
from recommender.survey import gaps
from recommender.survey.column import SurveyedColumn
from recommender.survey.dependencies import Dependency, dependencies
from recommender.survey.identities import Identity
from recommender.tiers import FEW_ROWS, MANY_ROWS, Stops

_FILLED_PRIOR = Prior(between=0.15, least=0.1)
_RENAMED = 0.02  # of a left side's values, in a batch, unless history shows that none is
_MOST_RENAMED = 5
_HABITUAL = 0.015  # of the rows, which may be exceptions where there have been any
_MOST_SHOWN = 5


def candidates(brief: Brief) -> Iterator[Candidate]:
    yield from map(_identity, brief.identities)
    exact = defaultdict(list)
    for dependency in dependencies(brief.columns, {each.target for each in brief.identities}):
        if len(dependency.odd_rows):
            yield _near_dependency(dependency)
        else:
            exact[dependency.left].append(dependency)
    yield from (_dependency(brief, group) for group in exact.values())
    yield from map(_null_together, gaps.null_together(brief.columns))
    yield from (_conditional(brief, c) for c in gaps.conditions(brief.columns) if all(map(can_be_listed, c.values)))


def _identity(identity: Identity) -> Candidate:
    target, terms, formula, tolerance, _ = identity
    written = list(map(sql_name, terms))
    if "*" in formula and all(each.type.is_exact and each.type.name != "bigint" for each in terms[:2]):
        written[0] = f"cast({written[0]} as double)"  # a product of narrow integers would overflow
    computed = formula.format(*written)
    where = f"{sql_name(target)} <> {computed}"
    if tolerance is not None:
        gap = f"{sql_name(target)} - {f'({computed})' if ' + ' in formula or ' - ' in formula else computed}"
        where = f"abs({gap}) > {np.format_float_positional(tolerance, trim='-')}"
    flaw = partial(_nearly, (target, *terms), "the first is computed from the others", where)
    evidence = f"it is computed from {_names(terms)}; rows that differ: {{}}"
    return BreachCount(rule("RowCount", where=where), target, evidence, Rank.PRESENCE, flaw=flaw)


def _nearly(columns: Sequence[SurveyedColumn], claim: str, where: str, rows: float) -> DataFinding:
    message = f"{claim}, but for {counted(int(rows), 'row')}: those where {where}"
    return DataFinding(tuple(each.name for each in columns), message)


def _names(columns: Sequence[SurveyedColumn]) -> str:
    return listed([each.name for each in columns], most=_MOST_SHOWN)


def _dependency(brief: Brief, group: Sequence[Dependency]) -> Candidate:
    """Return one rule for all that a left side fixes. It warns, since things are renamed and repriced."""
    left, rights = group[0].left, [each.right for each in group]
    query = (Versions if all(len(each.path) == 1 for each in left) else OddRows)(left, rights)
    evidence = f"{_names(left)} {'fix' if left[1:] else 'fixes'} {_names(rights)}; exceptions: {{}}"
    strays = 0 if brief.has_history else min(_MOST_RENAMED, _RENAMED * group[0].groups)
    flaw = partial(_exceptions, left, rights, ())
    test = rule("CustomSql", query.sql)
    return BreachCount(test, left[0], evidence, Rank.PRESENCE, flaw=flaw, stops=Stops.NEVER, query=query, strays=strays)


def _near_dependency(dependency: Dependency) -> Candidate:
    """Return a rule on a rise in the exceptions. Where those are many, the columns only tend to go together."""
    left, right, _, rows = dependency
    evidence = f"it mostly follows from {_names(left)}; rows that differ: {{}}"
    flaw = partial(_exceptions, left, [right], _shown(left[0], rows))
    query = OddRows(left, [right])
    test = rule("CustomSql", query.sql)
    strays = _HABITUAL * right.usual_size
    return BreachCount(
        test, right, evidence, flaw=flaw, stops=Stops.NEVER, query=query, strays=strays, most_seen=MANY_ROWS
    )


def _shown(column: SurveyedColumn, odd_rows: Sequence[int] | np.ndarray) -> tuple[ValueCount, ...]:
    """Return the values that have the most exceptions, each with all its rows."""
    values, odd = list(column.counts), Counter(column.pooled_codes[odd_rows].tolist())
    return tuple(
        ValueCount(column.shown(values[at]), column.counts[values[at]]) for at, _ in odd.most_common(_MOST_SHOWN)
    )


def _exceptions(
    left: Sequence[SurveyedColumn], rights: Sequence[SurveyedColumn], values: tuple[ValueCount, ...], rows: float
) -> DataFinding:
    claim = f"the first {'two nearly fix' if left[1:] else 'nearly fixes'} the {'rest' if rights[1:] else 'last'}"
    columns = tuple(each.name for each in (*left, *rights))
    return DataFinding.measured(columns, claim, counted(int(rows), "exception"), values)


def _null_together(group: Sequence[SurveyedColumn]) -> Candidate:
    first, *rest = map(sql_name, group)
    where = " or ".join(f"({first} is null) <> ({other} is null)" for other in rest)
    evidence = f"it is null together with {_names(group[1:])}; rows where it is not: {{}}"
    flaw = partial(_nearly, group, "they are null together", where)
    # One of them may go missing alone without that being a fault, and the fewer nulls were seen, the likelier.
    strays = FEW_ROWS * max(1, max(group[0].batch_rows) / min(group[0].nulls, group[0].rows - group[0].nulls) / 10)
    return BreachCount(rule("RowCount", where=where), group[0], evidence, flaw=flaw, stops=Stops.NEVER, strays=strays)


def _conditional(brief: Brief, found: gaps.FillCondition) -> Candidate:
    column, category, values = found
    listed_values = sql_list(sorted(values))
    where = f"{sql_name(category)} {f'in ({listed_values})' if values[1:] else f'= {listed_values}'}"
    rows = sum(category.counts[value] for value in values) / category.size * category.usual_size
    return Candidate(
        rule("Completeness", column, where=where),
        column,
        f"{{}} filled there; {_names([category])} tells whether it has a value",
        Rank.PRESENCE,
        _FILLED_PRIOR.of_share(0.99, rows),
        strict=None if brief.is_thin else rule("IsComplete", column, where=where),
        room="strays",
        flaw=partial(_unfilled, found),
    )


def _unfilled(found: gaps.FillCondition, share: float) -> DataFinding | None:
    column, category, values = found
    shown = tuple(ValueCount(value, category.counts[value]) for value in values[:_MOST_SHOWN])
    message = "some values of the second call for the first to be filled, and a few such rows have a null"
    return DataFinding((column.name, category.name), message, shown) if share < 1 else None
