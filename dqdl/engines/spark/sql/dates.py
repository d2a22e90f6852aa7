"""Date patterns are settled only as a job runs, so by the caller's session and its policy.

Text that nearly fits its pattern stops Spark 3.5, and is null under CORRECTED, which is Spark 4's default. A `where`
would then drop its rows unseen. So each text goes through a guard, which stops at just the values that reach it.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import partial

from sqlglot.tokenizer_core import Token, TokenType

from dqdl.engines.spark.faults import raising
from dqdl.engines.spark.literals import text
from dqdl.engines.spark.settings import DATE_POLICY
from dqdl.engines.spark.sql.rewrites import Rewrite
from dqdl.errors import RuleError
from dqdl.sql.parameters import Parameters
from dqdl.sql.values.date_patterns import near_fit

PARSERS = ("to_date", "to_timestamp", "to_timestamp_ltz", "try_to_timestamp", "to_unix_timestamp", "unix_timestamp")
_PRINTERS = ("date_format", "from_unixtime")
_DEFAULT_PATTERN = "yyyy-MM-dd HH:mm:ss"
_LONGEST_GUARD = 200_000  # it repeats its text, since a lambda cannot stand in VALUES
_YEAR, _FRACTION = "^0*+[0-9]{1,5}$", "^0*+[0-9]{0,3}$"


def guards(tokens: Sequence[Token], parameters: Parameters, policy: str) -> Iterator[Rewrite]:
    for at in range(len(tokens) - 2):
        name, start = tokens[at].text.lower(), at + 2
        if name not in (*PARSERS, *_PRINTERS) or tokens[at + 1].token_type is not TokenType.L_PAREN:
            continue
        end, *later = _argument_ends(tokens, start)
        if end == start or not (later or name.endswith(("unix_timestamp", "unixtime"))):
            continue
        if policy == "LEGACY":
            raise RuleError(f"date patterns mean something else while the session's {DATE_POLICY} is LEGACY")
        if policy == "CORRECTED" and name in PARSERS:
            pattern = _pattern(tokens[end + 1 : later[0]], parameters) if later else _DEFAULT_PATTERN
            yield Rewrite((tokens[start].start, tokens[end - 1].start), partial(_bounded_guard, pattern))


def _bounded_guard(pattern: str, value: str) -> str:
    if len(guard := _guard(f"({value})", pattern)) > _LONGEST_GUARD:
        raise RuleError(f"date patterns that nest so deeply need the session's {DATE_POLICY} to be EXCEPTION")
    return guard


def _argument_ends(tokens: Sequence[Token], start: int) -> Iterator[int]:
    depth = 0
    for at in range(start, len(tokens)):
        kind = tokens[at].token_type
        if not depth and kind in (TokenType.COMMA, TokenType.R_PAREN):
            yield at
        depth += (kind is TokenType.L_PAREN) - (kind is TokenType.R_PAREN)
        if depth < 0:
            return


def _pattern(tokens: Sequence[Token], parameters: Parameters) -> str:
    inside = [token for token in tokens if token.token_type not in (TokenType.L_PAREN, TokenType.R_PAREN)]
    if all(token.token_type in (TokenType.STRING, TokenType.RAW_STRING, TokenType.NULL) for token in inside):
        return "".join(token.text for token in inside if token.token_type is not TokenType.NULL)
    if len(inside) == 2 and inside[0].token_type is TokenType.COLON:
        return str(parameters[inside[1].text])
    raise RuleError(f"a date pattern that is computed needs the session's {DATE_POLICY} to be EXCEPTION")


def _guard(value: str, pattern: str) -> str:
    """The fields that Spark 2 would find are parsed anew, each with any number of digits, to see if they are a time."""
    near, string = near_fit(pattern), f"CAST({value} AS STRING)"
    regex, tests, parts, letters = text(rf"\A{near.regex}"), [], [], []
    for group, field in enumerate(near.fields, 1):
        part, letter = f"regexp_extract({string}, {regex}, {group})", field[0]
        if letter in "yS":
            tests.append(f"{part} RLIKE {text(_FRACTION if letter == 'S' else _YEAR + '|^00$' * (field == 'yy'))}")
        if letter not in "SVzXxZ":
            is_name = letter in "ML" and len(field) > 2
            parts.append(f"left({part}, 3)" if is_name else part)
            letters.append("MMM" if is_name else letter.replace("L", "M"))
    if not parts:
        return value
    is_text = f"left(typeof({value}), 4) NOT IN ('date', 'time')"
    unparsed = f"try_to_timestamp({string}, {text(pattern)}) IS NULL"
    is_time = f"try_to_timestamp(concat_ws(' ', {', '.join(parts)}), '{' '.join(letters)}') IS NOT NULL"
    # Unlike AND, IF keeps the parser from a year that would overflow it.
    nearly = f"IF({' AND '.join([is_text, unparsed, *tests])}, {is_time}, false)"
    return f"IF({nearly}, {raising(near.message)}, {value})"
