"""Random nights against a plain model: no bad delivery lands unapproved, and no row is lost or doubled."""

import itertools
import os
import shutil
import tempfile
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from pathlib import Path
from unittest import mock

import pytest
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, precondition, rule

import dqdl
from catalog_adapter import jobs
from catalog_adapter.jobs import commit

TARGETS = {
    "append": "partition_by: part",
    "keyed": "format: csv, key: serial",
    "merge": "mode: merge, key: id, partition_by: part",
    "delta merge": "mode: merge, key: id, format: delta",
}
KILL_POINTS = [
    *((commit.Commit, name) for name in ("prepare", "decide", "publish", "record_checks", "forget")),
    (commit, "save_deliveries"),
    (commit, "write_ledger"),
]
# A row is whether it has a name, its total and its partition. Any row may be an update of one of eight keys.
rows = st.lists(
    st.tuples(st.sampled_from([True] * 5 + [False]), st.integers(-2, 4), st.sampled_from("ab")), min_size=2, max_size=4
)
kills = st.none() | st.sampled_from(KILL_POINTS)


@dataclass
class Delivery:
    files: dict
    state: str = "waiting"
    is_approved: bool = False
    loaded: list = field(default_factory=list)
    waiting: list = field(default_factory=list)
    discarded: int = 0
    taken: dict | None = None  # the files as they were loaded

    @property
    def rows(self):
        return [row for each in self.files.values() for row in each]


