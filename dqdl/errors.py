"""The errors that a caller can act on."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from dqdl.diagnostics import Diagnostic


class DqdlError(Exception):
    """The root of every error raised on purpose. Its message is written for the user.

    The message holds no data value, as it travels in run records and alerts. Whatever may quote the data, as any
    other program's message may, goes in `detail`, which only the terminal shows.
    """

    def __init__(self, message: str = "", detail: str = "") -> None:
        super().__init__(message)
        self.detail = detail

    @property
    def in_full(self) -> str:
        """The message and its detail, for a place that may show data values."""
        message = getattr(self.args[0], "original", None) or str(self)  # of text in which names are masked
        return f"{message}: {self.detail}" if self.detail else message


class RulesetError(DqdlError):
    """The text is not valid DQDL. The message shows every mistake in its place."""

    def __init__(self, message: str, diagnostics: Sequence[Diagnostic] = ()) -> None:
        super().__init__(message)
        self.diagnostics = tuple(diagnostics)


class UsageError(DqdlError, ValueError):
    """An argument that cannot be used."""


class SourceError(DqdlError):
    """The data cannot be read, so no rule can be judged."""

    def __init__(self, message: str = "", detail: str = "") -> None:
        super().__init__(message, detail)
        if detail:
            self.add_note(detail)  # so that a traceback shows it


class FileChangedError(SourceError):
    """A file changed while it was being checked."""


class MissingDataError(SourceError):
    """There is nothing at the location, as against something that cannot be read."""


class MissingExtraError(DqdlError):
    """A feature needs an optional dependency."""

    def __init__(self, feature: str, extra: str) -> None:
        import shlex
        from importlib.metadata import requires

        # The extra's own packages are named, since an index may give a stranger's under the name of ours.
        requirements = [each.partition(";") for each in requires("dqdl-engine") or ()]
        packages = [package.strip() for package, _, marker in requirements if extra in shlex.split(marker)]
        super().__init__(f"{feature} needs the {extra} extra: pip install {shlex.join(packages)}")
        self.extra = extra


class HistoryError(DqdlError):
    """The history store cannot be used."""


class RuleError(DqdlError):
    """One rule cannot be evaluated. It ends as ERROR and the others carry on.

    The message holds no data value, as it travels in JSON and history. Offending values go in `values`,
    each with the number of rows that hold it.
    """

    def __init__(self, message: str, values: Iterable[tuple[object, int]] = ()) -> None:
        super().__init__(message)
        self.values = tuple(values)


class RegexError(RuleError):
    """The text is not a valid Java regular expression."""


class DataQualityError(DqdlError):
    """A gate refused the data. `result` is the run's `Result`, if there is one; the message holds no data values."""

    def __init__(self, message: str, result: Any = None, reasons: str = "") -> None:
        super().__init__(message)
        self.result = result
        self.reasons = reasons or message  # the counts, and a line for each rule

    def __reduce__(self) -> tuple[type[DataQualityError], tuple[str]]:
        """Orchestrators pickle errors, and a result holds the data."""
        return DataQualityError, (str(self),)
