"""The buttons and fields that a message can name. Pages take their labels from here, and messages their spelling."""

from __future__ import annotations

from collections.abc import Mapping

from catalog_adapter.runtime.advice import Action
from dqdl.common.options import Option

BUTTONS = {
    "replace": "Replace the old rows",
    "reload": "Reload beside them",
    "ignore": "Ignore the change",
    "overwrite": "Confirm the overwrite",
    "reset": "Reset the bookmarks",
    "skip": "Skip what the sources hold",
    "join": "Join a late part to its delivery",
    "retry": "Retry",
    "approve": "Approve",
    "set_aside": "Set aside",
    "give_up": "Give up",
    "export": "Export",
    "resume": "Resume",
    "backtest": "Back-test",
}
CRAWL_FIELDS = {
    "null_values": "Words that mean null",
    "exclude": "Files to leave out",
    "separator": "Separator",
    "encoding": "Encoding",
    "skip_lines": "Lines above the table",
    "date_order": "Order of dates",
    "decimal_comma": "Decimal mark",
}


def as_control(option: Option) -> str:
    """Spell an option as the control that sets it, or else as the command line does."""
    name, value = option.name, option.value
    if name == "parameters" and isinstance(value, Mapping):
        return ", ".join(f"{key}={each}" for key, each in value.items()) + " under “Parameters”"
    if name in CRAWL_FIELDS:
        choice = ("comma" if value else "point") if isinstance(value, bool) else value
        return f"a crawl's “{CRAWL_FIELDS[name]}”" + f" set to {choice}" * (value is not ...)
    if name == "batch_by":
        return f"“{BUTTONS['backtest']}”"
    if not isinstance(option, Action) or not (label := BUTTONS.get(option.remedy or name)):
        return option.flag
    # A remedy's button appears only once a run has asked for it.
    return f"“{BUTTONS['retry']}” and then " * option.is_later + f"“{label}”"
