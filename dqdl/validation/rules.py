"""A rule or an analyzer against the signature of its type."""

from __future__ import annotations

from collections.abc import Iterator

from dqdl.common.names import nearest
from dqdl.rules.base import RuleType
from dqdl.rules.registry import rule_types
from dqdl.rules.signature import NUMERIC, Mistake, Role
from dqdl.syntax.messages import AND_AFTER_PARAMETER, LOWER_CASE_WORDS
from dqdl.syntax.tree import Operator, Rule
from dqdl.validation.advice import alternatives, regex_mistakes, type_name
from dqdl.validation.conditions import condition_mistakes
from dqdl.validation.tags import tag_mistakes


def rule_mistakes(rule: Rule) -> list[Mistake]:
    rule_type = rule_types().get(rule.type)
    if rule_type is None:
        return [_unknown_type(rule, "rule")]
    if rule_type.signature.analyzer_only:
        return [Mistake(type_name(rule), f"{rule.type} is an analyzer, not a rule", "move it to Analyzers = [ ... ]")]
    if misread := _misread_word(rule, rule_type):
        return [misread]
    found = [
        *_parameters(rule, rule_type),
        *_condition(rule, rule_type),
        *_clauses(rule, rule_type),
        *tag_mistakes(rule, rule_type.signature),
    ]
    return found or list(rule_type.mistakes(rule))


def analyzer_mistakes(analyzer: Rule) -> list[Mistake]:
    rule_type = rule_types().get(analyzer.type)
    if rule_type is None:
        return [_unknown_type(analyzer, "analyzer")]
    if not rule_type.signature.is_analyzer:
        help = "it gives a verdict and no measure; move it to Rules"
        return [Mistake(type_name(analyzer), f"{analyzer.type} cannot be an analyzer", help)]
    if misread := _misread_word(analyzer, rule_type):
        return [misread]
    parts = {
        "condition": analyzer.condition,
        "filter": analyzer.where,
        "threshold": analyzer.threshold,
        "labels": analyzer.labels[0] if analyzer.labels else None,
    }
    help = "an analyzer only measures; to judge the measure, write a rule"
    found = [Mistake(node, f"an analyzer takes no {name}", help) for name, node in parts.items() if node]
    found += [*_parameters(analyzer, rule_type), *tag_mistakes(analyzer, rule_type.signature)]
    return found or list(rule_type.mistakes(analyzer))


def _unknown_type(rule: Rule, what: str) -> Mistake:
    guess = nearest(rule.type, rule_types())
    return Mistake(type_name(rule), f'unknown {what} type "{rule.type}"', guess and f"did you mean {guess}?")


def _misread_word(rule: Rule, rule_type: RuleType) -> Mistake | None:
    """Return the mistake of a word that was taken for a parameter.

    Any bare word parses as a parameter, even the start of the next rule or a keyword in capitals.
    """
    slots = rule_type.signature.parameters
    certain = sum(not slot.optional for slot in slots)
    for index, word in enumerate(rule.parameters[certain:], start=certain):
        could_be_column = slots and slots[-1].repeats and index == len(rule.parameters) - 1
        if word.quoted or (could_be_column and (rule.condition is None or word.value not in rule_types())):
            continue
        if word.value in rule_types():
            return Mistake(
                word,
                f"{word.value} is read as a parameter of {rule.type}",
                f"put a comma between two rules, or {AND_AFTER_PARAMETER[1]}; a column of this name takes quotes",
            )
        if word.value.lower() in LOWER_CASE_WORDS:
            return Mistake(word, f'"{word.value}" must be in lower case', f"write {word.value.lower()}")
    return None


def _parameters(rule: Rule, rule_type: RuleType) -> Iterator[Mistake]:
    slots, example = rule_type.signature.parameters, f"for example: {rule_type.example}"
    given = len(rule.parameters)
    if given < len(slots) and not slots[given].optional:
        which = "another" if given and slots[given] == slots[given - 1] else "its"
        yield Mistake(type_name(rule), f"{rule.type} needs {which} {slots[given].name}", example)
    elif given > len(slots) and not (slots and slots[-1].repeats):
        most = f"only {len(slots)} parameter{'s' * (len(slots) > 1)}" if slots else "no parameters"
        yield Mistake(rule.parameters[len(slots)], f"{rule.type} takes {most}", example)
    for slot, parameter in zip(slots, rule.parameters, strict=False):
        if slot.role is Role.REGEX:
            yield from regex_mistakes(parameter, parameter.value)


def _condition(rule: Rule, rule_type: RuleType) -> Iterator[Mistake]:
    signature, example = rule_type.signature, f"for example: {rule_type.example}"
    if rule.condition is None:
        if signature.operands and not signature.condition_optional:
            yield Mistake(rule, f"{rule.type} needs a condition", example)
    elif not signature.operands:
        yield Mistake(rule.condition, f"{rule.type} takes no condition", example)
    elif rule.condition.operator not in signature.operators:
        operators = alternatives(f'"{operator}"' for operator in Operator if operator in signature.operators)
        yield Mistake(rule.condition, f'{rule.type} does not take "{rule.condition.operator}"', f"use {operators}")
    else:
        yield from condition_mistakes(rule.condition, signature.operands, rule.type, example)


def _clauses(rule: Rule, rule_type: RuleType) -> Iterator[Mistake]:
    if rule.where and not rule_type.signature.where:
        yield Mistake(rule.where, f'{rule.type} does not take "where"')
    elif rule.where and not rule.where.value.strip():
        yield Mistake(rule.where, "the filter is empty", 'write a Spark SQL condition, or remove "where"')
    if rule.threshold and not rule_type.signature.threshold:
        others = alternatives(name for name, other in rule_types().items() if other.signature.threshold)
        yield Mistake(rule.threshold, f"{rule.type} takes no threshold", f"a threshold goes with {others}")
    elif rule.threshold:
        yield from condition_mistakes(rule.threshold, NUMERIC, "a threshold", "for example: with threshold >= 0.95")
