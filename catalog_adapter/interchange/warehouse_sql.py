"""Rewrites a check's own SQL as Spark's, with guards for the rows on which the warehouse would stop.

A warehouse stops at a division by zero or a failed cast. Spark gives null, and a check passes a null. So each such
operation gets a guard, which finds those rows and becomes a rule of its own.
"""

from __future__ import annotations

import re
from collections.abc import Collection, Iterator
from typing import NamedTuple

import sqlglot
from sqlglot import exp
from sqlglot.tokenizer_core import TokenType

from catalog_adapter.interchange.constructs import (
    Writer,
    cast_type,
    is_part_of_date,
    is_time,
    is_valid_time,
    may_be_zero,
)
from catalog_adapter.interchange.translations import NotCarried, both

GUARD = "the rows on which its SQL would be an error"  # ends the origin of a guard's rule
_NEVER_STOP = ("spark", "spark2", "hive", "mysql", "sqlite")  # Databricks is in ANSI mode by default


class SparkSql(NamedTuple):
    text: str
    guards: list[str]  # conditions for an expression, and queries that count rows for a query


def quoted(name: object, dialect: str) -> str:
    """Return a name as the dialect quotes it. In some, a word in double quotes is text."""
    return exp.to_identifier(str(name), quoted=True).sql(dialect)


def dialect_name(dialect: str) -> str:
    """Return the name without any settings, such as a version."""
    return dialect.partition(",")[0].strip()


def in_spark_sql(text: object, dialect: str, own_names: Collection[str] = ()) -> SparkSql:
    """Return a warehouse's SQL as Spark's, or raise `NotCarried` unless it is known to keep its meaning.

    A table that has one of the `own_names`, which are in lower case, becomes `primary`.
    """
    if "{{" in (text := str(text)) or "{%" in text:
        raise NotCarried("its SQL has Jinja in it")
    write = Writer(dialect_name(dialect))
    try:
        (tree,) = filter(None, sqlglot.parse(text, read=dialect))
        renamed = _rename(tree, own_names)
        if write.dialect == "duckdb" and _has_tilde(text):
            _require_anchors(tree)
        written = _as_given(text, dialect, renamed) if write.is_spark else write(tree)
        guards = list(dict.fromkeys(_guards(tree, write)))
    except (sqlglot.errors.SqlglotError, ValueError):
        raise NotCarried(f"its SQL cannot be read as {dialect}'s and written as Spark's") from None
    _require_known_functions(written)
    return SparkSql(written, guards)


def _rename(tree: exp.Expr, own_names: Collection[str]) -> dict[int, bool]:
    """Make our table `primary`. Return where each mention starts in the text, and whether it had an alias."""
    ours = set(own_names) - {each.alias.lower() for each in tree.find_all(exp.CTE)}
    renamed = {}
    for table in list(tree.find_all(exp.Table)):
        if not table.db and table.name.lower() in ours:
            renamed[table.this.meta["start"]] = bool(table.alias)
            table.set("alias", table.args.get("alias") or exp.TableAlias(this=table.this.copy()))
            table.set("this", exp.var("primary"))
    return renamed


def _as_given(text: str, dialect: str, renamed: dict[int, bool]) -> str:
    """Return SQL that is Spark's already, less its comments. A round trip through sqlglot would change `datediff`."""
    pieces, end = [], 0
    for token in sqlglot.tokenize(text, read=dialect):
        word = text[token.start : token.end + 1]
        if token.start in renamed:
            word = "primary" if renamed[token.start] else f"primary as {word}"
        if token.token_type != TokenType.SEMICOLON and token.start >= end:
            pieces.append(" " * (token.start > end) + word)
        end = token.end + 1
    return "".join(pieces).strip()


def _has_tilde(text: str) -> bool:
    tokens = sqlglot.tokenize(text, read="duckdb")
    return any(each.text in ("~", "!~") and each.token_type != TokenType.STRING for each in tokens)


def _require_anchors(tree: exp.Expr) -> None:
    """DuckDB's `~` matches the whole text before version 2, and any part of it since."""
    for match in tree.find_all(exp.RegexpLike):
        outline, count = match.expression.name, 1
        while count:
            outline, count = re.subn(r"\\.|\([^()\\]*\)", "x", outline)
        if not re.fullmatch(r"\^[^|]*\$", outline):
            raise NotCarried("its SQL has ~, whose meaning depends on DuckDB's version; put ^ and $ round the regex")


def _require_known_functions(text: str) -> None:
    from dqdl.sql.functions.registry import check_name, known_names
    from dqdl.sql.parser import parse_statement

    statement = parse_statement(text, is_condition=not re.match(r"(?i)\s*(select|with)\b", text))
    for function in sorted(statement.functions.difference(known_names())):
        check_name(function)


