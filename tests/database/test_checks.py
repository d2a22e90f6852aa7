import json
import signal
import subprocess
import sys
from datetime import date
from pathlib import Path
from urllib.parse import quote

import polars as pl
import pytest

import dqdl
import recommender
import reports
from benchmarks.make_data import make_chunk
from dqdl_cli.main import main
from tests.database.tables import assert_as_on_a_copy, stored
from tests.database.wire import tapped
from tests.helpers import wait_until, write
from tests.rules import nanoseconds, passed_over
from tests.sources.servers import PASSWORD
from tests.twins import assert_same_findings

CORE = Path(__file__).parents[2] / "benchmarks" / "core.dqdl"
ROWS = 40_000
WORDS = pl.DataFrame({"id": range(7), "word": ["a", "A", "a ", "é", "e", "😀", None]})


@pytest.fixture(scope="module")
def orders(server):
    frame = make_chunk(0, ROWS, ROWS, 1)
    return frame, stored(server, frame).rpartition("=")[2]


def run(capsys, *words):
    status = main(list(map(str, words)))
    return status, *capsys.readouterr()


def test_the_core_rules_give_the_files_metrics_and_little_leaves_the_server(server, orders):
    frame, name = orders
    with tapped(server) as (through, traffic):
        result = dqdl.evaluate(through.uri(name), CORE)
        assert traffic.received < 20_000
        assert [each.pattern for each in result.explain()] == ["even"] * 6
        page = reports.check_page(result)
        assert traffic.received < 1_000_000
    assert result.notes == [] and "UNKNOWN" in page
    assert_same_findings(result, dqdl.evaluate(frame, CORE))


def test_text_means_the_same_under_a_case_blind_collation(server):
    rules = [
        *('IsUnique "word"', 'ColumnValues "word" in ["a"]', 'ColumnLength "word" = 1'),
        *(rf'ColumnValues "word" matches "{pattern}"' for pattern in ("a", r"\w", ".", r"\p{L}")),
        *(f'RowCount = 1 where "word {test}"' for test in ("= 'a'", "< 'a'", "like 'a'", "in ('e')")),
        'CustomSql "select count(distinct word) from primary" = 6',
        'ReferentialIntegrity "word" "other.word" = 1',
    ]
    other = stored(server, WORDS.head(1))
    result = assert_as_on_a_copy(stored(server, WORDS), rules, references={"other": other})
    assert result.notes == []
    assert [rule.outcome for rule in result.rules[7:12]] == ["PASS"] * 5


def test_times_are_matched_in_the_server_and_with_nanoseconds_outside_it(server):
    cut_short = nanoseconds.TRADES.cast({"at": pl.Datetime("us")})
    ours, theirs = stored(server, cut_short), stored(server, cut_short)
    result = assert_as_on_a_copy(ours, nanoseconds.RULES, references={"other": theirs})
    assert (result.passed, result.notes) == (True, [])
    result = assert_as_on_a_copy(ours, nanoseconds.RULES, references={"other": nanoseconds.TRADES})
    assert [rule.outcome for rule in result.rules] == ["PASS", "FAIL"]


def test_failures_are_explained_and_judged_by_segment_in_the_server(server, orders):
    frame = orders[0].head(6_000).with_columns(email=pl.when(pl.col("country") != "FR").then("email"))
    rules = ['IsComplete "email"', 'Mean "amount" > 0 labels=["by"="country"]']
    result = assert_as_on_a_copy(stored(server, frame), rules, ['Distribution "amount"', 'Skewness "amount"'])
    assert [each.where for each in result.explain()[0].segments] == ["country = 'FR'"]
    assert not result.engine.fallbacks


