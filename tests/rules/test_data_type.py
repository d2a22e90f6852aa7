import math
from datetime import date, datetime
from decimal import Decimal

import pytest

from tests.helpers import judge, passing

TEXT = {
    "INTEGER": (
        ["+7", "007", "1.", "1.0", " 4\t", "-2147483648"],
        ["1.9", ".5", ".0", "1e3", "1,000", "", "2147483648", "1.0.0"],
    ),
    "LONG": (["9223372036854775807", "10.00"], ["9223372036854775808", "1e3"]),
    "DOUBLE": (["1e3", "NaN", "inf", "-Infinity", ".5", "1e39"], ["1d", "1f", "1e999", "1,5", "0x1F", "", "١"]),
    "FLOAT": (["0.1", "3e38"], ["1e39"]),
    "DECIMAL": (["1e400", "1" * 60, "-.5"], ["NaN", "inf", "1,5", "", "."]),
    "DECIMAL(5,2)": (["999.99", "0012.500", "1e2", "1.25E0"], ["1000", "1.234", "1e3", "1e-3", "", "-"]),
    "BOOLEAN": (["TRUE", "t", "Yes", "0"], ["on", "2", ""]),
    "DATE": (
        ["2025-03-09", "2025-3-9", "2025-03-09 00:00:00", "2025-03-09T00:00:00.000Z"],
        ["2025", "2025-3", "2025-03-09 00:00:01", "2025-03-09 x", "2025-02-30", "09/03/2025", "20250309"],
    ),
    "TIMESTAMP": (
        ["2025-03-09", "2025-3-9 7:05", "2025-03-09T10:11:12.123456789+01:00", "2025-03-09 10:11:12 UTC"],
        ["2025", "10:11:12", "2025-03-09 25:00:00", "2025-03-09 10:61", "2025-03-09 10:11:12 x", "2025-03-09 1:00+25"],
    ),
    "STRING": (["", "x"], []),
}


@pytest.mark.parametrize("name", TEXT)
def test_text(name):
    accepted, refused = TEXT[name]
    values = [*accepted, *refused, None]
    found = passing({"v": values}, f'ColumnDataType "v" = "{name}"')
    assert [value for value, passes in zip(values, found, strict=True) if passes] == accepted
    assert passing({"v": values}, f'ColumnDataType "v" != "{name}"') == [not passes for passes in found]


@pytest.mark.parametrize(
    ("values", "name", "expected"),
    [
        ([2.0, 2.5, math.nan, 3e9], "INTEGER", [True, False, False, False]),
        ([1e18, 2.0**63], "LONG", [True, False]),
        ([1e39, math.inf, math.nan, 0.1], "FLOAT", [False, True, True, True]),
        ([12.34, 12.345, 1000.0, math.nan, 1e-7], "DECIMAL(5,2)", [True, False, False, False, False]),
        ([Decimal("1.50"), Decimal("2.00")], "INTEGER", [False, True]),
        ([0, 1, 2], "BOOLEAN", [True, True, False]),
        ([20250309], "DATE", [False]),
        ([True], "INTEGER", [False]),
        ([datetime(2025, 3, 9), datetime(2025, 3, 9, 1)], "DATE", [True, False]),
        ([date(2025, 3, 9)], "TIMESTAMP", [True]),
    ],
)
def test_typed_columns(values, name, expected):
    assert passing({"v": values}, f'ColumnDataType "v" = "{name}"') == expected


@pytest.mark.parametrize(
    ("layout", "good", "bad"),
    [("MM/dd/yyyy", "5/31/2011", "31/5/2011"), ("dd-MM", "29-02", "30-02"), ("MM/yyyy", "12/2024", "2024-12-01")],
)
def test_formats(layout, good, bad):
    assert passing({"v": [good, bad]}, f'ColumnDataType "v" = "DATE" with format = "{layout}"') == [True, False]


def test_an_unknown_format_fails_every_row_and_says_why():
    rule = judge({"v": ["09.03.2025"]}, 'ColumnDataType "v" = "DATE" with format = "dd.MM.yyyy"')
    assert rule.outcome == "FAIL"
    assert "unknown format" in rule.hints[0]
