"""Decides which alerts a run sets off, and sends them. Nothing here can fail the run."""

from __future__ import annotations

import hashlib
import logging
import os
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from catalog_adapter.alerts.notices import Notice
from catalog_adapter.alerts.payloads import payload
from catalog_adapter.alerts.settings import Alert, Event
from catalog_adapter.alerts.webhook import Post
from dqdl.errors import DqdlError
from dqdl.storage.json_files import read_json, write_json
from dqdl.storage.workspace import Workspace

_log = logging.getLogger("dqdl.alerts")


def send_alerts(
    alerts: Sequence[Alert], notice: Notice, start: Path | None, subject: str | None = None, *, once: bool = False
) -> None:
    """A success that passed a gate is a recovery if the same `subject` (by default the name) failed last
    in the workspace of `start`.

    With `once`, a failure is not told again while it is the last thing that the receiver has heard.
    """
    deliveries, cause = [], _digest(notice.summary, notice.findings.lines(values=False))
    settles = not notice.succeeded or notice.findings.shows_recovery  # or an open failure stays open
    for alert in alerts:
        failure = _OpenFailure(start, notice.kind, subject or notice.name.lower(), alert)
        if once and failure.told() == cause:
            continue
        if event := next((each for each in _events(notice, settles and failure.exists()) if each in alert.on), None):
            deliveries.append((alert, failure, Post(alert.webhook_env, payload(alert, notice, event))))
        elif settles:
            failure.set(not notice.succeeded)
    for alert, failure, delivery in deliveries:
        if problem := delivery.problem():
            _log.warning("warning: the alert to $%s was not delivered: %s", alert.webhook_env, problem)
        if settles and not (problem and notice.succeeded):  # a recovery that was not delivered is told later
            failure.set(not notice.succeeded, told=None if problem else cause)


def _digest(*parts: object) -> str:
    return hashlib.sha256(ascii(parts).encode()).hexdigest()[:32]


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


class _OpenFailure:
    """A file that exists from a failure until its recovery has been told."""

    def __init__(self, start: Path | None, kind: str, subject: str, alert: Alert) -> None:
        self._start, self._about = start, {"kind": kind, "webhook_env": alert.webhook_env}
        key = _digest(kind, subject, alert.webhook_env, alert.format)
        self._path = Workspace.find(start).path / "alerts" / f"{key}.json"

    def exists(self) -> bool:
        return os.path.exists(self._path)  # noqa: PTH110  (Path's own raises where there is no permission)

    def told(self) -> str | None:
        """Return a digest of the failure, if it was delivered."""
        with suppress(OSError, DqdlError):
            return (read_json(self._path) or {}).get("told")
        return None

    def set(self, is_failing: bool, told: str | None = None) -> None:
        try:
            if is_failing:
                (Workspace.find(self._start).create().path / "alerts").mkdir(exist_ok=True)
                write_json(self._path, {**self._about, "told": told})
            else:
                self._path.unlink(missing_ok=True)
        except (OSError, DqdlError) as error:
            _log.warning("warning: a recovery cannot be told from other successes: %s", error)
