"""The first rows that fail each rule, for reports."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple, cast

from dqdl.errors import RuleError
from dqdl.verdicts.rule_results import RuleResult
from dqdl.vocabulary.engine import Engine
from dqdl.vocabulary.expressions import Field, RowNumber, View
from dqdl.vocabulary.requests import FirstRows


class SampleRow(NamedTuple):
    number: int | None  # its place in the table, from 1
    cells: Sequence[object]  # as stored, so a text file's are its characters


def failing_rows(
    engine: Engine, rules: Sequence[RuleResult], columns: Sequence[str], limit: int, *, longest: int = 200
) -> list[list[SampleRow]]:
    """Return up to `limit` rows for each rule, in one pass that ends when all have theirs.

    Text, bytes and lists are cut to their `longest` first characters or items.
    """
    values = (RowNumber(), *(Field(name, view=View.WRITTEN) for name in columns))
    requests = [
        FirstRows(values, min(limit, rule.blamed_count), longest, where=rule.blamed) if rule.blamed_count else None
        for rule in rules
    ]
    answers = engine.measure({request: None for request in requests if request})

    def rows(request: FirstRows | None) -> list[SampleRow]:
        if request is None or isinstance(answer := answers[request], RuleError):
            return []
        found = cast("Sequence[Sequence[object]]", answer)
        return [SampleRow(cast("int | None", row[0]), row[1:]) for row in found]

    return [rows(request) for request in requests]
