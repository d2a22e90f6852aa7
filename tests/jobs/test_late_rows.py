"""A row that comes with keys below the bookmark stops the run, and rows that only go or move up do not."""

import itertools
import json
import random
import re
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal

import polars as pl
import pytest

MERGE = "path: out/clean, mode: merge, key: id"
KEYS = {
    "whole": lambda n: n,
    "float": lambda n: n / 10,
    "decimal": lambda n: Decimal(n).scaleb(-2),
    "date": lambda n: date(2024, 1, 1) + timedelta(days=n),
    "zoned": lambda n: datetime(2024, 1, 1, tzinfo=UTC) + timedelta(seconds=n),
    "text": lambda n: f"A{n:06}",
}


def hold(project, rows, kind="whole"):
    """Give the source these ids, each with its key."""
    project.write("d.parquet", pl.DataFrame({"id": list(rows), "at": list(map(KEYS[kind], rows.values()))}))


def define(project, target="path: out/clean", keys="at"):
    project.copying(target, source=f"{{path: d.parquet, bookmark_keys: {keys}}}")


@pytest.mark.parametrize("kind", KEYS)
def test_a_late_row_stops_every_run_until_the_advice_is_taken(project, kind):
    define(project)
    hold(project, {1: 10, 2: 20, 3: 30}, kind)
    project.load()
    hold(project, {1: 10, 2: 20, 3: 30, 4: 15, 5: 40}, kind)
    for _ in range(2):
        message = project.refusal()
        assert "at least 1 row came late" in message
    if kind == "text":
        assert "lookback" not in message
        return
    define(project, "path: out/clean, key: id", "at, " + re.search(r"lookback: \S+", message)[0])
    assert [project.load().record.loaded for _ in range(2)] == [2, 0]
    assert project.ids() == [1, 2, 3, 4, 5]


def test_late_rows_are_given_up_once_and_with_a_note(project):
    define(project)
    hold(project, {1: 10})
    project.load()
    hold(project, {1: 10, 2: 5})
    status, out, err = project.command("run", "--on-change", "ignore")
    assert (status, "they are not loaded" in out + err) == (0, True)
    assert project.load().record.message == "nothing new"
    hold(project, {1: 10, 2: 5, 3: 5})
    assert "came late" in project.refusal()


def test_a_late_row_is_noticed_by_its_second_key(project):
    define(project, keys="[at, id]")
    hold(project, {1: 10, 3: 10})
    project.load()
    hold(project, {1: 10, 2: 10, 3: 10})
    assert "came late" in project.refusal()


def test_a_late_update_is_noticed_and_then_merged(project):
    define(project, MERGE)
    hold(project, {1: 10, 2: 20, 3: 30})
    project.load()
    hold(project, {1: 25, 2: 20, 3: 30})
    assert "came late" in project.refusal()
    define(project, MERGE, "at, lookback: 100")
    assert project.load().record.loaded == 1
    assert project.read().sort("id")["at"].to_list() == [25, 20, 30]


def test_a_lookback_that_cannot_find_the_row_does_not_end_the_stop(project):
    define(project, "path: out/clean, key: id")
    hold(project, {1: 10, 2: 20, 3: 30})
    project.load()
    hold(project, {1: 25, 2: 20, 3: 30})
    define(project, "path: out/clean, key: id", "at, lookback: 100")
    assert "came late" in project.refusal()


@pytest.mark.parametrize("keys", ["at", "[at, id]", "at, lookback: 20"])
def test_deletions_and_updates_neither_stop_a_run_nor_hide_a_late_row(project, keys):
    chance, clock = random.Random(1), iter(range(0, 10**6, 2))
    rows = {each: next(clock) for each in range(1000)}
    define(project, MERGE, keys)
    for night in range(1, 6):
        for each in chance.sample(sorted(rows), 100):
            del rows[each]
        rows |= {each: next(clock) for each in [*chance.sample(sorted(rows), 100), *range(night * 1000, night * 1050)]}
        hold(project, rows)
        project.load()
    late = max(rows.values()) - 61
    hold(project, {each: at for each, at in rows.items() if each % 2} | {-1: late})
    assert "at least 1 row came late" in project.refusal()
    (bookmark,) = json.loads((project.workspace / "jobs/job/ledger.json").read_text())["bookmarks"].values()
    assert len(bookmark["ranges"]) <= 256


