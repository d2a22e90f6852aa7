"""Results as people and tools read them."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from reports.check import check_page
    from reports.inline import show
    from reports.overview import write_overview
    from reports.profile import profile_page

__all__ = ["check_page", "profile_page", "show", "write_overview"]

# Loaded on first use, so that a check that prints to the terminal does not pay for Jinja2.
_HOMES = {"check_page": "check", "profile_page": "profile", "show": "inline", "write_overview": "overview"}

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        if name not in _HOMES:
            raise AttributeError(f"module 'reports' has no attribute {name!r}")
        return getattr(import_module(f"reports.{_HOMES[name]}"), name)
