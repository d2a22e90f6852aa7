"""A whole page inside a notebook."""

from __future__ import annotations

from dataclasses import field
from html import escape
from typing import TYPE_CHECKING

from dqdl.common.immutables import frozen
from dqdl.errors import UsageError
from dqdl.results.result import Result
from recommender.records import Profile, Recommendation
from reports.check import check_page
from reports.profile import profile_page

if TYPE_CHECKING:
    from dqdl.history.store import History


@frozen
class InlinePage:
    html: str = field(repr=False)
    height: int

    def _repr_html_(self) -> str:
        """A sandboxed frame keeps the page and the notebook from styling or reading each other."""
        return (
            f'<iframe title="Data quality report" sandbox="allow-scripts allow-downloads" height="{self.height:d}" '
            f'style="width:100%;border:0" srcdoc="{escape(self.html)}"></iframe>'
        )


def show(
    subject: Result | Profile | Recommendation,
    *,
    history: History | None = None,
    values: bool = True,
    height: int = 720,
) -> InlinePage:
    """The subject's page, which a notebook shows when it is a cell's last value. `height` is in pixels."""
    match subject:
        case Result():
            return InlinePage(check_page(subject, history=history, values=values), height)
        case Profile():
            return InlinePage(profile_page(subject, values=values), height)
        case Recommendation():
            return InlinePage(profile_page(subject.profile, recommendation=subject, values=values), height)
    raise UsageError(f"show takes a result, a profile or a recommendation, not {type(subject).__name__}")
