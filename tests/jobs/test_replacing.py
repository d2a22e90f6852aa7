"""Whatever is corrected or released, a target ends as if its deliveries had come right the first time, in order."""

import shutil

import polars as pl
import pytest
from deltalake import DeltaTable
from hypothesis import HealthCheck, Phase, given, settings
from hypothesis import strategies as st

from catalog_adapter.jobs import JobError
from catalog_adapter.jobs.targets import journal
from catalog_adapter.jobs.targets.base import Address, Write
from dqdl.sources.table import Table
from tests.jobs.stores import COLUMNS, MODES, TYPED, frame, listed


def as_text(rows):
    return listed(Table("", frame(*rows).lazy()), *COLUMNS)


def played(mode, deliveries):
    """A delivery is its rows, and then each release of its rows."""
    table = []
    for loads in deliveries:
        for is_release, rows in enumerate(loads):
            if mode in ("merge", "newer"):
                for row in sorted(rows, key=lambda row: row[2]):
                    if mode == "merge" or all(held[2] <= row[2] for held in table if held[0] == row[0]):
                        table = [*(held for held in table if held[0] != row[0]), row]
            elif is_release or mode == "append":
                table = table + rows
            else:
                parts = {row[1] for row in rows}
                table = [held for held in table if mode == "partitions" and held[1] not in parts] + rows
    return table


@pytest.mark.parametrize(
    ("kind", "mode"),
    [
        *((kind, mode) for kind in TYPED for mode in MODES),
        *(("csv", "partitions"), ("jsonl", "append"), ("s3 parquet", "partitions"), ("s3 delta", "merge")),
    ],
)
@pytest.mark.soak
def test_any_history_ends_as_if_it_had_come_right(new_loader, kind, mode):
    row = st.tuples(st.integers(1, 4), st.sampled_from(["a", "b/ c", None]), st.integers(1, 3), st.sampled_from("xy"))
    unique_by = {"merge": lambda row: row[0], "newer": lambda row: row[::2]}.get(mode)
    actions = st.sampled_from(["deliver", "correct", "correct", "release"])
    steps = st.tuples(actions, st.integers(0, 9), st.lists(row, max_size=4, unique_by=unique_by))

    @settings(
        max_examples=2 if "s3" in kind else 6,
        deadline=None,
        phases=[Phase.generate],  # shrinking would take minutes
        suppress_health_check=list(HealthCheck),
    )
    @given(st.lists(steps, min_size=8, max_size=10))
    def play(history):
        loader, deliveries = new_loader(kind, mode), []
        for action, number, rows in history:
            before = len(played(mode, deliveries))
            if action == "deliver" or len(deliveries) < 3:
                write = loader.deliver(frame(*rows))
                deliveries.append([rows])
            else:
                number %= len(deliveries)
                write = getattr(loader, action)(number, frame(*rows))
                deliveries[number] = [rows] if action == "correct" else [*deliveries[number], rows]
            expected = played(mode, deliveries)
            assert loader.rows(*COLUMNS) == as_text(expected)
            assert write.rows == len(rows)
            assert before + write.inserted + write.restored - write.removed == len(expected)

    play()


@pytest.mark.parametrize("kind", TYPED)
@pytest.mark.parametrize("mode", MODES)
def test_a_loads_rows_are_found_again(new_loader, kind, mode):
    loader = new_loader(kind, mode)
    loader.deliver(frame((1, "a"), (2, "b")))
    loader.deliver(frame((2, "b", 2), (3, "b")))
    first = {"append": [(1, "a"), (2, "b")], "overwrite": []}.get(mode, [(1, "a")])
    assert listed(loader.store.given(loader.engine, loader.receipts[0]), *COLUMNS) == as_text(first)
    load = loader.load(1, replaces=loader.receipts[1])
    assert listed(loader.store.remaining(loader.engine, load), *COLUMNS) == as_text(first)


@pytest.mark.parametrize("kind", TYPED)
def test_a_merge_counts_what_it_does(new_loader, kind):
    loader = new_loader(kind, "newer", partition_by=["part"])
    loader.deliver(frame((1, "a", 5), (2, "a", 5), (3, "a", 5)))
    write = loader.deliver(frame((1, "b", 6), (1, "a", 4), (2, "a", 4), (4, "a", 1)))
    assert (write.rows, write.inserted, write.updated, write.superseded, write.removed) == (4, 1, 1, 2, 0)
    write = loader.correct(1, frame((4, "a", 2)))
    assert (write.inserted, write.updated, write.removed, write.restored) == (0, 1, 1, 1)
    assert loader.rows(*COLUMNS) == as_text([(1, "a", 5), (2, "a", 5), (3, "a", 5), (4, "a", 2)])


