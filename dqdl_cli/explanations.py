"""`--explain` and `--against`."""

from __future__ import annotations

import argparse
from dataclasses import replace
from typing import TYPE_CHECKING

from dqdl.errors import UsageError
from dqdl_cli import data

if TYPE_CHECKING:
    from catalog_adapter.catalog.check import OpenCheck
    from dqdl.results.result import Result
    from dqdl.vocabulary.engine import Progress
    from dqdl.vocabulary.table import TableInfo


def add_arguments(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("explanations")
    group.add_argument(
        "--explain",
        action=argparse.BooleanOptionalAction,
        help="say in which segments each failed rule's rows gather (default: up to about a million rows, and in HTML)",
    )
    group.add_argument(
        "--against",
        metavar="DATA",
        help="earlier data, to trace a failed RowCount, Sum, Mean or Completeness to the segments that moved it",
    )


class CheckExplainer:
    def __init__(self, arguments: argparse.Namespace) -> None:
        if arguments.against is not None and arguments.explain is False:
            raise UsageError("give --against or --no-explain, not both")
        self._arguments = arguments
        self.earlier: list[TableInfo] = []

    def open(self, check: OpenCheck) -> list[TableInfo]:
        """Open the earlier data before the check, so that a mistake in its name costs no run."""
        if self._arguments.against is not None:
            location = data.location(self._arguments, self._arguments.against)
            self.earlier = [check.locator.read(location._replace(partitions=None, where=None))]
        return self.earlier

    def explained(self, result: Result, progress: Progress) -> Result:
        if all(rule.passed for rule in result.rules):
            return result
        from dqdl.results.default_explanations import explained, is_affordable

        arguments = self._arguments
        if arguments.explain is False:
            return replace(result, explanations=())
        is_shown = arguments.format != "junit" or arguments.webhook_env or arguments.html
        if (
            arguments.explain
            or self.earlier
            or (is_shown and is_affordable(result, at_any_length=bool(arguments.html)))
        ):
            progress("explaining", 0)
            return explained(result, self.earlier)
        return result
