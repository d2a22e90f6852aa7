"""Decides which alerts a run sets off, and sends them. Nothing here can fail the run."""

from __future__ import annotations

import logging
import os
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path
from typing import NamedTuple

from catalog_adapter.alerts.notices import Findings, Notice
from catalog_adapter.alerts.payloads import payload
from catalog_adapter.alerts.settings import Alert, Event
from catalog_adapter.alerts.webhook import Post
from dqdl.common.names import digest
from dqdl.errors import DqdlError
from dqdl.history.records import reaches
from dqdl.storage.json_files import read_json, write_json
from dqdl.storage.workspace import Workspace

_log = logging.getLogger("dqdl.alerts")

_MOST_KEPT = 200  # a variant that failed may never be run again


def send_alerts(
    alerts: Sequence[Alert], notice: Notice, start: Path | None, subject: str | None = None, *, once: bool = False
) -> None:
    """A success is a recovery if what failed has passed, under the same `subject` (by default the name)
    in the workspace of `start`.

    With `once`, a failure is not told again while it is the last thing that the receiver has heard.
    """
    deliveries, cause = [], digest(notice.summary, notice.findings.lines(values=False))
    for alert in alerts:
        failures = _OpenFailures(start, notice.kind, subject or notice.name.lower(), alert)
        if once and failures.told() == cause:
            continue
        ended = _recovered(failures.read(), notice)
        if event := next((each for each in _events(notice, bool(ended)) if each in alert.on), None):
            others = dict.fromkeys(each.label for each in ended if each.label not in ("", notice.coverage.label))
            named = Findings(pointers=tuple(f"had failed: {label}" for label in others))
            body = payload(alert, replace(notice, findings=notice.findings + named), event)
            deliveries.append((alert, failures, Post(alert.webhook_env, body)))
        else:
            failures.update(notice)
    for alert, failures, delivery in deliveries:
        if problem := delivery.problem():
            _log.warning("warning: the alert to $%s was not delivered: %s", alert.webhook_env, problem)
        if not (problem and notice.succeeded):  # a recovery that was not delivered is told later
            failures.update(notice, told=None if problem or notice.succeeded else cause)


class _Failure(NamedTuple):
    part: str = ""  # a task or a table, or else the whole
    variant: str = ""
    period: str = ""
    label: str = ""
    time: float = 0  # in seconds since 1970

    def is_answered_by(self, notice: Notice) -> bool:
        covered = notice.coverage
        if not reaches(covered.period, self.period, datetime.fromtimestamp(self.time, UTC)):
            return False
        if not self.part:  # a run that could not start has no variant
            return notice.succeeded and notice.findings.shows_recovery and self.variant in ("", covered.variant)
        has_passed = self.part not in (*covered.untested, *covered.failed) and (
            notice.succeeded or bool(covered.failed)
        )
        return has_passed and self.variant == covered.variant


def _still_open(failures: Sequence[_Failure], notice: Notice) -> list[_Failure]:
    kept, covered = [each for each in failures if not each.is_answered_by(notice)], notice.coverage
    if notice.succeeded:
        return kept
    new = [
        _Failure(part, covered.variant, covered.period, covered.label, time.time()) for part in covered.failed or [""]
    ]
    # A part's failure takes the place of a refusal, since the run has now started.
    replaced = {each[:3] for each in new} | ({_Failure()[:3]} if covered.failed else set())
    return [each for each in kept if each[:3] not in replaced][-_MOST_KEPT:] + new


def _recovered(failures: Sequence[_Failure], notice: Notice) -> list[_Failure]:
    """Return the failures that the run ends, unless it leaves another of their variant open."""
    left = _still_open(failures, notice)
    ended = [each for each in failures if each not in left]
    is_whole = not any(each.variant == notice.coverage.variant for each in left)
    is_own = not left or any(each.variant == notice.coverage.variant for each in ended)
    return ended if notice.succeeded and is_whole and is_own else []


def _events(notice: Notice, was_failing: bool) -> list[Event]:
    """Return the events that are true of the run, the most telling first."""
    if not notice.succeeded:
        return ["failure"]
    holds: dict[Event, bool] = {
        "recovery": was_failing,
        "quarantine": notice.findings.quarantined > 0,
        "warn": notice.findings.warnings > 0,
        "success": True,
    }
    return [event for event in holds if holds[event]]


class _OpenFailures:
    """A file that exists from a failure until the recovery from every one has been told."""

    def __init__(self, start: Path | None, kind: str, subject: str, alert: Alert) -> None:
        self._start, self._about = start, {"kind": kind, "webhook_env": alert.webhook_env}
        key = digest(kind, subject, alert.webhook_env, alert.format)
        self._path = Workspace.find(start).path / "alerts" / f"{key}.json"

    def read(self) -> list[_Failure]:
        """A file that lists none, or is damaged, stands for a failure of the whole."""
        with suppress(OSError, DqdlError, KeyError, TypeError):
            return [_Failure(**each) for each in (read_json(self._path) or {})["open"]]
        return [_Failure()] if os.path.exists(self._path) else []  # noqa: PTH110  (Path's raises without permission)

    def told(self) -> str | None:
        """Return a digest of the last failure, if it was delivered."""
        with suppress(OSError, DqdlError):
            return (read_json(self._path) or {}).get("told")
        return None

    def update(self, notice: Notice, told: str | None = None) -> None:
        before = self.read()
        if (left := _still_open(before, notice)) == before:
            return
        try:
            if left:
                (Workspace.find(self._start).create().path / "alerts").mkdir(exist_ok=True)
                write_json(self._path, {**self._about, "told": told, "open": [each._asdict() for each in left]})
            else:
                self._path.unlink(missing_ok=True)
        except (OSError, DqdlError) as error:
            _log.warning("warning: a recovery cannot be told from other successes: %s", error)
