"""The log in which a Spark stream lists the files that it has committed to a folder."""

from __future__ import annotations

import json
import re
from collections.abc import Callable, Mapping
from itertools import takewhile
from typing import BinaryIO
from urllib.parse import unquote

from dqdl.storage.failures import UnreadableError

LOG = "_spark_metadata"

_BATCH = re.compile(r"(\d+)(\.compact)?")


def committed(log: Mapping[str, Callable[[], BinaryIO]], folder: str) -> set[str]:
    """Return the committed files' paths below the folder. `log` opens each of the log's files, by its name."""
    batches = {int(found[1]): name for name in sorted(log) if (found := _BATCH.fullmatch(name))}
    # A compacted batch repeats all that came before it.
    first = max((number for number, name in batches.items() if name.endswith(".compact")), default=0)
    paths: set[str] = set()
    for number in range(first, max(batches, default=-1) + 1):
        if number not in batches:
            raise UnreadableError(f"its {LOG} lacks batch {number}, so which files are committed is in doubt")
        with log[batches[number]]() as stream:
            version, *entries = stream.read().splitlines() or [b""]
        if version != b"v1":
            raise UnreadableError(f"batch {number} of its {LOG} is damaged, or of an unknown version")
        for entry in map(json.loads, filter(None, entries)):
            (paths.discard if entry.get("action") == "delete" else paths.add)(_below(folder, entry["path"]))
    return paths


def _below(folder: str, uri: str) -> str:
    """The log has full URIs, and the folder may have moved since. Below it there are only partitions."""
    *folders, name = unquote(uri).split("/")
    partitions, own = _last_partitions(folders), _last_partitions(folder.split("/")[:-1])
    if [each.partition("=")[0] for each in partitions[: len(own)]] == [each.partition("=")[0] for each in own]:
        del partitions[: len(own)]  # the folder itself is named like one
    return "/".join([*partitions, name])


def _last_partitions(folders: list[str]) -> list[str]:
    return list(takewhile(lambda folder: "=" in folder, reversed(folders)))[::-1]
