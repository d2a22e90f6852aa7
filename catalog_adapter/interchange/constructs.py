"""The constructs of a warehouse's SQL that keep their meaning in Spark SQL, as they are or rewritten.

sqlglot translates syntax, and many a function that it passes on gives other answers in Spark. So a construct is carried
over only if it is named here, and only with the parts that are named with it.
"""

from __future__ import annotations

import re
from collections.abc import Callable
from contextlib import suppress
from datetime import datetime
from typing import Any

import sqlglot
from sqlglot import exp

from catalog_adapter.interchange.translations import NotCarried, regex

_Type = exp.DataType.Type
_TRINO = ("trino", "presto", "athena")
_POSTGRES = ("postgres", "redshift")
_STUDIED = ("duckdb", "snowflake", "bigquery", *_POSTGRES, *_TRINO)
_CLOCK = ("day", "hour", "minute", "second")
_CALENDAR = ("year", "quarter", "month")
_TIMESTAMPS = (_Type.TIMESTAMP, _Type.TIMESTAMPNTZ, _Type.TIMESTAMPTZ, _Type.TIMESTAMPLTZ, _Type.DATETIME)
_TRIMMED = {"duckdb": r"\p{Zs}", **dict.fromkeys(("bigquery", *_TRINO), r"[\s\x85\p{Z}]")}  # Spark trims only spaces
_BARE_DECIMALS = {"bigquery": "decimal(38, 9)", "postgres": "decimal(38, 18)"}  # Spark's has no fraction
_COMPARISONS = (exp.EQ, exp.NEQ, exp.GT, exp.GTE, exp.LT, exp.LTE)
_OPERANDS = {"this", "expression", "expressions"}


class Writer:
    """Writes a tree that was read in one dialect as Spark SQL."""

    def __init__(self, dialect: str) -> None:
        self.dialect = dialect
        self.is_spark = dialect in ("spark", "spark2", "databricks")

    def __call__(self, node: exp.Expr) -> str:
        rewritten = node if self.is_spark else node.transform(self._rewrite)
        return rewritten.sql("spark", unsupported_level=sqlglot.ErrorLevel.RAISE, comments=False)

    def term(self, node: exp.Expr) -> str:
        """Return SQL that can stand beside any operator."""
        return f"({self(node)})" if isinstance(node, exp.Binary | exp.Predicate | exp.Not) else self(node)

    def require(self, is_known: object, node: exp.Expr) -> None:
        if not is_known:
            shown = node.sql(self.dialect, comments=False, unsupported_level=sqlglot.ErrorLevel.IGNORE)
            shown = shown if len(shown) <= 80 else f"{shown[:77]}..."
            raise NotCarried(f"its SQL has {shown}, which is not known to mean the same in Spark SQL")

    def _rewrite(self, node: exp.Expr) -> exp.Expr:
        known = _CONSTRUCTS if self.dialect in _STUDIED else _STANDARD
        self.require(type(node) in known, node)
        parts, rewrite = known[type(node)]
        self.require({key for key, part in node.args.items() if part} <= {*_OPERANDS, *parts.split()}, node)
        text = rewrite(self, node) if rewrite else None
        return node if text is None else exp.Var(this=text)


def trimmed(text: str, dialect: str) -> str:
    if blank := _TRIMMED.get(dialect):
        ends = regex(f"^{blank}+|{blank}+$")
        return f"regexp_replace({text}, {ends}, '')"
    return f"trim({text})"


def _text(node: exp.Expr | None) -> str | None:
    return node.name if node and (node.is_string or isinstance(node, exp.RawString)) else None


def _whole(node: exp.Expr | None) -> int | None:
    """Return the value of a constant whole number. In an interval it is in quotes."""
    text = node.sql().strip("'") if node else ""
    return int(text) if re.fullmatch(r"-?[0-9]+", text) else None


def _unit(node: exp.Expr) -> str:
    return node.text("unit").lower().removesuffix("s") if node.args.get("unit") else "day"


