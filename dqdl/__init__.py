"""Run AWS Glue Data Quality rules (DQDL) on any table."""

from importlib import import_module
from typing import TYPE_CHECKING

from dqdl.errors import (
    DataQualityError,
    DqdlError,
    HistoryError,
    MissingExtraError,
    RulesetError,
    SourceError,
    UsageError,
)

if TYPE_CHECKING:
    from dqdl.evaluation import evaluate
    from dqdl.history.store import History
    from dqdl.result import Result
    from dqdl.sources.reading import read
    from dqdl.syntax.tree import Ruleset
    from dqdl.validation import parse

__all__ = [
    "DataQualityError",
    "DqdlError",
    "History",
    "HistoryError",
    "MissingExtraError",
    "Result",
    "Ruleset",
    "RulesetError",
    "SourceError",
    "UsageError",
    "evaluate",
    "parse",
    "read",
]

# Loaded on first use, so that parsing a ruleset does not pay for Polars.
_HOMES = {
    "History": "dqdl.history.store",
    "Result": "dqdl.result",
    "Ruleset": "dqdl.syntax.tree",
    "evaluate": "dqdl.evaluation",
    "parse": "dqdl.validation",
    "read": "dqdl.sources.reading",
}

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        if name not in _HOMES:
            raise AttributeError(f"module 'dqdl' has no attribute {name!r}")
        return getattr(import_module(_HOMES[name]), name)

    def __dir__() -> list[str]:
        return __all__
