"""Rows that are erased from a target leave its journal too."""

import io
import shutil
import time

import polars as pl
import pytest
from deltalake import DeltaTable

from catalog_adapter import jobs
from catalog_adapter.jobs.run import erasures
from tests.jobs.stores import TYPED

MERGE, PARTITIONS = "mode: merge, key: id", "mode: overwrite_partitions, partition_by: part"
KINDS = pytest.mark.parametrize("target", TYPED, indirect=True)


class Target:
    def __init__(self, project, location, request):
        self.project, self.location = project, location
        self.server = request.getfixturevalue("postgres") if "://" in location else None
        self.table = request.getfixturevalue("table_name")

    def erase(self, condition):
        folder = self.project.folder / self.location
        if self.server:
            count = f"SELECT n_tup_del FROM pg_stat_all_tables WHERE relname = '{self.table}'"
            before, deadline = self.server.execute(count), time.monotonic() + 20
            self.server.execute(f"DELETE FROM {self.table} WHERE {condition}")
            while self.server.execute(count) == before and time.monotonic() < deadline:
                time.sleep(0.05)
        elif (folder / "_delta_log").exists():
            DeltaTable(folder).delete(condition)
        else:
            for file in folder.rglob("*.parquet"):
                rows = pl.read_parquet(file.read_bytes())
                if (kept := rows.filter(~pl.sql_expr(condition))).height < rows.height:
                    kept.write_parquet(file)

    def journaled_ids(self):
        if self.server:
            files = [
                each
                for (each,) in self.server.execute(f"SELECT content FROM dqdl_journal WHERE target = '{self.table}'")
            ]
        else:
            files = [
                each.read_bytes()
                for each in self.project.files()
                if ".journal" in str(each) or "_journal." in str(each)
            ]
        frames = (pl.read_parquet(io.BytesIO(each)) for each in files if each)
        return {int(each) for frame in frames if "id" in frame for each in frame["id"]}


@pytest.fixture
def held(project, target, request):
    return Target(project, target[1], request)


def load(project, **deliveries):
    for name, ids in deliveries.items():
        project.deliver(name, *ids)
        assert not project.load().notes


@KINDS
def test_every_version_of_an_erased_key_goes_and_never_comes_back(project, target, held):
    project.gated(f"{target[0]}, {MERGE}", source="on_change: replace")
    load(project, a=[1, 2], b=[3, 4], c=[4, 5], d=[5, 6, 7])
    held.erase("id = 5")
    assert "the rows of 1 key" in project.load().notes["clean"][0]
    assert held.journaled_ids() == {1, 2, 3, 4, 6, 7}
    load(project, a=[1, 8])
    assert project.ids(target[1]) == [1, 3, 4, 6, 7, 8]
    for name, ids in {"b": [3, 5], "d": [5, 6]}.items():
        project.deliver(name, *ids)
        assert "cannot all be found" in project.refusal()
        project.load(on_change="ignore")
    assert project.ids(target[1]) == [1, 3, 4, 6, 7, 8]


@KINDS
def test_a_partition_that_loses_rows_loses_its_earlier_versions(project, target, held):
    project.gated(f"{target[0]}, {PARTITIONS}")
    load(project, a=[1, 2, 3, 4], b=[3, 4, 5, 6])
    held.erase("id = 3")
    assert "the rows of 1 partition" in project.load().notes["clean"][0]
    assert ({2, 4} <= held.journaled_ids(), {1, 3, 5} & held.journaled_ids()) == (True, set())


@pytest.mark.parametrize("target", ["delta"], indirect=True)
def test_a_partition_that_is_edited_loses_them_too_and_can_still_be_corrected(project, target, held):
    project.gated(f"{target[0]}, {PARTITIONS}", source="on_change: replace")
    load(project, a=[1, 3], b=[3, 5])
    DeltaTable(project.folder / target[1]).update(new_values={"total": 0.0}, predicate="id = 3")
    project.load()
    assert not held.journaled_ids()
    load(project, b=[7, 9])
    assert project.ids(target[1]) == [7, 9]


@KINDS
@pytest.mark.parametrize("mode", [MERGE, f"{MERGE}, newer_by: total", PARTITIONS])
def test_the_jobs_own_work_is_no_erasure(project, target, mode, monkeypatch):
    monkeypatch.setattr(erasures, "_stamp", lambda sink: None)
    project.gated(f"{target[0]}, {mode}", source="on_change: replace")
    load(project, a=[1, 2, 3], b=[2, 3, 4])
    project.deliver("c", 3, 4, 5, bad=[4])
    project.load()
    load(project, b=[3, 6, 7], d=[1, 2])
    project.write("rules.dqdl", 'Rules = [IsComplete "id"]')
    assert project.quarantine("release")[0] == 0
    assert not project.load().notes


@KINDS
def test_a_replaced_deliverys_rows_leave_the_journal(project, target, held):
    project.gated(f"{target[0]}, {PARTITIONS}", source="on_change: replace")
    load(project, a=[1, 3], b=[5, 7])
    load(project, a=[3, 9])
    assert 1 not in held.journaled_ids()


@KINDS
def test_the_journal_goes_with_its_target(project, target, held):
    project.gated(f"{target[0]}, {MERGE}")
    load(project, a=[1, 2])
    held.server.execute(f"DROP TABLE {held.table}") if held.server else shutil.rmtree(project.folder / target[1])
    assert "no longer holds" in project.refusal()
    assert not held.journaled_ids()


@pytest.mark.parametrize("target", ["parquet"], indirect=True)
def test_the_journal_goes_when_the_mode_has_no_use_for_it(project, target, held):
    project.gated(f"{target[0]}, {MERGE}")
    load(project, a=[1, 2])
    project.gated(f"{target[0]}, mode: overwrite")
    load(project, b=[3, 4])
    project.load()
    assert not held.journaled_ids()


@pytest.mark.parametrize("target", ["parquet"], indirect=True)
def test_the_journal_outlives_a_record_of_deliveries_that_is_out_of_date(project, target, held, monkeypatch):
    monkeypatch.setattr(erasures, "_stamp", lambda sink: None)
    project.gated(f"{target[0]}, {MERGE}")
    load(project, a=[1, 2])
    older = (record := project.workspace / "jobs/load/deliveries.db").read_bytes()
    load(project, b=[2, 3])
    record.write_bytes(older)
    assert "Restore it" in project.refusal()
    assert held.journaled_ids() == {1, 2, 3}


@pytest.mark.parametrize("target", ["parquet"], indirect=True)
def test_a_target_that_nothing_else_has_changed_is_not_compared(project, target, monkeypatch):
    project.gated(f"{target[0]}, {MERGE}")
    load(project, a=[1, 2])
    monkeypatch.setattr(erasures, "_follow", None)
    load(project, b=[2, 3])


@pytest.mark.parametrize("target", ["parquet", "delta"], indirect=True)
def test_another_jobs_append_is_no_reason_to_compare(project, target, held, monkeypatch):
    project.gated(f"{target[0]}, {MERGE}")
    load(project, a=[1, 2])
    project.write("more.csv", "id,part,total\n9,a,1.5\n")
    other = project.write("other.yaml", f"sources: {{rows: more.csv}}\ntargets: {{t: {{input: rows, {target[0]}}}}}")
    assert jobs.run_job(other).succeeded
    with monkeypatch.context() as patch:
        patch.setattr(erasures, "_follow", None)
        load(project, b=[2, 3])
    held.erase("id = 1")
    assert "the rows of 1 key" in project.load().notes["clean"][0]
