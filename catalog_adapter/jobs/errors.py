"""The errors of jobs."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from catalog_adapter.stored import StateError
from dqdl.errors import DqdlError, RuleError
from dqdl.sources.failures import first_line, without_plan
from dqdl.syntax.diagnostics import Diagnostic, render
from dqdl.values import format_values

_OPTION = re.compile(r"--[\w-]+(?: \S+)? \((\w+)=([^)]*)\)")
_SYSTEM_REASON = re.compile(r"([A-Z][a-z][\w /-]+) \(os error \d+\)")  # as Rust libraries word it


class DefinitionError(DqdlError):
    """The file is not valid. The message shows every mistake in its place."""

    def __init__(self, message: str, diagnostics: Sequence[Diagnostic] = ()) -> None:
        super().__init__(message or render(diagnostics))
        self.diagnostics = tuple(diagnostics)


class JobError(DqdlError):
    """A run cannot go on. The message is stored with the run, so whatever may quote data goes in `detail`."""

    def __init__(self, message: str, detail: str = "") -> None:
        super().__init__(message)
        self.detail = detail


class RefusalError(JobError):
    """Trying again would not help: someone has to decide."""


class SourceChangedError(JobError):
    """A file changed while it was in use, so what was checked may not be what was staged."""


class HaltError(DqdlError):
    """A gate refused the data."""


@contextmanager
def doing(what: str) -> Iterator[None]:
    """Says where a fault happened, and keeps libraries' messages, which quote data, out of what is stored."""
    try:
        yield
    except JobError as error:
        raise type(error)(f"{what}: {_as_keys(str(error))}", error.detail) from error
    except RuleError as error:
        raise RefusalError(f"{what}: {_as_keys(without_plan(error))}", format_values(error.values)) from error
    except StateError as error:
        raise RefusalError(f"{what}: {error}") from error
    except (HaltError, GeneratorExit, KeyboardInterrupt, SystemExit):
        raise
    except DqdlError as error:
        raise JobError(f"{what}: {_as_keys(str(error))}") from error
    except BaseException as error:  # a panic in a Rust library is no Exception
        if reason_found := _system_reason(error):
            raise JobError(f"{what}: {reason_found}") from error
        raise JobError(f"{what}: {type(error).__name__}", first_line(error)) from error


def _as_keys(message: str) -> str:
    """Readers name an option as a flag and as an argument. In a job it is a key of the source."""
    return _OPTION.sub(r"\1: \2", message)


def _system_reason(error: BaseException) -> str | None:
    if isinstance(error, OSError) and error.strerror:
        return error.strerror + (f" ({error.filename})" if error.filename else "")
    found = _SYSTEM_REASON.search(str(error))
    return found[1] if found else None
