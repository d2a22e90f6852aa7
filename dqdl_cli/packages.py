"""Finds our own packages even where a user has one of the same everyday name earlier on the path."""

from __future__ import annotations

import sys
from importlib.machinery import ModuleSpec, PathFinder
from pathlib import Path

_EVERYDAY_NAMES = ("reports", "recommender", "catalog_adapter")


class _BesideTheCommand:
    @staticmethod
    def find_spec(name: str, path: object = None, target: object = None) -> ModuleSpec | None:
        return PathFinder.find_spec(name, [str(Path(__file__).parents[1])]) if name in _EVERYDAY_NAMES else None


def prefer_our_packages() -> None:
    if not any(isinstance(finder, _BesideTheCommand) for finder in sys.meta_path):
        sys.meta_path.insert(0, _BesideTheCommand())
