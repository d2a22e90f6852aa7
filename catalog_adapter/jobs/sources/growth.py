"""Files that are still being written, and files that were added to after they were read."""

from __future__ import annotations

import hashlib
import os
import signal
import sys
import time
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from catalog_adapter.jobs.sources.stamps import size_in
from catalog_adapter.jobs.state.deliveries import Version
from dqdl.storage.listing import StoredFile, is_s3
from dqdl.storage.stamps import Stamps, stamps

QUIET_SECONDS = 0.5
"""A run watches a file that has just been written until it is this old."""

_BLOCK = 1 << 20


def growing(files: Sequence[StoredFile], seen: Stamps, settle: float) -> set[str]:
    """Return the URIs of the files that must wait. An object in S3 appears whole, so only `settle` holds one back."""
    ages = {file.uri: time.time() - _written(file) for file in files}
    local = [uri for uri in ages if not is_s3(uri)]
    found = {uri for uri, age in ages.items() if settle and age < settle}.union(filter(_is_open_for_writing, local))
    if fresh := [uri for uri in local if uri not in found and ages[uri] < QUIET_SECONDS]:
        time.sleep(QUIET_SECONDS - max(0, min(ages[uri] for uri in fresh)))
    later = stamps(local)
    return found.union(uri for uri in local if later.get(uri) != seen[uri])


def has_grown(file: StoredFile, before: Version) -> bool:
    """Return whether the file is an earlier version of itself with more at the end."""
    left, start = size_in(before.stamp), hashlib.sha256()
    if not 0 < left < file.size:
        return False
    with file.open() as stream:
        while left and (block := stream.read(min(left, _BLOCK))):
            start.update(block)
            left -= len(block)
    return start.hexdigest() == before.digest


def _written(file: StoredFile) -> float:
    """A sender's clock may have dated the file in the future; the inode's own time of change is ours."""
    with suppress(OSError):
        if not is_s3(file.uri):
            status = Path(file.uri).stat()
            return min(status.st_mtime, status.st_ctime)
    return file.modified.timestamp()


def _is_open_for_writing(path: str) -> bool:
    """Linux grants a read lease only while no process has the file open for writing. Elsewhere there is no telling."""
    if sys.platform != "linux":
        return False
    import fcntl

    with suppress(OSError), Path(path).open("rb") as file:
        fcntl.fcntl(file, fcntl.F_SETSIG, signal.SIGURG)  # a writer that breaks the lease would otherwise end us
        try:
            fcntl.fcntl(file, fcntl.F_SETLEASE, fcntl.F_RDLCK)
        except BlockingIOError:
            return not _is_on_a_network(file.fileno())
    return False


def _is_on_a_network(descriptor: int) -> bool:
    """NFS and SMB refuse a lease in the same words for reasons of their own."""
    device = os.fstat(descriptor).st_dev
    mounts = (line.split() for line in Path("/proc/self/mountinfo").read_text(errors="replace").splitlines())
    kinds = (each[each.index("-") + 1] for each in mounts if each[2] == f"{os.major(device)}:{os.minor(device)}")
    return any(kind.startswith(("nfs", "cifs", "smb")) for kind in kinds)