@pytest.mark.parametrize("kind", [*TYPED, "csv"])
def test_an_overwrite_tells_when_it_shrinks_or_empties(new_loader, kind):
    many = frame(*((id, part) for id in range(5) for part in "ab"))
    loader = new_loader(kind, "partitions")
    loader.deliver(many)
    assert loader.correct(0, frame((1, "a"), *((id, "b") for id in range(5)))).shrunk == []
    assert loader.deliver(frame((1, "a"), (1, "b"), (2, "b"), (1, "c"))).shrunk == [[5, 2]]
    loader = new_loader(kind, "overwrite")
    assert not loader.deliver(many).empties
    assert loader.correct(0, many.head(3)).shrunk == []
    assert loader.deliver(many.head(1)).shrunk == [[3, 1]]
    assert loader.deliver(many.clear()).empties
    assert not loader.deliver(many.clear()).empties


@pytest.mark.parametrize("mode", ["append", "partitions", "merge"])
def test_a_compacted_delta_table_is_corrected(new_loader, mode):
    loader = new_loader("delta", mode)
    deliveries = [[[(1, "a", 1, "x"), (2, "a", 1, "x")]], [[(2, "a", 1, "x")], [(3, "a", 1, "x")]]]
    loader.deliver(frame(*deliveries[0][0]))
    loader.deliver(frame(*deliveries[1][0]))
    loader.release(1, frame(*deliveries[1][1]))
    assert DeltaTable(loader.address.location).optimize.compact()["numFilesRemoved"] > 1
    for number, rows in ((1, [(4, "b", 1, "x")]), (0, [(5, "a", 1, "x")])):
        loader.correct(number, frame(*rows))
        deliveries[number] = [rows]
        assert loader.rows(*COLUMNS) == as_text(played(mode, deliveries))


def remove_a_row(loader, request):
    location = loader.address.location
    if loader.address.format == "postgresql":
        request.getfixturevalue("postgres").execute(f"DELETE FROM {location.rpartition('=')[2]} WHERE id = 2")
    elif loader.address.format == "delta":
        DeltaTable(location).delete("id = 2")
    else:
        (file,) = (request.getfixturevalue("tmp_path") / "out").rglob("*.parquet")
        rows = pl.read_parquet(file, hive_partitioning=False).filter(id=1)
        file.unlink()
        rows.write_parquet(file)


@pytest.mark.parametrize("kind", TYPED)
@pytest.mark.parametrize("mode", ["append", "partitions", "merge"])
def test_an_edited_delivery_is_not_replaced(new_loader, request, kind, mode):
    loader = new_loader(kind, mode)
    loader.deliver(frame((1, "a"), (2, "a")))
    remove_a_row(loader, request)
    with pytest.raises(JobError, match="cannot all be found"):
        loader.correct(0, frame((3, "a")))
    assert loader.rows("id") == [("1",)]


@pytest.mark.parametrize("kind", TYPED)
def test_the_journal_is_bounded(new_loader, kind, monkeypatch):
    monkeypatch.setattr(journal, "FEWEST_LOADS", 2)
    monkeypatch.setattr(journal, "MOST_BYTES", 1)
    loader = new_loader(kind, "merge")
    for version in range(4):
        loader.deliver(frame((1, "a", version)))
    with pytest.raises(JobError, match="journal no longer has"):
        loader.correct(1, frame())
    loader.correct(3, frame())
    assert loader.rows("version") == [("2",)]


def test_partitions_are_corrected_without_the_journal_unless_one_must_come_back(new_loader, tmp_path):
    loader = new_loader("parquet", "partitions")
    loader.deliver(frame((1, "a")))
    loader.deliver(frame((2, "a")))
    shutil.rmtree(next((tmp_path / "out").glob("_*.journal")))
    loader.correct(1, frame((3, "a")))
    with pytest.raises(JobError, match="journal no longer has"):
        loader.correct(1, frame((3, "b")))
    assert loader.rows("id") == [("3",)]


def test_a_delivery_that_was_loaded_in_another_mode_is_not_replaced(new_loader):
    loader = new_loader("parquet", "append")
    loader.deliver(frame((1, "a")))
    loader.address = Address(loader.address.location, "parquet", **MODES["merge"])
    with pytest.raises(JobError, match="have changed since"):
        loader.correct(0, frame((1, "b")))


def test_other_readers_do_not_meet_the_journal(new_loader):
    loader = new_loader("parquet", "merge")
    for part in "ab":
        loader.deliver(frame((1, part)))
    assert pl.read_parquet(loader.address.location)["part"].to_list() == ["b"]


@pytest.mark.parametrize("kind", ["delta", "postgres"])
@pytest.mark.parametrize("mode", ["append", "overwrite", "partitions"])
def test_rows_that_the_first_release_staged_are_published(new_loader, tmp_path, kind, mode):
    """Its intents have these fields alone, and its staging folders this one file."""
    loader, deliveries = new_loader(kind, mode), [[[(1, "a", 1, "x"), (2, "b", 1, "x")]], [[(3, "b", 1, "x")]]]
    for number, (rows,) in enumerate(deliveries):
        (folder := tmp_path / str(number)).mkdir()
        frame(*rows).write_parquet(folder / "rows.parquet")
        write = Write(loader.address, folder.name, len(rows), dict.fromkeys(COLUMNS, "string"))
        for _ in range(2):
            (store := loader.store).publish(write, folder, number)
            store.close()
    assert loader.rows(*COLUMNS) == as_text(played(mode, deliveries))
