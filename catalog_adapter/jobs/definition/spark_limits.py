"""What a job's file asks of an engine that cannot do it."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from catalog_adapter.catalog.records import LAKE_FORMATS
from catalog_adapter.runtime.document import Place
from catalog_adapter.runtime.parameters import Filler
from catalog_adapter.runtime.validator import Section
from dqdl.sources.databases import is_database

FROM_FILES = "use engine: polars, or have a job on Polars copy it to files first"
TO_FILES = "use engine: polars, or write files for a job on Polars to load"


def check_engine(document: Section, filler: Filler) -> None:
    """Refuse what the job's engine cannot do. What only the catalog or the data can tell waits for the run."""
    mistakes = filler.mistakes
    if document.get("engine") != "spark":
        if "master" in document:
            mistakes.add(document.key_at("master"), '"master" goes with engine: spark')
        return
    for name in document["sources"]:
        for place, kind in _other_than_files(document["sources"], name, filler):
            mistakes.add(place, f"on Spark a job reads only plain files, and this is {kind}", FROM_FILES)
    targets: Any = document.get("targets") or {}
    gates = (step.get("check") for step in (document.get("steps") or {}).values())
    owners = (each for each in (*gates, *targets.values()) if isinstance(each, Section) and "quarantine" in each)
    for owner, key in (*((targets, name) for name in targets), *((each, "quarantine") for each in owners)):
        for place, kind in _other_than_files(owner, key, filler):
            mistakes.add(place, f"on Spark a job writes only plain files, and this is {kind}", TO_FILES)


def _other_than_files(owner: Section, key: str, filler: Filler) -> Iterator[tuple[Place, str]]:
    section = owner[key]
    if isinstance(section, str):
        if is_database(filler.filled(section, owner.at(key))):
            yield owner.at(key), "a database"
    elif "connection" in section:
        yield section.at("connection"), "a database"
    elif section.get("format") in LAKE_FORMATS:
        yield section.at("format"), "a lake table"
    elif "path" in section:
        yield from _other_than_files(section, "path", filler)
