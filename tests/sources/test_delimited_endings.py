"""Exports that did not finish, and the notes that must not be taken for them."""

import pytest

import dqdl
from dqdl.errors import SourceError

TABLES = {
    "numbers": "id,kind,kg\n1,fig,4\n2,yam,5\n3,leek,6\n",
    "words": "kind,bed\nfig,north\nyam,south\nleek,east\n",
    "one column": "kg\n4\n5\n6\n",
}
ERRORS = [
    "ERROR: canceling statement due to statement timeout",
    "ERROR:  out of memory\nCONTEXT:  COPY plots, line 4",
    "psql:export.sql:3: FATAL:  terminating connection due to administrator command",
    "ERROR 2013 (HY000) at line 1: Lost connection to MySQL server during query",
    "ORA-01555: snapshot too old",
    "Msg 1205, Level 13, State 51",
    'Traceback (most recent call last):\n  File "export.py", line 3, in <module>\nMemoryError',
    "java.sql.SQLException: Connection reset",
    "Error: database is locked",
    "2025-03-09 10:00:00,123 ERROR Lost the connection",
]
NOTES = [
    "Errors and omissions excepted",
    "Standard errors in brackets",
    "Standard error: 0.3",
    "Error bars show one deviation",
    "Error: ±3% at most",
    "Exceptions are listed in the annex",
    "FATAL ACCIDENTS ARE NOT COUNTED",
    "CRITICAL values are at 5%",
    "(3 rows)",
    "\n(3 rows affected)",
]


def read(tmp_path, content, **options):
    (path := tmp_path / "data.csv").write_text(content, encoding="utf-8")
    return dqdl.read(path, **options)


@pytest.mark.parametrize("error", ERRORS)
@pytest.mark.parametrize("table", TABLES)
def test_a_trailing_error_is_refused_with_an_option_that_settles_it(tmp_path, table, error):
    content, lines = f"{TABLES[table]}{error}\n", error.count("\n") + 1
    with pytest.raises(SourceError, match=f"line 5: this reads as a program's error.*--skip-footer {lines}"):
        read(tmp_path, content)
    assert read(tmp_path, content, skip_footer=lines).count() == 3


def test_an_error_right_below_the_header_is_refused(tmp_path):
    with pytest.raises(SourceError, match="line 2: this reads as a program's error"):
        read(tmp_path, f"id,kind,kg\n{ERRORS[0]}\n")


@pytest.mark.parametrize("note", NOTES)
def test_a_footnote_is_skipped(tmp_path, note):
    assert read(tmp_path, f"{TABLES['numbers']}{note}\n").count() == 3


@pytest.mark.parametrize(
    "content",
    [
        "level,text\nINFO,up\nINFO,busy\nERROR,down\n",
        "text,times\nall well,1\nslow,2\nERROR: disk full,3\n",
        "text\nINFO: up\nINFO: busy\nERROR: disk full\n",
        "state\nOK\nOK\nERROR\n",
        "code,text\nA-1,up\nA-2,busy\nORA-00942,no table\n",
    ],
)
def test_a_table_of_errors_is_data(tmp_path, content):
    assert read(tmp_path, content).count() == 3


@pytest.mark.parametrize("count", ["(20 rows)", "\n(4 rows affected)", "2 rows selected."])
def test_a_count_that_disagrees_is_refused(tmp_path, count):
    content = f"{TABLES['numbers']}{count}\n"
    with pytest.raises(SourceError, match="has 3 rows, but the line below them counts"):
        read(tmp_path, content)
    assert read(tmp_path, content, skip_footer=1).count() == 3


def test_a_count_may_include_rows_with_no_value(tmp_path):
    assert read(tmp_path, "id,kg\n1,4\n,\n2,5\n3,6\n(4 rows)\n").count() == 3


@pytest.mark.parametrize(
    ("table", "options"), [("id\n1\n2\n3\n", {}), ("Crops\nid,kg\n1,4\n2,5\n3,6\n", {"skip_lines": 1})]
)
def test_a_count_is_compared_in_one_column_and_below_skipped_lines(tmp_path, table, options):
    assert read(tmp_path, f"{table}(3 rows)\n", **options).frame.collect()["id"].to_list() == ["1", "2", "3"]
    with pytest.raises(SourceError, match="has 3 rows, but the line below them counts 20"):
        read(tmp_path, f"{table}(20 rows)\n", **options)


def rows_ending_in(values, last):
    return "id,value\n" + "".join(f"{at},{value}\n" for at, value in enumerate(values)) + f"99,{last}"


TIMES = [f"2013-01-29 {hour:02}:00:00" for hour in range(24)]
AMOUNTS = [f"{whole * 7}.50" for whole in range(-3, 21)]


@pytest.mark.parametrize(
    ("values", "last"),
    [(TIMES, "2013-01-29"), (TIMES * 2_000, "2013-01-29 1"), (AMOUNTS, "12"), (AMOUNTS, "123.4"), (["EUR"] * 24, "EU")],
    ids=["day", "long file", "whole part", "cents", "word"],
)
def test_a_file_that_stops_inside_its_last_value_is_refused(tmp_path, values, last):
    path = tmp_path / "t.csv"
    path.write_text(text := rows_ending_in(values, last))
    with pytest.raises(SourceError, match=f"line {len(values) + 2:,}: the file stops in a value that is shorter"):
        dqdl.read(path).count()
    assert dqdl.read(path, skip_footer=0).count() == len(values) + 1
    path.write_text(text + "\n")
    assert dqdl.read(path).count() == len(values) + 1


@pytest.mark.parametrize(
    ("values", "last"),
    [
        (TIMES, TIMES[0]),
        (TIMES, ""),
        (TIMES, "n/a"),
        (TIMES[:5], "2013-01-29"),
        (AMOUNTS, "1.00"),
        ([*AMOUNTS, "3.5"], "12"),
        (range(100, 130), "5"),
        (["shipped"] * 24, "new"),
    ],
)
def test_a_missing_line_break_alone_is_no_sign(tmp_path, values, last):
    (path := tmp_path / "t.csv").write_text(rows_ending_in(values, last))
    assert dqdl.read(path).count() == len(values) + 1
