"""A result as strict JSON."""

from __future__ import annotations

import json
import math
from typing import Any

from dqdl.common.numbers import format_number
from dqdl.results.privacy import with_names
from dqdl.results.result import Result


def render(result: Result, *, values: bool = False) -> str:
    return dumps(document(result, values=values))


def dumps(document: dict[str, Any]) -> str:
    return json.dumps(_strict(document), indent=2, allow_nan=False) + "\n"


def document(result: Result, *, values: bool = False) -> dict[str, Any]:
    """Return `Result.to_dict`, with the explanations that the result has."""
    shown = (with_names(result) if values else result).to_dict(values=values)
    for each in result.explanations or ():
        from reports.explanations import as_json

        shown["RuleResults"][each.number - 1]["Explanation"] = as_json(each, values=values)
    return shown


def _strict(value: object) -> object:
    """JSON has no NaN or infinity, so they become the strings that AWS's APIs use for them."""
    if isinstance(value, dict):
        return {key: _strict(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_strict(item) for item in value]
    return format_number(value) if isinstance(value, float) and not math.isfinite(value) else value
