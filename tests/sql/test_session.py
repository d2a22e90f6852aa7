"""The session's contract: odd types and names, limits, and what its errors say."""

import subprocess
import sys
from datetime import date, datetime, time, timedelta
from decimal import Decimal

import polars as pl
import pytest

from dqdl.errors import RuleError, SourceError
from dqdl.sources.reader import read
from dqdl.sql import interpreted
from dqdl.sql.parser import tokens_of
from dqdl.sql.session import SqlSession
from tests.sql import corpus
from tests.sql.harness import session, truths

NUMBERS = pl.DataFrame({"n": [1, 2, None, 4]})
NANOSECONDS = pl.Series([1_700_000_000_123_456_789, None])
ODD_TYPES = {
    "u8": (pl.Series([255, None], dtype=pl.UInt8), "v + v = 510"),
    "u32": (pl.Series([2**32 - 1, None], dtype=pl.UInt32), "v > 0"),
    "u64": (pl.Series([2**64 - 1, None], dtype=pl.UInt64), "v = 18446744073709551615"),
    "i128": (pl.Series([2**100, None], dtype=pl.Int128), f"v = {2**100}"),
    "f16": (pl.Series([1.5, None], dtype=pl.Float16), "v = 1.5"),
    "decimal": (pl.Series([Decimal("1.50"), None], dtype=pl.Decimal(38, 2)), "v = 1.5"),
    "categorical": (pl.Series(["b", None], dtype=pl.Categorical), "upper(v) = 'B'"),
    "enum": (pl.Series(["b", None], dtype=pl.Enum(["z", "b"])), "v < 'z' and v != 'other'"),
    "ms": (pl.Series([datetime(2024, 1, 1, 5), None], dtype=pl.Datetime("ms")), "hour(v) = 5"),
    "ns": (NANOSECONDS.cast(pl.Datetime("ns")), "v = '2023-11-14 22:13:20.123456'"),
    "zoned": (NANOSECONDS.cast(pl.Datetime("ns", "Asia/Tokyo")), "hour(v) = 22"),
    "zoned us": (pl.Series([datetime(2024, 1, 1, 9), None]).dt.replace_time_zone("Asia/Tokyo"), "hour(v) = 0"),
    "duration": (pl.Series([timedelta(hours=2), None], dtype=pl.Duration("ms")), "v > interval 1 hour"),
    "duration ns": (NANOSECONDS.cast(pl.Duration("ns")), "v > interval 1 hour"),
    "time": (pl.Series([time(1, 2), None]), "v = v"),
    "binary": (pl.Series([b"\xff", None]), "v = x'ff'"),
    "array": (pl.Series([[1, 2], None], dtype=pl.Array(pl.UInt8, 2)), "v[1] = 2"),
    "nested": (pl.Series([[{"A b": date(2024, 1, 1), "f0": 1}], None]), "year(v[0].`a B`) = 2024"),
    "map": (pl.Series([[{"key": "a", "value": 1}], None]).list.to_map(), "v['a'] = 1"),
}


@pytest.mark.parametrize("name", ODD_TYPES)
def test_any_type_is_read_and_comes_back_unchanged(name):
    values, test = ODD_TYPES[name]
    frame = pl.DataFrame({"v": values})
    sql = session(frame)
    assert truths(sql, frame, test) == [True, None]
    result = sql.query(f"select v from (select distinct * from primary) where {test}")
    assert result.schema == frame.schema
    assert result.equals(frame.head(1))


def test_a_column_of_no_type_is_null():
    frame = pl.DataFrame({"v": [None, None]})
    assert truths(session(frame), frame, "v is null and v + 1 is null") == [True, True]
    assert session(frame).query("select v from primary").equals(frame)


def test_a_column_that_sql_cannot_read_matters_only_when_used():
    sql = session(pl.DataFrame({"n": [1], "o": pl.Series([object()], dtype=pl.Object)}))
    assert sql.query("select max(n) from (select * from primary)").item() == 1
    with pytest.raises(RuleError, match='cannot read the column "o"'):
        sql.query("select o from primary")


@pytest.mark.parametrize("name", ["*", "^a$", "a.b", 'a"b', "a`b", "it's", "{0}", "0", "row", "n1", "é 😀"])
def test_odd_column_names(name):
    frame = pl.DataFrame({name: [1, 2], "a": [0, 0]})
    sql, quoted = session(frame), f"`{name.replace('`', '``')}`"
    assert truths(sql, frame, f"{quoted} = 2") == [False, True]
    assert truths(sql, frame, f"{quoted} in (select 2)") == [False, True]
    assert sql.query(f"select {quoted} from primary").to_dict(as_series=False) == {name: [1, 2]}


