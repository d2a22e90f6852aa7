"""The page of a table's profile, with the rules proposed for it if there are any."""

from __future__ import annotations

from collections import defaultdict
from dataclasses import replace
from typing import TYPE_CHECKING, NamedTuple

from dqdl.rules.registry import rule_types
from dqdl.rules.signature import COUNT, SHARE
from dqdl.sources.doubtful_headers import mask
from dqdl.syntax.tree import Rule
from reports import pages
from reports.phrases import short_name
from reports.privacy import profile_masks, with_masked_names

if TYPE_CHECKING:
    from recommender.records import ColumnProfile, Profile, Proposal, Recommendation


class ShownRule(NamedTuple):
    text: str
    evidence: str
    is_whole: bool  # so that it can be copied


def profile_page(profile: Profile, *, recommendation: Recommendation | None = None, values: bool = True) -> str:
    """The profile as one HTML file. Without `values` it has only names, types and counts."""
    masks = {} if values else profile_masks(profile)
    if not values:
        profile = with_masked_names(profile)
        columns = tuple(map(_counts_alone, profile.columns))
        profile = replace(
            profile, columns=columns, findings=tuple(replace(each, values=()) for each in profile.findings)
        )
    rules, findings = defaultdict(list), defaultdict(list)
    for proposal in recommendation.proposals if recommendation else ():
        shown = _shown(proposal, values=values)
        if (masked := mask(shown.text, masks)) != shown.text:
            shown = shown._replace(text=masked, is_whole=False)
        rules[masks.get(proposal.column or "", proposal.column)].append(shown)
    for finding in profile.findings:
        for name in finding.columns:
            findings[name].append(finding)
    return pages.render(
        "profile.html",
        title=short_name(profile.name),
        profile=profile,
        anchors={column.name: f"column-{number}" for number, column in enumerate(profile.columns, start=1)},
        findings=findings,
        recommendation=recommendation,
        rules=rules,
        has_values=values,
    )


def _counts_alone(column: ColumnProfile) -> ColumnProfile:
    """Built up from what is safe, so that a new field stays out until it is named here."""
    return type(column)(column.name, column.kind, column.type, column.nulls, column.distinct, column.identifying)


def _shown(proposal: Proposal, *, values: bool) -> ShownRule:
    if values:
        return ShownRule(str(proposal.written), proposal.evidence, is_whole=True)
    text = _without_values(proposal.rule)
    return ShownRule(text, "", is_whole=text == str(proposal.written))


def _without_values(rule: Rule) -> str:
    """A rule on counts or shares stays whole. Any other condition, and any SQL, was drawn from the values."""
    if rule.type == "CustomSql":
        return "CustomSql …"
    is_on_counts = rule.condition is None or rule_types()[rule.type].signature.bounds in (COUNT, SHARE)
    return str(rule) if is_on_counts and rule.where is None else f"{Rule(rule.type, rule.parameters)} …"