def test_what_cannot_go_down_runs_on_the_columns_and_rows_that_it_needs(server, orders):
    rule = "RowCount > 0 where \"order_date = '2024-03-01'\""
    odd = 'ColumnValues "sku" matches "(.)\\1" where "order_date = \'2024-03-01\'"'
    with tapped(server) as (through, traffic):
        result = dqdl.evaluate(through.uri(orders[1]), f"Rules = [{rule}, {odd}]")
    assert result.notes == ['Polars ran on a copy of "sku", "order_date" for the regex "(.)\\1"']
    assert traffic.received < 20_000
    assert_as_on_a_copy(server.uri(orders[1]), [rule, odd])


def test_a_reference_elsewhere_is_matched_on_polars(server, tmp_path):
    known = write(tmp_path, "known.csv", "id\n1\n2\nn/a\n")
    rules = ['ReferentialIntegrity "id" "known.id" = 1', 'RowCountMatch "known" > 1']
    result = assert_as_on_a_copy(stored(server, WORDS), rules, references={"known": known})
    assert 'a copy of "id"' in result.notes[0]


def test_odd_values_that_a_type_cannot_hold_are_not_passed_over(server):
    odd = "infinity" if server.scheme != "mysql" else "0000-00-00"
    server.execute("CREATE TABLE odd_days (d date)", f"INSERT INTO odd_days VALUES ('2024-01-01'), ('{odd}')")
    for rule in (
        'ColumnDataType "d" = "DATE"',
        'ColumnValues "d" > "2020-01-01"',
        "RowCount = 2 where \"d > '1000-01-01'\"",
    ):
        assert assert_as_on_a_copy(server.uri("odd_days"), [rule]).rules[0].outcome == "FAIL"


def test_a_number_of_no_fixed_scale_keeps_every_place(postgres):
    postgres.execute("CREATE TABLE open_scale AS SELECT 1.5 AS n FROM generate_series(1, 2000) UNION ALL SELECT 1.5004")
    result = assert_as_on_a_copy(postgres.uri("open_scale"), ['ColumnValues "n" <= 1.5', 'Sum "n" = 3001.5004'])
    assert [rule.outcome for rule in result.rules] == ["FAIL", "PASS"] and result.notes == []


def test_users_text_stays_text(server):
    name, text = "x\"`'; DROP TABLE kept; --{0}%s", "'); DROP TABLE kept; -- \\' {0} %s"
    server.execute("CREATE TABLE kept (id int)")
    uri = stored(server, pl.DataFrame({name.replace("%s", ""): [text, "b"]}))
    column, value = (json.dumps(each) for each in (name.replace("%s", ""), text))
    result = assert_as_on_a_copy(
        uri, [f"ColumnValues {column} in [{value}] with threshold = 0.5", f"IsUnique {column}"]
    )
    assert result.passed and result.notes == []
    queries = ("select count(*) from kept", "select pg_sleep(1)", "select sleep(1)", "select count(*) from pg_class")
    result = dqdl.evaluate(uri, "Rules = [" + ", ".join(f'CustomSql "{each}" >= 0' for each in queries) + "]")
    assert [rule.outcome for rule in result.rules] == ["ERROR"] * 4
    assert list(server.execute("SELECT count(*) FROM kept")) == [(0,)]


def test_all_passes_see_one_snapshot(server):
    uri = stored(server, WORDS)

    def meddle(stage, rows):
        server.execute(f"INSERT INTO {uri.rpartition('=')[2]} VALUES (1, 'late')")

    rules = 'Rules = [RowCount = 7, IsUnique "id", CustomSql "select max(levenshtein(word, \'\')) from primary" = 2]'
    assert dqdl.evaluate(uri, rules, progress=meddle).passed


def test_rows_are_those_that_were_checked_or_are_refused(server):
    uri = stored(server, WORDS)
    unchanged, changed = (dqdl.evaluate(uri, 'Rules = [ColumnValues "id" < 7]') for _ in range(2))
    held = dqdl.evaluate(uri, 'Rules = [ColumnValues "id" < 6 labels=["on_fail"="quarantine"]]')
    assert unchanged.split()[0].collect().height == 7
    with dqdl.one_snapshot():
        inside = dqdl.evaluate(uri, 'Rules = [ColumnValues "id" < 7]')
        server.execute(f"UPDATE {uri.rpartition('=')[2]} SET id = 70 WHERE id = 0")
        assert inside.split()[0].collect()["id"].max() == 6
    assert [part.collect().height for part in held.split()] == [6, 1]
    with pytest.raises(dqdl.SourceError, match="has changed since it was checked"):
        changed.split()


