"""A recommendation as a file that a person would keep."""

from __future__ import annotations

import textwrap
from collections.abc import Iterator, Sequence
from dataclasses import field, fields
from typing import NamedTuple

from dqdl.common.display import format_value
from dqdl.common.immutables import frozen
from dqdl.lint.glue_differences import MOST_CHARACTERS
from dqdl.syntax.formatter import WIDTH
from dqdl.syntax.tree import INDENT, Ruleset
from recommender.data.trials import ruleset_of
from recommender.records import DataFinding, Profile, Proposal

_MOST_BARE_FINDINGS = 10


class Draft(NamedTuple):
    profile: Profile
    proposals: tuple[Proposal, ...]
    basis: str


@frozen(eq=False)
class CommentedRuleset(Ruleset):
    """Prints with its comments, and equals the plain ruleset. A changed copy loses them, as they would be stale."""

    text: str = field(default="", init=False, repr=False)

    @staticmethod
    def of(draft: Draft) -> CommentedRuleset:
        plain = _plain(draft)
        ruleset = CommentedRuleset(plain.rules, constants=plain.constants)
        object.__setattr__(ruleset, "text", write(draft))
        return ruleset

    def __str__(self) -> str:
        return self.text or super().__str__()

    def __eq__(self, other: object) -> bool:
        compared = (each.name for each in fields(Ruleset) if each.compare)
        return isinstance(other, Ruleset) and all(getattr(self, name) == getattr(other, name) for name in compared)

    __hash__ = Ruleset.__hash__


def write(draft: Draft) -> str:
    """Return the ruleset's text. Where Glue's limit leaves no room for both, the comments give way to the rules."""
    text = "".join(f"{line}\n" for line in _commented(draft))
    return text if len(text) <= MOST_CHARACTERS else "".join(f"{line}\n" for line in _bare(draft))


def _commented(draft: Draft) -> Iterator[str]:
    yield from _preface(draft, draft.profile.findings)
    yield from map(str, _plain(draft).constants)
    yield "Rules = ["
    yield from entries(draft.profile, draft.proposals)
    yield "]"


def entries(profile: Profile, proposals: Sequence[Proposal]) -> Iterator[str]:
    """Yield the lines of these rules, under a heading for each column."""
    columns = {column.name: column for column in profile.columns}
    group = None
    for place, proposal in enumerate(proposals, start=1):
        if proposal.column is not None and proposal.column != group:
            group = proposal.column
            yield ""
            yield f"{INDENT}# {format_value(group)}: {columns[group].kind}"
        line = f"{INDENT}{proposal.written}{',' * (place < len(proposals))}"
        if len(trailed := f"{line}  # {proposal.evidence}") <= WIDTH:
            yield trailed
        else:
            yield from _comment(proposal.evidence, INDENT)
            yield line


def _plain(draft: Draft) -> Ruleset:
    return ruleset_of(proposal.written for proposal in draft.proposals)


def _bare(draft: Draft) -> Iterator[str]:
    yield from _preface(draft, draft.profile.findings[:_MOST_BARE_FINDINGS])
    yield str(_plain(draft)).rstrip()


def _preface(draft: Draft, findings: Sequence[DataFinding]) -> Iterator[str]:
    yield from _comment(draft.basis)
    if findings:
        yield "#"
        yield "# Look into these first. The rules let them pass, because they are in the data:"
    for finding in findings:
        yield from textwrap.wrap(str(finding), WIDTH, initial_indent="# - ", subsequent_indent="#   ")
    if rest := len(draft.profile.findings) - len(findings):
        yield f"# - and {rest:,} more, which dqdl profile lists"


def _comment(text: str, indent: str = "") -> list[str]:
    return textwrap.wrap(text, WIDTH, initial_indent=f"{indent}# ", subsequent_indent=f"{indent}# ")
