"""Kill runs of jobs at random moments, and prove that no row is lost, doubled or changed: `kills.py [--kills N]`.

Each round delivers a file, corrects a loaded one or releases mended rows, to one of the local kinds of target. The
command gets SIGKILL, and so may its retries. Once one has ended by itself, the target and the quarantine are read
without dqdl, and compared with a replay of the deliveries in plain Python.

All the while a console reads the same workspace, and a scheduler appends to two of the same targets. Commands are
forked from a process that has done their imports, so every kill falls in the work. It needs the `delta` and `console`
extras, and exits 1 at the first difference, leaving the project in place.
"""

import argparse
import csv
import json
import multiprocessing
import os
import pkgutil
import random
import shutil
import signal
import subprocess
import sys
import tempfile
import time
import urllib.request
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import urljoin

import pyarrow.dataset
from deltalake import DeltaTable

import catalog_adapter.jobs
from catalog_adapter.jobs.targets import file_sets
from dqdl_cli.main import main as dqdl

KINDS = [
    ("parquet", "append"),
    ("parquet", "merge"),
    ("parquet", "overwrite_partitions"),
    ("delta", "append"),
    ("delta", "merge"),
    ("delta", "overwrite_partitions"),
    ("csv", "append"),
    ("jsonl", "append"),
    ("parquet", "append", True),
    ("delta", "append", True),
    ("csv", "append", True),
]
SHARED = ("parquet_append", "delta_append")  # the scheduler's job writes to these too
SCHEDULED_IDS = 1_000_000  # and its ids start here
SHOPS = ("Bern", "Lyon", "Oslo")
AGAIN = "again "  # starts the note of a row whose key is loaded already
RULES = 'Rules = [IsComplete "id", ColumnValues "total" > 0 labels=["on_fail"="quarantine"]]'
PAGES = ("/", "/incidents", "/jobs", "/tables", "/workflows")
PATIENCE = 180  # seconds, after which a command counts as hung
FORKS = multiprocessing.get_context("forkserver")


class Row(NamedTuple):
    id: int
    shop: str
    total: float
    note: str

    @classmethod
    def of(cls, record: Mapping[str, Any]) -> "Row":
        return cls(int(record["id"]), record["shop"], float(record["total"]), record["note"])

    @property
    def is_good(self) -> bool:
        return self.total > 0 and not self.note.startswith(AGAIN)


class Broken(Exception):
    """The promise does not hold."""


@dataclass
class Job:
    """A job, and what its deliveries should come to."""

    format: str
    mode: str
    keyed: bool = False  # an append whose key has to find the row that each delivery sends again
    deliveries: list[list[Row]] = field(default_factory=list)  # with released rows as they were mended
    seconds: dict[str, float] = field(default_factory=dict)  # that each action last took
    last_id: int = 0

    @property
    def name(self) -> str:
        return f"{self.format}_{'keyed_' * self.keyed}{self.mode}"

    @property
    def file(self) -> str:
        return f"{self.name}.yaml"

    @property
    def target(self) -> dict[str, object]:
        return {"path": f"out/{self.name}", "format": self.format, "mode": self.mode, "partition_by": ["shop"]}

    def define(self) -> None:
        key = {"key": ["id"]} if self.mode == "merge" or self.keyed else {}  # a key would hide rows that come twice
        repeats = {"on_duplicate": "quarantine", "quarantine": f"rejected/{self.name}/repeats"} if self.keyed else {}
        source = {"path": f"in/{self.name}", "bookmark": True, "delivery": "file", "on_change": "replace"}
        gate = {"rules": RULES, "quarantine": f"rejected/{self.name}/rules"}
        settings = {
            "sources": {"inbox": source},
            "steps": {"checked": {"input": "inbox", "check": gate}},
            "targets": {"clean": {"input": "checked", "table": f"clean.{self.name}", **self.target, **key, **repeats}},
        }
        Path(self.file).write_text(json.dumps(settings))

    def draw(self, chance: random.Random) -> list[Row]:
        """Return a delivery of two shops. Each has good rows, and a merge's rows also move between shops."""
        known = range(1, self.last_id + 1)
        ids = chance.sample(known, min(len(known), 6)) if self.mode == "merge" else []
        ids += range(self.last_id + 1, self.last_id + 13 - len(ids))
        self.last_id, shops = max(ids), chance.sample(SHOPS, 2)
        chance.shuffle(ids)
        return [
            Row(each, shops[at % 2], chance.randrange(1, 9999, 2) / 4 * (-1 if at < 2 else 1), note(chance))
            for at, each in enumerate(ids)
        ]

    def loaded(self) -> list[Row]:
        rows: list[Row] = []
        for delivery in self.deliveries:
            good = [row for row in delivery if row.is_good]
            if self.mode == "merge":
                rows = [row for row in rows if row.id not in {each.id for each in good}]
            elif self.mode == "overwrite_partitions":
                rows = [row for row in rows if row.shop not in {each.shop for each in good}]
            rows += good
        return rows

    def waiting(self) -> list[Row]:
        return [row for delivery in self.deliveries for row in delivery if not row.is_good]


