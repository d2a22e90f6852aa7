"""Rules that were carried over from another tool, each with its origin, and the checks that could not be."""

from __future__ import annotations

import math
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from datetime import date, datetime
from decimal import Decimal
from itertools import chain
from pathlib import Path
from typing import Any

import yaml
from yaml.constructor import ConstructorError

from dqdl.common.charsets import decode
from dqdl.common.display import printable
from dqdl.errors import DqdlError, RulesetError, UsageError
from dqdl.lint import lint
from dqdl.syntax.strings import quote_plain
from dqdl.syntax.tree import Composite, Label, Rule, Ruleset
from dqdl.validation import parse

_MAX_VALUES = 5_000_000
_REGEX_PART = re.compile(r"(?s)\\.|\[\^?\]?(?:\\.|[^\]\\])*\]|.")  # an escape, a class or a character
_OPPOSITES = {"=": "!=", "!=": "=", "<": ">=", ">=": "<", ">": "<=", "<=": ">"}


class NotCarried(DqdlError):
    """A check has no exact counterpart. The message says why."""


@dataclass
class Translation:
    """One table's rules."""

    name: str
    rules: list[tuple[Rule | Composite, str]] = field(default_factory=list)  # with their origins
    left_out: list[str] = field(default_factory=list)
    sections: Ruleset = field(default_factory=Ruleset)  # constants, default labels and analyzers

    @contextmanager
    def trying(self, origin: str) -> Iterator[None]:
        """Whatever keeps a check from being carried over whole is listed, and none of its rules stays."""
        before = len(self.rules)
        try:
            yield
        except (DqdlError, LookupError, TypeError, ValueError, AttributeError, ArithmeticError) as error:
            del self.rules[before:]
            self.left_out.append(f"{origin}: {_reason(error)}")

    def add(self, text: str, origin: str, *, warns: bool = False) -> None:
        whole = f"Rules = [{text}]"
        (rule,) = parse(whole).rules
        if mistakes := [each.message for each in lint(whole) if each.severity == "error"]:
            raise NotCarried(mistakes[0])
        self.rules.append((as_warning(rule) if warns else rule, origin))

    @property
    def text(self) -> str:
        """The ruleset's file. Each rule follows a comment on its origin."""
        origins = dict(self.rules[::-1])
        ordered = tuple(dict.fromkeys(rule for rule, _ in self.rules))
        text = str(replace(self.sections, rules=ordered))
        for rule, parsed in reversed(list(zip(ordered, parse(text).rules, strict=True))):
            start = text.rfind("\n", 0, parsed.span.start if parsed.span else 0) + 1
            text = f"{text[:start]}    # {printable(origins[rule])}\n{text[start:]}"
        return "".join(f"# Not carried over: {printable(each)}\n" for each in self.left_out) + text


def as_warning(rule: Rule | Composite) -> Rule | Composite:
    return replace(rule, labels=(*(each for each in rule.labels if each.key != "on_fail"), Label("on_fail", "warn")))


def _reason(error: Exception) -> str:
    if isinstance(error, RulesetError) and error.diagnostics:
        return error.diagnostics[0].message
    if isinstance(error, KeyError):
        return f"it lacks {error}"
    return str(error) if isinstance(error, DqdlError) else "its settings are not of the expected form"


def load_yaml(path: Path) -> Any:
    """Return the file's values, typed as the tools that it was written for type them."""
    try:
        text = decode(path.read_bytes())
    except UnicodeError:
        raise UsageError(f"{path} is not text; save it as UTF-8") from None
    try:
        return yaml.load(text, _Loader)
    except yaml.MarkedYAMLError as error:
        line = f" in line {error.problem_mark.line + 1:,}" if error.problem_mark else ""
        problem = ", ".join(filter(None, [error.context, error.problem]))
        space = "; it has a no-break space, which YAML takes for a letter" * ("\xa0" in text)
        raise UsageError(f"{path} is not valid YAML{line}: {problem}{space}") from None
    except RecursionError:
        raise UsageError(f"{path} is nested too deeply, or has an alias inside its own anchor") from None
    except (yaml.YAMLError, ValueError, OverflowError):
        raise UsageError(f"{path} is not valid YAML: it holds a control character or a bad escape") from None


