"""What is particular to Spark: its frames, its settings, and its ways to go wrong."""

import math
import subprocess
import sys
from contextlib import contextmanager
from datetime import UTC, date, datetime
from decimal import Decimal

import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import dqdl
from dqdl.engines.spark import repeats, runaway, tables
from dqdl.engines.spark.sql import dates
from dqdl.engines.spark.sql.session import SparkSqlSession
from dqdl.results.samples import failing_rows
from dqdl.sql.values import date_patterns
from reports.check import check_page
from tests.rules import nanoseconds
from tests.spark.twins import assert_alike
from tests.twins import NOW, ruleset


@contextmanager
def settings(spark, changed):
    before = {name: spark.conf.get(name) for name in changed}
    try:
        for name, value in changed.items():
            spark.conf.set(name, value)
        yield
    finally:
        for name, value in before.items():
            spark.conf.set(name, value)


def outcomes(result):
    return " ".join(rule.outcome.value for rule in result.rules)


def test_sums_and_spreads_keep_their_digits(spark):
    most = Decimal("9" * 36 + ".99")
    table = pl.DataFrame(
        {
            "big": [2**63 - 1, 2**63 - 2, 2**63 - 4, None],
            "low": [-(2**63), -(2**63), -1, 5],
            "wide": pl.Series([most, most, Decimal("-0.01"), None], dtype=pl.Decimal(38, 2)),
            "far": [1e15 + 0.25, 1e15 + 0.5, 1e15 + 1, 1e15],
            "odd": [math.nan, 1.0, -0.0, math.inf],
        }
    )
    rules = [f'{name} "{column}" > 0' for name in ("Sum", "Kurtosis") for column in table.columns]
    rules += ['ColumnCorrelation "big" "far" < 0', 'InterquartileRange "big" > 0', 'Variance "far" > 0']
    assert_alike(table, rules, ['Distribution "odd"', 'Distribution "far"'], rows=False)


def test_many_rows_in_many_partitions(spark, monkeypatch):
    monkeypatch.setattr(repeats, "ROWS_WORTH_A_SAMPLE", 1000)
    columns = (
        "id - 77 AS serial",
        "id % 29999 AS twice",
        "string(id % 29990) AS code",
        "0.1D AS tenth",
        "id * id AS square",
    )
    frame = spark.range(0, 30_000, numPartitions=3).selectExpr(*columns)
    local = pl.DataFrame([tuple(row) for row in frame.collect()], frame.columns, orient="row")
    rules = ['IsUnique "serial"', 'IsUnique "twice"', 'Entropy "code" > 1', 'InterquartileRange "square" > 0']
    result = assert_alike(local, [*rules, 'Sum "tenth" = 3000', 'StandardDeviation "tenth" = 0'], on_spark=frame)
    assert outcomes(result) == "PASS FAIL PASS PASS PASS PASS"


def test_odd_names_and_zones_under_odd_settings(spark):
    moment = datetime(2024, 11, 3, 9, 30, tzinfo=UTC)  # the second 01:30 of that night in the session's zone
    rows = [(1, 2, "${x}", {"k": 1, "K": None}, moment), (1, 3, "a\\b", None, datetime(2024, 11, 4, 1, tzinfo=UTC))]
    local = pl.DataFrame(rows, ["a.b", "A.B", "c`{d}", "s", "at"], orient="row").cast(
        {"s": pl.Struct({"k": pl.Int64, "K": pl.Int64})}
    )
    frame = spark.createDataFrame(
        rows, "`a.b` long, `A.B` long, `c``{d}` string, s struct<k:long,K:long>, at timestamp"
    )
    rules = [
        *('IsUnique "a.b"', 'IsUnique "A.B"', 'Sum "s.k" = 1', 'IsComplete "s.K"', 'ColumnValues "c`{d}" = "${x}"'),
        *('ColumnValues "at" = "2024-11-03"', 'ColumnValues "at" > "2024-11-03 09:00:00"'),
        r'ColumnValues "c`{d}" matches "(?x) a \\ b # a comment"',
        r'ColumnValues "c`{d}" matches "\Q${x}"',
        r'ColumnValues "c`{d}" matches "[#-$][{-|][w-y]}|[a-b]\\[b-c]"',
        r'ColumnValues "c`{d}" not matches "\Q[a-c]"',
        "RowCount = 1 where \"hour(AT) = 9 and contains(`c``{d}`, '${x}') and at > now()\"",
        r'''RowCount = 1 where "`c``{d}` = 'a\\b' and cast(`c``{d}` as int) is null"''',
        'CustomSql "select at from primary where day(at) = 4"',
    ]
    odd = {"spark.sql.parser.escapedStringLiterals": "true", "spark.sql.timestampType": "TIMESTAMP_NTZ"}
    with settings(spark, odd | {"spark.sql.ansi.doubleQuotedIdentifiers": "true"}):
        result = assert_alike(local, rules, on_spark=frame)
        assert result.rows().schema.fields[:5] == frame.schema.fields
    assert outcomes(result) == "FAIL PASS PASS FAIL FAIL FAIL PASS FAIL FAIL PASS PASS PASS PASS FAIL"


