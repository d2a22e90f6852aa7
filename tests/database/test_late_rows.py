"""The server counts the rows below a bookmark, so that a late one is noticed without being fetched."""

import json
from datetime import date, timedelta

import pytest

from catalog_adapter.jobs.sources.unfetched_rows import ServerRows
from tests.database.wire import tapped
from tests.jobs.project import Project

KEYS = {
    "bigint": str,
    "decimal(12,2)": lambda n: f"{n / 100:.2f}",
    "float": lambda n: f"{n / 8 + 0.001:.3f}",
    "date": lambda n: f"'{date(2010, 1, 1) + timedelta(days=n)}'",
    "timestamp": lambda n: f"'2024-01-01 {n // 3600}:{n // 60 % 60}:{n % 60}'",
}


@pytest.fixture
def project(tmp_path, capsys):
    return Project(tmp_path, capsys)


def play(server, project, kind, spelled):
    name = "late_" + "".join(filter(str.isalpha, kind))
    rows = ", ".join(f"({each}, {spelled(2 * each)}, '{'x' * 200}')" for each in range(2000))
    server.execute(f"CREATE TABLE {name} (id int, seen {kind}, body text)", f"INSERT INTO {name} VALUES {rows}")
    with tapped(server) as (through, traffic):
        target, path = "path: out/clean, mode: merge, key: id", through.uri(name)
        project.copying(target, f'{{path: "{path}", bookmark_keys: seen}}')
        project.load()
        traffic.received = 0
        server.execute(f"DELETE FROM {name} WHERE id < 50", f"UPDATE {name} SET seen = {spelled(4000)} WHERE id = 99")
        assert [project.load().record.loaded for _ in range(2)] == [1, 0]
        assert traffic.received < (150_000 if kind in ("float", "real") else 100_000)  # whose keys are fetched
        server.execute(f"DELETE FROM {name} WHERE id < 70", f"INSERT INTO {name} VALUES (-1, {spelled(3901)}, '')")
        message = project.refusal()
        assert "at least 1 row came late" in message
        lookback = message.partition("give the source ")[2].partition(" and ")[0]
        project.copying(target, f'{{path: "{path}", bookmark_keys: seen, {lookback}}}')
        assert [project.load().record.loaded for _ in range(2)] == [1, 0]


@pytest.mark.parametrize("kind", KEYS)
def test_a_late_row_is_noticed_among_deletions_and_updates(server, project, kind):
    play(server, project, kind, KEYS[kind])


@pytest.mark.parametrize(("kind", "like"), [("timestamptz", "timestamp"), ("numeric", "float"), ("real", "float")])
def test_so_it_is_with_the_types_of_postgresql(postgres, project, kind, like):
    play(postgres, project, kind, KEYS[like])


def test_a_large_table_at_rest_is_counted_whole_and_no_late_row_is_lost_by_that(server, project, monkeypatch):
    def noted(rows, cuts, columns):
        groupings.append(len(cuts))
        return ranges(rows, cuts, columns)

    groupings, ranges = [], ServerRows.ranges
    monkeypatch.setattr(ServerRows, "ranges", noted)
    monkeypatch.setattr("catalog_adapter.jobs.sources.settled_rows._SLOW_TO_GROUP", 10)
    rows = ", ".join(f"({each})" for each in range(0, 100, 2))
    server.execute("CREATE TABLE at_rest (id int)", f"INSERT INTO at_rest VALUES {rows}")
    project.copying("path: out/clean", f'{{path: "{server.uri("at_rest")}", bookmark_keys: id}}')
    project.load()
    groupings.clear()
    assert (project.load().record.message, groupings) == ("nothing new", [])
    server.execute("INSERT INTO at_rest VALUES (51)")
    assert "at least 1 row came late" in project.refusal()
    server.execute("DELETE FROM at_rest WHERE id = 2")
    project.load()
    server.execute("INSERT INTO at_rest VALUES (100)")
    assert "at least 1 row came late" in project.refusal()


@pytest.mark.parametrize("kind", KEYS)
@pytest.mark.parametrize(
    "leaving", ["DELETE FROM {0} WHERE id = 'k501'", "UPDATE {0} SET seen = {1} WHERE id = 'k501'"]
)
def test_a_row_that_leaves_does_not_hide_a_late_one_with_the_same_key(server, project, kind, leaving):
    name, spelled = f"swap_{leaving[:6]}_{kind[:4]}".lower(), KEYS[kind]
    rows = ", ".join(f"('k{each}', {spelled(each // 2)})" for each in range(2000))
    server.execute(f"CREATE TABLE {name} (id varchar(9), seen {kind})", f"INSERT INTO {name} VALUES {rows}")
    project.copying("path: out/clean, mode: merge, key: id", f'{{path: "{server.uri(name)}", bookmark_keys: seen}}')
    project.load()
    server.execute(leaving.format(name, spelled(2000)), f"INSERT INTO {name} VALUES ('late', {spelled(250)})")
    assert "at least 1 row came late" in project.refusal()
    server.execute(f"DELETE FROM {name} WHERE id = 'late'")
    assert project.load().record.loaded == ("UPDATE" in leaving)


@pytest.mark.parametrize("keys", ["seen", "[seen, id]", "seen, lookback: 5"])
def test_the_server_sends_old_keys_only_where_they_have_changed(server, project, monkeypatch, keys):
    def noted(rows, cuts, chosen, columns):
        sent.append((copied := copy(rows, cuts, chosen, columns)).count())
        return copied

    sent, copy, name = [], ServerRows.copy, f"growing_{len(keys)}"
    monkeypatch.setattr(ServerRows, "copy", noted)
    server.execute(f"CREATE TABLE {name} (id int, seen int)")
    project.copying("path: out/clean, key: id", f'{{path: "{server.uri(name)}", bookmark_keys: {keys}}}')
    for night in range(4):
        rows = ", ".join(f"({each}, {each // 3})" for each in range(night * 2000, night * 2000 + 2000))
        server.execute(f"INSERT INTO {name} VALUES {rows}")
        assert [project.load().record.loaded for _ in range(2)] == [2000, 0]
    assert sum(sent) == 0
    server.execute(f"DELETE FROM {name} WHERE id = 3000")
    project.load()
    assert 0 < sum(sent) < 200


def test_keys_in_two_character_sets_have_a_checksum(mariadb, project):
    columns = "seen int, shop varchar(9) CHARACTER SET latin1, till varchar(9) CHARACTER SET cp1251"
    mariadb.execute(f"CREATE TABLE tills ({columns})", "INSERT INTO tills VALUES (1, 'é', 'ж'), (2, 'a', 'b')")
    project.copying("path: out/clean, key: [shop, till]", f'{{path: "{mariadb.uri("tills")}", bookmark_keys: seen}}')
    assert [project.load().record.loaded for _ in range(2)] == [2, 0]


def test_a_bookmark_without_ranges_gains_fine_ones(server, project):
    rows = ", ".join(f"({each})" for each in range(2000))
    server.execute("CREATE TABLE older (id int)", f"INSERT INTO older VALUES {rows}")
    project.copying("path: out/clean", f'{{path: "{server.uri("older")}", bookmark_keys: id}}')
    project.load()
    ledger = json.loads((path := project.workspace / "jobs/job/ledger.json").read_text())
    for bookmark in ledger["bookmarks"].values():
        del bookmark["ranges"], bookmark["known"], bookmark["window"]
    path.write_text(json.dumps(ledger))
    assert project.load().record.loaded == 0
    (bookmark,) = json.loads(path.read_text())["bookmarks"].values()
    assert max(rows for *_, rows in bookmark["ranges"]) < 200
