"""A rule as a quarantine stores it: its text alone, without the constants and defaults of its ruleset."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from dqdl.common.names import find_column
from dqdl.diagnostics import SourceText
from dqdl.rules.registry import parameters_in_role, rule_types
from dqdl.rules.signature import Role
from dqdl.syntax.parser import read_tree
from dqdl.syntax.tree import Composite, Rule
from dqdl.validation.statements import names_in_sql
from dqdl.validation.traits import column_list


class StoredRule(NamedTuple):
    text: str  # without its labels
    columns: frozenset[str]  # that it names


def read_rule(text: str, columns: Sequence[str], key: Sequence[str] = ()) -> StoredRule:
    """Text that is no DQDL is that of a target's `key`."""
    match read_tree(SourceText(f"Rules = [{text}]"))[0].rules:  # not `parse`, which would want its constants
        case (rule,) if all(leaf.type in rule_types() for leaf in rule.leaves()):
            text, names = str(_without_labels(rule)), [name for leaf in rule.leaves() for name in _names_in(leaf)]
        case _:
            names = list(key)
    found = (find_column(name, columns) or find_column(name.partition(".")[0], columns) for name in names)
    return StoredRule(text, frozenset(filter(None, found)))


def _without_labels(rule: Rule | Composite) -> Rule | Composite:
    if isinstance(rule, Composite):
        rule = replace(rule, operands=tuple(map(_without_labels, rule.operands)))
    return replace(rule, labels=())


def _names_in(rule: Rule) -> Iterator[str]:
    yield from (each.value for each in parameters_in_role(rule, Role.COLUMN))
    for listed in parameters_in_role(rule, Role.TEXT):  # as in "id,day" or "id->order_id"
        yield from (name.partition("->")[0].strip() for name in column_list(listed.value))
    yield from names_in_sql(rule)
