"""What every store's receipts have in common, and what follows from them."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import replace
from typing import Any

from catalog_adapter.jobs.targets.base import Address, Load, Receipt, Write
from catalog_adapter.runtime.advice import RESET
from catalog_adapter.runtime.errors import RefusalError

REBUILD = ("to rebuild the target, empty it and any other that appends, and use ", RESET.later)


def receipt_for(address: Address, load: Load, rows: int, **found_by: Any) -> Receipt | None:
    if not load.is_replaceable:
        return None
    return {"load": load.id, **_manner(address), "is_release": load.is_release, "rows": rows, **found_by}


def _manner(address: Address) -> dict[str, Any]:
    """The settings that decide which rows a load overwrites."""
    by = {"merge": address.key, "overwrite_partitions": address.partition_by}.get(address.mode, ())
    return {"mode": address.mode, "by": [name.lower() for name in by], "newer_by": (address.newer_by or "").lower()}


def replayable(address: Address, receipts: Iterable[Receipt]) -> list[Receipt]:
    """Return those of the loads for which the journal is still of use."""
    manner = _manner(address).items()
    return [each for each in receipts if address.is_journaled and all(each[name] == value for name, value in manner)]


def require_same_manner(address: Address, load: Load) -> None:
    """Loads can be played again only under the settings that they had."""
    if address.mode == "overwrite" and not load.later:
        return
    others = load.replaces if address.mode == "append" else (*load.replaces, *load.later)
    if any(other[name] != value for other in others for name, value in _manner(address).items()):
        raise RefusalError.advising(
            "its mode, key, newer_by or partitions have changed since this delivery or a later one was loaded, "
            "so the rows cannot be put in their place; ",
            *REBUILD,
        )


def changed_since() -> RefusalError:
    return RefusalError.advising(
        "the rows that were loaded for this delivery or a later one cannot all be found as they were written, since "
        "something else has edited, compacted or removed them. Nothing has been changed; ",
        *REBUILD,
    )


def is_overwritten(address: Address, load: Load) -> bool:
    """Whether a later delivery has taken the place of the whole table."""
    return address.mode == "overwrite" and any(not each["is_release"] for each in load.later)


def superseded(address: Address, load: Load, folder: str, rows: int) -> Write:
    """A write that changes neither the target nor its table in the catalog."""
    untouched = replace(address, mode="append", table=None)
    return Write(untouched, folder, rows, {}, superseded=rows, receipt=receipt_for(address, load, 0))


def overwriting(write: Write, load: Load, held: int) -> Write:
    """Return the write with the counts of an overwrite of the whole table, which has `held` rows."""
    others = held - sum(each["rows"] for each in load.replaces)
    return replace(write, removed=held, empties=held > 0 and not write.rows, shrunk=shrunk([(others, write.rows)]))


def shrunk(counts: Iterable[tuple[int, int]]) -> list[list[int]]:
    """Return the pairs of rows removed and rows written in which over twice as many go."""
    return [[removed, written] for removed, written in counts if removed > 2 * written]
