"""What keeps a job's rows from loading, and the decisions about its deliveries."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from typing import NamedTuple

from flask import Blueprint, Response

from catalog_adapter import jobs
from catalog_adapter.jobs.state.deliveries import STUCK, Deliveries, Delivery, recent
from catalog_adapter.jobs.state.home import Home
from catalog_adapter.jobs.state.ledger import read_ledger
from catalog_adapter.jobs.state.records import GateRecord, RunRecord
from catalog_adapter.jobs.state.runs import RunFolder
from dqdl.errors import DqdlError, UsageError
from dqdl_console import parameters
from dqdl_console.files import DOCUMENTS, RULES, stamp_of
from dqdl_console.job_drafts import JobDraft
from dqdl_console.project import (
    address,
    changes_nothing,
    given,
    given_number,
    go_to,
    mistakes_in,
    project,
    render,
    run_command,
)
from dqdl_console.runs import home_of, job_files, standing_run, workspaces

pages = Blueprint("incidents", __name__)

_DELIVERIES, _LONGEST_PATH = 100, 4096
_NEXT = "waits for the next run"


class Remedy(NamedTuple):
    """A command that a run's message may advise."""

    words: Sequence[str]
    warning: str = ""


_TWICE = "Rows that are loaded already may be loaded twice."
REMEDIES = {
    "replace": Remedy(["run", "--on-change=replace"]),
    "reload": Remedy(["run", "--on-change=reload"], _TWICE),
    "ignore": Remedy(["run", "--on-change=ignore"]),
    "overwrite": Remedy(["run", "--confirm-overwrite"], "The old rows will be removed."),
    "reset": Remedy(["reset"], f"The next run reads everything again. {_TWICE}"),
    "skip": Remedy(["skip"], "None of it will ever be loaded."),
}


def _is_held(delivery: Delivery) -> bool:
    """One that a fault has stopped, such as a malformed file, is only `waiting`, yet holds up the queue."""
    return delivery.state == "halted" or bool(delivery.approval or (delivery.run and delivery.reason))


class Halt(NamedTuple):
    delivery: Delivery
    gates: list[GateRecord]  # that halted it
    left_as: str | None  # by the run that judged it last

    @property
    def state(self) -> str:
        if self.delivery.state == "halted":
            return "halted"
        has_fault = self.delivery.reason and (self.left_as == "waiting" or not self.delivery.approval)
        return "failed" if has_fault else "approved"

    @property
    def stamp(self) -> str:
        """Of what an approval would waive."""
        return stamp_of(ascii((self.delivery.content, self.delivery.objections)).encode())


class Incidents(NamedTuple):
    file: str
    deliveries: list[Delivery]
    halts: list[Halt]
    run: RunRecord | None  # the latest
    defaults: str = ""  # of the form for its parameters
    recalled: str = ""  # its parameters, if they are known without asking
    mistakes: Sequence[str] = ()  # in its file, which will fail the next run
    rules: Sequence[str] = ()  # its gates' files

    @property
    def is_failing(self) -> bool:
        return self.run is not None and self.run.state not in ("succeeded", "running")

    @property
    def failure(self) -> RunRecord | None:
        """The latest run, if it went wrong in a way that no delivery tells."""
        if not (run := self.run) or not self.is_failing:
            return None
        stuck = (each.number for each in run.deliveries if each.state in STUCK)
        is_told = any(run.state == "halted" or number == run.stopped_at for number in stuck)
        is_told |= any((each.number, each.run) == (run.stopped_at, run.id) for each in self.deliveries)
        return run if self.remedies or not is_told else None

    @property
    def remedies(self) -> dict[str, Remedy]:
        return {name: REMEDIES[name] for name in (self.run.remedies if self.run else ())}

    @property
    def waiting(self) -> int:
        """The deliveries behind those that are halted."""
        return sum(each.is_pending for each in self.deliveries) - len(self.halts)

    @property
    def lost(self) -> list[Delivery]:
        return [each for each in self.deliveries if each.is_lost]

    @property
    def quarantined(self) -> int:
        return sum(each.waiting for each in self.deliveries)

    @property
    def is_open(self) -> bool:
        is_broken = self.run and self.mistakes
        return any([self.is_failing, is_broken, self.halts, self.lost, self.waiting, self.quarantined])


def _halt(home: Home, delivery: Delivery) -> Halt:
    record = RunFolder(home, delivery.run).read() if delivery.run else None
    own = [each for each in (record.deliveries if record else ()) if each.number == delivery.number]
    gates = [gate for each in own for gate in each.gates.values() if gate.verdict == "halted"]
    return Halt(delivery, gates, own[0].state if own else None)


def _incidents(file: str, home: Home) -> Incidents:
    deliveries = list(Deliveries(home))
    halts = [_halt(home, each) for each in deliveries if each.is_pending and _is_held(each)]
    return Incidents(file, deliveries, halts, standing_run(home))


def _with_definition(found: Incidents) -> Incidents:
    try:
        defaults, recalled = parameters.recalled(found.file, parameters.declared_by_job(found.file))
        found = found._replace(defaults=defaults, recalled=recalled, rules=_rule_files(found.file))
        if not defaults:
            jobs.load_job(project().files.inside(found.file))
    except (DqdlError, OSError) as error:
        return found._replace(mistakes=mistakes_in(error))
    return found