def test_the_callers_session_is_left_as_it_was(spark):
    frame = spark.range(5).cache()
    spark.range(99).createOrReplaceTempView("primary")
    spark.sparkContext.setJobGroup("theirs", "their job")

    def state():
        group = spark.sparkContext.getLocalProperty("spark.jobGroup.id")
        views = [view.name for view in spark.catalog.listTables()]
        return spark.sql("SET").collect(), views, frame.storageLevel, group, type(spark).active()

    try:
        before = state()
        result = dqdl.evaluate(
            frame, ruleset(['CustomSql "select count(*) from primary" = 5', 'IsComplete "id" where "id > 1"'])
        )
        assert result.passed
        assert result.rows().sparkSession is spark
        assert state() == before
    finally:
        spark.catalog.dropTempView("primary")
        spark.sparkContext.setLocalProperty("spark.jobGroup.id", None)
        frame.unpersist()


def test_sql_is_a_query_and_nothing_more(spark, tmp_path):
    pl.DataFrame({"id": [1]}).write_parquet(tmp_path / "outside.parquet")
    spark.range(1).createOrReplaceGlobalTempView("secrets")
    queries = [
        f"select count(*) from parquet.`{tmp_path}/outside.parquet`",
        "select count(*) from global_temp.secrets",
        "with unused as (select * from global_temp.secrets) select 1",
        "with unused as (select current_user()) select 1",
        "select count(*) from identifier('global_temp.secrets')",
        "select length(reflect('java.lang.String', 'valueOf', 1))",
        "select length(java_method('java.lang.String', 'valueOf', 1))",
        "select count(*) from (select transform(id) using 'cat' as x from primary)",
        "select default.abs(1)",
        "select 1; select 1",
    ]
    allowed = [
        "select count(*) from shop.orders where shop.orders.id < 2 /* /* nested */ */ -- and id = 0",
        "select length('''); --') - 3 from primary limit 1",
        "select count(*) from (select id > 0 as kept from primary) where (kept)",
        "select size(filter(array(1, 2, 3), v -> v > 1L))",
    ]
    try:
        rules = ruleset(f'CustomSql "{query}" = 2' for query in [*queries, *allowed])
        result = dqdl.evaluate(spark.range(3), rules, references={"shop.orders": pl.DataFrame({"id": [0, 1, 2]})})
    finally:
        spark.catalog.dropGlobalTempView("secrets")
    assert outcomes(result).split() == ["ERROR"] * len(queries) + ["PASS"] * len(allowed)


def test_correlated_subqueries(spark):
    shops, orders = pl.DataFrame({"id": [3, 1, None, 2]}), pl.DataFrame({"shop": [1, 1, 2]})
    counted = "(select count(*) from orders o where o.shop = primary.id)"
    rules = [
        f'ColumnValues "id" = 1 where "{counted} = 2"',
        'IsComplete "id" where "not exists (select 1 from orders where shop = id)"',
        f'CustomSql "select {counted} from primary where id = 1" = 2',
    ]
    result = assert_alike(shops, rules, references={"orders": orders})
    assert outcomes(result) == "PASS FAIL PASS"


