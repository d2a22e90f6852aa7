"""Glue's paths to fields, where a dot leads into a struct unless it is in backticks."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F
from pyspark.sql.types import ArrayType, DataType, MapType, StructType

from catalog_adapter.glue_scripts.refusals import NotSupportedError
from dqdl.common.names import find_column

Path = tuple[str, ...]

_PART = re.compile(r"`((?:[^`]|``)*)`|([^.]+)")


def quoted(*path: str) -> str:
    return ".".join(f"`{name.replace('`', '``')}`" for name in path)


def column(*path: str) -> Column:
    return F.col(quoted(*path))


def parts(text: str) -> Path:
    return tuple(plain or ticked.replace("``", "`") for ticked, plain in _PART.findall(text))


def found(frame: DataFrame, text: str) -> Path | None:
    """Return the path as the frame spells it, or None if it has no such field."""
    if text in frame.columns:
        return (text,)
    held: DataType = frame.schema
    path = []
    for part in parts(text):
        if isinstance(held, ArrayType | MapType):
            raise NotSupportedError(f'the path "{text}", which leads into an array or a map,')
        if not isinstance(held, StructType) or (name := find_column(part, held.names)) is None:
            return None
        path.append(name)
        held = held[name].dataType
    return tuple(path) or None


def nested(values: Iterable[tuple[Path, Column]]) -> list[Column]:
    """Return columns that have each value at its path. Of two at one path, the later stays."""
    tree: dict[str, Any] = {}
    for path, value in values:
        level = tree
        for name in path[:-1]:
            level = level.setdefault(name, {})
        level[path[-1]] = value
    return _built(tree)


def _built(tree: Mapping[str, Any]) -> list[Column]:
    return [(F.struct(*_built(each)) if isinstance(each, dict) else each).alias(name) for name, each in tree.items()]


def with_field(frame: DataFrame, path: Sequence[str], value: Column) -> DataFrame:
    if not path[1:]:
        return frame.withColumn(path[0], value)
    holder = column(path[0]) if path[0] in frame.columns else F.struct()
    return frame.withColumn(path[0], holder.withField(quoted(*path[1:]), value))


def without_field(frame: DataFrame, path: Path) -> DataFrame:
    if not path[1:]:
        return frame.select(*(column(name) for name in frame.columns if name != path[0]))
    if frame.select(column(*path[:-1])).schema[0].dataType.names == [path[-1]]:  # type: ignore[attr-defined]
        return without_field(frame, path[:-1])  # Spark has no struct without fields
    return frame.withColumn(path[0], column(path[0]).dropFields(quoted(*path[1:])))