def test_extracts_that_overlap_have_no_late_rows(project):
    project.copying(MERGE, source="{path: in, bookmark_keys: [at, id]}")
    for day in range(3, 7):
        project.write(f"in/{day}.parquet", pl.DataFrame({"id": range(day - 3, day), "at": range(day - 3, day)}))
        project.load()
    assert project.ids() == list(range(6))
    project.write("in/7.parquet", pl.DataFrame({"id": [9], "at": [2]}))
    assert "came late" in project.refusal()


def test_a_source_that_is_emptied_and_filled_again_has_no_late_rows(project):
    define(project)
    for rows in ({1: 10, 2: 20, 3: 30}, {1: 10}, {1: 10, 2: 20, 3: 30, 4: 40}):
        hold(project, rows)
        project.load()
    assert project.ids() == [1, 2, 3, 4]


def test_setting_a_delivery_aside_does_not_give_up_late_rows(project):
    project.define("""
        sources: {rows: {path: d.parquet, bookmark_keys: at}}
        steps: {checked: {input: rows, check: 'Rules = [RowCount > 1]'}}
        targets: {clean: {input: checked, path: out/clean}}
        """)
    for rows in ({1: 10, 2: 20}, {1: 10, 2: 20, 3: 30}):
        hold(project, rows)
        project.run()
    hold(project, {1: 10, 2: 20, 3: 30, 4: 15})
    status, _, err = project.command("deliveries", "--set-aside", "2", "--reason", "too few")
    assert (status, "came late" in err) == (2, True)


def test_loaded_rows_that_miss_one_extract_are_not_late_when_they_return(project):
    define(project, MERGE)
    for rows in ({1: 10, 2: 20, 3: 30}, {3: 30, 4: 40}, {1: 10, 2: 20, 3: 30, 4: 40, 5: 50}):
        hold(project, rows)
        project.load()
    assert project.ids() == [1, 2, 3, 4, 5]


def test_overlapping_extracts_have_no_late_rows_where_the_target_has_no_key(project):
    project.copying("path: out/clean", source="{path: in, bookmark_keys: id}")
    for name, ids in (("a", [1, 2, 3]), ("b", [1, 2, 4]), ("c", [2, 5])):
        project.write(f"in/{name}.parquet", pl.DataFrame({"id": ids}))
        project.load()
    assert project.ids() == [1, 2, 3, 4, 5]


