"""A keyed load opens only the target's files that may have its keys, and decides as if it had read them all."""

import os
import time
from pathlib import Path
from unittest import mock

import polars as pl
import pytest

from catalog_adapter.jobs.targets import file_sets, files, key_index
from dqdl.errors import SourceError
from dqdl.sources.contents import Content
from tests.jobs.project import Project

INBOX = "{path: in, bookmark: true}"
FORMATS = ["parquet", "delta", "csv", "jsonl"]
TYPED = FORMATS[:2]


@pytest.fixture(autouse=True)
def at_any_size(monkeypatch):
    monkeypatch.setattr(file_sets, "_BYTES_WORTH_AN_INDEX", 0)


@pytest.fixture(autouse=True)
def a_tick_apart(monkeypatch):
    """A file that was written within a tick of the disk's clock gets no entry, and these runs come back to back."""
    run = Project.run

    def later(project, **options):
        time.sleep(0.025)
        return run(project, **options)

    monkeypatch.setattr(Project, "run", later)


@pytest.fixture
def searches():
    """For each search of the index, how many files it was asked about and how many it spared."""
    counts, search = [], key_index.without_keys

    def counted(folder, keys, files, *others):
        spared = search(folder, keys, files, *others)
        counts.append((len(files), len(spared)))
        return spared

    with mock.patch.object(key_index, "without_keys", counted):
        yield counts


@pytest.fixture
def opened(monkeypatch):
    """The paths of the files that have been read."""
    paths, read = set(), Content.read

    def noted(content, options):
        paths.add(Path(content.file.uri))
        return read(content, options)

    monkeypatch.setattr(Content, "read", noted)
    return paths


def data_files(project):
    """The target's files, oldest first."""
    return sorted(project.folder.glob("out/clean/**/part-*"), key=lambda path: path.stat().st_mtime_ns)


def load_wide(project, settings, count=5):
    """File N has the ids N, N + 10 and so on. The last is the smallest, so it alone is opened to check the target."""
    project.copying(f"path: out/clean, {settings}", INBOX)
    for number in range(count):
        project.deliver(f"wide{number}", *range(number, 1000, 10))
        project.load()
    wide = data_files(project)
    project.deliver("small", 2000)
    project.load()
    return wide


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


@pytest.mark.parametrize("format", TYPED)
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


@pytest.mark.parametrize("settings", [*FORMATS, "csv, compression: gzip", "parquet, mode: merge", "delta, mode: merge"])
def test_a_load_opens_only_the_files_that_have_its_keys(project, opened, settings):
    wide = load_wide(project, f"key: id, format: {settings}")
    opened.clear()
    project.deliver("new", 7, 997)
    project.load()
    assert not opened.intersection(wide)
    project.deliver("again", 8, 502, 998)
    assert project.run().exit_status == (0 if "merge" in settings else 1)
    assert opened.intersection(wide) == {wide[2]}


@pytest.mark.parametrize("format", FORMATS)
def test_a_correction_opens_no_other_delivery(project, opened, format):
    wide = load_wide(project, f"key: id, format: {format}")
    opened.clear()
    project.deliver("small", 2000, 502)
    assert project.run(on_change="replace").exit_status == 1
    project.deliver("small", 2000, 7)
    project.load(on_change="replace")
    assert opened.intersection(wide) == {wide[2]}
    assert len(project.ids()) == 502


@pytest.mark.parametrize("format", FORMATS)
@pytest.mark.parametrize("key", ["[day, id]", "day"])
def test_keys_that_differ_only_in_their_partition_are_told_apart(project, opened, format, key):
    project.copying(f"path: out/clean, key: {key}, partition_by: day, format: {format}", INBOX)
    for day in (1, 2, 3, 4):
        project.write(f"in/{day}.csv", f"day,id,note\n2025-01-0{day},1,{'x' * (500 - 100 * day)}\n")
        opened.clear()
        project.load()
    assert not opened.intersection(data_files(project)[:2])
    project.write("in/again.csv", "day,id,note\n2025-01-02,1,y\n")
    assert project.run().exit_status == 1