def _has_fraction(node: exp.Expr) -> bool:
    """Tell whether a number's type is known not to be a whole one."""
    if isinstance(node, exp.Cast):
        return node.to.is_type(*exp.DataType.REAL_TYPES)
    if isinstance(node, exp.Add | exp.Sub | exp.Mul | exp.Div | exp.Coalesce):
        return any(map(_has_fraction, node.iter_expressions()))
    if isinstance(node, exp.Paren | exp.Neg | exp.Abs | exp.Nullif | exp.Sum | exp.Avg | exp.Min | exp.Max | exp.Round):
        return _has_fraction(node.this)
    if isinstance(node, exp.Case):
        return any(_has_fraction(each.args["true"]) for each in node.args["ifs"])
    return node.is_number and not node.is_int


def may_be_zero(divisor: exp.Expr) -> bool:
    divisor = divisor.unnest()
    if isinstance(divisor, exp.Cast) and divisor.to.is_type(_Type.DOUBLE):
        return may_be_zero(divisor.this)
    if isinstance(divisor, exp.Nullif):
        return not (divisor.expression.is_number and divisor.expression.to_py() == 0)
    return not divisor.is_number or divisor.to_py() == 0


def _division(write: Writer, node: exp.Div) -> str | None:
    if write.dialect == "duckdb":  # which divides doubles, so that a zero gives infinity or NaN
        top, bottom = f"double({write(node.left)})", write.term(node.right)
        if may_be_zero(node.right):
            return f"if({bottom} = 0, {top} * double('inf'), {top} / {bottom})"
        return f"({top} / {bottom})"
    if not node.args.get("typed") or _has_fraction(node):
        return None
    # Whole numbers give a whole number. Only the data has the types, and a sum or a rounding may change them.
    if node.find(exp.Sum, exp.Avg, exp.Round, exp.Floor, exp.Ceil, exp.Sign, exp.Extract, exp.Select):
        raise NotCarried(f"its SQL has a division that {write.dialect} may cut to a whole number; start it with 1.0 *")
    probe = exp.paren(node)
    for each in list(probe.find_all(exp.Div)):
        each.replace(exp.Add(this=each.left, expression=each.right))
    top, bottom = write.term(node.left), write.term(node.right)
    is_whole = f"typeof{write(probe)} in ('tinyint', 'smallint', 'int', 'bigint')"
    return f"if({is_whole}, bigint({top}) div bigint({bottom}), {top} / {bottom})"


def _is_date(node: exp.Expr) -> bool:
    node = node.unnest()
    is_cast = isinstance(node, exp.Cast) and node.to.is_type(_Type.DATE)
    return is_cast or isinstance(node, exp.CurrentDate | exp.Date | exp.TsOrDsToDate)


def _subtraction(write: Writer, node: exp.Sub) -> str | None:
    """Two dates are a number of days apart. Spark gives an interval, and comparing that with a number is an error."""
    outer = node.parent
    while isinstance(outer, exp.Paren):
        outer = outer.parent
    is_number = isinstance(outer, (*_COMPARISONS, exp.Between)) and any(
        each.is_number for each in outer.iter_expressions()
    )
    dates = [_is_date(node.left), _is_date(node.right)]
    return f"datediff({write(node.left)}, {write(node.right)})" if all(dates) or (any(dates) and is_number) else None


def _average(write: Writer, node: exp.Avg) -> None:
    write.require(write.dialect not in ("redshift", "tsql", "fabric") or _has_fraction(node), node)  # they cut it off


def _rounding(write: Writer, node: exp.Round) -> None:
    write.require(write.dialect not in _POSTGRES or node.args.get("decimals"), node)  # a double's half goes to even


def _logarithm(write: Writer, node: exp.Log) -> str | None:
    if node.expression:
        write.require(node.this.is_number and node.this.to_py() > 1, node)
        return {"10": "log10({})", "2": "log2({})"}.get(node.this.name, "").format(write(node.expression)) or None
    write.require(write.dialect in ("duckdb", *_POSTGRES), node)
    return f"log10({write(node.this)})"


def _power(write: Writer, node: exp.Pow) -> None:
    write.require((_whole(node.expression) or 0) > 0, node)  # other powers are errors for some numbers


def _extreme(write: Writer, node: exp.Greatest | exp.Least) -> str | None:
    if node.args.get("ignore_nulls"):
        return None
    values = [write.term(each) for each in node.iter_expressions()]
    return f"if({' or '.join(f'{each} is null' for each in values)}, null, {node.key}({', '.join(values)}))"


