"""Puts a file on disk whole or not at all."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from dqdl.temporary import TemporaryFolder


@contextmanager
def draft_of(path: Path) -> Iterator[Path]:
    """A path to write beside the target. It is swapped in at the end, so that a failure leaves what was there."""
    target = path.resolve()
    with TemporaryFolder(target.parent) as folder:
        draft = folder / "draft"
        yield draft
        if target.exists():
            draft.chmod(target.stat().st_mode)
        draft.replace(target)
