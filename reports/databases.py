"""The checks of a whole database, in each of a check's formats."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from dqdl.common.display import paint, printable
from dqdl.common.names import listed
from dqdl.results.database_result import DatabaseResult, TableResult
from dqdl.results.privacy import without_values
from dqdl.sources.table import Caveat
from dqdl.verdicts.rule_results import Status
from reports import as_json, junit, markdown
from reports.outcomes import status_word
from reports.terminal import Terminal

_ROOM = 50_000  # for the tables' details, in a comment on GitHub
_MOST_LISTED = 100


def _worst_first(found: DatabaseResult) -> list[TableResult]:
    return sorted(found.tables, key=lambda each: list(Status).index(each.status))


def as_text(found: DatabaseResult, terminal: Terminal) -> str:
    blocks = []
    for each in found.tables:
        if each.result is None:
            blocks.append("".join(f"{printable(line)}\n" for line in f"{each.name}\n{each.error}".splitlines()))
        elif (
            terminal.verbose
            or any(isinstance(note, Caveat) for note in each.result.notes)
            or each.result.observations
            or any(rule.message or not rule.passed for rule in each.result.rules)
        ):
            shown = each.result if terminal.values else without_values(each.result)
            blocks.append(f"{printable(each.name)}\n{terminal.render(shown)}")
    width = max(len(each.name) for each in found.tables)
    lines = [printable(f"{each.status.upper():7}{each.name:{width}}  {each.summary}") for each in _worst_first(found)]
    lines += [printable(f"without rules: {listed(found.without_rules, most=10)}")] * bool(found.without_rules)
    summary = paint(found.summary, "green" if found.passed else "red", "bold") if terminal.colour else found.summary
    return "\n".join([*blocks, *lines, "", f"{found.database}: {summary} ({found.seconds:.1f} s)\n"])


def _as_json(found: DatabaseResult, values: bool) -> str:
    def table(each: TableResult) -> dict[str, Any]:
        told = (
            {"Passed": False, "Error": each.error}
            if each.result is None
            else as_json.document(each.result, values=values)
        )
        return {"Table": each.name, **told}

    tables = list(map(table, found.tables))
    return as_json.dumps(
        {
            "Database": found.database,
            "Passed": found.passed,
            "Tables": tables,
            "WithoutRules": list(found.without_rules),
        }
    )


def _as_junit(found: DatabaseResult, values: bool) -> str:
    suites = (
        junit.unchecked(name, error) if result is None else junit.suite(name, result, values=values)
        for name, result, error in found.tables
    )
    return junit.document(list(suites), found.seconds)


def _markdown_row(table: TableResult) -> str:
    outcome = f"{markdown.SIGNS[table.status]} {status_word(table.status)}"
    return f"| {outcome} | {markdown.cell([table.name], as_code=True)} | {markdown.cell([table.summary[:100]])} |"


def _as_markdown(found: DatabaseResult, values: bool) -> str:
    tables = _worst_first(found)
    status = tables[0].status if found.passed else Status.FAIL
    rows = list(map(_markdown_row, tables[:_MOST_LISTED]))
    blocks = [
        f"# {markdown.SIGNS[status]} {markdown.cell([found.database])}: {found.summary}",
        "\n".join(["| Outcome | Table | Rules |", "|:--|:--|:--|", *rows]),
    ]
    room, left_out = _ROOM, len(tables[_MOST_LISTED:])
    for each in tables[:_MOST_LISTED]:
        if each.result is not None and each.status is not Status.PASS:
            room -= len(details := markdown.render(each.result, values=values, with_passes=False).rstrip())
            blocks += [details] * (room > 0)
            left_out += room <= 0
    return "\n\n".join(blocks + [f"There is no room for the details of {left_out:,} more."] * bool(left_out)) + "\n"


FORMATS: dict[str, Callable[[DatabaseResult, bool], str]] = {
    "json": _as_json,
    "junit": _as_junit,
    "markdown": _as_markdown,
}
