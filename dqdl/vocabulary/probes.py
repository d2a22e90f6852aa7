"""Counts that show what a rule's SQL passed over. Analysis of the SQL proposes them, and any engine answers them."""

from __future__ import annotations

from typing import Literal

from dqdl.common.immutables import frozen
from dqdl.vocabulary.requests import Count, QueryRows

SqlRole = Literal["condition", "number", "rows"]  # what a rule takes from its SQL
Counting = Count | QueryRows  # a query gives one number


@frozen
class SqlProbe:
    """If its `count` is not 0, the rule gets the note."""

    count: Counting | None  # None where no query can count them
    noun: str
    note: str  # its first {} stands for the count with its noun
    only_if: Counting | None = None  # a cheaper count, which is 0 only if `count` is
