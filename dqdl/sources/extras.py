"""Optional dependencies."""

from collections.abc import Iterator
from contextlib import contextmanager

from dqdl.errors import MissingExtraError


@contextmanager
def needs_extra(extra: str, feature: str) -> Iterator[None]:
    """Wraps the imports of an extra, so that their failure says what to install."""
    try:
        yield
    except ImportError:
        raise MissingExtraError(feature, extra) from None
