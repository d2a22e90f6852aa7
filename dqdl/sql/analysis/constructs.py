"""The allow-list of syntax. sqlglot reads far more than we give meaning to, and no part of it may be ignored."""

from __future__ import annotations

from sqlglot import exp

from dqdl.errors import RuleError

_MODIFIERS = "with_ order limit offset"
_PARTS: dict[type[exp.Expr], str] = {
    exp.Select: f"expressions distinct hint from_ joins laterals where group having windows {_MODIFIERS}",
    exp.Union: f"this expression distinct {_MODIFIERS}",
    exp.Except: f"this expression distinct {_MODIFIERS}",
    exp.Intersect: f"this expression distinct {_MODIFIERS}",
    exp.Subquery: f"this alias joins {_MODIFIERS}",
    exp.Values: "expressions alias",
    exp.With: "expressions",
    exp.CTE: "this alias",
    exp.Table: "this db catalog alias joins",
    exp.TableAlias: "this columns",
    exp.Join: "this on using side kind method",
    exp.Lateral: "this view outer alias",
    exp.Group: "expressions rollup cube grouping_sets all",
    exp.Order: "expressions",
    exp.Ordered: "this desc nulls_first",
    exp.Limit: "expression",
    exp.Offset: "expression",
    exp.Distinct: "expressions",
    exp.Star: "",
    exp.Window: "this partition_by order spec alias over",
    exp.WindowSpec: "kind start start_side end end_side",
    exp.In: "this expressions query",
    exp.Between: "this low high",
    exp.Is: "this expression",
    exp.Cast: "this to",
    exp.TryCast: "this to safe",
    exp.Column: "this table db catalog",
    exp.Bracket: "this expressions",
    exp.Trim: "this expression position",
}
_NAMES = {
    "cluster": "CLUSTER BY",
    "distribute": "DISTRIBUTE BY",
    "except_": "* EXCEPT",
    "field": "IN without parentheses",
    "on": "DISTINCT ON",
    "pivots": "PIVOT or UNPIVOT",
    "sample": "TABLESAMPLE",
    "sort": "SORT BY",
}


def check(tree: exp.Expr) -> None:
    """Refuse clauses and options that the analysis would not look at. It refuses unknown nodes as it meets them."""
    for node in tree.walk():
        if (allowed := _PARTS.get(type(node))) is not None:
            for part, value in node.args.items():
                if value and part not in allowed.split():
                    raise RuleError(f"{_NAMES.get(part, part.strip('_').upper())} is not supported")


def unsupported(node: exp.Expr) -> RuleError:
    return RuleError(f'the SQL "{spelling(node)[:60]}" is not supported here')


def spelling(node: exp.Expr) -> str:
    from sqlglot.errors import ErrorLevel

    return node.sql("spark", unsupported_level=ErrorLevel.IGNORE, normalize_functions="lower", comments=False)
