"""How a function is declared: its names, the types that its arguments are cast to, and its meaning.

The Python signature gives the number of arguments. The last declared type serves all further arguments.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import cached_property
from inspect import Parameter, signature
from typing import TypeVar

from dqdl.common.immutables import frozen
from dqdl.common.names import nearest
from dqdl.errors import RuleError
from dqdl.sql.values.coercion import ANY, coerced
from dqdl.sql.values.terms import Kernel, Term, apply, rowwise
from dqdl.sql.values.types import Type

_Build = TypeVar("_Build", bound=Callable[..., Term])
_Kernel = TypeVar("_Kernel", bound=Kernel)
_Python = TypeVar("_Python", bound=Callable[..., object])
_UNREPEATABLE = {"monotonically_increasing_id", "rand", "randn", "random", "shuffle", "spark_partition_id", "uuid"}


@frozen
class Over:
    """The rows that an aggregate or window function is applied to."""

    distinct: bool = False
    only: Term | None = None
    window: Term | None = None
    ignore_nulls: bool = False
    descending: bool = False

    def __call__(self, name: str, kind: Type, *args: Term, suffix: str = "") -> Term:
        """Return a call of DuckDB's own function on these rows."""
        clauses = {"FILTER (WHERE {})": self.only, "OVER {}": self.window}
        slots = ", ".join("{}" for _ in args)
        written = " ".join(clause for clause, term in clauses.items() if term)
        sql = f"CAST({name}({'DISTINCT ' * self.distinct}{slots} {suffix}) {written} AS {kind.duckdb})"
        operation = () if self.window or suffix else ("aggregate", name, self.distinct, self.only is not None)
        return apply(kind, [*args, *filter(None, clauses.values())], sql=sql, operation=operation)


@frozen
class Function:
    takes: Sequence[Type]
    build: Callable[..., Term]
    signed_by: Callable[..., object]

    @cached_property
    def _parameters(self) -> list[Parameter]:
        return list(signature(self.signed_by).parameters.values())

    def __call__(self, name: str, args: Sequence[Term], *context: Over) -> Term:
        parameters = self._parameters[len(context) :]
        named = [each for each in parameters if each.kind != Parameter.VAR_POSITIONAL]
        fewest = sum(each.default is Parameter.empty for each in named)
        if len(args) < fewest or len(args) > len(named) == len(parameters):
            counts = (
                f"{fewest} or more"
                if len(named) < len(parameters)
                else " to ".join(map(str, sorted({fewest, len(named)})))
            )
            raise RuleError(f"{name}() takes {counts} argument{'s' * (counts != '1')}, not {len(args)}")
        wanted = [*self.takes, *[self.takes[-1] if self.takes else ANY] * len(args)]
        label = f"{name}()" if name.isidentifier() and name not in ("and", "or", "not") else name.upper()
        return self.build(*context, *(coerced(arg, kind, label) for arg, kind in zip(args, wanted, strict=False)))


SCALARS: dict[str, Function] = {}
AGGREGATES: dict[str, Function] = {}
WINDOW_FUNCTIONS: dict[str, Function] = {}


def call(name: str, *args: Term) -> Term:
    return SCALARS[name](name, args)


def known_names() -> list[str]:
    return [*SCALARS, *AGGREGATES, *WINDOW_FUNCTIONS]


def check_name(name: str) -> None:
    if name in _UNREPEATABLE:
        raise RuleError(f"{name}() is not supported, since its answer differs from run to run")
    if name not in SCALARS:
        guess = nearest(name, (known for known in known_names() if known[0] == name[0]))
        hint = f"; did you mean {guess}()?" if guess else ""
        raise RuleError(f"the function {name}() is unknown or not supported here{hint}")


def function(names: str, *takes: Type, among: dict[str, Function] = SCALARS) -> Callable[[_Build], _Build]:
    """Declare a function of terms. Those of AGGREGATES and WINDOW_FUNCTIONS get an `Over` first."""

    def declare(build: _Build) -> _Build:
        among.update(dict.fromkeys(names.split(), Function(takes, build, build)))
        return build

    return declare


def kernel(names: str, *takes: Type, returns: Type, sql: str | None = None) -> Callable[[_Kernel], _Kernel]:
    """Declare a function of Polars expressions, whose result always has one type."""

    def declare(body: _Kernel) -> _Kernel:
        def build(*args: Term) -> Term:
            return apply(returns, args, body, sql, operation=(names.split()[0],))

        SCALARS.update(dict.fromkeys(names.split(), Function(takes, build, body)))
        return body

    return declare


def per_row(names: str, *takes: Type, returns: Type) -> Callable[[_Python], _Python]:
    """Declare a function of Python values. It is slow, so it is for what Polars cannot say."""

    def declare(body: _Python) -> _Python:
        lifted = rowwise(body, returns)
        SCALARS.update(dict.fromkeys(names.split(), Function(takes, lambda *args: apply(returns, args, lifted), body)))
        return body

    return declare