@pytest.mark.parametrize("mode", ["append", "merge"])
def test_files_with_a_narrower_key_are_hashed_once(project, opened, mode):
    wide = load_wide(project, f"key: id, mode: {mode}")
    for path in wide:
        pl.read_parquet(path).cast({"id": pl.Int16}).write_parquet(path)
    time.sleep(0.025)
    data_files(project)[0].touch()  # the latest file gives the target its types
    for name, id in (("first", 7), ("second", 70_000)):
        opened.clear()
        project.deliver(name, id)
        project.load()
    assert not opened.intersection(wide)
    project.deliver("again", 502)
    assert project.run().exit_status == (mode == "append")
    assert project.ids().count(502) == 1


@pytest.mark.parametrize("format", ["csv", "jsonl"])
def test_deliveries_whose_key_changes_its_type_keep_their_entries(project, opened, format):
    wide = load_wide(project, f"key: id, format: {format}")
    project.copying(f"path: out/clean, key: id, format: {format}")

    def run(*ids):
        project.write("in.parquet", pl.DataFrame({"id": ids, "part": "a", "total": 1.5}))
        return project.run().exit_status

    assert run("C7") == 0
    opened.clear()
    assert (run(7), run("C8")) == (0, 0)
    assert not opened.intersection(wide)
    assert (run("502"), run("7"), run("C7"), run(502.0), run(502.5)) == (1, 1, 1, 1, 0)


def test_a_changed_key_is_hashed_anew_and_the_old_ones_are_dropped_in_time(project):
    load_three(project, "key: id")
    for number, key in enumerate(["total", "[id, total]", "[total, id]", "[part, id]", "id"]):
        project.copying(f"path: out/clean, key: {key}", INBOX)
        project.deliver(f"d{number}", 8)
        assert project.run().exit_status == 1
        project.deliver(f"d{number}", 10 + number)
        project.load()
        assert len(entries(project)) <= 3 * len(data_files(project))
    assert len({path.stem.partition("-")[2] for path in entries(project)}) == 3


@pytest.mark.parametrize("format", FORMATS)
def test_a_key_may_be_a_column_that_older_files_lack(project, opened, format):
    wide = load_wide(project, f"key: id, format: {format}", 2)

    def run(key, name, code):
        project.copying(f"path: out/clean, key: {key}, format: {format}", INBOX)
        project.write(f"in/{name}.csv", f"id,part,total,code\n7,a,1.5,{code}\n")
        return project.run().exit_status

    assert run("code", "a", "A") == 2  # no loaded row has one, so nothing would be compared
    assert (run("id", "a", "A"), run("code", "b", "B")) == (0, 0)
    opened.clear()
    assert run("code", "c", "A") == 1
    assert not opened.intersection(wide)