@pytest.mark.parametrize("condition", ["order_date = '2024-03-01'", "date_format(order_date, 'MMdd') = '0301'"])
def test_a_check_is_limited_to_the_rows_that_meet_a_condition(server, orders, condition, tmp_path):
    frame, name = orders
    frame.write_csv(file := tmp_path / "orders.csv")
    wanted = dqdl.evaluate(frame.filter(order_date=date(2024, 3, 1)), CORE)
    for data in (server.uri(name), file):
        assert_same_findings(dqdl.evaluate(data, CORE, where=condition), wanted)
        with pytest.raises(dqdl.SourceError, match="no row of"):
            dqdl.evaluate(data, CORE, where=f"{condition} and amount > 1e9")
        with pytest.raises(dqdl.UsageError, match='did you mean "order_date"'):
            dqdl.evaluate(data, CORE, where="order_dat is null")


def test_the_sql_is_printed_and_not_run(server, tmp_path, capsys):
    sleep = "pg_sleep(60)::text" if server.scheme != "mysql" else "sleep(60)"
    uri = stored(server, WORDS)
    server.execute(f"CREATE VIEW slow AS SELECT id, word FROM {uri.rpartition('=')[2]} WHERE {sleep} IS NOT NULL")
    rules = write(tmp_path, "r.dqdl", 'Rules = [IsUnique "id", ColumnValues "word" matches "(.)\\1"]')
    status, out, _ = run(capsys, "check", server.uri("slow"), "--rules", rules, "--print-sql", "--where", "id > 1")
    assert status == 0 and "HAVING count(*) > 1" in out and '-- copied to Polars for the regex "(.)\\1"' in out


def _sleepers(server):
    if server.scheme == "mysql":
        query = "SELECT count(*) FROM information_schema.processlist WHERE info LIKE '/* dqdl */%count(%'"
    else:
        query = "SELECT count(*) FROM pg_stat_activity WHERE application_name = 'dqdl' AND wait_event = 'PgSleep'"
    return server.execute(query)[0][0]


@pytest.fixture
def endless(server, tmp_path):
    name = stored(server, WORDS).rpartition("=")[2]
    sleep = "pg_sleep(600)::text" if server.scheme != "mysql" else "sleep(600)"
    server.execute(f"CREATE VIEW {name}_slow AS SELECT id FROM {name} WHERE {sleep} IS NOT NULL")
    return server.uri(f"{name}_slow"), write(tmp_path, "r.dqdl", 'Rules = [IsComplete "id"]')


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGTERM])
def test_an_interruption_cancels_the_query_in_the_server(server, endless, ending):
    with subprocess.Popen([sys.executable, "-m", "dqdl_cli", "check", endless[0], "--rules", endless[1]]) as process:
        wait_until(lambda: _sleepers(server))
        process.send_signal(ending)
    assert process.returncode == -ending
    wait_until(lambda: not _sleepers(server))


def test_a_timeout_ends_the_query_and_gives_no_verdict(server, endless, capsys):
    status, _, err = run(capsys, "check", endless[0] + "&timeout=0.5", "--rules", endless[1])
    assert (status, _sleepers(server)) == (2, 0) and "ran past its timeout" in err


def test_a_profile_has_the_totals_of_all_rows_from_a_sample_of_them(server, orders, monkeypatch):
    monkeypatch.setattr("recommender.data.scan.SAMPLE_ROWS", 2_000)
    frame, name = orders
    with tapped(server) as (through, traffic):
        got = recommender.profile(through.uri(name))
    assert got.rows == ROWS and 1_500 < got.sampled_rows <= 2_000 and traffic.received < 500_000
    for ours, theirs in zip(got.columns, recommender.profile(frame).columns, strict=True):
        assert (ours.nulls, ours.minimum, ours.maximum) == (theirs.nulls, theirs.minimum, theirs.maximum)
        assert (ours.mean, ours.deviation) == pytest.approx((theirs.mean, theirs.deviation))