def test_names_that_differ_only_in_case_are_ambiguous():
    with pytest.raises(RuleError, match="ambiguous"):
        session(pl.DataFrame({"a": [1], "A": [2]})).predicate("a = 1")


@pytest.mark.parametrize("query", ["db.Shops.n from db.shops", "shops.n from DB.SHOPS", "n from `db.shops`"])
def test_an_alias_with_dots(query):
    assert session(NUMBERS, **{"db.shops": NUMBERS.head(1)}).query(f"select {query}").item() == 1


def test_names_of_results():
    result = session(NUMBERS).query("select N, n as Other, cast(n as int), n + 1 from primary")
    assert result.columns == ["n", "Other", "n (2)", "n + 1"]


def test_limit_keeps_the_order():
    assert session(NUMBERS).query("select n from primary order by n desc", limit=2)["n"].to_list() == [4, 2]


def test_the_present_is_the_runs():
    row = session(NUMBERS).query("select current_date, now(), unix_timestamp(), date 'yesterday'").row(0)
    assert row == (date(2024, 6, 1), datetime(2024, 6, 1, 12, 30), corpus.NOW.timestamp(), date(2024, 5, 31))


def test_a_constant_predicate_has_a_value_for_each_row():
    assert NUMBERS.lazy().select(session(NUMBERS).predicate("1 = 1").sum()).collect().item() == 4


def test_a_predicate_with_a_subquery_keeps_the_order_of_many_rows():
    frame = pl.select(n=pl.int_range(300_000).shuffle(seed=1))
    kept = session(frame, ref=frame.filter(pl.col("n") % 3 == 0)).predicate("primary.n in (select n from ref)")
    assert kept.equals(frame["n"] % 3 == 0, check_names=False)


def test_an_empty_table():
    frame = pl.DataFrame(schema={"s": pl.String})
    sql = session(frame)
    assert truths(sql, frame, "to_date(lpad(s, 8, '0'), 'yyyyMMdd') is null") == []
    assert truths(sql, frame, "s in (select 'a')") == []
    assert sql.query("select count(*), max(md5(s)) from primary").row(0) == (0, None)


@pytest.mark.parametrize(
    "test",
    [
        " or ".join(f"n = {value}" for value in range(2, 1500)),
        " and ".join(f"n != {-value}" for value in range(-1, 1500)),
        f"n in ({', '.join(map(str, range(2, 5000)))})",
        f"case n {' '.join(f'when {value} then {value}' for value in range(500))} end > 1",
        "substr(" * 15 + "string(n)" + ", 1, 5)" * 15 + " > '1'",
        "int(" * 80 + "n" + ")" * 80 + " > 1",
        "if(n = 0, 0, " * 80 + "n" + ")" * 80 + " > 1",
    ],
    ids=["or", "and", "in", "case", "nested", "types", "last argument"],
)
def test_long_expressions(test):
    assert truths(session(NUMBERS), NUMBERS, test) == [False, True, None, True]
    assert session(NUMBERS).query(f"select sum(n) from (select n from primary) where {test}").item() == 6


def test_a_repeated_operand_is_worked_out_once():
    frame = pl.DataFrame({"s": [" a ", "n3", None, "n12 "]})
    value = "s"
    for level in range(13):
        value = f"nullif(trim({value}), 'n{level}')"
    sql = session(frame)
    assert len(sql.predicate(f"{value} = 'a'").meta.root_names()) == 1
    assert truths(sql, frame, f"{value} = 'a'") == [True, None, None, None]
    for source in ("primary", "(select * from primary)"):
        assert sql.query(f"select {value} from {source}").to_series().to_list() == ["a", None, None, None]


@pytest.mark.parametrize(
    "test",
    ["not (" * 3000 + "n > 0" + ")" * 3000, "n" + " + n" * 3000 + " > 0", "nullif(" * 22 + "n" + ", 1)" * 22 + " > 0"],
    ids=["parentheses", "sum", "doubling"],
)
def test_deep_nesting_is_refused(test):
    with pytest.raises(RuleError, match=r"too deeply|too large: the limit is 200,000"):
        session(NUMBERS).predicate(test)


