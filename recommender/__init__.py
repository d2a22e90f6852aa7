"""Profile a table and propose rules for it."""

from typing import TYPE_CHECKING

from dqdl.common.imports import lazy_exports

if TYPE_CHECKING:
    from recommender.profiler import profile as profile
    from recommender.proposal import propose as propose
    from recommender.proposal import recommend as recommend
    from recommender.records import Profile as Profile
    from recommender.records import Recommendation as Recommendation
    from recommender.survey.names import may_refer as may_refer
    from recommender.updating import Update as Update
    from recommender.updating import update as update
else:
    # Loaded on first use, so that a report can name the records without paying for NumPy.
    __getattr__, __dir__ = lazy_exports(__name__)
