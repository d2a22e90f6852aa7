from datetime import datetime, timedelta

import polars as pl
import pytest

from tests.database.tables import stored
from tests.database.wire import tapped
from tests.jobs.project import Project

ROWS = 20_000
START = datetime(2024, 1, 1)


@pytest.fixture
def project(tmp_path, capsys):
    return Project(tmp_path, capsys)


def events(server):
    times = [START + timedelta(minutes=each) for each in range(ROWS)]
    return stored(server, pl.DataFrame({"id": range(ROWS), "seen": times, "body": "x" * 200})).rpartition("=")[2]


@pytest.mark.parametrize("keys", ["[id]", "[seen], lookback: 1h"])
def test_a_bookmarked_job_fetches_only_what_may_be_new(server, project, keys):
    name = events(server)
    with tapped(server) as (through, traffic):
        project.copying(
            "path: out/clean, key: [id]", f'{{path: "{through.uri(name)}", bookmark: true, bookmark_keys: {keys}}}'
        )
        project.load()
        traffic.received = 0
        project.load()
        server.execute(f"INSERT INTO {name} VALUES ({ROWS}, '2024-01-14 21:00', 'late')")
        project.load()
        assert traffic.received < 100_000 and project.ids() == list(range(ROWS + 1))
        server.execute(f"INSERT INTO {name} VALUES (NULL, NULL, 'lost')")
        assert "a bookmark key is null" in project.refusal()


@pytest.mark.parametrize("step", ["input: rows, select: [id]", "inputs: [rows], sql: select id from rows"])
def test_a_job_fetches_only_the_columns_that_it_uses(server, project, step):
    with tapped(server) as (through, traffic):
        project.define(f"""
            sources: {{rows: "{through.uri(events(server))}"}}
            steps: {{ids: {{{step}}}}}
            targets: {{clean: {{input: ids, path: out/clean}}}}
            """)
        project.load()
    assert traffic.received < 20 * ROWS and project.ids() == list(range(ROWS))


def test_a_longer_fraction_does_not_make_loaded_rows_look_new(postgres, project):
    postgres.execute("CREATE TABLE sums AS SELECT g AS id, 1.5 AS n FROM generate_series(1, 2000) AS g")
    project.copying(
        "path: out/clean, format: csv", f'{{path: "{postgres.uri("sums")}", bookmark: true, bookmark_keys: [id]}}'
    )
    postgres.execute("INSERT INTO sums VALUES (2001, 1.255), (2002, 2)")
    for _ in range(3):
        project.load()
    assert project.ids() == list(range(1, 2003))


def test_only_a_deliverys_keys_are_looked_up_in_a_target(postgres, project):
    postgres.execute(
        "CREATE TABLE keyed AS SELECT g::bigint AS id, 'a' AS part, 1.5::float8 AS total "
        "FROM generate_series(1, 100000) AS g"
    )
    with tapped(postgres) as (through, traffic):
        project.gated(f'path: "{through.uri("keyed")}", key: [id], quarantine: out/twice')
        project.deliver("a", 7, 200_001, 200_002)
        project.load()
    assert traffic.received < 100_000 and project.ids("out/twice") == [7]
    assert postgres.execute("SELECT count(*), count(DISTINCT id) FROM keyed") == [(100_002, 100_002)]
