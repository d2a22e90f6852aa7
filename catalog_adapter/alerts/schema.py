"""The JSON Schema of `alerts`, which job files and workflow files share."""

from typing import Any, get_args

from catalog_adapter.alerts.settings import VARIABLE, VARIABLE_TITLE, Event, Format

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
