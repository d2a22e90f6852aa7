"""Strategies for small tables of awkward values, and for rules on them."""

import math
from datetime import date, datetime
from decimal import Decimal

import polars as pl
from hypothesis import strategies as st

TEXTS = [
    *("", " ", "\u2003", "a", "A", "b ", "é", "😀", "a\n", "it's", "${x}", "\\", "true", "N"),
    *("0", "-0", "7", "+7", "007", " 7\t", "1.0", "1.9", ".5", "5.", "1e3", "1d", "0x1F", "NaN", "-inf", "5000000000"),
    *("2024-03-10", "2024-3-9", "2024-02-30", "2024", "2024-03-10 02:30", "2024-03-10T02:30:00.1234567Z"),
    *("2024-03-10 23:30:00-05:30", "2024-03-10 24:00:00", "2024-03-10Z", "10/03/2024"),
]
COLUMNS = {
    "small": (pl.Int32, st.sampled_from([0, 1, -1, 7, 2**31 - 1, -(2**31)])),
    "big": (pl.Int64, st.sampled_from([0, 1, 7, 2**53 + 1, 2**63 - 1, 2**63 - 2, -(2**63)])),
    "real": (pl.Float64, st.sampled_from([0.0, -0.0, 0.1, 0.2, 1.0, 7.0, -2.5, 1e20, 2.0**63, math.nan, math.inf])),
    "single": (pl.Float32, st.sampled_from([0.0, -0.0, 0.1, 1.0, 7.0, 2.0**31, math.nan])),
    "money": (pl.Decimal(12, 2), st.sampled_from(["0", "0.10", "1", "7", "-2.50", "9999999999.99"]).map(Decimal)),
    "word": (pl.String, st.sampled_from(TEXTS)),
    "digits": (pl.String, st.sampled_from(["0", "7", " 7", "0.1", "0.2", "-2.5", "1e3"])),
    "flag": (pl.Boolean, st.booleans()),
    "day": (pl.Date, st.sampled_from([date(2024, 3, 10), date(2024, 6, 1), date(1582, 10, 10), date(9999, 12, 31)])),
    "moment": (  # the session's zone has no 02:30 on the first day, and 01:30 twice on the second
        pl.Datetime("us"),
        st.sampled_from([datetime(2024, 3, 10, 2, 30), datetime(2024, 11, 3, 1, 30), datetime(2024, 6, 1)]),
    ),
}
NUMBERS = ("small", "big", "real", "single", "money", "digits")
STATISTICS = "Sum Mean StandardDeviation Variance Skewness Kurtosis Range InterquartileRange ZerosCount"
TYPES = "INTEGER LONG FLOAT DOUBLE DECIMAL DECIMAL(3,1) BOOLEAN DATE TIMESTAMP"
WHERES = [
    *("flag", "small + 1 > 0", "word > 1", "cast(word as int) = 1", "big / small is null", "real > 1", "word = '${x}'"),
    *("to_date(moment) = day", "hour(moment) = 2", "day < current_date", "small in (select small from other)"),
]


def _of(layout, *choices):
    return st.tuples(*(st.sampled_from(list(each)) for each in choices)).map(lambda parts: layout.format(*parts))


NUMERIC = ["> 0", "<= 0.1", "= 7", "!= 0", "between -1 and 8", "in [0, 1, NULL]", "not in [7]", "< 9007199254740993"]
TEXTUAL = ['in ["a", EMPTY]', "!= WHITESPACES_ONLY", r'matches "\d+"', 'not matches "[a-z]"', '= "${x}"', '= "it\'s"']
TIMELY = ['> "2024-03-10"', '= "2024-03-10"', '<= "2024-03-10 02:30:00"', "> (now() - 1 days)"]
FILTERABLE = st.one_of(
    _of('ColumnValues "{}" {}', [*NUMBERS, "word"], NUMERIC),
    _of('ColumnValues "word" {}', TEXTUAL),
    _of('ColumnValues "{}" {}', ["word", "day", "moment"], TIMELY),
    _of('ColumnDataType "{}" = "{}"', COLUMNS, TYPES.split()),
    _of('ColumnLength "{}" < 2', ["word", "big"]),
    _of('{} "{}" > 0.25', STATISTICS.split(), NUMBERS),
    _of('ColumnCorrelation "{}" "{}" > 0.25', NUMBERS, NUMBERS),
    _of('{} "{}" > 0.25', ["Completeness", "Uniqueness", "Entropy", "DistinctValuesCount"], COLUMNS),
    _of('IsPrimaryKey "flag" "{}"', [name for name in COLUMNS if name != "flag"]),
    _of('DataFreshness "{}" < 90 days', ["word", "day", "moment"]),
)
RULES = st.one_of(
    FILTERABLE,
    st.tuples(FILTERABLE, st.sampled_from(WHERES)).map(lambda pair: '{} where "{}"'.format(*pair)),
    st.tuples(FILTERABLE, st.sampled_from(["and", "or"]), FILTERABLE).map(lambda parts: "({}) {} ({})".format(*parts)),
    _of('ReferentialIntegrity "{}" "other.{}" > 0.25', COLUMNS, COLUMNS),
    _of('CustomSql "select {} from primary where {}"', ["small", "moment, real", "*"], WHERES),
)


@st.composite
def tables(draw):
    rows = draw(st.sampled_from([9, 4, 1, 0]))
    return pl.DataFrame(
        pl.Series(name, draw(st.lists(values | values | st.none(), min_size=rows, max_size=rows)), dtype)
        for name, (dtype, values) in COLUMNS.items()
    )
