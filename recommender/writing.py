"""A recommendation as a file that a person would keep."""

from __future__ import annotations

import textwrap
from collections.abc import Iterator
from dataclasses import dataclass, field

from dqdl.syntax.printer import INDENT
from dqdl.syntax.tree import Ruleset
from dqdl.values import format_value
from recommender.records import Finding, Recommendation

_WIDTH = 120


@dataclass(frozen=True, eq=False)
class CommentedRuleset(Ruleset):
    """A ruleset that prints with its comments."""

    text: str = field(default="", repr=False, kw_only=True)

    def __str__(self) -> str:
        return self.text


def write(recommendation: Recommendation) -> str:
    lines = [*_comment(recommendation.basis), "Rules = ["]
    for proposal in recommendation.proposals:
        lines += [*_comment(proposal.evidence, INDENT), f"{INDENT}{proposal.rule},"]
    lines[-1] = lines[-1].removesuffix(",")
    return "\n".join([*lines, "]", *(line for each in recommendation.findings for line in _finding(each)), ""])


def _finding(finding: Finding) -> Iterator[str]:
    yield from _comment(f"CHECK {', '.join(map(format_value, finding.columns))}: {finding.message}")


def _comment(text: str, indent: str = "") -> list[str]:
    return textwrap.wrap(text, _WIDTH, initial_indent=f"{indent}# ", subsequent_indent=f"{indent}# ")