def cast_type(node: exp.Expr) -> exp.DataType:
    return node.to if isinstance(node, exp.Cast) else exp.DataType.build("date")


def is_valid_time(node: exp.Expr) -> bool:
    """Tell whether it is the present, or text that every engine reads as the same date or time."""
    with suppress(ValueError):
        if re.fullmatch(r"\d{4}-\d\d-\d\d([ T]\d\d:\d\d(:\d\d(\.\d+)?)?)?", _text(node) or ""):
            return bool(datetime.fromisoformat(node.name))
    return isinstance(node, exp.CurrentDate | exp.CurrentTimestamp) or node.sql().lower() == "now()"


def is_part_of_date(text: str) -> str:
    """Return the condition under which Spark alone reads a date, as it does in `2025` and `2025-01`."""
    return f"string({text}) rlike '^ *[0-9]+(-[0-9]+)? *$'"


def is_time(kind: exp.DataType) -> bool:
    return kind.is_type(_Type.DATE, *_TIMESTAMPS)


def _cast(write: Writer, node: exp.Expr) -> str:
    kind, value = cast_type(node), write(node.this)
    write.require(not node.expressions, node)
    if kind.is_type(*exp.DataType.INTEGER_TYPES):
        if write.dialect not in ("tsql", "hive"):
            raise NotCarried("its SQL casts to a whole number, which warehouses round and Spark cuts off")
        return f"cast({value} as {kind.sql('spark')})"
    write.require(write.dialect in (*_STUDIED, "mysql", "tsql") or is_valid_time(node.this), node)
    if kind.is_type(_Type.DECIMAL):
        name = kind.sql("spark") if kind.expressions else _BARE_DECIMALS.get(write.dialect)
        write.require(name, node)
        return f"cast({value} as {name})"
    write.require(not kind.expressions, node)
    if is_time(kind):
        write.require(_text(node.this) is None or is_valid_time(node.this), node)
        cast = f"cast({value} as {'date' if kind.is_type(_Type.DATE) else 'timestamp'})"
        return f"if({is_part_of_date(value)}, null, {cast})" if node.args.get("safe") else cast
    write.require(kind.is_type(_Type.DOUBLE, _Type.FLOAT, _Type.TEXT, _Type.VARCHAR), node)
    return f"cast({value} as {kind.sql('spark')})"


def _length(write: Writer, node: exp.Length) -> None:
    write.require(write.dialect in _STUDIED or not node.args.get("binary"), node)  # MySQL counts bytes


def _trim(write: Writer, node: exp.Trim) -> str | None:
    if node.expression:
        write.require(_text(node.expression) and write.dialect != "redshift", node)
        return None
    write.require(not node.args.get("position") or write.dialect not in _TRIMMED, node)
    return None if node.args.get("position") else trimmed(write(node.this), write.dialect)


def _slice(write: Writer, node: exp.Expr) -> None:
    """Warehouses disagree on a start before the first character, and on a negative length."""
    for key, least in (("start", 1), ("length", 0), ("expression", 0)):
        if part := node.args.get(key):
            write.require((value := _whole(part)) is not None and value >= least, node)


def _split_part(write: Writer, node: exp.SplitPart) -> None:
    is_plain = _text(node.args.get("delimiter")) and (_whole(node.args.get("part_index")) or 0) > 0
    write.require(is_plain and write.dialect not in _TRINO, node)  # where a missing part is null


def _replace(write: Writer, node: exp.Replace) -> None:
    write.require(_text(node.expression), node)


def _like(write: Writer, node: exp.Like | exp.ILike) -> str | None:
    """In Spark a backslash escapes the next character, and in standard SQL it stands for itself."""
    patterns = [_text(each) for each in node.expression.walk() if not any(each.iter_expressions())]
    if write.dialect not in _STUDIED:
        write.require(all(each is not None and not {"\\", "["} & set(each) for each in patterns), node)
    escapes = write.dialect in ("bigquery", *_POSTGRES) or isinstance(node.parent, exp.Escape)
    if escapes or all(each is not None and "\\" not in each for each in patterns):
        return None
    write.require(not isinstance(node.expression, exp.Any | exp.All), node)
    pattern = rf"replace({write(node.expression)}, '\\', '\\\\')"
    return f"({write.term(node.this)} {'not ' * bool(node.args.get('negate'))}{node.key} {pattern})"


