"""What a cache of states must know of a request: its name, and whether its state can be kept at all."""

from __future__ import annotations

import hashlib
import json
from collections.abc import Callable
from dataclasses import fields, is_dataclass
from enum import Enum
from typing import Any

from dqdl.vocabulary import requests as rq
from dqdl.vocabulary.expressions import SqlCondition
from dqdl.vocabulary.requests import Request
from dqdl.vocabulary.states import to_stored


def digest(request: Request[Any]) -> str:
    """Return a name for the request that is the same in every process.

    A rule puts the run's time into its requests as a constant, so those get a new name at each run.
    The name says nothing of the columns' types or of how the files are read.
    """
    return hashlib.sha256(json.dumps(_outline(request)).encode()).hexdigest()


def _outline(part: object) -> object:
    if is_dataclass(part):
        return {type(part).__name__: [_outline(getattr(part, each.name)) for each in fields(part) if each.init]}
    if isinstance(part, tuple):
        return list(map(_outline, part))
    return part.name if isinstance(part, Enum) else to_stored(part)


def depends_on_own_rows(request: Request[Any], is_of_its_row: Callable[[str], bool] = lambda sql: False) -> bool:
    """Return whether the request's state over some rows is the same whatever else the table or the run holds.

    Only then do the states of a table's parts merge into its own. `is_of_its_row` says whether a SQL condition has
    no subquery and does not read the clock.
    """
    return not isinstance(request.bare, rq.QueryRows | rq.Remember) and all(
        is_of_its_row(part.text) if isinstance(part, SqlCondition) else part.is_of_its_row
        for expression in request.expressions
        for part in expression.walk()
    )
