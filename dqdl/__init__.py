"""Run AWS Glue Data Quality rules (DQDL) on any table."""

from typing import TYPE_CHECKING

from dqdl.common.imports import lazy_exports
from dqdl.errors import DataQualityError as DataQualityError
from dqdl.errors import DqdlError as DqdlError
from dqdl.errors import HistoryError as HistoryError
from dqdl.errors import MissingExtraError as MissingExtraError
from dqdl.errors import RulesetError as RulesetError
from dqdl.errors import SourceError as SourceError
from dqdl.errors import UsageError as UsageError

if TYPE_CHECKING:
    from dqdl.backtests.replay import backtest as backtest
    from dqdl.evaluation import evaluate as evaluate
    from dqdl.history.store import History as History
    from dqdl.results.result import Result as Result
    from dqdl.sources.databases.sessions import one_snapshot as one_snapshot
    from dqdl.sources.reader import read as read
    from dqdl.storage.scratch import scratch_scope as scratch_scope
    from dqdl.syntax.tree import Ruleset as Ruleset
    from dqdl.validation import parse as parse
else:
    # Loaded on first use, so that parsing a ruleset does not pay for Polars.
    __getattr__, __dir__ = lazy_exports(__name__)
