"""Profile a table and propose rules for it."""

from typing import TYPE_CHECKING

from dqdl.exports import on_first_use

if TYPE_CHECKING:
    from recommender.profiling import profile
    from recommender.proposing import propose, recommend
    from recommender.records import Profile, Recommendation

__all__ = ["Profile", "Recommendation", "profile", "propose", "recommend"]

# Loaded on first use, so that a report can name the records without paying for NumPy and SciPy.
_HOMES = {
    "Profile": "records",
    "Recommendation": "records",
    "profile": "profiling",
    "propose": "proposing",
    "recommend": "proposing",
}

if not TYPE_CHECKING:
    __getattr__ = on_first_use(__name__, _HOMES)
