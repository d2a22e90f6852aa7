"""A notice as Slack's message, or as the event that Glue Data Quality sends to EventBridge."""

from __future__ import annotations

import html
import re
import uuid
from datetime import UTC, datetime

from catalog_adapter.alerts.notices import Notice
from catalog_adapter.alerts.settings import Alert, Event
from dqdl.common.display import printable

_MOST_LINES, _LONGEST_LINE = 10, 300
_VERBS = {
    "failure": "failed",
    "recovery": "recovered",
    "quarantine": "quarantined rows",
    "warn": "has warnings",
    "success": "succeeded",
}
_MENTION = re.compile(r"@(?=(?:channel|here|all|everyone)\b)", re.IGNORECASE)


def payload(alert: Alert, notice: Notice, event: Event) -> dict[str, object]:
    troubles = notice.findings.lines(values=alert.values)
    lines = [f"dqdl {notice.kind} {notice.name} {_VERBS[event]}: {notice.summary}", *troubles[:_MOST_LINES]]
    lines += [f"and {len(troubles) - _MOST_LINES:,} more"] if len(troubles) > _MOST_LINES else []
    lines += [notice.coverage.label] if notice.coverage.label else []
    lines += notice.findings.pointers[-_MOST_LINES:]
    lines += [f"run {notice.run_id}"] if notice.run_id else []
    text = "\n".join(_clipped(printable(line)) for line in lines)
    return _slack_message(text) if alert.format == "slack" else _glue_event(notice, event, text)


def _clipped(line: str) -> str:
    return line if len(line) <= _LONGEST_LINE else line[: _LONGEST_LINE - 1] + "…"


def _slack_message(text: str) -> dict[str, object]:
    """Slack's links and mentions need < and >. Its imitators also act on a bare @channel, so that is broken up."""
    inert = _MENTION.sub("@\N{ZERO WIDTH SPACE}", html.escape(text, quote=False))
    return {"text": inert, "mrkdwn": False, "unfurl_links": False, "unfurl_media": False}


def _glue_event(notice: Notice, event: Event, text: str) -> dict[str, object]:
    """AWS's samples and its real events spell some keys differently, so both spellings are there."""
    identity, found = uuid.uuid4(), notice.findings
    counts = {"Succeeded": found.passed, "Failed": found.failed, "Skipped": found.errors}
    rules = sum(counts.values())
    detail = {
        "context": _context(notice),
        **dict.fromkeys(("resultId", "resultID"), f"dqresult-{identity.hex}"),
        "rulesetNames": list(dict.fromkeys(found.rulesets)),
        "state": "SUCCEEDED" if notice.succeeded and not found.quarantined else "FAILED",
        "score": found.passed / rules if rules else float(notice.succeeded),
        **{prefix + outcome: count for prefix in ("numRules", "rules") for outcome, count in counts.items()},
        "dqdl": {"kind": notice.kind, "event": event, "text": text},
    }
    return {
        "version": "0",
        "id": str(identity),
        "detail-type": "Data Quality Evaluation Results Available",
        "source": "aws.glue-dataquality",
        "account": "",
        "time": f"{datetime.now(UTC):%Y-%m-%dT%H:%M:%SZ}",
        "region": "",
        "resources": [],
        "detail": detail,
    }


def _context(notice: Notice) -> dict[str, str]:
    if notice.table is None:
        job = {"jobId": notice.run_id, "jobName": notice.name, "evaluationContext": notice.kind}
        return {"contextType": "GLUE_JOB", **job}
    table = {"databaseName": notice.table.database, "tableName": notice.table.table, "catalogId": ""}
    return {"contextType": "GLUE_DATA_CATALOG", "runId": notice.run_id, **table}
