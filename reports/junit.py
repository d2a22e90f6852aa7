"""A result as JUnit XML: a test case for each rule, failing just when the check does."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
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
    return document(
        [suite(result.dataset or short_name(result.sources[0].name), result, values=values)], result.seconds
    )


def document(suites: Sequence[ElementTree.Element], seconds: float) -> str:
    totals = {name: str(sum(int(each.attrib[name]) for each in suites)) for name in ("tests", "failures", "errors")}
    root = ElementTree.Element("testsuites", {"name": "dqdl", **totals, "time": f"{seconds:.3f}"})
    root.extend(suites)
    ElementTree.indent(root)
    # ASCII with character references reads the same whatever the encoding of standard output.
    return f'<?xml version="1.0" encoding="UTF-8"?>\n{ElementTree.tostring(root, "us-ascii").decode()}\n'


def unchecked(name: str, error: str) -> ElementTree.Element:
    """Return the suite of a table that could not be checked."""
    element = ElementTree.Element("testsuite", name=printable(name), tests="1", failures="0", errors="1", skipped="0")
    case = ElementTree.SubElement(
        element, "testcase", classname=printable(name), name="The table can be checked", time="0"
    )
    ElementTree.SubElement(case, "error", message=printable(error.partition("\n")[0])).text = _as_text(
        error.splitlines()
    )
    return element


def suite(name: str, result: Result, *, values: bool) -> ElementTree.Element:
    name, statuses = printable(name), [Status.of(rule.outcome, rule.on_fail) for rule in result.rules]
    totals = {
        "tests": str(len(statuses)),
        "failures": str(statuses.count(Status.FAIL)),
        "errors": str(statuses.count(Status.ERROR)),
        "time": f"{result.seconds:.3f}",
        "skipped": str(statuses.count(Status.WARN)),
        "timestamp": f"{result.now:%Y-%m-%dT%H:%M:%S}",
    }
    element = ElementTree.Element("testsuite", {"name": name, **totals})
    seen: Counter[str] = Counter()
    for rule, status in zip(result.rules, statuses, strict=True):
        title = printable(flat(rule.description))
        seen[title] += 1  # CI servers merge cases of one name
        title += f" ({seen[title]})" if seen[title] > 1 else ""
        case = ElementTree.SubElement(element, "testcase", classname=name, name=title, time="0")
        if status is not Status.PASS:
            message = ("warning: " if status is Status.WARN else "") + "; ".join(rule.message.splitlines())
            trouble = ElementTree.SubElement(case, _ELEMENTS[status], message=printable(portable(message)))
            trouble.text = _as_text(_account(rule, values=values))
        elif rule.message:
            ElementTree.SubElement(case, "system-out").text = _as_text(rule.message.splitlines())
    if said := [*(f"notice: {each.description}" for each in result.observations), *remarks(to_run(result, None))]:
        ElementTree.SubElement(element, "system-out").text = _as_text(said)
    return element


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
