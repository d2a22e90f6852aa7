"""Java's replacement syntax: $1 and ${name} stand for groups, and a backslash takes the next character as it is."""

from __future__ import annotations

import re

from dqdl.errors import RuleError
from dqdl.regexes.tree import Pattern

Replacement = list[str | int]  # texts and the numbers of groups

_TOKEN = re.compile(r"\\(?P<escaped>.)|\$(?P<digits>[0-9]+)|\$\{(?P<name>\w+)\}|(?P<text>[^\\$]+)|.", re.DOTALL)


def parse_replacement(replacement: str, pattern: Pattern) -> Replacement:
    parts: Replacement = []
    for token in _TOKEN.finditer(replacement):
        if digits := token["digits"]:
            number, rest = int(digits[0]), digits[1:]
            while rest and number * 10 + int(rest[0]) <= pattern.group_count:
                number, rest = number * 10 + int(rest[0]), rest[1:]
            check_group(number, pattern)
            parts += (number, rest)
        elif name := token["name"]:
            if name not in pattern.group_numbers:
                raise RuleError(f'the regex has no group called "{name}"')
            parts.append(pattern.group_numbers[name])
        elif text := token["escaped"] or token["text"]:
            parts.append(text)
        else:
            raise RuleError(
                f"the replacement has a stray {token[0]} at character {token.start() + 1}; "
                f"write \\{token[0]} for the character itself"
            )
    return parts


def check_group(number: int, pattern: Pattern) -> None:
    if not 0 <= number <= pattern.group_count:
        raise RuleError(f"the regex has no group {number}; its groups run from 0 to {pattern.group_count}")