def note(chance: random.Random) -> str:
    """Return text that no other row has."""
    return f'n{chance.getrandbits(48):x}, "é"'


def write_csv(path: Path, records: Sequence[Mapping[str, object]]) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    hidden = path.with_name(f".{path.name}")
    with hidden.open("w", newline="", encoding="utf-8") as stream:
        writer = csv.DictWriter(stream, list(records[0]))
        writer.writeheader()
        writer.writerows(records)
    earlier = time.time() - 5  # a run waits for a file that was written just now
    os.utime(hidden, (earlier, earlier))
    hidden.replace(path)


def read_csv(path: Path) -> list[dict[str, str]]:
    with path.open(newline="", encoding="utf-8") as stream:
        return list(csv.DictReader(stream))


def stored(folder: str, format: str) -> list[dict[str, Any]]:
    """Return the rows that another program finds there."""
    if format == "delta":
        files = DeltaTable(folder).file_uris()
        table = pyarrow.dataset.dataset(files, partitioning="hive")
    else:
        table = pyarrow.dataset.dataset(folder, format={"jsonl": "json"}.get(format, format), partitioning="hive")
    return list(table.to_table().to_pylist())


def require_same(what: str, found: Iterable[object], expected: Iterable[object]) -> None:
    has, wants = Counter(found), Counter(expected)
    if has != wants:
        raise Broken(
            f"{what} lacks {list((wants - has).elements())}, and has too many of {list((has - wants).elements())}"
        )


def command(words: Sequence[str], output: Path) -> None:
    with output.open("w") as stream:
        os.dup2(stream.fileno(), 1)
        os.dup2(stream.fileno(), 2)
    file_sets._BYTES_WORTH_AN_INDEX = 0  # so that kills fall in the upkeep of the key index too
    sys.exit(dqdl(list(words)))


