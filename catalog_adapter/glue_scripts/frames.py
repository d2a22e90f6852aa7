"""DynamicFrame and its collection. A frame holds a DataFrame, so each field has one type and there are no choices."""

from __future__ import annotations

import json
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

import polars as pl
from pyspark.sql import Column, DataFrame, Row
from pyspark.sql import functions as F
from pyspark.sql.types import IntegralType, NullType, StringType, StructType

from catalog_adapter.glue_scripts import columns
from catalog_adapter.glue_scripts.casts import Cast, require_fit
from catalog_adapter.glue_scripts.columns import column
from catalog_adapter.glue_scripts.environment import current
from catalog_adapter.glue_scripts.refusals import NotSupportedError, Partial
from catalog_adapter.glue_scripts.transfer import to_spark
from dqdl.common.names import unknown
from dqdl.common.numbers import counted
from dqdl.common.options import Option
from dqdl.errors import UsageError

_AS_THEY_ARE = ("array", "struct", "map", "object", "choice", "null", "void", "set", "")
_TYPES = {"decimal": "decimal(10,2)", "char": "string", "varchar": "string"}
_ON_NULL = "TypeError at a null"


class Record(dict[str, Any]):
    """A row as a script's function sees it."""

    _gave_null = False

    def __getitem__(self, name: str) -> Any:
        self._gave_null |= (value := super().__getitem__(name)) is None
        return value

    def __getattr__(self, name: str) -> Any:
        if name not in self:
            raise AttributeError(name)
        return self[name]


def _met_null(value: object) -> bool:
    """Whether a null was taken from this record, or from one inside it."""
    return isinstance(value, Record) and (value._gave_null or any(map(_met_null, value.values())))


def _record(value: Any) -> Any:
    if isinstance(value, Row):
        return Record(zip(value.__fields__, map(_record, value), strict=True))
    return list(map(_record, value)) if isinstance(value, list) else value


