"""Names for states. A name covers all that a state depends on, so a state under the same name can be reused.

That is the file's stamp, the way it is read and the request's `digest`. Only a request that `depends_on_own_rows` has
its state stored.
"""

from __future__ import annotations

import hashlib
import json
import time
import uuid
from collections.abc import Iterator, Mapping
from dataclasses import fields, is_dataclass
from datetime import date, timedelta
from datetime import time as time_of_day
from decimal import Decimal
from functools import cache
from typing import Any

import polars as pl

from dqdl.common.version import VERSION
from dqdl.engines.polars.expressions import viewed
from dqdl.sources.parts import Part
from dqdl.sources.table import Table
from dqdl.storage.file_systems import settled_at
from dqdl.storage.listing import is_s3
from dqdl.vocabulary.digests import digest
from dqdl.vocabulary.expressions import Expr, Field, InTable, SqlCondition, View, expressions_in
from dqdl.vocabulary.requests import Request

_PLAIN = (type(None), int, float, str, Decimal, date, time_of_day, timedelta, uuid.UUID, pl.DataType)
_LONGEST_WAIT_SECONDS = 0.05


class NotReusableError(Exception):
    """A request cannot be answered from states this time, and goes to the whole table."""


CACHE_FAULTS = (NotReusableError, OSError)


@cache
def versions() -> tuple[str, ...]:
    return VERSION, pl.__version__


def name_of(*plain: object) -> str:
    return hashlib.sha256(json.dumps(plain).encode()).hexdigest()[:32]


class Namer:
    """Names the parts of a run's tables, and the requests on them."""

    def __init__(self, tables: Mapping[str, Table]) -> None:
        self._tables = tables
        self._outlines: dict[int, tuple[object, object]] = {}  # parts share most of their recipes
        self._columns: dict[tuple[str, str, View | None], str] = {}
        self._parts: dict[str, list[str]] = {}

    def parts(self, alias: str) -> list[str]:
        """Return a name for each part of a table. One that cannot be proved unchanged gets a new name each time."""
        if alias not in self._parts:
            if (parts := self._tables[alias].parts) is None:
                raise NotReusableError
            self._parts[alias] = [self._part(part) for part in parts]
        return self._parts[alias]

    def request(self, request: Request[Any]) -> str:
        """Return a name that also covers how the request's columns are read now, and the other tables that it uses."""
        inputs = {name for expression in request.expressions for name in self._inputs(request.table, expression)}
        return name_of(digest(request), sorted(inputs))

    def expression(self, test: pl.Expr) -> str:
        """Return a name for an expression on the stored columns."""
        return name_of(self._outline(test))

    def forget_columns(self) -> None:
        """Look at the columns again, since their inferred types may have changed."""
        self._columns.clear()

    def _part(self, part: Part) -> str:
        file = part.file
        if file.stamp is None or not (is_s3(file.uri) or _has_settled(file.stamp, file.listed)):
            return uuid.uuid4().hex
        return name_of(file.uri, file.stamp, self._outline(part.recipe))

    def _inputs(self, alias: str, expression: Expr) -> Iterator[str]:
        match expression:
            case Field(name, view=view):
                yield self._column(alias, name, view)
            case SqlCondition(text):
                from dqdl.sql.parser import parse_predicate

                for name in parse_predicate(text).columns_among(self._tables[alias].columns):
                    yield self._column(alias, name, None)
            case InTable(ours, other, theirs):
                yield name_of(other, self.parts(other))
                for table, values in ((alias, ours), (other, theirs)):
                    yield from (name for value in values for name in self._inputs(table, value))
            case _:
                yield from (name for inner in expressions_in(expression) for name in self._inputs(alias, inner))

    def _column(self, alias: str, name: str, view: View | None) -> str:
        """With no view it is SQL that reads the column, and SQL looks at all that is known of it."""
        if (alias, name, view) not in self._columns:
            table = self._tables[alias]
            how = viewed(table, name, view) if view else table.interpretation(name)
            outline = self._outline((table.stored_schema[name], how))
            self._columns[alias, name, view] = name_of(alias, name, view and view.name, outline)
        return self._columns[alias, name, view]

    def _outline(self, value: object) -> object:
        if isinstance(value, _PLAIN):
            return repr(value)
        if id(value) not in self._outlines:
            self._outlines[id(value)] = value, name_of(type(value).__name__, self._inside(value))
        return self._outlines[id(value)][1]

    def _inside(self, value: object) -> object:
        if isinstance(value, pl.Expr):
            try:
                value = value.meta.serialize()
            except pl.exceptions.PolarsError:  # it calls a Python function that cannot be pickled
                raise NotReusableError from None
        if isinstance(value, bytes):
            return hashlib.sha256(value).hexdigest()
        if is_dataclass(value):
            return [self._outline(getattr(value, each.name)) for each in fields(value)]
        if isinstance(value, Mapping):
            return [[self._outline(key), self._outline(each)] for key, each in value.items()]
        if isinstance(value, frozenset):
            return sorted(map(str, map(self._outline, value)))
        if isinstance(value, list | tuple):
            return list(map(self._outline, value))
        raise NotReusableError


def _has_settled(stamp: str, listed: float) -> bool:
    """Return whether a write from now on would change the stamp. Within one tick of the disk's clock it would not.

    A short tick is waited out. A long one must have passed when the file was listed, as it may be copied then.
    """
    settled, tick = settled_at(stamp)
    if tick > _LONGEST_WAIT_SECONDS:
        return settled <= listed
    time.sleep(min(tick, max(0.0, settled - time.time())))
    return True
