"""A node's rows in one delivery, since a gate's rules are for one, and all that ever came grows by the night."""

from __future__ import annotations

from catalog_adapter import jobs
from catalog_adapter.jobs.run.preview import Preview, preview_again
from catalog_adapter.jobs.state.deliveries import Deliveries, in_order
from catalog_adapter.jobs.state.home import Home

_ROWS = 1_000


def previewed(job: jobs.Job, node: str) -> tuple[Preview, str]:
    """Return the first rows, and what they are of."""
    output = job.steps[node].outputs[0] if node in job.steps else node
    deliveries, bookmarked = (
        Deliveries(Home(job.name, job.folder)),
        [each for each in job.sources.values() if each.bookmark],
    )
    loaded = in_order(each for each in deliveries if each.state == "loaded")
    is_cut = any(each.delivery != "run" for each in bookmarked)
    if bookmarked and (deliveries.pending() or (is_cut and not loaded)):
        return jobs.preview_job(job, output, limit=_ROWS), "the next delivery"
    if loaded and node in job.targets:  # whose key would refuse the rows that it has
        output = job.targets[node].input
    if bookmarked and loaded and (found := preview_again(job, output, loaded[-1], _ROWS)):
        return found, loaded[-1].title
    return jobs.preview_job(job, output, limit=_ROWS, bookmark="disable"), "all"