class _Loader(yaml.SafeLoader):
    def construct_document(self, node: yaml.Node) -> Any:
        if _size(node, {}) > _MAX_VALUES:
            raise ConstructorError(problem=f"it has over {_MAX_VALUES:,} values once its aliases are written out")
        return super().construct_document(node)

    def compose_mapping_node(self, anchor: Any) -> yaml.MappingNode:
        """PyYAML keeps the last of two equal keys, which would drop the checks under the first."""
        node, seen = super().compose_mapping_node(anchor), set()
        for key, _ in node.value:
            if isinstance(key, yaml.ScalarNode) and key.value != "<<":
                if key.value in seen:
                    raise ConstructorError(problem=f'"{key.value}" is given twice', problem_mark=key.start_mark)
                seen.add(key.value)
        return node

    def construct_object(self, node: yaml.Node, deep: bool = False) -> Any:
        try:
            return super().construct_object(node, deep)
        except (ValueError, LookupError, AttributeError, ArithmeticError):
            problem = f"this is no valid {node.tag.rpartition(':')[2]}; put quotes round it if it is text"
            raise ConstructorError(problem=problem, problem_mark=node.start_mark) from None


def _size(node: yaml.Node, known: dict[int, int]) -> int:
    if id(node) not in known:
        inner = chain.from_iterable(node.value) if isinstance(node, yaml.MappingNode) else node.value
        known[id(node)] = 1 if isinstance(node, yaml.ScalarNode) else 1 + sum(_size(each, known) for each in inner)
    return known[id(node)]


def name(word: str) -> str:
    return f"`{word.replace('`', '``')}`"


def literal(value: object) -> str:
    """Return a value in Spark SQL."""
    if isinstance(value, bool) or value is None:
        return {True: "true", False: "false", None: "null"}[value]
    if isinstance(value, int | float):
        return number(value)
    if isinstance(value, date):
        return f"{'timestamp' if isinstance(value, datetime) else 'date'} '{value}'"
    if not isinstance(value, str):
        raise NotCarried("a value is a list or a mapping")
    return "'" + value.replace("\\", "\\\\").replace("'", "\\'") + "'"


def regex(pattern: str, dot: str = ".") -> str:
    """Return a warehouse's regex for `rlike`. In Java a `$` would also match before a line break."""
    if "[:" in pattern:
        raise NotCarried("its regex has a POSIX class, which Java reads otherwise")
    swaps = {".": dot, "$": "$" if re.search(r"\(\?[a-z]*m", pattern) else r"\z"}
    return literal("".join(swaps.get(part, part) for part in _REGEX_PART.findall(pattern)))


def number(value: object) -> str:
    if isinstance(value, bool) or not isinstance(value, int | float | str) or not math.isfinite(float(value)):
        raise NotCarried(f"{value} is not a number")
    return f"{Decimal(str(value)):f}"


def both(*conditions: str | None) -> str:
    given = list(filter(None, conditions))
    return " and ".join(f"({each})" for each in given) if given[1:] else "".join(given)


def filtered(rule: str, where: str | None) -> str:
    return f"{rule} where {quote_plain(where)}" if where else rule


def query(text: str) -> str:
    return f"CustomSql {quote_plain(text)}"


def rows(where: str | None) -> str:
    return f"from primary where {where}" if where else "from primary"


def opposite(operator: str) -> str:
    return _OPPOSITES[operator]


def orphans(
    ours: Sequence[str], table: str, theirs: Sequence[str], where: str | None, their_where: str | None = None
) -> str:
    """Return a rule, less its condition, that counts the rows whose key is filled and is not in the other table."""

    def keys(columns: Sequence[str]) -> str:
        return ", ".join(f"{each} as k{at}" for at, each in enumerate(columns, start=1))

    filled = both(where, " and ".join(f"{each} is not null" for each in ours))
    other = ".".join(map(name, table.split("."))) + (f" where {their_where}" if their_where else "")
    matched = " and ".join(f"c.k{at} = p.k{at}" for at in range(1, len(ours) + 1))
    children, parents = f"select {keys(ours)} {rows(filled)}", f"select {keys(theirs)} from {other}"
    return query(f"select count(*) from ({children}) c anti join ({parents}) p on {matched}")


def repeated_keys(columns: Sequence[str], where: str | None) -> str:
    """Return SQL for the number of values that occur more than once."""
    return f"select count(*) from (select 1 as one {rows(where)} group by {', '.join(columns)} having count(*) > 1)"