@pytest.mark.parametrize(
    ("query", "message"),
    [
        ("select nme from crm", 'no column "nme"; did you mean "name"?'),
        ("select 1 from order_s", 'no table "order_s"; did you mean "orders"?'),
        ("select uper(name) from crm", "the function uper() is unknown or not supported here; did you mean upper()?"),
        ("select rand() from crm", "rand() is not supported, since its answer differs from run to run"),
        (
            "select from_json('[\"secret\"]', 'array<int>')",
            "from_json() met an item of an array or map that is not int",
        ),
        ("select * from range(1, 5, 0)", "range() takes an end, or a start"),
        ("select id\nfrom crm where id > > 1", "SQL syntax error at line 2"),
        ("select id{1} from crm", 'SQL syntax error at line 1, column 10, near "{"; is it a template'),
        ("select '\udcff'", "the SQL is not valid Unicode"),
        (f"select cast(1 as decimal({'9' * 5000}))", "a number in SQL is longer than 1,000 characters"),
        (f"select to_date('1', '{'d/' * 9}')", f'the date pattern "{"d/" * 9}" reads one field more than 8 times'),
        (f"select date_format(now(), '{'d/' * 101}')", "a date pattern can have at most 200 characters"),
        ("select [1] from crm", "SQL syntax error at line 1, column 8"),
        ("select 1 from crm" + " join orders" * 30, "the SQL can be read in too many ways"),
        ("select left(name) from crm", "left() takes 2 arguments, not 1"),
        ("select year(id) from crm", "year() needs date, not int"),
        ("select name, count(*) from crm", 'the column "name" must be in GROUP BY or inside an aggregate'),
        ("select * from crm tablesample (1 percent)", "TABLESAMPLE is not supported"),
        ("select (select name from crm)", "a subquery used as a value returned more than one row"),
        ("select 1 from crm a, crm b where a.name rlike b.name || '('", "a pattern taken from a column is not valid"),
    ],
    ids=lambda text: ascii(text[:50]),
)
def test_messages(query, message):
    with pytest.raises(RuleError) as error:
        session().query(query)
    assert str(error.value).startswith(message)


def csv_session(tmp_path, text):
    (path := tmp_path / "data.csv").write_text(text)
    return SqlSession({"primary": read(path)}, corpus.NOW)


def test_the_type_of_a_csv_column_comes_from_all_its_values(tmp_path):
    sql = csv_session(tmp_path, "n,sown\n" + "1,5/31/2021\n" * 30_000 + "1.5,1/2/2022\n")
    sql.prepare(["n > 1", "not sql at all (", "select max(sown) from primary"])
    assert sql.query("select max(n), max(sown) from primary").row(0) == (1.5, date(2022, 1, 2))


@pytest.mark.parametrize(
    ("test", "count"),
    [
        ("sown like '%/2021'", 1),
        ("length(string(sown)) = 8", 1),
        ("to_date(sown, 'M/d/yyyy') = sown", 2),
        ("to_date(sown, 'yyyy-MM-dd') is null", 2),
        ("sown = '5/31/2021' and sown in ('5/31/2021')", 1),
        ("sown = '2021-05-31' and sown in ('2021-05-31')", 1),
        ("unix_timestamp(sown) > 0", 2),
        ("sown = '05/31/2021' and sown in ('5-31-2021') and '5/31/21' = sown and sown = 'May 31, 2021'", 1),
        ("sown > '5/31/2021' and sown between '01/01/2022' and '1/2/2022 5:00 PM'", 1),
        ("sown not in ('05/31/2021', 'pending')", 1),
    ],
)
def test_a_csv_date_is_a_date_that_keeps_its_text(tmp_path, test, count):
    sql = csv_session(tmp_path, "id,sown\n1,5/31/2021\n2,1/2/2022\n")
    assert sum(truths(sql, read(tmp_path / "data.csv").frame, test)) == count
    for source in ("primary", "(select * from primary)"):
        assert sql.query(f"select count(*) from {source} where {test}").item() == count


def test_a_csv_date_is_not_ordered_against_another_order_or_a_word(tmp_path):
    for text in ("31/5/2021", "soon"):
        with pytest.raises(RuleError, match="yyyy-MM-dd"):
            csv_session(tmp_path, "id,sown\n1,5/31/2021\n2,1/2/2022\n").predicate(f"sown > '{text}'")


def test_an_ambiguous_date_needs_a_pattern(tmp_path):
    sql = csv_session(tmp_path, "id,sown\n1,03/04/2021\n2,05/06/2021\n")
    assert sql.query("select max(month(to_date(sown, 'dd/MM/yyyy'))) from primary").item() == 6
    for test in ("year(sown) = 2021", "to_date(trim(sown)) is null", "sown < current_date", "sown > '2021-01-01'"):
        with pytest.raises(RuleError, match="sown"):
            sql.predicate(test)


DIRTY = "id;placed;shipped;total\n1;10/15/2024;9/20/2024;1234,5\n2;5/13/2024;pending;6,5\n3;5/13/2024;pending;n/a\n"


