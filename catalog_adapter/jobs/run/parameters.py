"""A delivery keeps its parameters. A run that forgot one would load the rows elsewhere, or compute them otherwise."""

from __future__ import annotations

from collections.abc import Iterable, Mapping

from catalog_adapter.jobs.definition.model import Job
from catalog_adapter.jobs.state.deliveries import Delivery
from catalog_adapter.jobs.state.records import GivenParameter
from catalog_adapter.runtime.advice import CONFIRM_OVERWRITE, Action, Message
from catalog_adapter.runtime.errors import RefusalError
from catalog_adapter.runtime.parameters import as_text


def require_parameters(job: Job, deliveries: Iterable[Delivery]) -> None:
    """Refuse to let a default take the place of a value that a delivery was given. Another given value may."""
    for delivery in deliveries:
        given = delivery.parameters or {}
        if lacking := {name: each for name, each in given.items() if _is_forgotten(job, name, each)}:
            raise RefusalError.advising(
                f"{delivery.title} came in a run with ",
                _as_argument(lacking),
                ", and a default could load its rows elsewhere. "
                "Give that again or, to use another value, give that one",
            )


def changed_parameters(job: Job, delivery: Delivery) -> str:
    """Return, as the caller would give them, the delivery's values for which this run has others."""
    return _as_argument(_differing(delivery.parameters or {}, job.given))


def change_notes(job: Job, delivery: Delivery) -> list[str]:
    own = changed_parameters(job, delivery)
    return [f"{delivery.title} came in a run with {own}, and takes this run's value instead"] if own else []


def has_values_of_its_own(job: Job, delivery: Delivery, deliveries: Iterable[Delivery]) -> bool:
    """Whether this run's values differ from its own in a parameter that varies between deliveries, as a day does."""
    own = _differing(delivery.parameters or {}, job.given)
    others = (each for each in deliveries if each.is_pending or each.state == "loaded")
    return bool(own) and any(_differing(own, each.parameters or {}) for each in others)


def require_own_values(job: Job, delivery: Delivery, deliveries: Iterable[Delivery]) -> None:
    """For an overwrite. Several days' deliveries that were loaded as one day's would each remove the one before."""
    if has_values_of_its_own(job, delivery, deliveries):
        raise RefusalError.advising(
            f"{delivery.title} came in a run with ",
            changed_parameters(job, delivery),
            ", and under another value it could overwrite another delivery's rows. "
            "Run with its own value or, to use this run's, with ",
            CONFIRM_OVERWRITE,
        )


def _differing(then: Mapping[str, GivenParameter], now: Mapping[str, GivenParameter]) -> dict[str, GivenParameter]:
    return {
        name: each
        for name, each in then.items()
        if each.digest and name in now and now[name].digest not in (None, each.digest)
    }


def _as_argument(given: Mapping[str, GivenParameter]) -> str:
    values = {name: "VALUE" if each.text is None else each.text for name, each in given.items()}
    return Message.of(Action("parameters", values)) if values else ""


def _is_forgotten(job: Job, name: str, then: GivenParameter) -> bool:
    if name not in job.parameters or as_text(job.parameters[name]) == then.text:
        return False
    now = job.given.get(name)
    return now is None or (now.is_implied and not then.is_implied)
