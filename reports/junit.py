"""A result as JUnit XML: a test case for each rule, failing just when the check does."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Iterator
from xml.etree import ElementTree

from dqdl.common.display import format_values, portable, printable
from dqdl.results.result import Result
from dqdl.results.stored_run import to_run
from dqdl.verdicts.rule_results import RuleResult, Status
from reports.outcomes import remarks
from reports.phrases import flat, short_name

# JUnit has no warning. A skipped case is listed apart, with its message, and fails no build.
_ELEMENTS = {Status.FAIL: "failure", Status.ERROR: "error", Status.WARN: "skipped"}


def render(result: Result, *, values: bool = False) -> str:
    name = printable(result.dataset or short_name(result.sources[0].name))
    statuses = [Status.of(rule.outcome, rule.on_fail) for rule in result.rules]
    totals = {
        "tests": str(len(statuses)),
        "failures": str(statuses.count(Status.FAIL)),
        "errors": str(statuses.count(Status.ERROR)),
        "time": f"{result.seconds:.3f}",
    }
    root = ElementTree.Element("testsuites", {"name": "dqdl", **totals})
    more = {"skipped": str(statuses.count(Status.WARN)), "timestamp": f"{result.now:%Y-%m-%dT%H:%M:%S}"}
    suite = ElementTree.SubElement(root, "testsuite", {"name": name, **totals, **more})
    seen: Counter[str] = Counter()
    for rule, status in zip(result.rules, statuses, strict=True):
        title = printable(flat(rule.description))
        seen[title] += 1  # CI servers merge cases of one name
        title += f" ({seen[title]})" if seen[title] > 1 else ""
        case = ElementTree.SubElement(suite, "testcase", classname=name, name=title, time="0")
        if status is not Status.PASS:
            message = ("warning: " if status is Status.WARN else "") + "; ".join(rule.message.splitlines())
            trouble = ElementTree.SubElement(case, _ELEMENTS[status], message=printable(portable(message)))
            trouble.text = _as_text(_account(rule, values=values))
        elif rule.message:
            ElementTree.SubElement(case, "system-out").text = _as_text(rule.message.splitlines())
    if said := [*(f"notice: {each.description}" for each in result.observations), *remarks(to_run(result, None))]:
        ElementTree.SubElement(suite, "system-out").text = _as_text(said)
    ElementTree.indent(root)
    # ASCII with character references reads the same whatever the encoding of standard output.
    return f'<?xml version="1.0" encoding="UTF-8"?>\n{ElementTree.tostring(root, "us-ascii").decode()}\n'


def _as_text(lines: Iterable[str]) -> str:
    return portable("\n".join(map(printable, lines)))


def _account(rule: RuleResult, *, values: bool) -> Iterator[str]:
    yield f"{rule.outcome} {flat(rule.description)}"
    if rule.message and not rule.is_told_by_operands:
        yield f"  reason: {rule.message}"
    if values and rule.values and not rule.passed:
        yield f"  values: {format_values(rule.values)}"
    yield from (f"  {line}" for operand in rule.operands for line in _account(operand, values=values))
    yield from (f"  hint: {hint}" for hint in rule.hints)