@pytest.mark.parametrize(
    ("query", "answer"),
    [
        ("count_if(shipped < placed) from primary", 1),
        ("count_if(shipped > '2024-01-01') from primary", 1),
        ("count(to_date(shipped)) from primary", 1),
        ("max(shipped) from primary", date(2024, 9, 20)),
        ("sum(total) from primary", 1241),
        ("count_if(total > 100) from primary", 1),
        ("min(greatest(total, 7)) from primary", 7),
        ("id from primary order by total nulls last limit 1", 2),
        ("sum(t) from (select total as t from primary)", 1241),
        ("count(total) + count_if(total is null) + count(distinct shipped) from primary", 5),
    ],
)
def test_one_odd_value_does_not_turn_the_others_to_null(tmp_path, query, answer):
    assert csv_session(tmp_path, DIRTY).query(f"select {query}").item() == answer


@pytest.mark.parametrize("test", ["v > 1", "trim(n) > 1", "cast(string(n) as double) > 1"])
def test_text_in_a_spelling_that_a_cast_would_misread_is_refused(tmp_path, test):
    with pytest.raises(RuleError, match="would misread"):
        csv_session(tmp_path, "n;v\n1,5;1,5\n2;fig\n3;fig\n").predicate(test)


def test_a_column_with_odd_values_is_still_text_to_work_on(tmp_path):
    sql = csv_session(tmp_path, DIRTY)
    counts = "count_if(to_date(shipped, 'M/d/yyyy') < placed), count_if(shipped = 'pending')"
    assert sql.query(f"select {counts}, sum(replace(total, ',', '.')) from primary").row(0) == (1, 2, 1241)


def test_text_that_a_cast_can_read_and_free_text_keep_sparks_meaning(tmp_path):
    sql = csv_session(tmp_path, "id;day;n;note\n1;2024-05-13;2.5;1,5\n2;pending;n/a;ripe\n3;2024-05-14;4;raw\n")
    assert sql.query("select count(to_date(day)), sum(n), max(note) from primary").row(0) == (2, 6.5, "ripe")


def test_a_table_that_cannot_be_read_is_no_fault_of_the_rule(tmp_path):
    pl.select(n=pl.int_range(10_000)).write_parquet(path := tmp_path / "data.parquet")
    sql = SqlSession({"primary": read(path)}, corpus.NOW)
    stored = path.read_bytes()
    path.write_bytes(stored[:4] + b"\xff" * 2000 + stored[2004:])
    with pytest.raises(SourceError):
        sql.query("select sum(n) from primary")


def run_python(program):
    prelude = "import sys, polars as pl; from tests.sql.harness import session\n"
    command = [sys.executable, "-c", prelude + program]
    return subprocess.run(command, cwd=corpus.HERE.parents[1], capture_output=True, text=True, timeout=60)


def test_a_plain_predicate_needs_no_duckdb():
    program = "session().predicate(\"year(d) > 1 and s rlike 'a'\"); print({'duckdb', 'pyarrow'} & set(sys.modules))"
    assert run_python(program).stdout == "set()\n"


@pytest.mark.parametrize("value", ["a.n + b.n", "length(md5(concat(a.n, b.n)))"])
def test_ctrl_c_stops_a_query(value):
    program = f"""
import os, signal, threading
sql = session(pl.select(n=pl.int_range(1_000_000)))
sql.query("with few as (select * from primary limit 2) select max({value}) from few a, few b")  # for its imports
threading.Timer(0.5, os.kill, [os.getpid(), signal.SIGINT]).start()
try:
    sql.query("select max({value}) from primary a, primary b")
except KeyboardInterrupt:
    print(sql.query("select count(*) from primary").item())
"""
    assert run_python(program).stdout == "1000000\n"


@pytest.mark.parametrize("name", ["call", "date", "desc", "drop", "end", "group", "interval", "lock", "order", "show"])
def test_a_keyword_can_name_a_column(name):
    frame = pl.DataFrame({name: [1, 2]})
    assert truths(session(frame), frame, f"{name} - 1 > 0 and {name} in (2)") == [False, True]


def test_a_parser_can_be_had_from_source_where_sqlglot_is_compiled():
    theirs = sys.modules["sqlglot.parser"].Parser
    parser = interpreted._from_source()
    assert not issubclass(parser, theirs)
    assert sys.modules["sqlglot.parser"].Parser is theirs
    (tree,) = type("Extended", (parser,), {})(dialect="spark").parse(tokens_of("select 1 + a"), "select 1 + a")
    assert tree.sql() == "SELECT 1 + a"