def _guards(tree: exp.Expr, write: Writer) -> Iterator[str]:
    for node in () if write.dialect in _NEVER_STOP else tree.walk():
        if stops := _stops(node, write):
            condition = both(*reversed(list(_reached(node, write))), stops)
            select = node.find_ancestor(exp.Select)
            yield _counted(condition, node, select, write) if select else condition


def _stops(node: exp.Expr, write: Writer) -> str | None:
    """Return the condition under which an operation is an error in the warehouse."""
    if isinstance(node, exp.Div | exp.Mod | exp.IntDiv):
        is_total = node.args.get("safe") or (isinstance(node, exp.Div) and write.dialect == "duckdb")
        if not is_total and may_be_zero(node.right):
            return f"{write.term(node.right)} = 0 and {write.term(node.left)} is not null"
    elif isinstance(node, exp.Ln | exp.Log | exp.Sqrt):
        value = write.term(node.args.get("expression") or node.this)
        if not write.is_spark:
            return f"{value} {'<' if isinstance(node, exp.Sqrt) else '<='} 0"
    elif isinstance(node, exp.Cast | exp.Date | exp.TsOrDsToDate) and not node.args.get("safe"):
        kind, value = cast_type(node), write.term(node.this)
        if not (kind.is_type(*exp.DataType.TEXT_TYPES) or (is_time(kind) and is_valid_time(node.this))):
            lenient = f" or {is_part_of_date(value)}" * (is_time(kind) and not write.is_spark)
            return f"{value} is not null and {write(node)} is null{lenient}"
    return None


def _reached(node: exp.Expr, write: Writer) -> Iterator[str]:
    """Yield the conditions under which an operation is evaluated, as in `n = 0 or total / n > 1`."""

    def holds(branch: exp.Expr) -> str:
        subject = (
            branch.parent.args.get("this") if isinstance(branch.parent, exp.Case) and branch.index is not None else None
        )
        test = f"{write.term(subject)} = {write.term(branch.this)}" if subject else write(branch.this)
        return f"coalesce({test}, false)"

    while (outer := node.parent) and not isinstance(outer, exp.Select):
        key = node.arg_key
        if isinstance(outer, exp.And) and key == "expression":
            yield f"coalesce({write(outer.left)}, true)"
        elif isinstance(outer, exp.Or) and key == "expression":
            yield f"not coalesce({write(outer.left)}, false)"
        elif isinstance(outer, exp.If) and key != "this":
            yield "not " * (key == "false") + holds(outer)
        elif isinstance(outer, exp.Case) and key != "this":
            yield from (f"not {holds(each)}" for each in outer.args["ifs"][: node.index])
        elif isinstance(outer, exp.Coalesce) and key != "this":
            yield from (f"{write.term(each)} is null" for each in (outer.this, *outer.expressions[: node.index]))
        elif isinstance(outer, exp.AggFunc | exp.Window):  # what is outside it is not a condition on one row
            if isinstance(kept := outer.parent, exp.Filter):
                yield write(kept.expression.this)
            return
        node = outer


def _counted(condition: str, node: exp.Expr, select: exp.Expr, write: Writer) -> str:
    """Return a query that counts the rows, or the groups, of a select that meet a guard's condition."""
    clause = node
    while clause.parent and clause.parent is not select:
        clause = clause.parent
    root = node.root()
    if clause.arg_key not in ("expressions", "where", "having", "group") or not _stands_alone(select):
        raise NotCarried(f"its SQL has {node.sql(write.dialect)} where an error would become a null unseen")
    holder = node.find_ancestor(exp.AggFunc, exp.Filter, exp.Window, exp.Select)
    is_in_aggregate = isinstance(holder, exp.AggFunc | exp.Filter) and not isinstance(holder.parent, exp.Window)
    is_of_groups = clause.arg_key in ("expressions", "having") and not is_in_aggregate
    kept = ["from_", "joins"] + ["where"] * (clause.arg_key != "where")
    if is_of_groups:  # `group by` may refer to what is selected
        kept += ["expressions", "group"] + ["having"] * (clause.arg_key != "having")
    rows = exp.Select(**{key: part for key, part in select.copy().args.items() if key in kept})
    rows.append("expressions", exp.Var(this=f"{condition} as is_error"))
    tables = root.args.get("with_")
    return f"{write(tables) + ' ' if tables else ''}select count(*) from ({write(rows)}) where is_error"


def _stands_alone(select: exp.Expr) -> bool:
    """Tell whether a select can run without those around it, given the tables of the outermost `with`."""
    root, node = select.root(), select
    while outer := node.parent:
        is_table = node.arg_key in ("from_", "with_", "joins")
        if isinstance(outer, exp.Join) and node.arg_key != "this":
            return False
        if node.args.get("with_") or (isinstance(outer, exp.Select) and outer.args.get("from_") and not is_table):
            return False
        node = outer
    return isinstance(root, exp.Query)
