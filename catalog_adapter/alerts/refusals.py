"""Tells the alerts of a job or workflow why it could not run."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Literal

from catalog_adapter.alerts.notices import Findings, Incident, Notice
from catalog_adapter.alerts.settings import ALERTS, Alert, read_alerts
from catalog_adapter.runtime.document import Mistakes, read_document
from catalog_adapter.runtime.errors import causes
from catalog_adapter.runtime.schemas import TEXT, name_of
from catalog_adapter.runtime.validator import read_value
from dqdl.errors import DqdlError

_Pipeline = Literal["job", "workflow"]


@contextmanager
def telling_refusal(kind: _Pipeline, file: Path) -> Iterator[None]:
    """Tell the file's alerts of an error, since nobody reads the output of a run under cron."""
    try:
        yield
    except (DqdlError, OSError) as error:
        with suppress(DqdlError, OSError):  # then there is no knowing whom to tell
            tell_refusal(kind, *_name_and_alerts(file), file.resolve().parent, causes(error))
        raise


def tell_refusal(kind: _Pipeline, name: str, alerts: Sequence[Alert], folder: Path, reasons: Iterable[str]) -> None:
    """Send the reasons, unless they were the last ones sent: a run may be refused each minute."""
    from catalog_adapter.alerts.dispatch import send_alerts

    notice = Notice(kind, name, False, "it could not run", Findings(troubles=tuple(map(Incident, reasons))))
    send_alerts(alerts, notice, folder, once=True)


def _name_and_alerts(path: Path) -> tuple[str, tuple[Alert, ...]]:
    """Return the name and alerts of a job or workflow that may have mistakes anywhere else."""
    root, _ = read_document(path)
    written, mistakes = root.value if isinstance(root.value, dict) else {}, Mistakes()
    schemas = {"name": TEXT, "alerts": ALERTS}
    document = {key: read_value(written[key], schemas[key], mistakes) for key in schemas.keys() & written.keys()}
    mistakes.raise_if_any()
    return name_of(document, path), read_alerts(document)
