"""Comparisons that no row could ever meet, by a mistake that shows without the data."""

from __future__ import annotations

import re

from sqlglot import exp

from dqdl.errors import RuleError

_SIGNS = (exp.EQ, exp.NEQ, exp.GT, exp.GTE, exp.LT, exp.LTE)
_TESTS = (*_SIGNS, exp.NullSafeEQ, exp.NullSafeNEQ, exp.Between, exp.In, exp.Like, exp.ILike)
_TEMPLATE = re.compile(r"\$\{[\w.:-]+\}|\{\{ *[\w.]+[^{}]*\}\}|%\(\w+\)s")
_NULL_ADVICE = "a comparison with null is never true; write IS NULL or IS NOT NULL"


def refuse_impossible_comparisons(tree: exp.Expr) -> None:
    for node in tree.find_all(*_TESTS, exp.Case):
        if isinstance(node, exp.Case):
            operands = [node.this, *(branch.this for branch in node.args["ifs"])] if node.this else []
        else:
            operands = list(node.iter_expressions())
        if not any(each.find(exp.Column, exp.Star) for each in operands):
            continue
        operands = [each.unnest() if isinstance(each, exp.Paren) else each for each in operands]
        if _never_holds(node, [isinstance(each, exp.Null) for each in operands]):
            raise RuleError(_NULL_ADVICE)
        for text in (text for each in operands if not each.find(exp.Column) for text in each.find_all(exp.Literal)):
            if text.is_string and "start" in text.meta and (found := _TEMPLATE.search(text.name)):
                raise RuleError(
                    f'"{found[0]}" looks like a value, but is not one; is it a template that was not filled in? '
                    "To look for those characters, use contains()"
                )


def _never_holds(test: exp.Expr, nulls: list[bool]) -> bool:
    """Whether these nulls keep the test from ever holding. In the list of IN they do so only if they are all of it."""
    if isinstance(test, exp.NullSafeEQ | exp.NullSafeNEQ) or not any(nulls):
        return False
    return not isinstance(test, exp.In) or all(nulls[1:])
