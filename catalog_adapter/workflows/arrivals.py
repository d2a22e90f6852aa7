"""Tells when files have arrived, and when they make a batch."""

from __future__ import annotations

from collections.abc import Mapping
from typing import NamedTuple

from catalog_adapter.jobs.sources.versions import stamps
from catalog_adapter.workflows.model import FileTrigger
from dqdl.sources.files import list_files

_PATIENCE_SECONDS = 15 * 60


class Sighting(NamedTuple):
    stamp: str
    since: float  # when it was first seen so, in seconds since 1970; a file's own time may be anything
    has_grown: bool = False
    is_taken: bool = False  # by a run


Sightings = Mapping[str, Sighting]


def look(trigger: FileTrigger, before: Sightings, now: float) -> Sightings:
    """A file that changes after a run has taken it arrives anew."""
    found = stamps(file.uri for file in list_files(trigger.location))
    return {
        uri: before[uri] if uri in before and before[uri].stamp == stamp else Sighting(stamp, now, uri in before)
        for uri, stamp in found.items()
    }


def batch(trigger: FileTrigger, sightings: Sightings, now: float) -> list[str]:
    """The files that start a run now, if any do."""
    new = {uri: each for uri, each in sightings.items() if not each.is_taken}
    arrived = {uri: each.since + trigger.settle for uri, each in new.items() if each.since + trigger.settle <= now}
    if not arrived:
        return []
    waited = now - min(arrived.values())
    if waited < trigger.window and (trigger.count is None or len(arrived) < trigger.count):
        return []
    # Tasks read the whole folder, so a file that may be half written holds up the others. A steady stream would do
    # so for ever, and in the end only files that were seen to grow are waited for.
    is_overdue = waited >= trigger.window + _PATIENCE_SECONDS
    is_held = any(each.has_grown or not is_overdue for uri, each in new.items() if uri not in arrived)
    return [] if is_held else list(arrived)
