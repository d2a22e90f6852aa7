"""A result as GitHub's Markdown, for a pull request or a job summary.

Text from the user goes in code spans, the one place where GitHub makes no link, mention or markup of it.
"""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence

from dqdl.common.display import format_values
from dqdl.common.numbers import counted
from dqdl.results.result import Result
from dqdl.results.stored_run import to_run
from dqdl.verdicts.rule_results import Status
from reports.evidence import Offenders, offenders
from reports.outcomes import (
    Analysis,
    RuleOutcome,
    StatusCounts,
    analyzer_outcomes,
    remarks,
    rule_outcomes,
    status_word,
    title_of,
)
from reports.phrases import bare_rule, clip, duration, metric_title, moment

SIGNS = {Status.FAIL: "❌", Status.ERROR: "⛔", Status.WARN: "⚠️", Status.PASS: "✅"}
_PLAIN = re.compile(r"(?:[A-Za-z0-9 ,;%()'=]|(?<=\d)\.(?=\d)|[<>]=? |: |-(?=\d)(?<!\w-))*")
_LONGEST = 300
# A comment on GitHub holds 65,536 characters.
_ROOM_FOR_TROUBLE, _ROOM_FOR_PASSES, _ROOM_FOR_A_LIST = 36_000, 16_000, 4_000


def render(result: Result, *, values: bool = False, with_passes: bool = True) -> str:
    run = to_run(result, None)
    totals, rules, found = StatusCounts(run.verdicts), rule_outcomes(run), offenders(result) if values else {}
    troubled, passed = [rule for rule in rules if not rule.passed], [rule for rule in rules if rule.passed]
    facts = f"{counted(result.row_count, 'row')} · {moment(result.now)} · {duration(result.seconds)}"
    score = f"Score {totals.score} · " if rules else ""
    blocks = [
        f"## {SIGNS[totals.status]} {totals.verdict}: {_code(title_of(run))}",
        f"**{totals.sentence}** {score}{facts}",
    ]
    briefs = {str(each.number): each.brief(values=values) for each in result.explanations or ()}
    if troubled:
        blocks.append(_table(troubled, found, _ROOM_FOR_TROUBLE, briefs))
    told = {rule.message for rule in result.rules}  # DetectAnomalies also raises an observation
    unusual = [_code(each.description) for each in result.observations if each.description not in told]
    blocks += _list("Unlike earlier runs", unusual)
    blocks += _list("Analyzers", [line for each in analyzer_outcomes(run) for line in _measured(each)])
    blocks += _list("Notes", list(map(_code, remarks(run))))
    if passed and with_passes:
        summary = f"<details><summary>{counted(len(passed), 'rule')} passed</summary>"
        blocks += [summary, _table(passed, {}, _ROOM_FOR_PASSES, {}), "</details>"]
    return "\n\n".join(blocks) + "\n"


def _list(heading: str, items: Sequence[str]) -> list[str]:
    return [f"**{heading}**", _within([f"- {item}" for item in items], _ROOM_FOR_A_LIST)] if items else []


def _measured(analysis: Analysis) -> Iterator[str]:
    if analysis.message:
        yield f"{_code(analysis.text)} was not measured: {_code(analysis.message)}"
    for figure in analysis.figures:
        metric, qualifier = figure.measurement.series
        yield f"{_code(f'{metric_title(metric)} {qualifier}'.rstrip())}: {figure.value}"


def _table(rules: Sequence[RuleOutcome], found: Mapping[str, Offenders], room: int, briefs: Mapping[str, str]) -> str:
    head = "| Outcome | Rule | Observed | Expected | Failing rows | Details |\n|:--|:--|--:|--:|--:|:--|\n"
    return head + _within([_row(rule, found, briefs.get(rule.key, "")) for rule in rules], room)


def _within(lines: Sequence[str], room: int) -> str:
    for count, line in enumerate(lines):
        if (room := room - len(line) - 1) < 0:
            return "\n".join([*lines[:count], "", f"… and {len(lines) - count:,} more."])
    return "\n".join(lines)


def _row(rule: RuleOutcome, found: Mapping[str, Offenders], place: str) -> str:
    cells = [
        f"{SIGNS[rule.status]} {status_word(rule.status)}",
        cell([bare_rule(rule.text, _LONGEST)], as_code=True),
        cell([rule.observed]),
        cell([rule.expected]),
        f"{rule.failed:,} ({rule.failed_share})" if rule.failed else "0" if rule.failed == 0 else "",
        cell([*list(_details(rule, found))[:8], place]),
    ]
    return f"| {' | '.join(cells)} |"


def _details(rule: RuleOutcome, found: Mapping[str, Offenders]) -> Iterator[str]:
    yield from rule.message.splitlines() if rule.segments else [rule.message]
    if rule.key in found:
        yield format_values(found[rule.key].values)
    yield from (f"hint: {hint}" for hint in rule.hints)
    for operand in rule.operands:
        if not operand.passed and (not rule.passed or operand.status is Status.ERROR):
            observed = f": observed {operand.observed}" if operand.observed else ""
            yield bare_rule(operand.text, _LONGEST // 2) + observed
            yield from _details(operand, found)


def cell(lines: Iterable[str], *, as_code: bool = False) -> str:
    shown = [clip(line, _LONGEST) for line in lines if line]
    return "<br>".join(line if not as_code and _PLAIN.fullmatch(line) else _code_in_a_cell(line) for line in shown)


def _code_in_a_cell(text: str) -> str:
    """Renderers disagree on whether a pipe after a backslash ends the cell, so that one stands outside the span."""
    return "&#124;".join(_code(part).replace("|", r"\|") for part in re.split(r"(?<=\\)\|", text))


def _code(text: str) -> str:
    text = clip(text, _LONGEST + 1)
    fence = "`" * (max(map(len, re.findall("`+", text)), default=0) + 1)
    return f"{fence} {text} {fence}" if "`" in text else f"`{text}`" if text else ""