def test_dates_in_sql(spark, tmp_path):
    (path := tmp_path / "days.csv").write_text("day,note\n5/31/2021,1/2/2024\n12/1/2021,01/02/2024\n")
    wheres = ["day like '5/%' and year(day) = 2021", "to_date(note, 'dd/MM/yyyy') is not null", "day > '2021-06-01'"]
    wheres += [
        "to_date(trim(note), 'dd/MM/yyyy') is not null",
        "length(note) = 10 and to_date(note, 'dd/MM/yyyy') is not null",
        "unix_timestamp(to_date(year(day) * 10000 + 101 + month(day) * 10, 'yyyyMMdd')) is not null",
    ]
    rules = [f'RowCount = 1 where "{where}"' for where in wheres]
    assert outcomes(assert_alike(path, rules, rows=False)) == "PASS ERROR PASS ERROR PASS PASS"
    with settings(spark, {"spark.sql.legacy.timeParserPolicy": "LEGACY"}):
        (rule,) = dqdl.evaluate(path, ruleset(rules[1:2]), engine="spark").rules
    assert "spark.sql.legacy.timeParserPolicy" in rule.message


def test_a_csv_date_equals_its_own_spelling(spark, tmp_path):
    (path := tmp_path / "days.csv").write_text("day,n\n5/31/2021,-1\n12/1/2021,1\n")
    wheres = ["day = '5/31/2021'", "'12/1/2021' != (day)", "day <=> '5/31/2021'", "day in ('5/31/2021', '')"]
    wheres += ["case day when '5/31/2021' then true end", "day = '2021-05-31'", "day not in ('2021-12')"]
    wheres += ["equal_null(day, '5/31/2021')", "decode(day, '5/31/2021', 'May', 'other') = 'May'"]
    result = assert_alike(path, [f'ColumnValues "n" > 0 where "{where}"' for where in wheres], rows=False)
    assert outcomes(result).split() == ["FAIL"] * len(wheres)
    sql = SparkSqlSession({"primary": tables.read(path, spark)}, NOW)
    assert sql.query("select n from primary where day = :day", {"day": "5/31/2021"}).collect() == [(-1,)]
    assert sql.query("select n from primary where nullif(day, '05/31/2021') is null").collect() == [(-1,)]


def test_slips_in_sql_are_errors_on_both_engines(spark, tmp_path):
    (path := tmp_path / "days.csv").write_text("day,n\n5/31/2021,-1\n12/1/2021,1\n")
    wheres = ["day = '2021/05/31'", "day in ('${day}')", "n >= '${least}'", r"\"n\" < 0", "n = 'none'"]
    result = assert_alike(path, [f'ColumnValues "n" > 0 where "{where}"' for where in wheres], rows=False)
    assert outcomes(result) == "ERROR ERROR ERROR ERROR PASS"


def test_nested_nullif_agrees(spark, tmp_path):
    (path := tmp_path / "words.csv").write_text("s,n\nx,-1\ny,1\n")
    value = "nullif(trim(" * 8 + "s" + "), 'x')" * 8
    assert outcomes(assert_alike(path, [f'ColumnValues "n" > 0 where "{value} is null"'], rows=False)) == "FAIL"


@pytest.mark.parametrize("day", ["5/31/2021", "2021-05-31"])
def test_a_renamed_csv_date_is_never_searched_in_another_spelling(spark, tmp_path, day):
    (path := tmp_path / "days.csv").write_text(f"day,n\n{day},1\n")
    query = f"select count(*) from (select d as e from (select day as d from primary)) where e like '{day[:4]}%'"
    rules = ruleset([f'CustomSql "{query}" = 0'])
    assert [outcomes(dqdl.evaluate(path, rules, engine=engine)) for engine in ("polars", "spark")] == ["FAIL", "FAIL"]


def test_one_odd_value_does_not_hide_a_csvs_numbers_from_sql(spark, tmp_path):
    (path := tmp_path / "totals.csv").write_text("id;total\n1;6,5\n2;1234,5\n3;n/a\n")
    rules = ['CustomSql "select sum(total) from primary" < 100', 'ColumnValues "id" = 1 where "total > 100"']
    assert outcomes(assert_alike(path, rules, rows=False)) == "FAIL FAIL"


def test_words_for_days_go_by_the_runs_clock(spark):
    rows = pl.DataFrame({"day": [date(2024, 5, 31)], "at": [datetime(2024, 6, 1, 8)], "word": ["today"], "n": [-1]})
    wheres = ["day = date 'yesterday'", "day = 'Yesterday' and word = 'today'", "at between ('today') and 'now'"]
    wheres += ["to_date(at) = 'today'", "datediff('tomorrow', day) = 2", "date(at) in (cast('today' as date))"]
    result = assert_alike(rows, [f'ColumnValues "n" > 0 where "{where}"' for where in wheres], rows=False)
    assert outcomes(result).split() == ["FAIL"] * len(wheres)