def _rule_files(file: str) -> list[str]:
    files, found = project().files, []
    with suppress(UsageError, OSError):
        draft = JobDraft(files.read(file, DOCUMENTS).text)
        for check in (draft.settings(each.name)["check"] for each in draft.nodes if each.kind == "check"):
            written = str(check.get("rules") if isinstance(check, dict) else check)
            with suppress(UsageError, OSError):  # as for rules that stand in the job itself
                if (path := files.inside(str(files.inside(file).parent / written), RULES)).is_file():
                    found.append(path.relative_to(files.root).as_posix())
    return list(dict.fromkeys(found))


@pages.get("/incidents")
def incidents() -> str:
    found, problems, files = {}, [], project().files
    for file in job_files():
        try:
            home = home_of(file)
            # Files that share a name share a home, whose deliveries belong to the one that made them.
            if home.folder not in found or read_ledger(home).file == str(files.inside(file)):
                found[home.folder] = _with_definition(_incidents(file, home))
        except (DqdlError, OSError) as error:
            problems.append((file, mistakes_in(error)[0]))
    for home in (home for folder in workspaces() for home in Home.with_runs(folder) if home.folder not in found):
        if _incidents("", home).is_open:
            problems.append((home.name, "it needs attention, and no file in this project has that job"))
    return render("incidents.html", jobs=list(found.values()), problems=problems)


@pages.get("/deliveries")
def deliveries() -> str:
    found = _with_definition(_incidents(file := given("file"), home_of(file)))
    listed, problems, stated = found.deliveries, [], given("parameters", "") or found.recalled
    if not found.mistakes and (stated or not found.defaults):
        try:
            listed = listed + [
                each for each in jobs.list_deliveries(parameters.stated_job(file, stated)) if not each.number
            ]
        except (DqdlError, OSError) as error:
            problems = mistakes_in(error)
    return render(
        "deliveries.html",
        job=found,
        deliveries=recent(listed, _DELIVERIES)[::-1],
        total=len(listed),
        problems=problems,
        parameters=stated,
    )


def _back(file: str) -> str:
    return address("/deliveries", file=file, parameters=project().files.concealed(file, given("parameters", "")))


@pages.post("/deliveries/parameters")
@changes_nothing
def state_parameters() -> Response:
    parameters.stated_job(file := given("file"))
    return go_to(_back(file))


@pages.post("/deliveries/approve")
def approve() -> Response:
    job, number = parameters.stated_job(file := given("file")), given_number("delivery")
    if not given("reason").strip():
        raise UsageError("say why; the reason is kept with the delivery")
    halts = _incidents(file, home_of(file)).halts
    if not any(each.delivery.number == number and each.stamp == given("stamp") for each in halts):
        raise UsageError("a run has judged this delivery again, and found something else; reload to see it")
    approved = jobs.approve_delivery(job, number, given("reason"))
    return go_to(_back(file), f"{approved.title} is approved; the next run loads it")


@pages.post("/deliveries/set-aside")
def set_aside() -> Response:
    chosen = given("path", "")[:_LONGEST_PATH] or given_number("delivery")
    aside = jobs.set_aside_delivery(parameters.stated_job(file := given("file")), chosen, given("reason"))
    if aside.state == "withdrawn":
        return go_to(_back(file), f"{aside.title} is given up")
    return go_to(_back(file), f"{aside.title} is set aside" + f": {aside.reason}" * bool(aside.until))


@pages.post("/deliveries/restore")
def restore() -> Response:
    restored = jobs.restore_delivery(parameters.stated_job(file := given("file")), given_number("delivery"))
    return go_to(_back(file), f"{restored.title} {_NEXT}")


@pages.post("/deliveries/split")
def split() -> Response:
    parts = jobs.split_delivery(parameters.stated_job(file := given("file")), given_number("delivery"))
    return go_to(_back(file), "\n".join(f"{each.title} {_NEXT}" for each in parts))


@pages.post("/deliveries/join")
def join() -> Response:
    whole = jobs.join_deliveries(
        parameters.stated_job(file := given("file")), given("late")[:_LONGEST_PATH], given_number("into")
    )
    return go_to(
        _back(file), f"{whole.title} {_NEXT}" + f", to replace delivery {whole.replaces}" * bool(whole.replaces)
    )


@pages.post("/deliveries/run")
@pages.post(f"/deliveries/run/<any({', '.join(REMEDIES)}):remedy>")
def run(remedy: str = "") -> Response:
    home = home_of(file := given("file"))
    if remedy and remedy not in _incidents(file, home).remedies:  # as on a page that has been left open
        raise UsageError("the latest run does not call for that; reload to see how it ended")
    action, *flags = REMEDIES[remedy].words if remedy else ["run"]
    flags += parameters.as_flags(parameters.stated_parameters(file))
    words = ["job", action, *flags, "--", project().files.inside(file, DOCUMENTS)]
    return run_command(f"{action.capitalize()} {file}", words, _back(file), kind="job", subject=file)