class Nights(RuleBasedStateMachine):
    @initialize(kind=st.sampled_from(list(TARGETS)), cut=st.sampled_from(["run", "file"]), passing=st.booleans())
    def start(self, kind, cut, passing):
        self.root = Path(tempfile.mkdtemp())
        self.environment = mock.patch.dict(os.environ, DQDL_HOME=str(self.root / "kept/workspace"))
        self.environment.start()
        (self.root / "in").mkdir()
        (self.root / "kept").mkdir()
        (self.root / "job.yaml").write_text(f"""
            on_halt: {"continue" if passing else "wait"}
            sources:
              inbox: {{path: in, bookmark: true, delivery: {cut}, on_change: replace, types: {{name: string}}}}
            steps:
              checked: {{input: inbox, check: {{rules: rules.dqdl, quarantine: kept/rejected, max_quarantine: 1}}}}
            targets: {{clean: {{input: checked, path: kept/clean, {TARGETS[kind]}}}}}
            """)
        self.is_merge, self.cut, self.passing = "merge" in kind, cut, passing
        self.deliveries, self.unseen, self.serials = [], {}, itertools.count(1)
        self.now = datetime(2025, 1, 1)
        self.change_rules(0)

    def teardown(self):
        if hasattr(self, "root"):
            self.environment.stop()
            shutil.rmtree(self.root)

    @property
    def job(self):
        return jobs.load_job(self.root / "job.yaml")

    def write(self, name, drawn, others):
        """No two rows of one delivery share a key."""
        free = [each for each in range(8) if each not in {row[1] for row in others}]
        made = []
        for is_named, total, part in drawn:
            serial = next(self.serials)
            key = free.pop(serial * 5 % len(free)) if free else 100 + serial
            made.append((serial, key, "x" if is_named else "", total, part))
        lines = ["serial,id,name,total,part", *(",".join(map(str, row)) for row in made)]
        (self.root / "in" / name).write_text("\n".join(lines) + "\n")
        return made

    def through(self, act, kill):
        """What is on disk at the point is what a kill there would leave. Then the command is given again."""
        if kill:
            original, copy = getattr(*kill), self.root / "at-the-kill"

            def watched(*arguments):
                original(*arguments)
                if not copy.exists():
                    shutil.copytree(self.root / "kept", copy)

            with mock.patch.object(*kill, watched):
                act()
            if copy.exists():
                shutil.rmtree(self.root / "kept")
                copy.rename(self.root / "kept")
        return act()

    def see_new_files(self):
        groups = [self.unseen] if self.cut == "run" else [{name: each} for name, each in self.unseen.items()]
        self.deliveries += [Delivery(files) for files in groups if files]
        self.unseen = {}

    def having(self, *states):
        return [each for each in self.deliveries if each.state in states]

    @rule(drawn=rows)
    def a_file_comes(self, drawn):
        name = f"f{next(self.serials)}.csv"
        self.unseen[name] = self.write(name, drawn, [row for each in self.unseen.values() for row in each])

    @precondition(lambda self: self.deliveries)
    @rule(drawn=rows, data=st.data())
    def a_file_is_corrected(self, drawn, data):
        delivery = data.draw(st.sampled_from(self.deliveries))
        name = data.draw(st.sampled_from(list(delivery.files)))
        others = [row for other, each in delivery.files.items() if other != name for row in each]
        delivery.files = {**delivery.files, name: self.write(name, drawn, others)}
        delivery.state, delivery.is_approved = "waiting", False

    @precondition(lambda self: self.having("loaded"))
    @rule(data=st.data())
    def a_file_is_sent_again(self, data):
        name = data.draw(st.sampled_from([name for each in self.having("loaded") for name in each.files]))
        path = self.root / "in" / name
        path.write_bytes(path.read_bytes())

    @precondition(lambda self: self.having("loaded", "halted") and not self.unseen)
    @rule(drawn=rows, data=st.data())
    def a_late_part_is_joined(self, drawn, data):
        delivery, name = data.draw(st.sampled_from(self.having("loaded", "halted"))), f"f{next(self.serials)}.csv"
        first, delivery.files = (
            next(iter(delivery.files)),
            {**delivery.files, name: self.write(name, drawn, delivery.rows)},
        )
        jobs.join_deliveries(self.job, name, first, now=self.now)
        delivery.state, delivery.is_approved = "waiting", False

    @rule(least=st.integers(-2, 2))
    def change_rules(self, least):
        self.least = least
        quarantine = f'ColumnValues "total" >= {least} labels=["on_fail"="quarantine"]'
        (self.root / "rules.dqdl").write_text(f'Rules = [Completeness "name" > 0.7, {quarantine}]')

    @rule(kill=kills)
    def a_night_passes(self, kill):
        self.now += timedelta(days=1)
        run = self.through(lambda: jobs.run_job(self.job, now=self.now), kill)
        self.see_new_files()
        for each in self.having("waiting", "halted"):
            if sum(bool(row[2]) for row in each.rows) / len(each.rows) <= 0.7 and not each.is_approved:
                each.state = "halted"
                if not self.passing:
                    break
            else:
                each.state, each.taken, each.discarded = "loaded", each.files, 0
                each.loaded = [row for row in each.rows if row[3] >= self.least]
                each.waiting = [row for row in each.rows if row[3] < self.least]
        assert run.exit_status == bool(self.having("halted")), (run.record.message, run.detail)

    @precondition(lambda self: self.having("halted"))
    @rule(data=st.data(), is_approved=st.booleans())
    def someone_decides(self, data, is_approved):
        delivery = data.draw(st.sampled_from(self.having("halted")))
        (number,) = [
            each.number
            for each in jobs.list_deliveries(self.job)
            if each.is_pending and f"in/{next(iter(delivery.files))}" in each.paths
        ]
        (jobs.approve_delivery if is_approved else jobs.set_aside_delivery)(self.job, number, "known", now=self.now)
        delivery.state, delivery.is_approved = "waiting" if is_approved else "set aside", is_approved
        self.see_new_files()

    @precondition(lambda self: any(each.waiting for each in self.deliveries))
    @rule(is_mended=st.booleans(), kill=kills)
    def rows_are_released(self, is_mended, kill):
        path = None
        if is_mended:
            jobs.export_quarantine(self.job, path := self.root / "mended.csv")
            path.write_text(path.read_text().replace(",-1,", ",3,"))
        run = self.through(lambda: jobs.release_quarantine(self.job, path, now=self.now), kill)
        assert run.succeeded, (run.record.message, run.detail)
        for each in self.deliveries:
            offered = {row: (*row[:3], 3, row[4]) if is_mended and row[3] == -1 else row for row in each.waiting}
            each.loaded += [row for row in offered.values() if row[3] >= self.least]
            each.waiting = [row for row, mended in offered.items() if mended[3] < self.least]

    @precondition(lambda self: any(each.waiting for each in self.deliveries))
    @rule()
    def rows_are_discarded(self):
        assert jobs.discard_quarantine(self.job, "hopeless") == sum(len(each.waiting) for each in self.deliveries)
        for each in self.deliveries:
            each.discarded, each.waiting = each.discarded + len(each.waiting), []

    @invariant()
    def the_target_has_what_the_deliveries_gave_in_their_order(self):
        expected = [row for each in self.deliveries for row in each.loaded]
        expected = list({row[1]: row for row in expected}.values()) if self.is_merge else expected
        found = []
        if any(path.suffix in (".parquet", ".csv") for path in (self.root / "kept/clean").rglob("*")):
            found = dqdl.read(self.root / "kept/clean").typed(["serial", "total"]).collect().rows()
        assert sorted(found) == sorted((row[0], row[3]) for row in expected)

    @invariant()
    def each_delivery_accounts_for_its_rows(self):
        loaded = sorted(
            (each for each in jobs.list_deliveries(self.job) if each.state == "loaded"), key=lambda each: each.place
        )
        assert [(each.rows_in, each.loaded, each.waiting, each.discarded) for each in loaded] == [
            (sum(map(len, each.taken.values())), len(each.loaded), len(each.waiting), each.discarded)
            for each in self.deliveries
            if each.taken
        ]
        assert all(each.rows_in == each.loaded + each.waiting + each.discarded for each in loaded)


TestNights = pytest.mark.soak(Nights.TestCase)
TestNights.settings = settings(max_examples=int(os.environ.get("NIGHTS", "25")), stateful_step_count=30)