def test_the_date_guard_stops_where_polars_does(spark, monkeypatch):
    monkeypatch.setattr(dates, "raising", lambda message: "'stop'")
    texts = ["1/2/2024", "01/02/2024", "31/2/2024", "01/02/24 x", "1/2/0", "1/2/123456789", "n/a", "5 January 2024"]
    texts += ["2024-01-02 03:04:05.123456", "2024-01-02 03:04:05.12x", "2024-01-02 25:04:05x", "1:05 PM", "13:05 PM"]
    patterns = ["dd/MM/yyyy", "d/M/yy", "yyyy-MM-dd HH:mm:ss.SSS", "yyyy-MM-dd", "dd MMM yyyy", "hh:mm a"]

    def guarded(text, pattern):
        try:
            pl.DataFrame({"v": [text]}).select(date_patterns.parser(pattern)(pl.col("v")))
        except dqdl.errors.RuleError:
            return "stop"
        return text

    frame = tables.read(pl.DataFrame({"v": texts}), spark).typed()
    found = frame.selectExpr(*(dates._guard("v", pattern) for pattern in patterns)).collect()
    assert list(map(list, found)) == [[guarded(text, pattern) for pattern in patterns] for text in texts]


def test_parquet_statistics_hide_no_nan_from_sql(spark, tmp_path):
    values = [1.0, math.nan, 2.0]
    pq.write_table(pa.table({"x": values, "s": [{"x": x} for x in values]}), path := tmp_path / "nan.parquet")
    rules = [f'CustomSql "select /*+ coalesce(1) */ count(*) from primary where {x} > 1000" = 0' for x in ("x", "s.x")]
    assert outcomes(assert_alike(path, rules, on_spark=spark.read.parquet(str(path)), rows=False)) == "FAIL FAIL"


def test_collations_change_no_verdict(spark):
    frame = spark.sql("SELECT collate(c, 'UTF8_LCASE') AS c FROM VALUES ('a'), ('A') AS t(c)")
    rules = [
        'IsUnique "c"',
        'ColumnValues "c" in ["a"]',
        'ColumnValues "c" matches "a"',
        "RowCount = 1 where \"c = 'a'\"",
    ]
    result = assert_alike(pl.DataFrame({"c": ["a", "A"]}), rules, on_spark=frame)
    assert outcomes(result) == "PASS FAIL FAIL PASS"
    assert result.rows().schema[0] == frame.schema[0]


def test_maps_at_any_depth_and_variants_are_keys(spark):
    maps = spark.range(3).selectExpr("id", "array(map('a', id % 2)) AS am", "struct(map('k', 1) AS m, id) AS s")
    rules = ['IsUnique "am"', 'IsUnique "s"', 'DatasetMatch "local" "id" = 1', 'SchemaMatch "local" = 1']
    result = dqdl.evaluate(maps, ruleset(rules), references={"local": pl.DataFrame(maps.toArrow())})
    assert outcomes(result) == "FAIL PASS PASS PASS"
    odd = spark.range(3).selectExpr("parse_json(string(id % 2)) AS v", "INTERVAL 1 YEAR AS years")
    (rule,) = dqdl.evaluate(odd, ruleset(["DuplicateRowCount = 0"])).rules
    assert (rule.outcome.value, rule.evidence.failed) == ("FAIL", 2)


def test_a_rule_that_breaks_spares_the_others(spark):
    frame = spark.sql("SELECT repeat('a', 60) || '!' AS run, repeat('ab', 50000) AS long, 'secret(' AS pattern")
    rules = [
        r'ColumnValues "run" matches "(?=a)((a|aa)+)+\1b"',
        "RowCount > 0 where \"run rlike '(.*a){20}b'\"",
        'ColumnValues "long" matches "(a|b)*"',
        "RowCount > 0 where \"long rlike '^(a|b)*$'\"",
        'RowCount > 0 where "run rlike pattern"',
        'ColumnValues "run" matches "(a+)+!"',
        'ColumnValues "long" matches "(a|b)*+"',
    ]
    result = dqdl.evaluate(frame, ruleset(rules))
    assert outcomes(result) == "ERROR ERROR ERROR ERROR ERROR PASS PASS"
    assert "secret" not in str(result.to_dict())
    assert "run out of stack" in result.rules[2].message