def _pattern(write: Writer, node: exp.Expr, form: str = "{}") -> str:
    """Return a regex whose syntax means the same in Java as in POSIX and RE2."""
    write.require((pattern := _text(node.expression)) is not None, node)
    escapes = set(re.findall(r"(?s)\\(.)", pattern or ""))
    write.require(all(each in "dDsSwWnrt" or not each.isalnum() for each in escapes), node)
    write.require(not re.search(r"\(\?[^:i]", pattern or ""), node)
    write.require(
        not re.search(r"&&|\[[^\]]*\[", re.sub(r"(?s)\\.", "", pattern or "")), node
    )  # Java's sets of classes
    # What a dot leaves out: nothing in PostgreSQL, a line feed in the others, and four more characters in Java.
    dot = r"[\s\S]" if write.dialect == "postgres" else r"[^\n]"
    return regex(form.format(pattern), dot)


def _match(write: Writer, node: exp.Expr) -> str:
    is_whole = node.args.get("full_match") or isinstance(node, exp.RegexpFullMatch)
    form = "(?i)" * isinstance(node, exp.RegexpILike) + ("^(?:{})$" if is_whole else "{}")
    return f"({write.term(node.this)} rlike {_pattern(write, node, form)})"


def _removal(write: Writer, node: exp.RegexpReplace) -> str:
    """Spark replaces every match, and reads a replacement in its own way."""
    flags = "g" if node.args.get("single_replace") else ""
    is_plain = node.text("modifiers") == flags and _text(node.args.get("replacement") or exp.Literal.string("")) == ""
    write.require(is_plain and "|" not in node.expression.name, node)  # POSIX takes the longest branch
    return f"regexp_replace({write(node.this)}, {_pattern(write, node)}, '')"


def _interval(write: Writer, node: exp.Interval) -> str:
    write.require(
        node.unit and _whole(node.this) is not None and _unit(node) in (*_CLOCK, "week", "month", "year"), node
    )
    return f"interval {_whole(node.this)} {_unit(node)}"


def _shift(write: Writer, node: exp.Expr) -> str:
    step = node.expression if isinstance(node.expression, exp.Interval) else node
    amount = node.expression if step is node else step.this
    is_plain = _whole(amount) is not None or isinstance(amount, exp.Column)
    write.require(is_plain and _unit(step) in (*_CLOCK, "week", *_CALENDAR), node)
    count = write(amount) if isinstance(amount, exp.Column) else _whole(amount)
    signed = f"-({count})" if node.key.endswith("sub") else count
    return f"timestampadd({_unit(step)}, {signed}, {write(node.this)})"


def _difference(write: Writer, node: exp.Expr) -> str:
    """Most warehouses count the boundaries between two times, where Spark counts the whole units that passed."""
    unit, start, end = _unit(node), write(node.expression), write(node.this)
    if not node.args.get("date_part_boundary") and write.dialect != "redshift":
        write.require(unit in _CLOCK and write.dialect in ("bigquery", *_TRINO), node)
        return f"timestampdiff({unit}, {start}, {end})"
    write.require(unit in (*_CLOCK, *_CALENDAR), node)
    if unit == "day":
        return f"datediff({end}, {start})"
    return f"timestampdiff({unit}, date_trunc('{unit}', {start}), date_trunc('{unit}', {end}))"


def _truncation(write: Writer, node: exp.Expr) -> str:
    starts_on_monday = _unit(node) == "week" and write.dialect in ("duckdb", *_POSTGRES, *_TRINO)
    write.require(starts_on_monday or _unit(node) in (*_CLOCK, *_CALENDAR), node)
    return f"date_trunc('{_unit(node)}', {write(node.this)})"


