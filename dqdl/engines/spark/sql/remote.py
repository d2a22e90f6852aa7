"""On Spark Connect, SQL is analysed by the caller's settings. It runs only where those cannot change its answer."""

from __future__ import annotations

from collections.abc import Mapping

from pyspark.sql import SparkSession
from sqlglot import exp

from dqdl.engines.spark.settings import ANSI, ZONE
from dqdl.engines.spark.sql.settings import SETTINGS
from dqdl.engines.spark.sql.uses import COMPARISONS
from dqdl.errors import RuleError
from dqdl.sql.parser import Statement
from dqdl.vocabulary.types import DataType, Kind

_UTC = ("utc", "etc/utc", "gmt", "z", "+00:00")
_NEUTRAL = (
    *(exp.And, exp.Or, exp.Not, exp.Paren, exp.Is, exp.Null, exp.Boolean, exp.Literal, exp.Like, exp.RegexpLike),
    *(exp.Select, exp.From, exp.Where, exp.Table, exp.TableAlias, exp.Star, exp.Alias, exp.Distinct, exp.Identifier),
    exp.Column,
)
_NEUTRAL_CALLS = ("count", "min", "max")


def require_same_meaning(spark: SparkSession, statement: Statement, types: Mapping[str, set[DataType]]) -> None:
    """`types` has those of the columns that the statement may read, by their names in lower case."""
    if any("${" in name for name in statement.names):
        raise RuleError("on Spark Connect, spark.sql.variable.substitute would change a name that holds ${")
    is_plain = all(_is_neutral(node, types) for node in statement.tree.walk())
    for name, wanted in SETTINGS.items():
        found = str(spark.conf.get(name))
        is_alike = found.lower() in (_UTC if name == ZONE else (wanted.lower(),))
        if not (is_alike or (is_plain and name in (ANSI, ZONE))):
            raise RuleError(f"on Spark Connect this SQL needs {name} to be {wanted}, and the session has {found}")


def _is_neutral(node: exp.Expr, types: Mapping[str, set[DataType]]) -> bool:
    """Whether it neither converts nor calculates."""
    if isinstance(node, COMPARISONS):
        kinds = {_kind(operand, types) for operand in node.iter_expressions()}
        return len(kinds) == 1 and None not in kinds
    if isinstance(node, exp.Column | exp.Star) and not isinstance(node.parent, exp.Is | exp.Anonymous):
        read = types.get(node.name.lower(), ()) if isinstance(node, exp.Column) else set().union(*types.values())
        return all(held.kind not in (Kind.TIMESTAMP, Kind.OTHER) for held in read)
    if isinstance(node, exp.Alias):
        return node.alias.lower() not in types  # or a name would no longer tell its type
    if isinstance(node, exp.Anonymous):
        return node.name.lower() in _NEUTRAL_CALLS
    return isinstance(node, _NEUTRAL) and not node.args.get("columns")


def _kind(operand: exp.Expr, types: Mapping[str, set[DataType]]) -> str | None:
    if isinstance(operand, exp.Literal | exp.Boolean):
        return "boolean" if isinstance(operand, exp.Boolean) else "string" if operand.is_string else "number"
    if not isinstance(operand, exp.Column) or len(found := types.get(operand.name.lower(), set())) != 1:
        return None
    (held,) = found
    return "number" if held.is_exact or held.name == "double" else None if held.name == "float" else held.name
