"""Finds the rule types, so that adding one is adding a file."""

from __future__ import annotations

import importlib
import pkgutil
from collections.abc import Iterator, Mapping
from functools import cache

from dqdl.rules import types
from dqdl.rules.base import RuleType


@cache
def rule_types() -> Mapping[str, RuleType]:
    for module in pkgutil.iter_modules(types.__path__):
        importlib.import_module(f"{types.__name__}.{module.name}")
    found = {cls.name: cls() for cls in _descendants(RuleType.__subclasses__()) if "name" in vars(cls)}
    return dict(sorted(found.items()))


def _descendants(classes: list[type[RuleType]]) -> Iterator[type[RuleType]]:
    for cls in classes:
        yield cls
        yield from _descendants(cls.__subclasses__())