def _field(write: Writer, node: exp.Expr, field: str, value: exp.Expr) -> str:
    if field.lower() == "epoch":
        return _seconds(write, node, value)
    forms = {each: f"{each}({{}})" for each in (*_CALENDAR, "day", "hour", "minute")}
    if write.dialect in ("duckdb", *_POSTGRES):  # in Snowflake the first day of the week is a setting
        forms |= dict.fromkeys(("dow", "dayofweek"), "(dayofweek({}) - 1)")
        forms |= dict.fromkeys(("isodow", "dayofweekiso"), "(weekday({}) + 1)")
    elif write.dialect == "bigquery":
        forms["dayofweek"] = "dayofweek({})"
    write.require(field.lower() in forms and not isinstance(value.unnest(), exp.Sub), node)  # it may be an interval
    return forms[field.lower()].format(write(value))


def _seconds(write: Writer, node: exp.Expr, value: exp.Expr) -> str:
    """Return the seconds of a time since 1970, or those between two times."""
    ends = [span.left, span.right] if isinstance(span := value.unnest(), exp.Sub) else [value]
    write.require(write.dialect in ("duckdb", "postgres") and not value.find(exp.Interval), node)
    return f"(({' - '.join(f'unix_micros(cast({write(each)} as timestamp))' for each in ends)}) / 1e6)"


def _percentile(write: Writer, node: exp.Expr) -> str:
    """Write `quantile_cont(x, share)`, or `percentile_cont(share) within group (order by x)`."""
    if isinstance(node, exp.WithinGroup):
        first, *rest = node.expression.expressions
        write.require(isinstance(node.this, exp.PercentileCont) and not (rest or first.args.get("desc")), node)
        return f"percentile({write(first.this)}, {write(node.this.this)})"
    write.require(write.dialect == "duckdb" and node.expression, node)
    return f"percentile({write(node.this)}, {write(node.expression)})"


def _unparsed(write: Writer, node: exp.Anonymous) -> str:
    """Return one of the calls that sqlglot has no node for."""
    if node.name.lower() == "date_part" and len(node.expressions) == 2:
        return _field(write, node, _text(node.expressions[0]) or "", node.expressions[1])
    write.require(node.name.lower() == "now" and not node.expressions, node)
    return "current_timestamp()"


def _present(write: Writer, node: exp.Expr) -> None:
    write.require(not node.this, node)  # a zone or a precision


_Rewrite = Callable[[Writer, Any], str | None]  # None leaves the node as it is
_Table = dict[type[exp.Expr], tuple[str, _Rewrite | None]]


def _each(*kinds: type[exp.Expr], parts: str = "", rewrite: _Rewrite | None = None) -> _Table:
    """`parts` are the arguments that a node may have besides its operands, by sqlglot's names."""
    return dict.fromkeys(kinds, (parts, rewrite))


