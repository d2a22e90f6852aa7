"""Rules take no parameters. One that was left in them as text would match no row, and so let every row pass."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterator

from catalog_adapter.runtime.document import Place
from catalog_adapter.runtime.parameters import PARAMETER, Filler
from dqdl.errors import RuleError
from dqdl.rules.registry import parameters_in_role
from dqdl.rules.signature import Role
from dqdl.syntax.tree import Ruleset

_QUOTED = re.compile(r"'[:$](\w+)'")


def refuse_parameters(ruleset: Ruleset, filler: Filler, place: Place, advice: str) -> None:
    """Add a mistake for each parameter that the rules name. `advice` may hold {name}."""
    for written, name in dict(_mentions(ruleset, filler.parameters)).items():
        filler.mistakes.add(place, f"rules take no parameters, and these hold {written}", advice.format(name=name))


def _mentions(ruleset: Ruleset, declared: Collection[str]) -> Iterator[tuple[str, str]]:
    """Find the parameters that the rules name. In SQL an undeclared name counts too, as it does in a step."""
    yield from ((found[0], found[1]) for found in PARAMETER.finditer(str(ruleset)) if found[1] in declared)
    for rule in ruleset.leaves():
        for sql in filter(None, [rule.where, *parameters_in_role(rule, Role.SQL)]):
            yield from ((found[0], found[1]) for found in PARAMETER.finditer(sql.value) if found[1].isidentifier())
            yield from ((found[0], found[1]) for found in _QUOTED.finditer(sql.value) if found[1] in declared)
            yield from ((f":{name}", name) for name in _placeholders(sql.value, is_query=sql is not rule.where))


def _placeholders(text: str, *, is_query: bool) -> tuple[str, ...]:
    if ":" not in text:
        return ()
    from dqdl.sql.parser import parse_predicate, parse_query

    try:
        return (parse_query if is_query else parse_predicate)(text).placeholders
    except RuleError:  # the rule's own message tells of it
        return ()
