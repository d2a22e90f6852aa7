"""What a gate's rules ask of the job around them."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence

from catalog_adapter.catalog.mentions import names_in
from catalog_adapter.catalog.names import is_table_name
from dqdl.rules.registry import parameters_in_role
from dqdl.rules.signature import Role
from dqdl.syntax.tree import Rule, Ruleset
from dqdl.verdicts.rule_results import severity
from dqdl.vocabulary.expressions import PRIMARY


def quarantines_rows(ruleset: Ruleset) -> bool:
    return any(severity(rule, ruleset.labels_of(rule)) == "quarantine" for rule in ruleset.rules)


def aliases_in(leaves: Sequence[Rule], nodes: Iterable[str]) -> list[str]:
    """Return the nodes and catalog tables that rules name: alone, in SQL, or as in `customers.id`."""
    named = {name.lower() for leaf in leaves for name in names_in(leaf)}
    texts = " ".join(each.value for leaf in leaves for each in parameters_in_role(leaf, Role.TEXT)).lower()
    used = {node for node in nodes if node in named or re.search(rf"(?<![\w.-]){re.escape(node)}\.", texts)}
    return sorted(used.union(filter(is_table_name, named)) - {PRIMARY})
