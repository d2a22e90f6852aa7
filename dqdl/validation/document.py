"""What a whole ruleset must keep to: its settings, constants and labels."""

from __future__ import annotations

import re
from bisect import bisect_left
from collections.abc import Iterator, Sequence

from dqdl.diagnostics import Span
from dqdl.rules.registry import parameters_in_role
from dqdl.rules.signature import Mistake, Role
from dqdl.syntax.tree import Composite, Constant, Label, Node, Rule, Ruleset, Setting, walk
from dqdl.validation.advice import one_of
from dqdl.validation.rules import analyzer_mistakes, rule_mistakes
from dqdl.validation.traits import can_be_segmented, column_list, has_segmented_operand, segment_label

SEVERITY_LABEL = "on_fail"
SEVERITIES = ("halt", "quarantine", "warn")

_MOST_LABELS, _LONGEST_KEY, _LONGEST_VALUE = 10, 128, 256


def ruleset_mistakes(ruleset: Ruleset, reported: Sequence[Span]) -> Iterator[Mistake]:
    """Yield every mistake. A rule that holds a `reported` place is passed over, as its tree cannot be trusted."""
    starts = sorted(place.start for place in reported)

    def is_sound(rule: Node) -> bool:
        return rule.span is None or bisect_left(starts, rule.span.start) == bisect_left(starts, rule.span.end)

    if not (ruleset.rules or ruleset.analyzers or reported):
        yield Mistake(ruleset, "there are no rules", "a ruleset looks like: Rules = [ RowCount > 0 ]")
    yield from _settings(ruleset.metadata, {"Version": str})
    yield from _settings(ruleset.data_sources, {"Primary": str, "AdditionalDataSources": tuple})
    yield from _constants(ruleset.constants)
    yield from _labels(ruleset.default_labels)
    for item in filter(is_sound, ruleset.rules):
        found = [mistake for leaf in item.leaves() for mistake in rule_mistakes(leaf)]
        yield from found
        for node in walk(item) if isinstance(item, Composite) else (item,):
            if isinstance(node, Rule | Composite) and node.labels:
                yield from _labels(node.labels, inherited=len(ruleset.default_labels))
                yield from () if found else _segments(node)
    for analyzer in filter(is_sound, ruleset.analyzers):
        yield from analyzer_mistakes(analyzer)


def _segments(rule: Rule | Composite) -> Iterator[Mistake]:
    if not ((label := segment_label(rule)) and column_list(label.value)):
        return
    if has_segmented_operand(rule):
        yield Mistake(label, '"by" is given for a composite and for its operand', "keep one of them")
    elif whole := next((leaf for leaf in rule.leaves() if not can_be_segmented(leaf)), None):
        advice = '"by" goes with rules that take "where" or that judge each row'
        if parameters_in_role(whole, Role.SQL):
            advice = 'group in the query, or give it the form "select count(*) from primary where ..."'
        yield Mistake(label, f"this {whole.type} rule is about the whole table, so it has no segments", advice)


def _settings(settings: Sequence[Setting], kinds: dict[str, type]) -> Iterator[Mistake]:
    seen = set()
    for setting in settings:
        if setting.key not in kinds:
            yield Mistake(setting, f'unknown key "{setting.key}"', one_of(setting.key, kinds))
        elif setting.key in seen:
            yield Mistake(setting, f'"{setting.key}" is given twice')
        elif not isinstance(setting.value, kinds[setting.key]):
            yield Mistake(setting, f'"{setting.key}" takes {"one string" if kinds[setting.key] is str else "a list"}')
        seen.add(setting.key)


def _constants(constants: Sequence[Constant]) -> Iterator[Mistake]:
    names = {constant.name for constant in constants}
    for constant in constants:
        values = (constant.value,) if isinstance(constant.value, str) else constant.value
        mentioned = {name for value in values if isinstance(value, str) for name in re.findall(r"\$(\w+)", value)}
        for name in sorted(mentioned & names - {constant.name}):
            yield Mistake(constant, f"a constant cannot contain another, as this does ${name}", "write it out")


def _labels(labels: Sequence[Label], inherited: int = 0) -> Iterator[Mistake]:
    if inherited + len(labels) > _MOST_LABELS:
        help = "DefaultLabels count too, even those that the rule overrides" if inherited else None
        yield Mistake(labels[-1], f"a rule can have at most {_MOST_LABELS} labels", help)
    seen = set()
    for label in labels:
        if not 1 <= len(label.key) <= _LONGEST_KEY:
            yield Mistake(label, f"a label's key must have 1 to {_LONGEST_KEY} characters")
        elif len(label.value) > _LONGEST_VALUE:
            yield Mistake(label, f"a label's value can have at most {_LONGEST_VALUE} characters")
        elif label.key in seen:
            yield Mistake(label, f'the label "{label.key}" is given twice')
        elif label.key == SEVERITY_LABEL and label.value not in SEVERITIES:
            yield Mistake(label, f'{SEVERITY_LABEL} cannot be "{label.value}"', one_of(label.value, SEVERITIES))
        seen.add(label.key)
