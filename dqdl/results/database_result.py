"""What the checks of a database's tables found."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from dqdl.common.immutables import frozen
from dqdl.common.numbers import counted
from dqdl.results.result import Result
from dqdl.verdicts.rule_results import Status


class TableResult(NamedTuple):
    name: str
    result: Result | None  # detached; None if the table could not be checked
    error: str = ""

    @property
    def status(self) -> Status:
        if self.result is None:
            return Status.ERROR
        if not self.result.passed:
            return Status.FAIL
        return Status.PASS if all(rule.passed for rule in self.result.rules) else Status.WARN

    @property
    def summary(self) -> str:
        return self.error.partition("\n")[0] if self.result is None else self.result.summary


@frozen
class DatabaseResult:
    database: str
    tables: Sequence[TableResult]
    without_rules: Sequence[str]
    seconds: float

    @property
    def passed(self) -> bool:
        return not (self.count(Status.FAIL) or self.count(Status.ERROR))

    def __bool__(self) -> bool:
        return self.passed

    def count(self, status: Status) -> int:
        return sum(each.status is status for each in self.tables)

    @property
    def summary(self) -> str:
        passed = counted(self.count(Status.PASS) + self.count(Status.WARN), "table")
        parts = [f"{passed} passed", f"{self.count(Status.FAIL):,} failed"]
        parts += [f"{errors:,} could not be checked"] if (errors := self.count(Status.ERROR)) else []
        return ", ".join(parts + [f"{len(self.without_rules):,} without rules"] * bool(self.without_rules))
