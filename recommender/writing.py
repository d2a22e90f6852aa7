"""A recommendation as a file that a person would keep."""

from __future__ import annotations

import textwrap
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, fields

from dqdl.syntax.formatter import WIDTH
from dqdl.syntax.printer import INDENT
from dqdl.syntax.tree import Ruleset
from dqdl.values import format_value
from recommender.records import Finding, Recommendation

MOST_CHARACTERS = 65_536  # that Glue accepts
_MOST_BARE_FINDINGS = 10


@dataclass(frozen=True, eq=False)
class CommentedRuleset(Ruleset):
    """Prints with its comments, and equals the plain ruleset. A changed copy loses them, as they would be stale."""

    text: str = field(default="", init=False, repr=False)

    @staticmethod
    def of(recommendation: Recommendation) -> CommentedRuleset:
        ruleset = CommentedRuleset(tuple(proposal.rule for proposal in recommendation.proposals))
        object.__setattr__(ruleset, "text", write(recommendation))
        return ruleset

    def __str__(self) -> str:
        return self.text or super().__str__()

    def __eq__(self, other: object) -> bool:
        compared = (each.name for each in fields(Ruleset) if each.compare)
        return isinstance(other, Ruleset) and all(getattr(self, name) == getattr(other, name) for name in compared)

    __hash__ = Ruleset.__hash__


def write(recommendation: Recommendation) -> str:
    """Where Glue's limit leaves no room for both, the comments give way to the rules."""
    text = "".join(f"{line}\n" for line in _commented(recommendation))
    return text if len(text) <= MOST_CHARACTERS else "".join(f"{line}\n" for line in _bare(recommendation))


def _commented(recommendation: Recommendation) -> Iterator[str]:
    yield from _preface(recommendation, recommendation.findings)
    yield "Rules = ["
    columns = {column.name: column for column in recommendation.profile.columns}
    group = None
    for place, proposal in enumerate(recommendation.proposals, start=1):
        if proposal.column is not None and proposal.column != group:
            group = proposal.column
            yield ""
            yield f"{INDENT}# {format_value(group)}: {columns[group].kind}"
        line = f"{INDENT}{proposal.rule}{',' * (place < len(recommendation.proposals))}"
        if len(trailed := f"{line}  # {proposal.evidence}") <= WIDTH:
            yield trailed
        else:
            yield from _comment(proposal.evidence, INDENT)
            yield line
    yield "]"


def _bare(recommendation: Recommendation) -> Iterator[str]:
    yield from _preface(recommendation, recommendation.findings[:_MOST_BARE_FINDINGS])
    yield str(Ruleset(tuple(proposal.rule for proposal in recommendation.proposals))).rstrip()


def _preface(recommendation: Recommendation, findings: Sequence[Finding]) -> Iterator[str]:
    yield from _comment(recommendation.basis)
    if findings:
        yield "#"
        yield "# Look into these first. The rules let them pass, because they are in the data:"
    for finding in findings:
        yield from textwrap.wrap(str(finding), WIDTH, initial_indent="# - ", subsequent_indent="#   ")
    if rest := len(recommendation.findings) - len(findings):
        yield f"# - and {rest:,} more, which dqdl profile lists"


def _comment(text: str, indent: str = "") -> list[str]:
    return textwrap.wrap(text, WIDTH, initial_indent=f"{indent}# ", subsequent_indent=f"{indent}# ")
