"""Sessions over the corpus' tables, and comparison with Spark's answers."""

import math
import re

import polars as pl

from dqdl.sources.table import Table
from dqdl.sql.session import SqlSession
from tests.sql import corpus

_DTYPES = {
    "boolean": pl.Boolean,
    "tinyint": pl.Int8,
    "smallint": pl.Int16,
    "int": pl.Int32,
    "void": pl.Int32,
    "bigint": pl.Int64,
    "float": pl.Float32,
    "double": pl.Float64,
    "string": pl.String,
    "binary": pl.Binary,
    "date": pl.Date,
    "timestamp": pl.Datetime("us"),
    "timestamp_ntz": pl.Datetime("us"),
}


def dtype(kind):
    """The Polars type for the name of one of Spark's."""
    if digits := re.fullmatch(r"decimal\((\d+),(\d+)\)", kind):
        return pl.Decimal(int(digits[1]), int(digits[2]))
    if kind.startswith("array<"):
        return pl.List(dtype(kind[6:-1]))
    if kind.startswith("struct<"):
        return pl.Struct({name: dtype(part) for name, part in re.findall(r"(\w+):(\w+)", kind)})
    return pl.Duration("us") if kind.startswith("interval") else _DTYPES[kind]


def frame(table):
    return pl.DataFrame(
        [pl.Series(name, corpus.typed(kind, values), dtype(kind)) for name, (kind, values) in table.items()]
    )


def session(primary=None, **references):
    """Over these frames, or else over the corpus' tables."""
    frames = {"primary": primary, **references}
    if primary is None:
        frames = {name: frame(table) for name, table in corpus.TABLES.items()}
    return SqlSession({name: Table(name, data.lazy()) for name, data in frames.items()}, corpus.NOW)


def truths(sql, primary, text):
    result = sql.predicate(text)
    return (primary.lazy().select(result).collect().to_series() if isinstance(result, pl.Expr) else result).to_list()


def same(ours, sparks):
    """Floats may differ in their last bits, as they do with the order of a sum."""
    if isinstance(ours, list) and isinstance(sparks, list):
        return len(ours) == len(sparks) and all(map(same, ours, sparks))
    if isinstance(ours, float) and isinstance(sparks, float):
        return math.isclose(ours, sparks, rel_tol=1e-13)
    return ours == sparks


def column_fault(column, answer):
    rows = corpus.plain(column.to_list())
    if not same(rows, answer["rows"]):
        return f"gave {rows}, not {answer['rows']}"
    return None if column.dtype == dtype(answer["types"][0]) else f"is {column.dtype}, not {answer['types'][0]}"


def query_fault(case, result, answer):
    ours, sparks = corpus.plain(result.rows()), answer["rows"]
    if not re.search(r"order by [^()]*(\([^()]*\)[^()]*)*$", case):
        ours, sparks = (
            sorted(rows, key=lambda row: re.sub(r"(\.\d{9})\d+", r"\1", str(row))) for rows in (ours, sparks)
        )
    if not same(ours, sparks):
        return f"gave {ours}, not {sparks}"
    is_typed_alike = result.dtypes == [dtype(kind) for kind in answer["types"]]
    return None if is_typed_alike else f"is {result.dtypes}, not {answer['types']}"
