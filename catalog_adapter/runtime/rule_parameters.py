"""Rules take no parameters. One that was left in them as text would match no row, and so let every row pass."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterator

from catalog_adapter.runtime.document import Place
from catalog_adapter.runtime.parameters import PARAMETER, Filler
from dqdl.syntax.tree import Ruleset
from dqdl.validation.statements import sql_in, statements_in

_QUOTED = re.compile(r"'[:$](\w+)'")


def refuse_parameters(ruleset: Ruleset, filler: Filler, place: Place, advice: str) -> None:
    """Add a mistake for each parameter that the rules name. `advice` may hold {name}."""
    for written, name in dict(_mentions(ruleset, filler.parameters)).items():
        filler.mistakes.add(place, f"rules take no parameters, and these hold {written}", advice.format(name=name))


def _mentions(ruleset: Ruleset, declared: Collection[str]) -> Iterator[tuple[str, str]]:
    """Find the parameters that the rules name. In SQL an undeclared name counts too, as it does in a step."""
    yield from ((found[0], found[1]) for found in PARAMETER.finditer(str(ruleset)) if found[1] in declared)
    for rule in ruleset.leaves():
        for sql in sql_in(rule):
            yield from ((found[0], found[1]) for found in PARAMETER.finditer(sql.value) if found[1].isidentifier())
            yield from ((found[0], found[1]) for found in _QUOTED.finditer(sql.value) if found[1] in declared)
        if any(":" in sql.value for sql in sql_in(rule)):  # which spares most rulesets the parser
            yield from ((f":{name}", name) for statement in statements_in(rule) for name in statement.placeholders)
