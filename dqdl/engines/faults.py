"""Fault isolation: whatever goes wrong for one rule must spare the others."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, NamedTuple, TypeVar

from dqdl.errors import RuleError
from dqdl.vocabulary.table import TableInfo

Asked = TypeVar("Asked")


class Faults(NamedTuple):
    """How one engine's library fails."""

    raised: tuple[type[BaseException], ...]
    as_rule_error: Callable[[Any], RuleError]  # it raises again an error that ends the run
    is_ours: Callable[[Any], bool] = lambda error: False  # a RuleError that the library has wrapped in its own


class FaultIsolator:
    def __init__(self, tables: Iterable[TableInfo], faults: Faults) -> None:
        self._unchecked, self._faults = list(tables), faults

    def __call__(
        self, requests: Sequence[Asked], answer: Callable[[Sequence[Asked]], Mapping[Asked, object]]
    ) -> dict[Asked, object]:
        """Answer the requests together. One that breaks the pass is found by halving, and gets a RuleError."""
        try:
            return dict(answer(requests)) if requests else {}
        except self._faults.raised as error:
            failure = self._faults.as_rule_error(error)
            while self._unchecked and not (isinstance(error, RuleError) or self._faults.is_ours(error)):
                self._unchecked.pop(0).require_readable()
        if len(requests) == 1:
            return {requests[0]: failure}
        return self(requests[: len(requests) // 2], answer) | self(requests[len(requests) // 2 :], answer)
