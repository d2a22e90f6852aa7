"""Profile a table and propose rules for it."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from recommender.profiling import profile
    from recommender.proposing import propose, recommend
    from recommender.records import Profile, Recommendation

__all__ = ["Profile", "Recommendation", "profile", "propose", "recommend"]

# Loaded on first use, so that a report can name the records without paying for NumPy and SciPy.
_HOMES = {
    "Profile": "recommender.records",
    "Recommendation": "recommender.records",
    "profile": "recommender.profiling",
    "propose": "recommender.proposing",
    "recommend": "recommender.proposing",
}

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        if name not in _HOMES:
            raise AttributeError(f"module 'recommender' has no attribute {name!r}")
        return getattr(import_module(_HOMES[name]), name)