class Trial:
    def __init__(self, seed: int) -> None:
        self.chance = random.Random(seed)
        self.jobs = [Job(*kind) for kind in KINDS]
        self.kills: Counter[tuple[str, str]] = Counter()  # by job and action
        self.in_commit = self.rounds = 0
        self.scheduled: list[Row] = []

    def start(self) -> None:
        for job in self.jobs:
            job.define()
            self.finish(self.deliver(job, 0))
            self.verify(job)
        targets = {job.name: {"input": "inbox", **job.target} for job in self.jobs if job.name in SHARED}
        source = {"path": "in/scheduled", "bookmark": True}
        Path("scheduled.yaml").write_text(json.dumps({"sources": {"inbox": source}, "targets": targets}))
        trigger = {"path": "in/scheduled", "settle": "1s"}
        Path("flow.yaml").write_text(json.dumps({"on_files": trigger, "tasks": {"load": {"job": "scheduled.yaml"}}}))
        self.feed_scheduler()

    def play_round(self) -> None:
        job, action = self.chance.choice(self.jobs), self.chance.choice(["load", "replace", "release"])
        count = len(job.deliveries)
        if action == "release" and any(row.total < 0 for row in job.waiting()):
            words = self.mend(job)
        elif action == "replace":
            words = self.deliver(job, self.chance.randrange(max(0, count - 4), count))
        else:
            action, words = "load", self.deliver(job, count)
        has_run = self.kill(job, action, words)
        while not has_run and self.chance.random() < 0.3:
            has_run = self.kill(job, action, words)
        if not has_run:
            if action == "release" and self.chance.random() < 0.5:  # the nightly run may come before the retry
                self.finish(["job", "run", job.file])
            self.finish(words)
        self.verify(job)
        self.rounds += 1

    def deliver(self, job: Job, place: int) -> list[str]:
        rows = job.draw(self.chance)
        others = [row for at, each in enumerate(job.deliveries) if at != place for row in each if row.is_good]
        if job.keyed and others:
            rows.append(self.chance.choice(others)._replace(note=AGAIN + note(self.chance)))
        job.deliveries[place : place + 1] = [rows]
        write_csv(Path("in", job.name, f"{place:04}.csv"), [row._asdict() for row in rows])
        return ["job", "run", job.file]

    def mend(self, job: Job) -> list[str]:
        """Mend up to three of the rows that `verify` last exported, which may be of several deliveries."""
        records = sorted(read_csv(Path("waiting", f"{job.name}.csv")), key=Row.of)
        records = [each for each in records if float(each["total"]) < 0]
        records = self.chance.sample(records, min(len(records), 3))
        chosen = set(map(Row.of, records))
        job.deliveries = [
            [row._replace(total=-row.total) if row in chosen else row for row in rows] for rows in job.deliveries
        ]
        write_csv(Path("mended.csv"), [{**record, "total": -float(record["total"])} for record in records])
        return ["job", "quarantine", "release", job.file, "--from", "mended.csv"]

    def kill(self, job: Job, action: str, words: Sequence[str]) -> bool:
        """Return whether the command ended first. The commit is brief, so half of the kills wait for it to begin."""
        intent, span = Path(".dqdl", "jobs", job.name, "intent.json"), job.seconds.get(action, 0.5)
        process = FORKS.Process(target=command, args=(words, Path("output.txt")))
        process.start()
        started = time.monotonic()
        if self.chance.random() < 0.5:
            while process.is_alive() and not intent.exists() and time.monotonic() < started + PATIENCE:
                time.sleep(0.001)
            process.join(self.chance.uniform(0, span) * self.chance.choice([0.02, 0.1, 0.25]))
        else:
            process.join(self.chance.uniform(0, span))
        process.kill()
        process.join()
        taken = time.monotonic() - started
        if process.exitcode != -signal.SIGKILL:
            job.seconds[action] = taken
            require_success(words, process.exitcode)
            return True
        job.seconds[action] = max(span, taken * 1.1)
        self.kills[job.name, action] += 1
        self.in_commit += intent.exists()
        return False

    def finish(self, words: Sequence[str]) -> str:
        process = FORKS.Process(target=command, args=(words, Path("output.txt")))
        process.start()
        process.join(PATIENCE)
        process.kill()
        process.join()
        require_success(words, process.exitcode)
        return Path("output.txt").read_text()

    def verify(self, job: Job) -> None:
        rows = map(Row.of, stored(f"out/{job.name}", job.format))
        require_same(f"the target {job.name}", (row for row in rows if row.id < SCHEDULED_IDS), job.loaded())
        rejected = [each["note"] for each in stored(f"rejected/{job.name}", "parquet")]
        require_same(f"the quarantine of {job.name}", rejected, set(rejected) | {row.note for row in job.waiting()})
        exported = Path("waiting", f"{job.name}.csv")
        exported.parent.mkdir(exist_ok=True)
        exported.unlink(missing_ok=True)
        self.finish(["job", "quarantine", "export", job.file, "-o", str(exported)])
        waiting = map(Row.of, read_csv(exported)) if exported.exists() else []
        require_same(f"what waits in {job.name}", waiting, job.waiting())

    def feed_scheduler(self) -> None:
        first = SCHEDULED_IDS + len(self.scheduled)
        rows = [Row(first + at, shop, 1.25, note(self.chance)) for at, shop in enumerate(SHOPS * 4)]
        write_csv(Path("in", "scheduled", f"{first}.csv"), [row._asdict() for row in rows])
        self.scheduled += rows

    def conclude(self) -> None:
        """Once the scheduler has stopped: its rows are there too, and the records agree with the targets."""
        runs = json.loads(self.finish(["workflow", "runs", "flow.yaml", "--format", "json"]))
        failed = [run for run in runs if run["state"] in ("failed", "halted")]
        if unexpected := [run for run in failed if "has an unfinished commit" not in run["tasks"][0]["message"]]:
            raise Broken(f"a scheduled run did not succeed: {unexpected[0]}")
        print(f"the scheduler started {len(runs)} runs, and {len(failed)} stopped at a killed job's commit")
        self.finish(["job", "run", "scheduled.yaml"])
        for job in self.jobs:
            expected = job.loaded() + self.scheduled * (job.name in SHARED)
            require_same(f"the target {job.name}", map(Row.of, stored(f"out/{job.name}", job.format)), expected)
            counted = self.finish(["query", f"select count(*) as n from clean.{job.name}", "--format", "json"])
            require_same(f"the catalog's count of {job.name}", [json.loads(counted)[0]["n"]], [len(expected)])
            listed = json.loads(self.finish(["job", "deliveries", job.file, "--format", "json"]))
            require_same(
                f"the deliveries of {job.name}",
                [(each["state"], each["loaded"], each["waiting"]) for each in listed if each["state"] != "replaced"],
                [
                    ("loaded", sum(row.is_good for row in rows), sum(not row.is_good for row in rows))
                    for rows in job.deliveries
                ],
            )


