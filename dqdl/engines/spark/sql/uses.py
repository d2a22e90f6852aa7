"""The places where a statement reads text in a way that Spark needs help with."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterator

from sqlglot import exp

from dqdl.engines.spark.sql.dates import PARSERS
from dqdl.sql.analysis.expressions import unwrapped
from dqdl.sql.functions.registry import SCALARS
from dqdl.sql.parsing import Statement
from dqdl.sql.values.types import BINARY, STRING
from dqdl.vocabulary.expressions import ISO_DATE

_ON_TEXT = (exp.Like, exp.ILike, exp.RegexpLike, exp.DPipe, exp.Substring, exp.StrPosition, exp.Overlay, exp.Trim)


def regexes(statement: Statement) -> Iterator[tuple[exp.Expr, exp.Expr]]:
    """Each pattern, with the text that it searches. Spark makes a regex of LIKE too."""
    for node in statement.tree.walk():
        is_call = isinstance(node, exp.Anonymous) and re.fullmatch("rlike|regexp.*|split", node.name.lower())
        if is_call and len(node.expressions) > 1:
            yield unwrapped(node.expressions[1]), node.expressions[0]
        elif isinstance(node, exp.RegexpLike):
            yield unwrapped(node.expression), node.this
        elif isinstance(node, exp.Like | exp.ILike) and (pattern := literal(node.expression)):
            parts = ({"%": ".*", "_": "."}.get(each) or rf"\x{{{ord(each):x}}}" for each in pattern)
            yield exp.Literal.string(rf"(?s)\A{''.join(parts)}\z"), node.this


def as_text(statement: Statement, names: Collection[str]) -> list[exp.Column]:
    """Where these columns, named in lower case, go to something that takes text."""
    return [node for node in statement.tree.find_all(exp.Column) if node.name.lower() in names and _takes_text(node)]


def _takes_text(node: exp.Expr) -> bool:
    while isinstance(node.parent, exp.Paren):
        node = node.parent
    match parent := node.parent:
        case exp.Cast():
            return parent.to.is_type(*exp.DataType.TEXT_TYPES)
        case exp.In():
            texts = filter(None, map(literal, parent.expressions))
            return node is parent.this and not all(re.match(ISO_DATE, text) for text in texts)
        case exp.Anonymous() if parent.name.lower() in PARSERS:
            return len(parent.expressions) == 2
        case exp.Anonymous() if function := SCALARS.get(parent.name.lower()):
            wanted = function.takes[: (node.index or 0) + 1]
            return parent.name.lower() in ("concat", "concat_ws", "string") or (
                bool(wanted) and wanted[-1] in (STRING, BINARY)
            )
    return isinstance(parent, _ON_TEXT)


def literal(node: exp.Expr) -> str | None:
    node = unwrapped(node)
    return node.name if node.is_string or isinstance(node, exp.RawString) else None