@pytest.mark.parametrize("format", FORMATS)
def test_a_file_rewritten_with_its_old_size_and_date_is_read_again(project, format):
    def write(path, id):
        rows = pl.DataFrame({"id": [id], "part": "a", "total": 1.5})
        {"csv": rows.write_csv, "jsonl": rows.write_ndjson}.get(format, rows.write_parquet)(path)

    write(first := project.write(f"out/clean/part-0.{format.replace('delta', 'parquet')}", ""), 4)
    if format == "delta":
        pytest.importorskip("deltalake").convert_to_deltalake(first.parent)
    load_three(project, f"key: id, format: {format}")
    before = first.stat()
    write(first, 5)
    os.utime(first, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert first.stat().st_size == before.st_size
    project.deliver("d", 5)
    assert project.run().exit_status == 1


def test_no_entry_is_kept_of_a_file_that_could_still_change_unseen(project, monkeypatch):
    monkeypatch.setattr(key_index, "settled_at", lambda stamp: (float("inf"), 2.0))
    load_three(project, "key: id")
    project.deliver("d", 8)
    assert (project.run().exit_status, entries(project)) == (1, [])


def test_a_file_that_changes_while_it_is_hashed_is_read_again(project, monkeypatch):
    load_three(project, "key: id")
    last, hashes_of = data_files(project)[-1], key_index._hashes_of

    def overtaken(*arguments):
        hashes = hashes_of(*arguments)
        pl.read_parquet(last).with_columns(id=pl.Series([4, 5])).write_parquet(last)
        return hashes

    monkeypatch.setattr(key_index, "_hashes_of", overtaken)
    project.deliver("d", 5)
    assert project.run().exit_status == 1


def test_a_fault_in_hashing_leaves_the_whole_target_to_be_read(project, monkeypatch):
    load_three(project, "key: id")
    monkeypatch.setattr(key_index, "_hashes_of", mock.Mock(side_effect=SourceError("too many hashes")))
    project.deliver("d", 7)
    assert project.run().exit_status == 1


def test_another_version_hashes_anew(project, monkeypatch):
    load_three(project, "key: id")
    before, hash_keys = entries(project), key_index.hash_keys
    monkeypatch.setattr(key_index, "versions", lambda: ("later",))
    monkeypatch.setattr(key_index, "hash_keys", lambda keys, salt: hash_keys(keys, salt + b"later"))
    project.deliver("d", 8)
    assert project.run().exit_status == 1
    assert not set(before).intersection(entries(project))


def test_what_a_kill_or_a_person_leaves_in_the_index_does_no_harm(project, searches):
    load_three(project, "key: id")
    first, second = entries(project)
    first.rename(draft := first.with_suffix(".draft"))
    second.write_bytes(second.read_bytes()[:-4])
    (first.parent / "folder").mkdir()
    project.deliver("d", 5, 9, 8)
    assert (project.run().exit_status, searches[-1], draft.exists()) == (1, (3, 1), False)


def test_the_hashes_go_when_the_target_becomes_small(project, monkeypatch):
    load_three(project, "key: id")
    monkeypatch.setattr(file_sets, "_BYTES_WORTH_AN_INDEX", 2**24)
    project.deliver("d", 5)
    project.load()
    assert not entries(project)


def test_many_small_files_are_worth_an_index(project, monkeypatch, searches):
    monkeypatch.setattr(file_sets, "_BYTES_WORTH_AN_INDEX", 2**24)
    for number in range(130):
        project.write(f"out/clean/part-{number}.csv", f"id,part,total\n{number},a,1.5\n")
    project.copying("path: out/clean, key: id, format: csv", INBOX)
    project.deliver("a", 77)
    assert (project.run().exit_status, searches) == (1, [(130, 129)])


@pytest.mark.parametrize("format", ["parquet", "csv"])
def test_a_search_of_a_small_target_lists_it_once(project, monkeypatch, format):
    monkeypatch.setattr(file_sets, "_BYTES_WORTH_AN_INDEX", 2**24)
    load_three(project, f"key: id, format: {format}")
    counts, holding = [], files.FileStore.holding

    def counted(*arguments):
        with mock.patch.object(files, "list_location", wraps=files.list_location) as listed:
            table = holding(*arguments)
        counts.append(listed.call_count)
        return table

    monkeypatch.setattr(files.FileStore, "holding", counted)
    project.deliver("d", 8)
    assert (project.run().exit_status, counts) == (1, [1])


@pytest.mark.parametrize("target", ["s3 parquet", "s3 csv", "s3 delta"], indirect=True)
def test_a_target_in_s3_has_an_index(project, searches, target):
    project.copying(f"{target[0]}, key: id", INBOX)
    for name, ids in {"a": (1, 9), "b": (2, 8), "c": (3, 7)}.items():
        project.deliver(name, *ids)
        project.load()
    project.deliver("d", 5, 8)
    assert (project.run().exit_status, searches[-1], len(entries(project))) == (1, (3, 2), 3)
