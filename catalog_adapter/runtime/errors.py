"""The errors of jobs and workflows."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from errno import errorcode
from pathlib import PurePath
from typing import Self

from catalog_adapter.runtime.advice import Action, Message
from dqdl.common.display import format_values
from dqdl.common.options import as_key, spelled
from dqdl.diagnostics import Diagnostic, render
from dqdl.errors import DqdlError, FileChangedError, RuleError
from dqdl.sources.doubtful_headers import Masked, mask_watched, watching_headers
from dqdl.storage.failures import first_line, without_plan
from dqdl.storage.json_files import StateError

_SYSTEM_ERROR = re.compile(r"\(os error (\d{1,3})\)")  # as Rust libraries word it


class DefinitionError(DqdlError):
    """The file is not valid. The message shows every mistake in its place."""

    def __init__(self, message: str, diagnostics: Sequence[Diagnostic] = ()) -> None:
        super().__init__(message or render(diagnostics))
        self.diagnostics = tuple(diagnostics)


class JobError(DqdlError):
    """A run cannot go on. The message is stored with the run, so whatever may quote data goes in `detail`."""

    @classmethod
    def advising(cls, *parts: str | Action) -> Self:
        """Return an error whose message names these actions between these texts."""
        return cls(Message.of(*parts))

    @property
    def message(self) -> Message:
        return Message.of(self.args[0])


class RefusalError(JobError):
    """Trying again would not help: someone has to decide."""


class SourceChangedError(JobError):
    """A file changed while it was in use, so what was checked may not be what was staged."""


class TargetChangedError(SourceChangedError):
    """Another writer came first, so the keys that were checked or the rows to remove may be out of date."""


class HaltError(DqdlError):
    """A gate refused the data."""


@contextmanager
def doing(what: str | None = None) -> Iterator[None]:
    """Say where a fault happened, and keep whatever may quote the data out of the message, which is stored.

    Inside it, messages name options as the keys of a job's or workflow's file.
    """
    with watching_headers(), spelled(as_key):
        try:
            yield
        except (HaltError, GeneratorExit, KeyboardInterrupt, SystemExit):
            raise
        except BaseException as error:  # a panic in a Rust library is no Exception
            kind, message, detail = _account(error)
            if isinstance(mask_watched(message), Masked):
                detail = f"{message}: {detail}" if detail else message
            masked = Message.of(message).edited(mask_watched)
            raise kind(Message.of(f"{what}: " if what else "", masked), detail) from error


def _account(error: BaseException) -> tuple[type[JobError], str, str]:
    """Return the kind of fault, its message and its detail."""
    if isinstance(error, RuleError):
        return RefusalError, without_plan(error), format_values(error.values)
    if isinstance(error, StateError):
        return RefusalError, str(error), error.detail
    if isinstance(error, FileChangedError):
        return SourceChangedError, str(error), ""
    if isinstance(error, JobError):
        return type(error), error.message if error.message.mentions else without_plan(error), error.detail
    if isinstance(error, DqdlError):
        return JobError, without_plan(error), error.detail
    if isinstance(error, OSError) and error.errno and error.errno in errorcode:
        return JobError, os.strerror(error.errno), str(error.filename or "")  # a partition's folder is a value
    found = _SYSTEM_ERROR.search(str(error))
    return JobError, os.strerror(int(found[1])) if found else type(error).__name__, first_line(error)


def causes(error: BaseException, *, folders: bool = True) -> list[str]:
    """Return a line for each mistake in a file, or else the message. What is stored or sent names no `folders`."""
    mistakes = getattr(error, "diagnostics", None) or getattr(error.__cause__, "diagnostics", ())
    named = ((each.source.name if folders else PurePath(each.source.name).name, each) for each in mistakes)
    return [f"{name}:{each.line}: {each.message}" for name, each in named] or [str(error)]