class DynamicFrame(Partial):
    """The keywords that only label a step in Glue, such as `transformation_ctx`, are taken and have no effect."""

    def __init__(self, frame: DataFrame, glue_ctx: Any = None, name: str = "", errors: int = 0) -> None:
        if not isinstance(frame, DataFrame):
            raise UsageError(f"a DynamicFrame is made from a Spark DataFrame, and not from a {type(frame).__name__}")
        self._frame, self.glue_ctx, self.name, self._errors = frame, glue_ctx, name, errors

    @classmethod
    def fromDF(cls, dataframe: DataFrame, glue_ctx: Any, name: str = "") -> DynamicFrame:
        return cls(dataframe, glue_ctx, name)

    def toDF(self) -> DataFrame:
        return self._frame

    def derived(self, frame: DataFrame, errors: int = 0) -> DynamicFrame:
        return DynamicFrame(frame, self.glue_ctx, self.name, self._errors + errors)

    def count(self) -> int:
        return self._frame.count()

    def errorsCount(self) -> int:
        return self._errors

    def schema(self) -> StructType:
        return self._frame.schema

    def printSchema(self) -> None:
        self._frame.printSchema()

    def show(self, num_rows: int = 20) -> None:
        for row in self._frame.take(num_rows):
            print(json.dumps(_record(row), default=str, ensure_ascii=False))

    def getNumPartitions(self) -> int:
        return self._frame.rdd.getNumPartitions()

    def repartition(self, num_partitions: int, *_: Any, **__: Any) -> DynamicFrame:
        return self.derived(self._frame.repartition(num_partitions))

    def coalesce(self, num_partitions: int, *_: Any, **__: Any) -> DynamicFrame:
        return self.derived(self._frame.coalesce(num_partitions))

    def filter(
        self,
        f: Callable[[Record], object],
        transformation_ctx: str = "",
        info: str = "",
        stageThreshold: int = 0,
        totalThreshold: int = 0,
    ) -> DynamicFrame:
        """A comparison with null raises in Python. Its row does not pass, as in SQL, and that is no fault."""

        def judged(row: Row) -> tuple[Row, bool | str]:
            record = _record(row)
            try:
                return row, bool(f(record))
            except Exception as error:
                return row, _ON_NULL if isinstance(error, TypeError) and _met_null(record) else type(error).__name__

        verdicts = self._frame.rdd.map(judged).cache()
        faults = verdicts.values().filter(lambda each: isinstance(each, str)).countByValue()
        errors = self._left_out(f"Filter {transformation_ctx}", faults, stageThreshold, totalThreshold)
        kept = verdicts.filter(lambda each: each[1] is True).keys()
        return self.derived(self._frame.sparkSession.createDataFrame(kept, self._frame.schema), errors)

    def map(
        self,
        f: Callable[[Record], Mapping[str, Any]],
        transformation_ctx: str = "",
        info: str = "",
        stageThreshold: int = 0,
        totalThreshold: int = 0,
    ) -> DynamicFrame:
        """The function runs in this process, since all its results are needed to know their types."""
        records, faults = [], dict[Any, int]()
        for row in self._frame.toLocalIterator():
            try:
                records.append(dict(f(_record(row))))
            except Exception as error:
                faults[type(error).__name__] = faults.get(type(error).__name__, 0) + 1
        errors = self._left_out(f"Map {transformation_ctx}", faults, stageThreshold, totalThreshold)
        rows = pl.from_dicts(records, infer_schema_length=None).lazy() if records else pl.LazyFrame()
        return self.derived(to_spark(self._frame.sparkSession, rows), errors)

    def _left_out(self, step: str, faults: Mapping[Any, int], most: int, most_in_all: int) -> int:
        """Return the number of rows on which a function raised, if the script or its user lets them go.

        Glue takes a threshold of 0, the default, for no limit, and so loses such rows without a word.
        """
        if count := sum(faults.values()):
            step, rows = step.strip(), f"{counted(count, 'row')} on which its function raised {', '.join(faults)}"
            if 0 < most < count or 0 < most_in_all < count + self._errors:
                raise UsageError(f"{step} would lose {rows}, which is over its threshold")
            if faults.keys() != {_ON_NULL} and max(most, most_in_all) <= 0 and current().error_rows != "skip":
                raise UsageError(
                    f"{step} would lose {rows}; have the function handle them, give the step a stageThreshold, "
                    f"or leave them out as Glue does with {Option('error_rows', 'skip')}"
                )
            print(f"warning: {step} left out {rows}", file=sys.stderr)
        return count

    def apply_mapping(
        self,
        mappings: Sequence[Sequence[str]],
        *_: Any,
        transformation_ctx: str = "",
        stageThreshold: int = 0,
        totalThreshold: int = 0,
        **__: Any,
    ) -> DynamicFrame:
        """Where that is allowed, a value that does not convert is null, and so is a field that the frame lacks."""
        values, casts = [], []
        for source, *rest in mappings:
            target, kind = (rest[0], "") if len(rest) == 1 else rest[-2:]
            path = columns.found(self._frame, source)
            casts.append(Cast(source, column(*path) if path else None, _cast(self._frame, path, kind)))
            values.append((path if path and target == source else columns.parts(target), casts[-1].after))
        require_fit(
            f"ApplyMapping {transformation_ctx}".strip(), self._frame, casts, _least(stageThreshold, totalThreshold)
        )
        return self.derived(self._frame.select(*columns.nested(values)))

    def _paths(self, texts: str | Sequence[str]) -> list[columns.Path]:
        found = (columns.found(self._frame, text) for text in ([texts] if isinstance(texts, str) else texts))
        return list(filter(None, found))

    def select_fields(self, paths: Sequence[str], *_: Any, **__: Any) -> DynamicFrame:
        wanted = self._paths(paths)
        outermost = (path for path in wanted if not any(path[:size] in wanted for size in range(1, len(path))))
        return self.derived(self._frame.select(*columns.nested((path, column(*path)) for path in outermost)))

    def drop_fields(self, paths: Sequence[str], *_: Any, **__: Any) -> DynamicFrame:
        frame = self._frame
        for path in self._paths(paths):
            frame = columns.without_field(frame, path)
        return self.derived(frame)

    def rename_field(self, oldName: str, newName: str, *_: Any, **__: Any) -> DynamicFrame:
        old, new = columns.found(self._frame, oldName), columns.parts(newName)
        if old is None or old == new:
            return self
        if len(old) == len(new) == 1 and new[0] not in self._frame.columns:
            return self.derived(self._frame.withColumnRenamed(old[0], new[0]))
        return self.derived(columns.without_field(columns.with_field(self._frame, new, column(*old)), old))

    def drop_null_fields(self, *_: Any, **__: Any) -> DynamicFrame:
        names = [field.name for field in self._frame.schema if not isinstance(field.dataType, NullType)]
        counts = self._frame.select(F.count("*"), *(F.count(column(name)) for name in names)).collect()[0]
        kept = (name for name, filled in zip(names, counts[1:], strict=True) if filled or not counts[0])
        return self.derived(self._frame.select(*map(column, kept)))

    def join(
        self, paths1: Sequence[str], paths2: Sequence[str], frame2: DynamicFrame, *_: Any, **__: Any
    ) -> DynamicFrame:
        """An inner join. A column of the second frame whose name the first has too gains a leading dot."""
        if not (self._frame.columns and frame2._frame.columns):  # a source with nothing new
            return self.derived(self._frame.limit(0))
        taken = set(map(str.lower, self._frame.columns))
        names = {name: f".{name}" if name.lower() in taken else name for name in frame2._frame.columns}
        theirs = frame2._frame.select(*(column(name).alias(new) for name, new in names.items()))
        pairs = zip(self._keys(paths1), frame2._keys(paths2), strict=True)
        tests = [column(*one) == column(names[other[0]], *other[1:]) for one, other in pairs]
        return self.derived(self._frame.join(theirs, tests))

    def _keys(self, texts: str | Sequence[str]) -> Iterator[columns.Path]:
        for text in [texts] if isinstance(texts, str) else texts:
            if (path := columns.found(self._frame, text)) is None:
                raise UsageError(f"cannot join: there is {unknown('field', text, self._frame.columns)}")
            yield path

    def union(self, frame2: DynamicFrame, *_: Any, **__: Any) -> DynamicFrame:
        return self.derived(self._frame.unionByName(frame2._frame, allowMissingColumns=True))

    def resolveChoice(
        self,
        specs: Sequence[Sequence[str]] | None = None,
        choice: str = "",
        *_: Any,
        transformation_ctx: str = "",
        stageThreshold: int = 0,
        totalThreshold: int = 0,
        **__: Any,
    ) -> DynamicFrame:
        frame, casts = self._frame, []
        for text, action in specs or ():
            verb, _colon, kind = action.partition(":")
            if verb != "cast":
                raise NotSupportedError(f'the action "{action}" of ResolveChoice')
            if path := columns.found(frame, text):
                casts.append(Cast(text, column(*path), _cast(self._frame, path, kind)))
                frame = columns.with_field(frame, path, _cast(frame, path, kind))
        if choice:
            raise NotSupportedError(f'the choice "{choice}" of ResolveChoice')
        require_fit(
            f"ResolveChoice {transformation_ctx}".strip(), self._frame, casts, _least(stageThreshold, totalThreshold)
        )
        return self.derived(frame)


