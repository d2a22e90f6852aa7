"""Turns whatever a library raises into one clear SourceError."""

from collections.abc import Iterator
from contextlib import contextmanager

from dqdl.errors import DqdlError, SourceError

_MAX_REASON_LENGTH = 300


class UnreadableError(ValueError):
    """Raised by code that knows what is wrong but not in which source. `reading` adds the name."""


def first_line(error: BaseException) -> str:
    return str(error).strip().partition("\n")[0]


def without_plan(error: BaseException) -> str:
    """The message of an error raised inside an expression, to which Polars has added its own account."""
    return str(error).partition("\n\nThis error occurred")[0]


def unreadable(name: str, error: BaseException) -> SourceError:
    if "no space left on device" in str(error).lower():
        return SourceError(f"cannot read {name}: there is no room for a temporary copy; point TMPDIR at a larger disk")
    if isinstance(error, UnreadableError):
        return SourceError(f"cannot read {name}: {error}")
    if isinstance(error, OSError) and error.strerror:
        return SourceError(f"cannot read {name}: {error.strerror.lower()}")
    # Later lines hold query plans, and hints at the library's own options.
    reason = first_line(error) or type(error).__name__
    return SourceError(f"cannot read {name}: {reason[:_MAX_REASON_LENGTH]}")


@contextmanager
def reading(name: str) -> Iterator[None]:
    """Libraries meet a damaged file with any exception at all, and Rust ones with a panic, which is none."""
    try:
        yield
    except (DqdlError, GeneratorExit, KeyboardInterrupt, SystemExit):
        raise
    except BaseException as error:
        raise unreadable(name, error) from None
