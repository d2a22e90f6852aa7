"""Run AWS Glue Data Quality rules (DQDL) on any table."""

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
from dqdl.exports import on_first_use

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
    "History": "history.store",
    "Result": "result",
    "Ruleset": "syntax.tree",
    "evaluate": "evaluation",
    "parse": "validation",
    "read": "sources.reading",
}

if not TYPE_CHECKING:
    __getattr__ = on_first_use(__name__, _HOMES)

    def __dir__() -> list[str]:
        return __all__
