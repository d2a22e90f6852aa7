"""Whether a file is still the one that was seen. It is if its stamp is: see `FileSystem`."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Mapping

from dqdl.storage.file_systems import FileSystem
from dqdl.storage.listing import file_system

Stamps = dict[str, str]


def stamps(uris: Iterable[str]) -> Stamps:
    """Return the present stamp of each file. One that is gone has none."""
    by_system: defaultdict[FileSystem, list[str]] = defaultdict(list)
    for uri in uris:
        by_system[file_system(uri)].append(uri)
    return {uri: stamp for system, own in by_system.items() for uri, stamp in system.stamps(own).items()}


def changed(seen: Mapping[str, str]) -> list[str]:
    """Return the files that no longer have these stamps."""
    now = stamps(seen)
    return [uri for uri, stamp in seen.items() if now.get(uri) != stamp]
