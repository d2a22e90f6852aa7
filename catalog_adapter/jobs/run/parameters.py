"""A delivery keeps its parameters. A run that forgot one would load the rows elsewhere, or compute them otherwise."""

from __future__ import annotations

import shlex
from collections.abc import Iterable

from catalog_adapter.jobs.definition.model import Job
from catalog_adapter.jobs.state.deliveries import Delivery
from catalog_adapter.jobs.state.records import Given
from catalog_adapter.runtime.errors import RefusalError
from catalog_adapter.runtime.parameters import as_text


def require_parameters(job: Job, deliveries: Iterable[Delivery]) -> None:
    """Refuse to let a default take the place of a value that a delivery was given. Another given value may."""
    for delivery in deliveries:
        given = delivery.parameters or {}
        if lacking := {name: each for name, each in given.items() if _is_forgotten(job, name, each)}:
            settings = (f"{name}={'VALUE' if each.text is None else each.text}" for name, each in lacking.items())
            flags = shlex.join(word for each in settings for word in ("-p", each))
            raise RefusalError(
                f"{delivery.title} came in a run with {flags}, and a default could load its rows elsewhere. "
                "Give that again or, to use another value, give that one"
            )


def _is_forgotten(job: Job, name: str, then: Given) -> bool:
    if name not in job.parameters or as_text(job.parameters[name]) == then.text:
        return False
    now = job.given.get(name)
    return now is None or (now.is_implied and not then.is_implied)