def test_the_watchdog_cancels_its_own_job_only(spark):
    watchdog = runaway.Watchdog(spark, 0.1)
    endless = spark.range(0, 10**15, numPartitions=1).selectExpr("max(hash(id))")
    for _ in range(2):
        with pytest.raises(dqdl.errors.RuleError, match="cancelled"):
            watchdog(endless.collect)
    assert spark.range(3).count() == 3


def test_an_unreadable_frame_is_no_rules_fault(spark):
    broken = spark.range(3).selectExpr("IF(id > 1, raise_error('broken'), id) AS id").where("id >= 0")
    with pytest.raises(dqdl.SourceError):
        dqdl.evaluate(broken, ruleset(['IsComplete "id"']))


def test_split_parts_a_frame_that_changes_with_each_look(spark):
    frame = spark.range(200).selectExpr("id", "hash(reflect('java.lang.System', 'nanoTime')) % 2 AS luck")
    result = dqdl.evaluate(frame, 'Rules = [ColumnValues "luck" = 0 labels=["on_fail"="quarantine"]]')
    load, quarantine = (half.collect() for half in result.split())
    assert sorted(row.id for row in load + quarantine) == list(range(200))
    assert {row.luck for row in load} == {0}
    assert len(quarantine) == result.rules[0].evidence.failed


def test_rows_samples_and_history(spark, tmp_path):
    local = pl.DataFrame({"id": [3, 1, 3, None], "note": ["=1+1", "b" * 300, None, "d"], "at": [NOW] * 4})
    frame = spark.createDataFrame(local.rows(), "id long, note string, at timestamp")
    text, history = (
        ruleset(['IsPrimaryKey "id"', 'ColumnLength "note" < 5', "RowCount >= last()"]),
        dqdl.History(tmp_path / "h.db"),
    )
    wanted = dqdl.evaluate(local, text, history=history, now=NOW)
    got = dqdl.evaluate(frame, text, history=history)
    assert outcomes(got) == "FAIL FAIL PASS"
    samples = [failing_rows(each.engine, each.rules, ["id", "note"], 2, longest=9) for each in (got, wanted)]
    assert samples[0] == samples[1] != [[], [], []]
    assert "bbbbbbbbb" in check_page(got, history=history)
    for name, result in (("got", got), ("wanted", wanted)):
        result.write_rows(tmp_path / f"{name}.parquet")
    assert pl.read_parquet(tmp_path / "got.parquet").equals(pl.read_parquet(tmp_path / "wanted.parquet"))


def test_choosing_the_engine(spark):
    with pytest.raises(dqdl.UsageError, match="is on Spark"):
        dqdl.evaluate(spark.range(1), "Rules = [RowCount > 0]", engine="polars")
    with pytest.raises(dqdl.UsageError, match="null_values"):
        tables.read(spark.range(1), null_values=["NA"])
    script = """
import sys, dqdl, polars
frame, rules = polars.DataFrame({"a": [1]}), "Rules = [RowCount > 0]"
assert dqdl.evaluate(frame, rules) and "pyspark" not in sys.modules
sys.modules["pyspark"] = None
try:
    dqdl.evaluate(frame, rules, engine="spark")
except dqdl.MissingExtraError as error:
    print(error)
"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=False)
    assert "needs the spark extra" in done.stdout, done.stderr


def test_a_regex_that_stays_in_doubt_is_watched_and_answered(spark, monkeypatch):
    monkeypatch.setattr(runaway, "MOST_SHAPES", 2)
    local = pl.DataFrame({"words": ["a b", "ab c d", "a  b", "abc", None]})
    rules = [r'ColumnValues "words" matches "(\w+\s?)+"', "RowCount = 3 where \"words rlike '^([a-z]+ ?)+$'\""]
    assert outcomes(assert_alike(local, rules, rows=False)) == "FAIL PASS"


@pytest.mark.parametrize("times", [times for times, _ in nanoseconds.REFERENCES.values()], ids=nanoseconds.REFERENCES)
def test_times_match_to_the_nanosecond(spark, times):
    assert_alike(nanoseconds.TRADES, nanoseconds.RULES, references={"other": nanoseconds.reference(times)}, rows=False)
