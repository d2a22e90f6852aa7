"""An alert's settings and their JSON Schema. Its address is a secret, so only the name of a variable is held."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, Literal, NamedTuple, get_args

Event = Literal["failure", "recovery", "quarantine", "warn", "success"]
Format = Literal["slack", "glue"]

VARIABLE = r"^[A-Za-z_][A-Za-z0-9_]*$"
VARIABLE_TITLE = "the name of an environment variable that holds the address, and not the address itself"


class Alert(NamedTuple):
    webhook_env: str
    format: Format = "slack"
    on: tuple[Event, ...] = ("failure", "recovery")
    values: bool = False


def read_alerts(document: Mapping[str, Any]) -> tuple[Alert, ...]:
    """Return the alerts of a job or a workflow that fits its schema."""
    written = document.get("alerts", [])
    return tuple(map(_alert, written if isinstance(written, list) else [written]))


def _alert(section: Mapping[str, Any]) -> Alert:
    alert = Alert(**section)
    return alert._replace(on=(section["on"],) if isinstance(section.get("on"), str) else tuple(alert.on))


_EVENT = {"type": "string", "enum": list(get_args(Event))}
_ALERT = {
    "type": "object",
    "properties": {
        "webhook_env": {"type": "string", "pattern": VARIABLE, "title": VARIABLE_TITLE},
        "format": {"type": "string", "enum": list(get_args(Format))},
        "on": {"anyOf": [{"type": "array", "items": _EVENT, "minItems": 1}, _EVENT]},
        "values": {"description": "Include offending data values", "type": "boolean"},
    },
    "required": ["webhook_env"],
    "additionalProperties": False,
}
ALERTS: dict[str, Any] = {
    "description": "Webhooks to tell of a failure and of the recovery",
    "anyOf": [{"type": "array", "items": _ALERT}, _ALERT],
}