def test_batches_are_recommended_on_and_played_back_in_the_server(server, orders):
    frame, name = orders
    options = {"batch_by": "order_date", "period": "month", "latest": 3}
    rules = recommender.recommend(server.uri(name), **options)
    assert len(rules.rules) > 20 and str(rules) == str(recommender.recommend(frame, **options))
    played, wanted = (dqdl.backtest(each, CORE, "created_at", period="quarter") for each in (server.uri(name), frame))
    for ours, theirs in zip(played.batches, wanted.batches, strict=True):
        assert_same_findings(ours.result, theirs.result)


def test_a_catalog_table_is_checked_in_its_server(postgres, tmp_path, monkeypatch, capsys):
    postgres.execute("CREATE SCHEMA kept_there", 'CREATE TABLE kept_there.t AS SELECT 1 AS "Id", current_date AS day')
    monkeypatch.setenv("SHOP_PASSWORD", PASSWORD)
    rules = write(
        tmp_path, "r.dqdl", 'Rules = [IsUnique "id", ReferentialIntegrity "id" "there.postgres_kept_there_t.id" = 1]'
    )
    assert (
        run(
            capsys,
            "catalog",
            "connect",
            "shop",
            postgres.uri("x").partition("?")[0].replace(f":{quote(PASSWORD, safe='')}", ""),
            "--password-env",
            "SHOP_PASSWORD",
        )[0]
        == 0
    )
    assert (
        run(capsys, "catalog", "crawl", "postgres/kept_there/%", "--connection", "shop", "--database", "there")[0] == 0
    )
    status, out, _ = run(capsys, "check", "there.postgres_kept_there_t", "--rules", rules, "--print-sql")
    assert status == 0 and "LEFT JOIN" in out and "Polars" not in out
    assert (
        run(capsys, "check", "there.postgres_kept_there_t", "--rules", rules, "--where", "day > '2020-01-01'")[0] == 0
    )
    assert "there.postgres_kept_there_t[day>*]" in run(capsys, "history", "datasets")[1]


def test_the_engine_is_only_for_a_server():
    with pytest.raises(dqdl.UsageError, match="needs a table in PostgreSQL"):
        dqdl.evaluate(WORDS, CORE, engine="sql")


def test_a_duckdb_file_is_a_source(tmp_path):
    import duckdb

    with duckdb.connect(file := tmp_path / "shop.duckdb", config={"autoinstall_known_extensions": False}) as database:
        database.execute("CREATE TABLE words AS SELECT * FROM WORDS")
    assert dqdl.read(f"duckdb://{file}?table=words").typed().collect().equals(WORDS)
    with pytest.raises(dqdl.SourceError, match=r"name a table with .*words"):
        dqdl.read(f"duckdb://{file}")


@pytest.mark.parametrize("engine", [None, "polars"])
def test_a_failed_check_fails_again_when_it_is_retried(server, tmp_path, engine):
    history, rules = dqdl.History(tmp_path / "h.db"), "Rules = [RowCount > avg(last(1)) * 0.8]"
    whole, short = stored(server, WORDS), stored(server, WORDS.head(2))
    results = [dqdl.evaluate(each, rules, history=history, engine=engine) for each in (whole, short, short, whole)]
    assert [each.passed for each in results] == [True, False, False, True]


def test_what_sql_passes_over_is_told_as_on_a_copy(server):
    table, codes = stored(server, passed_over.STORED), stored(server, passed_over.CODES)
    rules = [rule for rule, *_ in passed_over.ON_STORED]
    passed_over.assert_told(assert_as_on_a_copy(table, rules, references={"codes": codes}), passed_over.ON_STORED)