def _least(*thresholds: int) -> int:
    return min((each for each in thresholds if each > 0), default=0)


def _cast(frame: DataFrame, path: columns.Path | None, kind: str) -> Column:
    value, kind = column(*path) if path else F.lit(None).cast("string"), kind.strip().lower()
    if kind in _AS_THEY_ARE:
        return value
    held, kind = frame.select(value).schema[0].dataType, _TYPES.get(kind, kind)
    if isinstance(held, IntegralType) and kind == "timestamp":
        return F.timestamp_millis(value)
    # The one reads "2.0" as a whole number. The other does not wrap a number that is too large.
    return value.cast(kind) if isinstance(held, StringType) else value.try_cast(kind)


class DynamicFrameCollection(Partial):
    def __init__(
        self, dynamic_frames: Mapping[str, DynamicFrame] | Sequence[DynamicFrame], glue_ctx: Any = None
    ) -> None:
        if not isinstance(dynamic_frames, Mapping):
            dynamic_frames = {each.name: each for each in dynamic_frames}
        self._frames = dict(dynamic_frames)
        self.glue_ctx = glue_ctx

    def __getitem__(self, key: str) -> DynamicFrame:
        if key not in self._frames:
            raise UsageError(f"the collection has {unknown('frame', key, self._frames)}")
        return self._frames[key]

    def __len__(self) -> int:
        return len(self._frames)

    def select(self, key: str, transformation_ctx: str = "") -> DynamicFrame:
        return self[key]

    def keys(self) -> list[str]:
        return list(self._frames)

    def values(self) -> list[DynamicFrame]:
        return list(self._frames.values())