# What is carried over from any dialect.
_STANDARD: _Table = {
    **_each(exp.Select, parts="with_ distinct from_ joins where group having order limit"),
    **_each(exp.Union, exp.Except, exp.Intersect, parts="with_ distinct"),
    **_each(exp.With, exp.From, exp.Where, exp.Group, exp.Having, exp.Order, exp.Limit, exp.Distinct, exp.Filter),
    **_each(exp.CTE, exp.Subquery, exp.Alias, parts="alias"),
    **_each(exp.Table, exp.Column, parts="alias table db catalog"),
    **_each(exp.TableAlias, parts="columns"),
    **_each(exp.Join, parts="on using side kind"),
    **_each(exp.Ordered, parts="desc nulls_first"),
    **_each(exp.Window, parts="partition_by order spec over"),
    **_each(exp.WindowSpec, parts="kind start start_side end end_side"),
    **_each(exp.Identifier, parts="quoted"),
    **_each(exp.Literal, parts="is_string"),
    **_each(exp.RawString, exp.Null, exp.Boolean, exp.Star, exp.Var, exp.Paren, exp.Tuple),
    **_each(*_COMPARISONS, exp.NullSafeEQ, exp.NullSafeNEQ, exp.And, exp.Or, exp.Not, exp.Exists, exp.Any, exp.All),
    **_each(exp.Is, parts="negate"),
    **_each(exp.In, parts="query"),
    **_each(exp.Between, parts="low high"),
    **_each(exp.Case, exp.If, parts="ifs default true false"),
    **_each(exp.Coalesce, parts="is_nvl is_null"),
    **_each(exp.Nullif, exp.Add, exp.Mul, exp.Neg, exp.Abs, exp.Lower, exp.Upper, exp.Escape),
    **_each(exp.Sub, rewrite=_subtraction),
    **_each(exp.Div, parts="typed safe", rewrite=_division),
    **_each(exp.Mod, parts="safe"),
    **_each(exp.Count, parts="big_int"),
    **_each(exp.Sum, exp.Min, exp.Max, exp.RowNumber, exp.Rank, exp.DenseRank),
    **_each(exp.Lag, exp.Lead, parts="offset default"),
    **_each(exp.Avg, rewrite=_average),
    **_each(exp.Length, parts="binary", rewrite=_length),
    **_each(exp.Like, exp.ILike, parts="negate", rewrite=_like),
    **_each(exp.Cast, exp.TryCast, parts="to safe requires_string", rewrite=_cast),
    **_each(exp.CurrentDate, exp.CurrentTimestamp, parts="sysdate", rewrite=_present),
    **_each(exp.Interval, parts="unit", rewrite=_interval),
    **_each(exp.DateDiff, parts="unit date_part_boundary", rewrite=_difference),
    **_each(exp.Trim, parts="position", rewrite=_trim),
    **_each(exp.Date, exp.TsOrDsToDate, parts="safe", rewrite=_cast),
    **_each(exp.DateAdd, exp.DateSub, exp.TsOrDsAdd, parts="unit return_type", rewrite=_shift),
    **_each(
        exp.Extract,
        parts="date_part uses_session_timezone zero_based_dow",
        rewrite=lambda write, node: _field(write, node, node.name, node.expression),
    ),
    **_each(
        *(exp.Year, exp.Quarter, exp.Month, exp.Day, exp.Hour, exp.Minute, exp.DayOfWeek, exp.DayOfWeekIso),
        parts="zero_based",
        rewrite=lambda write, node: _field(write, node, node.key, node.this),
    ),
    **_each(exp.Anonymous, rewrite=_unparsed),
}
# And from those whose functions were compared with Spark's.
_CONSTRUCTS: _Table = {
    **_STANDARD,
    **_each(
        exp.Floor, exp.Ceil, exp.Sign, exp.Sqrt, exp.Ln, exp.SafeDivide, exp.StartsWith, exp.EndsWith, exp.Contains
    ),
    **_each(exp.CountIf, exp.LogicalAnd, exp.LogicalOr, exp.Median, exp.Stddev, exp.StddevSamp, exp.StddevPop),
    **_each(exp.Variance, exp.VariancePop, exp.Exp, exp.MD5),
    **_each(exp.PercentileCont, exp.WithinGroup, rewrite=_percentile),
    **_each(exp.TimeToUnix, rewrite=lambda write, node: _seconds(write, node, node.this)),
    **_each(exp.Round, parts="decimals casts_non_integer_decimals", rewrite=_rounding),
    **_each(exp.Log, rewrite=_logarithm),
    **_each(exp.Pow, rewrite=_power),
    **_each(exp.Greatest, exp.Least, parts="ignore_nulls", rewrite=_extreme),
    **_each(exp.Concat, exp.DPipe, parts="safe coalesce"),
    **_each(exp.StrPosition, parts="substr"),
    **_each(
        exp.Substring,
        exp.Left,
        exp.Right,
        parts="start length zero_start negative_length_returns_empty",
        rewrite=_slice,
    ),
    **_each(
        exp.SplitPart,
        parts="delimiter part_index part_index_zero_as_one empty_delimiter_returns_whole",
        rewrite=_split_part,
    ),
    **_each(exp.Replace, parts="replacement", rewrite=_replace),
    **_each(exp.RegexpLike, exp.RegexpILike, exp.RegexpFullMatch, parts="full_match", rewrite=_match),
    **_each(exp.RegexpReplace, parts="replacement modifiers single_replace", rewrite=_removal),
    **_each(exp.TimestampAdd, exp.TimestampSub, exp.DatetimeAdd, exp.DatetimeSub, parts="unit", rewrite=_shift),
    **_each(exp.TsOrDsDiff, exp.TimestampDiff, parts="unit boundary_for_date", rewrite=_difference),
    **_each(exp.DateTrunc, exp.TimestampTrunc, parts="unit input_type_preserved", rewrite=_truncation),
}
