"""Turns whatever a library raises into one clear SourceError."""

import os
from collections.abc import Iterator
from contextlib import contextmanager

from dqdl.errors import DqdlError, SourceError

_MAX_REASON_LENGTH = 300


class UnreadableError(ValueError):
    """Raised by code that knows what is wrong but not in which source. `reading` adds the name.

    As in a DqdlError, whatever may quote the data goes in `detail`.
    """

    def __init__(self, message: object = "", detail: str = "") -> None:
        super().__init__(message)
        self.detail = detail


def first_line(error: BaseException) -> str:
    return str(error).strip().partition("\n")[0]


def without_plan(error: BaseException) -> str:
    """The message of an error raised inside an expression, to which Polars has added its own account."""
    return str(error).partition("\n\nThis error occurred")[0]


def unreadable(name: str, error: BaseException) -> SourceError:
    if isinstance(error, SourceError):
        error.args = (without_plan(error),)
        return error
    if "no space left on device" in str(error).lower():
        return SourceError(f"cannot read {name}: there is no room for a temporary copy; point TMPDIR at a larger disk")
    if isinstance(error, UnreadableError):
        return SourceError(f"cannot read {name}: {error}", error.detail)
    if isinstance(error, OSError) and error.strerror and (error.errno or 0) > 0:
        return SourceError(f"cannot read {name}: {os.strerror(error.errno or 0).lower()}")
    if type(error).__name__ == "PanicException":  # its text is for the library's own makers
        return SourceError(f"cannot read {name}: a library broke down on it, so it may be damaged")
    # Later lines hold query plans, and hints at the library's own options.
    return SourceError(f"cannot read {name} ({type(error).__name__})", first_line(error)[:_MAX_REASON_LENGTH])


@contextmanager
def reading(name: str) -> Iterator[None]:
    """Libraries meet a damaged file with any exception at all, and Rust ones with a panic, which is none."""
    try:
        yield
    except SourceError as error:
        error.args = (without_plan(error),)
        raise
    except (DqdlError, GeneratorExit, KeyboardInterrupt, SystemExit):
        raise
    except BaseException as error:
        raise unreadable(name, error) from None
