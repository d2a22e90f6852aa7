"""Tables with awkward values, the SQL that is tried on them, and Spark's recorded answers. Needs no Polars.

A file in cases/ has one expression over primary on each line, or one query if its name starts with `queries`.
A line that ends in `-- refused` is valid in Spark, and must be an error here.
"""

# ruff: noqa: E501  (one line for each column)
import json
import math
from datetime import date, datetime, timedelta
from decimal import Decimal
from pathlib import Path

HERE = Path(__file__).parent
NOW = datetime.fromisoformat("2024-06-01T12:30:00Z")
REFUSED = "-- refused"
NAN, INF = math.nan, math.inf

# fmt: off
PRIMARY = {
    "id": ("int", [1, 2, 3, 4, 5, 6, 7, 8, 9, 10]),
    "i": ("int", [7, -7, 0, None, 2147483647, -2147483648, 1, 2, 25, -15]),
    "k": ("int", [2, 2, 0, 3, -1, -1, None, 1, -3, 4]),
    "l": ("bigint", [10, -3, 0, 9223372036854775807, None, -9223372036854775808, 9007199254740993, 2, 100, 5000000000]),
    "x": ("double", [2.5, -2.5, 0.0, NAN, INF, -INF, None, 1.005, 1e20, 0.00012]),
    "y": ("double", [0.1, 3.0, -0.0, 2.675, None, 12345678.9, 0.5, -1.5, 49.0, 7.0]),
    "f": ("float", [0.1, 1.5, None, -2.5, 16777216.0, 0.0, 3.3, 1e-5, 100.0, NAN]),
    "m": ("decimal(8,2)", ["1.25", "-1.25", "0.00", None, "999999.99", "2.50", "0.10", "10.00", "-0.05", "33.33"]),
    "b": ("boolean", [True, False, None, True, False, True, None, False, True, True]),
    "s": ("string", ["Hello World", "", None, "  pad\t ", "a,b,,c", "Ünï çödé ß", "50%_x", "abcabc", "😀x\ny", "o'neil mc-do"]),
    "p": ("string", ["o", "", "a", None, ",", "ö", "%", "bc", "x", "z"]),
    "n": ("string", ["10", " 7 ", "1.9", "-0.5", "1e3", "abc", "", None, "3000000000", "+2"]),
    "w": ("string", ["true", "N", "NaN", "-Infinity", ".5", "5.", "1.5d", "0x1F", "1,000", "2.345"]),
    "d": ("date", ["2024-01-31", "2024-02-29", "2023-12-31", None, "1969-12-31", "2021-01-03", "2020-12-28", "2024-03-10", "1900-03-01", "9999-01-01"]),
    "t": ("timestamp", ["2024-01-31 00:00:00", "2024-03-31 01:30:15.123456", "2023-12-31 23:59:59.5", "2024-11-03 06:30:00", "1969-12-31 23:59:59.25", None, "2021-01-28 12:00:00", "2024-03-10 02:30:00", "2000-02-29 18:45:00", "2024-06-01 12:30:00"]),
    "ds": ("string", ["2024-01-31", "2024-2-9", "2024-02-30", "2024", "2024-03-10 08:15:00", "2024-03-10T08:15:00.5Z", " 2021-01-03 ", None, "31/01/2024", "2024-03-10 08:15:00+05:30"]),
    "e": ("string", ["31/01/2024", "29/02/2023", "01/12/1999", "n/a", "", None, "13/13/2020", "29/02/2024", "00/01/2024", "05/06/0024"]),
    "j": ("string", ['{"a":1,"b":{"c":"x"}}', '{"a":[1,2.50,{"z":null}]}', '{"a":null}', "{'a':'q'}", "[1,[2,3]]", "nope", None, '{"a": 1e10, "a b": true}', '{"a":"\\u00e9\\n","b":{"c":[ ]}}', '{"a":1']),
    "a": ("array<int>", [[1, 2, 3], [], None, [3, None, 1], [2, 2], [None], [7], [5, 4, 5], [-1, 0], [4]]),
    "r": ("struct<u:int,v:string>", [{"u": 1, "v": "a"}, {"u": None, "v": "b"}, None, *({"u": at % 3, "v": None} for at in range(7))]),
}
ORDERS = {
    "id": ("bigint", [1, 2, 3, 4, 5, 6, 7, 8]),
    "cust": ("bigint", [1, 1, 2, 2, 2, None, 9, 3]),
    "Shop": ("string", ["n", "s", "n", "n", None, "s", "S", "n"]),
    "qty": ("int", [3, 1, None, 4, 4, 10, -2, 0]),
    "amt": ("double", [10.5, 20.0, 0.25, None, 7.75, 100.0, 7.75, 3.0]),
    "price": ("decimal(6,2)", ["1.10", "2.25", "3.00", "0.99", None, "10.00", "5.55", "1.10"]),
    "code": ("string", ["1", "01", "2.0", "x", None, "3", "9", "2"]),
    "day": ("date", ["2024-01-01", "2024-01-02", "2024-01-02", "2024-01-05", "2024-02-01", None, "2024-02-03", "2024-03-01"]),
    "tags": ("array<string>", [["a", "b"], [], None, ["a"], ["c", None], ["b"], ["a", "a"], []]),
}
CRM = {
    "id": ("int", [1, 2, 2, 4, None]),
    "name": ("string", ["Ann", "Bo", "bo", None, "Eve"]),
    "shop": ("string", ["n", "n", "s", None, "w"]),
}
# fmt: on
TABLES = {"primary": PRIMARY, "orders": ORDERS, "crm": CRM}


def typed(kind, values):
    convert = {"date": date.fromisoformat, "timestamp": datetime.fromisoformat, "decimal": Decimal}
    return [None if value is None else convert.get(kind.partition("(")[0], lambda it: it)(value) for value in values]


def plain(value):
    """As JSON can hold it."""
    if isinstance(value, float) and not math.isfinite(value):
        return str(value)
    if isinstance(value, Decimal):
        return f"{value or abs(value):f}"
    if isinstance(value, date | timedelta):
        return str(value)
    if isinstance(value, bytes | bytearray):
        return value.hex()
    if isinstance(value, dict):
        value = list(value.values())
    return [plain(item) for item in value] if isinstance(value, list | tuple) else value


def families():
    return sorted(path.stem for path in (HERE / "cases").glob("*.sql"))


def cases(family):
    lines = (HERE / "cases" / f"{family}.sql").read_text(encoding="utf-8").splitlines()
    return [line for line in lines if line and not line.startswith("--")]


def answers(family):
    """For each case {"types": ..., "rows": ...}, or {"error": ...} where Spark refuses it."""
    path = HERE / "answers" / f"{family}.jsonl"
    entries = map(json.loads, path.read_text(encoding="utf-8").splitlines() if path.exists() else [])
    return {entry.pop("sql"): entry for entry in entries}
