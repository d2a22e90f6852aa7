"""Spark's failures as RuleErrors, and RuleErrors raised from inside a Spark job."""

from __future__ import annotations

import re

from dqdl.engines.spark.literals import text
from dqdl.errors import DqdlError, RuleError
from dqdl.storage.failures import first_line

_OURS = re.compile(r"<dqdl>(.*?)</dqdl>(?:<value>((?s:.*?))</value>)?")
_CONDITION = re.compile(r"\[([A-Z][A-Z_]+(?:\.[A-Z_]+)*)\] .*")
_JAVA_CAUSE = re.compile(r"(?:\w+\.)+(\w+(?:Error|Exception))\b.*")
_SETTING = re.compile(r'[Ss]et "?(spark\.sql\.[\w.]*\w)')


def raising(message: str, value: str | None = None) -> str:
    """Return SQL that ends its job with this RuleError. `value` is SQL for the text of the value at fault."""
    said = text(f"<dqdl>{message}</dqdl>")
    return f"raise_error(concat({said}, '<value>', {value}, '</value>'))" if value else f"raise_error({said})"


def is_ours(error: Exception) -> bool:
    return _OURS.search(str(error)) is not None


def as_rule_error(error: Exception) -> RuleError:
    """Spark's messages can quote data values, so only the name of the error goes in ours."""
    if isinstance(error, RuleError):
        return error
    if isinstance(error, DqdlError):
        raise error
    account = str(error)
    if ours := _OURS.search(account):
        return RuleError(ours[1], [] if ours[2] is None else [(ours[2], 0)])
    causes = _JAVA_CAUSE.finditer(account)
    found = _CONDITION.search(account) or next((each for each in causes if each[1] != "SparkException"), None)
    name, line = (found[1], found[0]) if found else (type(error).__name__, first_line(error))
    setting = _SETTING.search(account)
    cause = f"; the session's {setting[1]} has a part in that" if setting else ""
    return RuleError(f"Spark could not compute this ({name}){cause}", [(line, 0)])
