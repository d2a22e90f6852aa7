"""Results as people and tools read them."""

from typing import TYPE_CHECKING

from dqdl.exports import on_first_use

if TYPE_CHECKING:
    from reports.check import check_page
    from reports.inline import show
    from reports.overview import write_overview
    from reports.profile import profile_page

__all__ = ["check_page", "profile_page", "show", "write_overview"]

# Loaded on first use, so that a check that prints to the terminal does not pay for Jinja2.
_HOMES = {"check_page": "check", "profile_page": "profile", "show": "inline", "write_overview": "overview"}

if not TYPE_CHECKING:
    __getattr__ = on_first_use(__name__, _HOMES)
