"""A result as a notebook shows it: a plain table that takes the notebook's own style, with no data values."""

from __future__ import annotations

from collections.abc import Iterable
from html import escape

from dqdl.common.numbers import counted, format_number, format_share
from dqdl.results.findings import RunFindings
from dqdl.verdicts.rule_results import RuleResult, metrics_of

_HEADINGS = ("Outcome", "Rule", "Observed", "Expected", "Failing rows", "Message")
_COLOURS = {"PASS": "#2da44e", "FAIL": "#e5484d", "ERROR": "#a371f7", "WARN": "#bf8700"}  # legible on light and dark
_LONGEST = 400


def outcome_table(result: RunFindings) -> str:
    """Return the verdict, a row for each rule with failures on top, and the findings of analyzers and history."""
    verdict = "Failed" if not result.passed else "Passed" if result.score == 1 else "Passed with warnings"
    rules = sorted(result.rules, key=lambda rule: (rule.passed, rule.only_warns))
    metrics = {(each.name, each.series.qualifier): each.value for each in metrics_of(result.analyzers)}
    measured = [[_text(f"{name} {scope}".rstrip()), format_number(value)] for (name, scope), value in metrics.items()]
    unmeasured = [[_text(each.description), _text(each.message)] for each in result.analyzers if each.message]
    notices = [*(each.description for each in result.observations), *result.notes]
    # The two classes keep Jupyter from reading the text between two dollar signs as mathematics.
    return (
        '<div class="tex2jax_ignore mathjax_ignore">'
        f"<p><strong>{verdict}:</strong> {result.summary} ({counted(result.row_count, 'row')})</p>"
        f"{_table(_HEADINGS, [_cells(rule) for rule in rules])}"
        f"{_table(('Metric', 'Value'), unmeasured + measured)}"
        f"{''.join(f'<p>{_text(notice)}</p>' for notice in notices)}</div>"
    )


def _table(headings: Iterable[str], rows: Iterable[Iterable[str]]) -> str:
    body = "".join(_row("td", cells) for cells in rows)
    return f"<table><thead>{_row('th', headings)}</thead><tbody>{body}</tbody></table>" if body else ""


def _row(tag: str, cells: Iterable[str]) -> str:
    return "<tr>" + "".join(f'<{tag} style="text-align:left">{cell}</{tag}>' for cell in cells) + "</tr>"


def _cells(rule: RuleResult) -> list[str]:
    status, rows = rule.status, rule.evidence
    return [
        f'<strong style="color:{_COLOURS[status]}">{status}</strong>',
        f"<code>{_text(rule.description)}</code>",
        _text(rule.observed),
        _text(rule.expected),
        f"{rows.failed:,} ({format_share(rows.failed, rows.checked)})" if rows and rows.failed else "",
        _text(rule.message).replace("\n", "<br>"),
    ]


def _text(text: str) -> str:
    return escape(text if len(text) <= _LONGEST else f"{text[:_LONGEST]}…")
