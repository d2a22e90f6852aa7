"""Studio's `gs_*` transforms. Importing the module of one makes it a method of frames."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from datetime import UTC, datetime

from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F
from pyspark.sql.types import MapType, StringType, StructType

from catalog_adapter.glue_scripts.casts import Cast, require_fit
from catalog_adapter.glue_scripts.columns import Path, column, quoted
from catalog_adapter.glue_scripts.refusals import NotSupportedError

_IN_MICROSECONDS = {"seconds": 10**6, "milliseconds": 10**3, "microseconds": 1, "nanoseconds": 0.001}


def gs_null_rows(frame: DataFrame, extended: bool = False) -> DataFrame:
    """Remove the rows that are null throughout. If `extended`, empty text, arrays and maps count as null."""
    tests = [column(name).isNotNull() for name in frame.columns]
    for at, field in enumerate(frame.schema if extended else ()):
        if isinstance(field.dataType, StringType):
            tests[at] &= column(field.name) != ""
        elif field.dataType.typeName() in ("array", "map"):
            tests[at] &= F.size(column(field.name)) > 0
    return frame.where(F.array_contains(F.array(*tests), True)) if tests else frame


def gs_now(frame: DataFrame, colName: str = "current_timestamp", dateFormat: str | None = None) -> DataFrame:
    """The time is taken once, so that every use of the frame has the same."""
    now = datetime.now(UTC)
    if not dateFormat:
        return frame.withColumn(colName, F.lit(now))
    return frame.withColumn(
        colName, F.lit(now.strftime(dateFormat)) if "%" in dateFormat else F.date_format(F.lit(now), dateFormat)
    )


def gs_derived(frame: DataFrame, colName: str, expr: str) -> DataFrame:
    return frame.withColumn(colName, F.expr(expr))


def gs_flatten(frame: DataFrame, maxLevels: int = 0, separator: str = ".") -> DataFrame:
    def leaves(held: StructType, above: Path) -> Iterator[Column]:
        for field in held:
            path = (*above, field.name)
            if isinstance(field.dataType, StructType) and not 0 < int(maxLevels) < len(path):
                yield from leaves(field.dataType, path)
            else:
                yield column(*path).alias(separator.join(path))

    return frame.select(*leaves(frame.schema, ()))


def gs_to_timestamp(
    frame: DataFrame, colName: str, colType: str = "autodetect", newColName: str | None = None
) -> DataFrame:
    """`autodetect` tells a number's unit by its size, taking the time to lie between 1973 and 5138."""
    name = quoted(colName)
    number, iso = f"try_cast({name} as decimal(30,9))", f"try_cast({name} as timestamp)"

    def from_unit(factor: float) -> str:
        return f"timestamp_micros(try_cast({number} * {factor} as bigint))"

    if colType in _IN_MICROSECONDS:
        value = from_unit(_IN_MICROSECONDS[colType])
    elif colType == "autodetect" and frame.select(column(colName)).dtypes[0][1] not in ("date", "timestamp"):
        sizes = enumerate(_IN_MICROSECONDS.values())
        whens = (f"when abs({number}) < 1e{11 + 3 * at} then {from_unit(factor)}" for at, factor in sizes)
        value = f"case {' '.join(whens)} else {iso} end"
    elif colType in ("iso", "autodetect"):
        value = iso
    else:
        raise NotSupportedError(f'the colType "{colType}" of gs_to_timestamp')
    require_fit("gs_to_timestamp", frame, [Cast(colName, column(colName), F.expr(value))])
    return frame.withColumn(newColName or colName, F.expr(value))


def gs_explode(
    frame: DataFrame, colName: str, newCol: str, newCol2: str | None = None, outer: bool = True
) -> DataFrame:
    is_map = isinstance(frame.select(column(colName)).schema[0].dataType, MapType)
    names = (newCol, newCol2 or "value") if is_map else (newCol,)
    return frame.select("*", (F.explode_outer if outer else F.explode)(column(colName)).alias(*names))


def gs_repartition(
    frame: DataFrame, numPartitionsStr: str | int | None = None, colList: Sequence[str] = ()
) -> DataFrame:
    count = int(numPartitionsStr) if numPartitionsStr else frame.sparkSession.sparkContext.defaultParallelism
    return frame.repartition(count, *map(column, colList))


STUDIO_TRANSFORMS: dict[str, Callable[..., DataFrame]] = {
    each.__name__: each
    for each in (gs_null_rows, gs_now, gs_derived, gs_flatten, gs_to_timestamp, gs_explode, gs_repartition)
}
