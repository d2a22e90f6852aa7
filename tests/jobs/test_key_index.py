"""A keyed load opens only the target's files that may have its keys, and decides as if it had read them all."""

from unittest import mock

import polars as pl
import pytest

from catalog_adapter.jobs.targets import file_sets, key_index

INBOX = "{path: in, bookmark: true}"
FORMATS = ["parquet", "delta"]


@pytest.fixture(autouse=True)
def at_any_size(monkeypatch):
    monkeypatch.setattr(file_sets, "_BYTES_WORTH_AN_INDEX", 0)


@pytest.fixture
def searches():
    """For each search of the index, how many files it was asked about and how many it spared."""
    counts, search = [], key_index.without_keys

    def counted(folder, keys, files, live):
        spared = search(folder, keys, files, live)
        counts.append((len(files), len(spared)))
        return spared

    with mock.patch.object(key_index, "without_keys", counted):
        yield counts


def load_three(project, settings):
    project.copying(f"path: out/clean, {settings}", INBOX)
    for name, ids in {"a": (1, 9), "b": (2, 8), "c": (3, 7)}.items():
        project.deliver(name, *ids)
        project.load()


def entries(project):
    return sorted(path for path in project.workspace.glob("jobs/*/keys/*/*") if path.name != "salt")


@pytest.mark.parametrize("format", FORMATS)
def test_an_append_finds_a_loaded_key_in_the_one_file_that_has_it(project, searches, format):
    load_three(project, f"key: id, format: {format}")
    project.deliver("d", 5, 8)
    assert (project.run().exit_status, searches[-1]) == (1, (3, 2))
    project.deliver("d", 5, 6)
    with mock.patch.object(key_index._Index, "_made") as made:
        assert project.load().record.loaded == 2
    assert (searches[-1], made.call_count, project.ids()) == ((3, 3), 0, [1, 2, 3, 5, 6, 7, 8, 9])


@pytest.mark.parametrize("format", FORMATS)
def test_a_merge_updates_its_row_and_forgets_the_file_that_it_rewrote(project, searches, format):
    load_three(project, f"key: id, mode: merge, format: {format}")
    project.deliver("d", 5, 8, bad=[8])
    project.load()
    assert (3, 2) in searches
    assert project.read().filter(id=8)["total"].to_list() == [-1]
    project.deliver("e", 6)
    project.load()
    assert (project.ids(), len(entries(project))) == ([1, 2, 3, 5, 6, 7, 8, 9], searches[-1][0])


@pytest.mark.parametrize("format", FORMATS)
def test_a_key_may_include_a_partition(project, format):
    load_three(project, f"key: [part, id], partition_by: part, format: {format}")
    project.deliver("d", 5, 8)
    assert project.run().exit_status == 1


@pytest.mark.parametrize("damage", [b"", b"\0" * 8, None])
@pytest.mark.parametrize("victim", ["entries", "salt"])
def test_a_damaged_index_hides_no_key(project, victim, damage):
    load_three(project, "key: id")
    for path in entries(project) if victim == "entries" else project.workspace.glob("jobs/*/keys/*/salt"):
        path.unlink() if damage is None else path.write_bytes(damage and path.read_bytes()[:-8] + damage)
    for ids in ((5, 1), (5, 9), (5, 2), (5, 8)):
        project.deliver("d", *ids)
        assert project.run().exit_status == 1


@pytest.mark.parametrize("dtype", [pl.Int64, pl.Int32])
def test_a_file_that_another_program_rewrites_is_read_again(project, dtype):
    load_three(project, "key: id")
    first = min(project.folder.glob("out/clean/*.parquet"))
    pl.read_parquet(first).with_columns(id=pl.Series([4, 5], dtype=dtype)).write_parquet(first)
    project.deliver("d", 5, 6)
    assert project.run().exit_status == 1
    project.deliver("d", 1, 6)
    assert project.load().record.loaded == 2
