"""A node's rows in one delivery, since a gate's rules are for one, and all that ever came grows by the night."""

from __future__ import annotations

from dataclasses import replace

from catalog_adapter import jobs
from catalog_adapter.jobs.run.preview import Preview
from catalog_adapter.jobs.state.deliveries import Deliveries, Delivery, in_order
from catalog_adapter.jobs.state.home import Home
from dqdl.storage.listing import would_list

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
    narrowed = _narrowed(job, loaded[-1]) if loaded else None
    if loaded and node in job.targets:  # whose key would refuse the rows that it has
        output = job.targets[node].input
    found = jobs.preview_job(narrowed or job, output, limit=_ROWS, bookmark="disable")
    return found, loaded[-1].title if narrowed else "all"


def _narrowed(job: jobs.Job, delivery: Delivery) -> jobs.Job | None:
    """Return the job with the delivery's file in place of each bookmarked source, if a path can say that."""
    sources = dict(job.sources)
    for source in (each for each in job.sources.values() if each.bookmark):
        paths = list(delivery.files.get(source.name, ()))
        if len(paths) != 1 or "=" in paths[0]:  # a partition's columns come from the folders above the file
            return None
        if not ((file := job.folder / paths[0]).is_file() and would_list(source.path or "", file)):
            return None
        sources[source.name] = replace(source, path=str(file))
    return replace(job, sources=sources) if sources != job.sources else None
