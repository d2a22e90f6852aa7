"""Finds the rule types, so that adding one is adding a file."""

from __future__ import annotations

import importlib
import pkgutil
from collections.abc import Iterator, Mapping
from functools import cache

from dqdl.rules.base import RuleType
from dqdl.rules.signature import Role
from dqdl.syntax.tree import Parameter, Rule


@cache
def rule_types() -> Mapping[str, RuleType]:
    """Return the rule types by name.

    The files are imported on first use and not before, since a type that is made of others looks them up here.
    """
    types = importlib.import_module("dqdl.rules.types")
    for module in pkgutil.iter_modules(types.__path__):
        importlib.import_module(f"{types.__name__}.{module.name}")
    found = {cls.name: cls() for cls in _descendants(RuleType.__subclasses__()) if "name" in vars(cls)}
    return dict(sorted(found.items()))


def parameters_in_role(rule: Rule, role: Role) -> list[Parameter]:
    slots = rule_types()[rule.type].signature.parameters
    return [each for at, each in enumerate(rule.parameters) if slots[min(at, len(slots) - 1)].role is role]


def _descendants(classes: list[type[RuleType]]) -> Iterator[type[RuleType]]:
    for cls in classes:
        yield cls
        yield from _descendants(cls.__subclasses__())
