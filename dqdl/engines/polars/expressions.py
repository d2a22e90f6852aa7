"""Row expressions as Polars expressions."""

from __future__ import annotations

import operator
from collections.abc import Callable

import polars as pl

from dqdl.engines.polars.conversions import convert
from dqdl.engines.polars.types import is_text_in_disguise, to_polars
from dqdl.regexes import columns as regexes
from dqdl.sources.columns import instance
from dqdl.sources.table import Table
from dqdl.vocabulary import expressions as ex
from dqdl.vocabulary.expressions import Expr, View

_COMPARISONS: dict[str, Callable[[pl.Expr, pl.Expr], pl.Expr]] = {
    "=": operator.eq,
    ">": operator.gt,
    ">=": operator.ge,
    "<": operator.lt,
    "<=": operator.le,
}
_ON_TEXT: dict[str, Callable[[pl.Expr], pl.Expr]] = {
    "length": lambda text: text.str.len_chars().cast(pl.Int32),
    "lower": lambda text: text.str.to_lowercase(),
    "trim": lambda text: text.str.strip_chars(),
}
_OF_ITS_ROW = (
    *(ex.Field, ex.Constant, ex.Compare, ex.IsIn, ex.IsNull, ex.IsTrue, ex.Not, ex.All, ex.Any, ex.Choose),
    *(ex.OnText, ex.Matches, ex.Replace, ex.Convert),
)


def is_of_its_row(expression: Expr) -> bool:
    """Whether its value follows from its operands' values alone."""
    return isinstance(expression, _OF_ITS_ROW)


def viewed(table: Table, name: str, view: View) -> pl.Expr:
    views = {View.WRITTEN: table.written, View.PLAIN: table.plain, View.USUAL: table.usual_value, View.KEY: table.key}
    return views.get(view, table.value)(name)


class Translator:
    """Translates for one table. `look_up` gives what depends on more than a row's own values."""

    def __init__(self, table: Table, look_up: Callable[[Expr], pl.Expr]) -> None:
        self._table = table
        self._look_up = look_up
        self.known: dict[Expr, pl.Expr] = {}

    def __call__(self, expression: Expr) -> pl.Expr:
        if expression not in self.known:
            self.known[expression] = self._translate(expression)
        return self.known[expression]

    def _translate(self, expression: Expr) -> pl.Expr:
        match expression:
            case ex.Field():
                return self._field(expression)
            case ex.Constant(value, held):
                return pl.lit(value, to_polars(held))
            case ex.Compare(left, comparison, right):
                return _COMPARISONS[comparison](self(left), self(right))
            case ex.IsIn(operand, values, held):
                return self(operand).is_in(pl.Series(values, dtype=to_polars(held)).implode())
            case ex.IsNull(operand):
                return self(operand).is_null()
            case ex.IsTrue(operand):
                return self(operand).fill_null(value=False)
            case ex.Not(operand):
                return ~self(operand)
            case ex.All(operands):
                return pl.all_horizontal(map(self, operands)) if operands else pl.lit(value=True)
            case ex.Any(operands):
                return pl.any_horizontal(map(self, operands)) if operands else pl.lit(value=False)
            case ex.Choose(condition, then, otherwise):
                return pl.when(self(condition)).then(self(then)).otherwise(self(otherwise))
            case ex.OnText(function, operand):
                return _ON_TEXT[function](self(operand))
            case ex.Matches(operand, pattern):
                return regexes.matches(self(operand), pattern, whole=True)
            case ex.Replace(operand, pattern, replacement):
                return regexes.replace_all(self(operand), pattern, replacement)
            case ex.Convert(operand, source, target):
                return convert(self(operand), source, target)
        return self._look_up(expression)

    def _field(self, field: ex.Field) -> pl.Expr:
        if field.view is not View.VALUE:
            return viewed(self._table, field.column, field.view)
        value, dtype = self._table.value(field.column), self._table.dtype(field.column)
        for name in field.path:
            assert isinstance(dtype, pl.Struct)
            inner = dtype.to_schema()
            value, dtype = value.struct[list(inner).index(name)], instance(inner[name])
        return value.cast(pl.String) if is_text_in_disguise(dtype) else value