@pytest.mark.parametrize("kind", KEYS)
@pytest.mark.parametrize(("target", "keys"), [(MERGE, "at"), ("path: out/clean", "[at, id]")])
@pytest.mark.parametrize("leaving", [{}, {501: 2000}])
def test_a_row_that_leaves_does_not_hide_a_late_one_with_the_same_key(project, kind, target, keys, leaving):
    rows = {each: each // 2 for each in range(2000)}
    define(project, target, keys)
    hold(project, rows, kind)
    project.load()
    del rows[501]
    hold(project, rows | leaving | {-1: 250}, kind)
    assert "at least 1 row came late" in project.refusal()
    hold(project, rows | leaving, kind)
    assert project.load().record.loaded == len(leaving)


@pytest.mark.parametrize("keys", ["at", "[at, id]", "at, lookback: 20"])
def test_every_late_row_and_nothing_else_stops_a_busy_table(project, keys, monkeypatch):
    for module in ("key_ranges", "known_rows"):
        monkeypatch.setattr(f"catalog_adapter.jobs.sources.{module}.ROWS_AT_ONCE", 400)
    chance, clock = random.Random(2), itertools.count(0, 2)
    rows = {each: next(clock) for each in range(1000)}
    define(project, MERGE, keys)
    for night in range(1, 5):
        hold(project, rows)
        project.load()
        for each in chance.sample(sorted(rows), 200):
            del rows[each]
        rows |= {each: next(clock) for each in [*chance.sample(sorted(rows), 200), *range(night * 1000, night * 1200)]}
        hold(project, rows | {-each: chance.randrange(1000) for each in range(1, night + 2)})
        assert f"at least {night + 1} rows came late" in project.refusal()


def test_a_change_to_another_column_of_an_old_row_is_not_a_late_row(project):
    define(project)
    for ids in ([1, 2, 3], [7, 8, 3]):
        hold(project, dict(zip(ids, [10, 20, 30], strict=True)))
        project.load()
    assert project.ids() == [1, 2, 3]


def test_rows_stay_known_when_their_keys_change_type(project):
    project.copying("path: out/clean, key: id", source="{path: d.csv, bookmark_keys: at, types: {id: string}}")
    project.write("d.csv", "id,at\na,1\nb,2\nc,2\nd,3\n")
    project.load()
    project.write("d.csv", "id,at\na,1.0\nb,2.0\nd,3.0\ne,4.0\nlate,2.0\n")
    assert "at least 1 row came late" in project.refusal()
    project.write("d.csv", "id,at\na,1.0\nb,2.0\nd,3.0\ne,4.0\n")
    assert [project.load().record.loaded for _ in range(2)] == [1, 0]


def test_the_hashes_stay_few_and_go_with_their_bookmark(project):
    define(project)
    folder = project.workspace / "jobs/job/known"
    hold(project, {0: 0})
    assert (project.command("preview")[0], project.command("deliveries")[0], folder.exists()) == (0, 0, False)
    for night in range(1, 9):
        hold(project, {each: each for each in range(night * 10)})
        project.load()
    assert 1 <= len(list(folder.iterdir())) <= 4
    project.command("reset")
    assert list(folder.iterdir()) == []


def test_damaged_hashes_stop_the_run_and_missing_ones_are_made_again(project):
    define(project, MERGE)
    hold(project, {1: 10, 2: 10, 3: 30})
    project.load()
    (file,) = (project.workspace / "jobs/job/known").iterdir()
    file.write_bytes(file.read_bytes()[:-1])
    hold(project, {1: 10, 3: 30})
    assert f"{file.name} is damaged" in project.refusal()
    file.unlink()
    project.load()
    hold(project, {4: 10, 3: 30})
    assert "came late" in project.refusal()


ORDERS, BUYERS = "{input: s, path: out/o, key: id}", "{input: s, path: out/b, mode: merge, key: who, newer_by: day}"


@pytest.mark.parametrize(
    ("targets", "late"),
    [
        (f"b: {BUYERS}, o: {ORDERS}", "1,ann,1\n2,bob,1\n9,ann,1"),
        (f"o: {ORDERS}", "1,ann,1\n2,bob,1\n2,eve,1"),
        (f"archive: {{input: s, path: out/a}}, o: {ORDERS}", "1,ann,1\n9,bob,1"),
    ],
)
def test_a_late_row_is_noticed_whatever_the_targets_keys(project, targets, late):
    project.define(f"sources: {{s: {{path: d.csv, bookmark_keys: day}}}}\ntargets: {{{targets}}}")
    for rows in ("1,ann,1\n2,bob,1", "1,anne,1\n2,bob,1"):
        project.write("d.csv", f"id,who,day\n{rows}\n3,cy,2\n")
        project.load()
    project.write("d.csv", f"id,who,day\n{late}\n3,cy,2\n")
    assert "came late" in project.refusal()


@pytest.mark.parametrize("nights", [["tea tea", "tea tea fig"], ["tea fig", "tea", "tea yam"]])
def test_rows_with_no_key_of_their_own_are_counted_each_night(project, nights):
    project.copying("path: out/clean", source="{path: d.csv, bookmark_keys: day}")
    for night in nights:
        project.write("d.csv", "item,day\n" + "".join(f"{each},1\n" for each in night.split()) + "nut,2\n")
        outcome = project.run()
    assert "came late" in outcome.record.message


def test_a_row_with_an_id_of_its_own_may_change_the_targets_key(project):
    project.copying("path: out/clean, key: email", source="{path: d.csv, bookmark_keys: id}")
    for rows in ("1,ann\n2,bob\n3,cy", "1,gone\n2,bob\n3,cy\n4,di"):
        project.write("d.csv", f"id,email\n{rows}\n")
        project.load()
    assert project.ids() == [1, 2, 3, 4]


@pytest.mark.parametrize("kind", KEYS)
def test_a_key_that_is_no_id_does_not_make_a_late_row_the_one_that_left(project, kind):
    define(project, MERGE)
    hold(project, {1: 10, 2: 20, 3: 30}, kind)
    project.load()
    hold(project, {4: 10, 2: 20, 3: 30}, kind)
    assert "at least 1 row came late" in project.refusal()
