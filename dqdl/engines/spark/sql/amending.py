"""Spark SQL for each amendment that analysis has found in a statement.

An amendment marks a place where `dqdl.sql` adds a meaning that Spark lacks: odd values, a text file's own characters,
or the guards of a job's step.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from itertools import pairwise

from sqlglot import exp
from sqlglot.tokenizer_core import Token, TokenType

from dqdl.engines.spark.faults import raising
from dqdl.engines.spark.literals import quoted, text
from dqdl.engines.spark.sql.rewrites import Rewrite, span_of
from dqdl.errors import RuleError
from dqdl.sql.values.amendments import Amendments, LossGuard, OddMatch, Use, Way
from dqdl.sql.values.losses import FRACTION
from dqdl.sql.values.texts import key_pattern

WRITTEN = "_dqdl_written "  # before a column's name, for the column with its characters
_TRIES = {"+": "try_add", "-": "try_subtract", "*": "try_multiply"}


def rewrites(found: Amendments, tokens: Sequence[Token], *, has_text: bool) -> Iterator[Rewrite]:
    """A part of the statement may have been analysed more than once, and is changed only once."""
    changes: dict[object, Rewrite] = {}
    for use in found.uses.values():
        if (way := _way(use, has_text and use.has_text)) == "key" or (way == "value" and not use.is_mixed):
            continue
        if use.node is None:
            raise RuleError(f'on Spark, SQL must name "{use.name}" where it needs its type, as it has odd values')
        changes[span_of(use.node)] = Rewrite(span_of(use.node), partial(_column, use, way))
    for node, standard in found.literals:
        changes[span_of(node)] = Rewrite(span_of(node), partial(_replacement, text(standard)))
    for node, kind, is_widened in found.coercions:
        if is_widened:
            changes[span_of(node), "cast"] = Rewrite(span_of(node), f"CAST({{}} AS {kind})".format)
    operators = {id(guard.node): guard for guard in found.guards if guard.kind in _TRIES}
    inner = {id(each.unnest()) for guard in operators.values() for each in guard.operands}
    for guard in sorted(found.guards, key=lambda guard: guard.kind in ("text", "fraction")):
        span = span_of(guard.node)
        if guard.kind not in _TRIES:
            parts = [span_of(each) for each in guard.operands if guard.kind != "text"]
            changes[span, guard.kind] = Rewrite(span, partial(_guarded, guard), parts)
        elif id(guard.node) not in inner:
            changes[span, guard.kind] = _arithmetic(guard, operators)
    for node in {id(match.node): match.node for match in found.matches}.values():
        matches = {match.place: match for match in found.matches if match.node is node}
        values = node.this.expressions if isinstance(node.this, exp.Tuple) else [node.this]
        for place, match in matches.items():
            span = span_of(values[place])
            changes[span, "match"] = Rewrite(span, partial(_common_key, match, match.ours))
        span = span_of(node.args["query"])
        changes[span, "match"] = Rewrite(span, partial(_common_keys, matches, len(values)))
    for item, name in found.carried if has_text else ():
        end = _end_of_list(tokens, span_of(item)[1])
        changes[end, name] = Rewrite((end, end), partial(_before, f", {_written(item)} AS {quoted(WRITTEN + name)}"))
    return iter(changes.values())


def _way(use: Use, has_text: bool) -> Way:
    parent = use.node.parent if use.node is not None else None
    if not use.ways or (
        isinstance(parent, exp.Anonymous) and parent.name.lower() == "nullif" and parent.expressions[0] is use.node
    ):
        return "value"
    if len(use.ways) > 1:
        raise RuleError(
            f'on Spark, one mention of "{use.name}" cannot be both text and {use.type}; write each test out'
        )
    (way,) = use.ways
    return "string" if way == "written" and not has_text else way


def _column(use: Use, way: Way, name: str) -> str:
    if way == "written":
        assert use.node is not None
        return _written(use.node)
    if not use.is_mixed:
        return f"CAST({name} AS STRING)"
    is_value = text(rf"\A(?:{key_pattern(use.type)})\z")
    value = f"try_cast(IF({name} RLIKE {is_value}, {name}, NULL) AS {use.type})"
    return value if way == "value" else f"coalesce(CAST({value} AS STRING), {name})"


def _common_key(match: OddMatch, use: Use | None, name: str) -> str:
    """As `as_common_key`. A column with odd values comes as its key."""
    value = f"CAST({_column(use, 'value', name) if use else name} AS {match.type})"
    written = f"CAST({value}{' + 0' * match.type.is_floating} AS STRING)"
    return f"coalesce({written}, {name})" if use else written


def _common_keys(matches: Mapping[int, OddMatch], width: int, query: str) -> str:
    names = [f"_dqdl_{place}" for place in range(width)]
    keys = (
        _common_key(match, match.theirs, name) if (match := matches.get(place)) else name
        for place, name in enumerate(names)
    )
    return f"(SELECT {', '.join(keys)} FROM {query} AS _dqdl_in({', '.join(names)}))"


def _written(column: exp.Expr) -> str:
    return ".".join(map(quoted, filter(None, [column.text("table"), WRITTEN + column.name])))


def _replacement(new: str, old: str) -> str:
    return new


def _before(new: str, old: str) -> str:
    return f"{new} {old}"


def _end_of_list(tokens: Sequence[Token], start: int) -> int:
    """Return where the FROM starts that ends the SELECT list with this token."""
    depth = lowest = 0
    for previous, token in pairwise(tokens):
        if token.start > start:
            depth += (token.token_type is TokenType.L_PAREN) - (token.token_type is TokenType.R_PAREN)
            lowest = min(lowest, depth)
            if token.token_type is TokenType.FROM and depth == lowest and previous.token_type is not TokenType.DISTINCT:
                return token.start
    raise RuleError("on Spark, a SELECT that hands on the text of a column needs a FROM")


def _guarded(guard: LossGuard, whole: str, *operands: str) -> str:
    if guard.kind == "sum":
        return f"coalesce(try_{whole.lstrip()}, IF({whole} IS NULL, NULL, {raising(guard.message)}))"
    if guard.kind == "fraction":
        return f"IF({whole} RLIKE {text(FRACTION)}, {raising(guard.message, whole)}, {whole})"
    (value,) = operands or (whole,)
    checked = {"null": whole, "wrap": f"try_cast({value} AS {guard.type})", "text": f"CAST({value} AS {guard.type})"}
    is_given = f"trim({value}) != ''" if guard.reads_text else f"({value}) IS NOT NULL"
    stop = raising(guard.message, f"CAST({value} AS STRING)")
    return f"IF({is_given} AND ({checked[guard.kind]}) IS NULL, {stop}, {whole})"


def _arithmetic(top: LossGuard, operators: Mapping[int, LossGuard]) -> Rewrite:
    """One guard for `a * b + c` as a whole, since a guard repeats its operands and nested ones would multiply."""
    leaves: list[exp.Expr] = []

    def formats(node: exp.Expr) -> tuple[str, str]:
        """The expression with null for an overflow, and the arguments of a `concat` that shows it."""
        if (guard := operators.get(id(node.unnest()))) is None:
            leaves.append(node)
            return (f"({{{len(leaves) - 1}}})",) * 2
        (left, shown_left), (right, shown_right) = map(formats, guard.operands)
        tried = f"{_TRIES[guard.kind]}({left}, {right})" if guard.type.is_integral else f"({left} {guard.kind} {right})"
        shown = f"{shown_left}, ' {guard.kind} ', {shown_right}"
        return tried, f"'(', {shown}, ')'" if isinstance(node, exp.Paren) else shown

    tried, shown = formats(top.node)

    def change(whole: str, *values: str) -> str:
        is_null = " OR ".join(f"({value}) IS NULL" for value in values)
        stop = raising(top.message, f"concat({shown.format(*values)})")
        return f"coalesce({tried.format(*values)}, IF({is_null}, NULL, {stop}))"

    return Rewrite(span_of(top.node), change, list(map(span_of, leaves)))