def require_success(words: Sequence[str], status: int | None) -> None:
    if status != 0:
        raise Broken(f"dqdl {' '.join(words)} ended with {status}:\n{Path('output.txt').read_text()}")


@contextmanager
def serving(*words: str) -> Iterator[Path]:
    """Keep a command running, and yield the file that it prints to."""
    log = Path(f"{words[0]}.log")
    with log.open("w") as stream:
        process = subprocess.Popen([sys.executable, "-u", "-m", "dqdl_cli", *words], stdout=stream, stderr=stream)
    try:
        yield log
        has_ended = process.poll() is not None
    finally:
        process.terminate()
        process.wait()
    if has_ended or "Traceback" in log.read_text():
        raise Broken(f"the {words[0]} broke:\n{log.read_text()}")


class Browser:
    def __init__(self, log: Path) -> None:
        deadline = time.monotonic() + PATIENCE
        while not (found := [word for word in log.read_text().split() if word.startswith("http://127.0.0.1:")]):
            if time.monotonic() > deadline:
                raise Broken(f"the console did not start:\n{log.read_text()}")
            time.sleep(0.2)
        self._address, self.pages = found[0], 0
        self._opener = urllib.request.build_opener(urllib.request.ProxyHandler({}), urllib.request.HTTPCookieProcessor)
        self.open(self._address)

    def open(self, page: str) -> None:
        try:
            with self._opener.open(urljoin(self._address, page), timeout=PATIENCE) as response:
                response.read()
        except OSError as error:
            raise Broken(f"the console's page {page}: {error}") from error
        self.pages += 1


def play(trial: Trial, kills: int) -> None:
    trial.start()
    with serving("console") as log, serving("scheduler", "run", "flow.yaml", "--poll", "2s"):
        browser = Browser(log)
        with ThreadPoolExecutor(1) as visits:
            visit = visits.submit(browser.open, "/")
            while trial.kills.total() < kills:
                if trial.rounds % 5 == 4:
                    visit.result()
                    visit = visits.submit(browser.open, PAGES[browser.pages % len(PAGES)])
                if trial.rounds % 15 == 14:
                    trial.feed_scheduler()
                    print(f"{trial.kills.total()} kills", file=sys.stderr)
                trial.play_round()
            visit.result()
    print(f"the console served {browser.pages} pages")
    trial.conclude()


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kills", type=int, default=300)
    parser.add_argument("--seed", type=int, default=0, help="fixes the rows and the actions, but not the timing")
    arguments = parser.parse_args()
    folder = Path(tempfile.mkdtemp(prefix="kills-")).resolve()
    (folder / ".tmp").mkdir()  # a killed process cannot clear its own
    os.environ.update(DQDL_HOME=str(folder / ".dqdl"), DQDL_CATALOG="embedded", TMPDIR=str(folder / ".tmp"))
    os.chdir(folder)
    modules = pkgutil.walk_packages(catalog_adapter.jobs.__path__, "catalog_adapter.jobs.")
    needed = [each.name for each in modules if "spark" not in each.name and "postgres" not in each.name]
    FORKS.set_forkserver_preload(["pyarrow.dataset", "deltalake", "dqdl_cli.commands.job", "reports.terminal", *needed])
    trial = Trial(arguments.seed)
    try:
        play(trial, arguments.kills)
    except Broken as error:
        print(f"in round {trial.rounds + 1}, {error}\nthe project is in {folder}", file=sys.stderr)
        return 1
    print(f"{'kills':<30}{'load':>8}{'replace':>8}{'release':>8}")
    for job in trial.jobs:
        print(
            f"{job.name:<30}", *(f"{trial.kills[job.name, each]:>8}" for each in ("load", "replace", "release")), sep=""
        )
    print(f"{trial.kills.total()} kills in {trial.rounds} rounds, {trial.in_commit} of them with a commit unfinished")
    print("no row was lost, doubled or changed")
    shutil.rmtree(folder)
    return 0


if __name__ == "__main__":
    sys.exit(main())
