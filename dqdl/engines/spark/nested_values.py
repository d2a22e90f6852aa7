"""Values inside structs, arrays and maps."""

from __future__ import annotations

from collections.abc import Callable

from pyspark.sql import types as st

from dqdl.engines.spark.literals import text


def holds(held: st.DataType, is_wanted: Callable[[st.DataType], bool]) -> bool:
    """Whether the type is wanted, or has such a one inside."""
    match held:
        case st.StructType():
            inside = [field.dataType for field in held.fields]
        case st.ArrayType():
            inside = [held.elementType]
        case st.MapType():
            inside = [held.keyType, held.valueType]
        case _:
            inside = []
    return is_wanted(held) or any(holds(each, is_wanted) for each in inside)


def fields_of(value: str, held: st.StructType) -> list[str]:
    """By position, since their own names may differ only in case."""
    return [f"CAST({value} AS {_ddl(held)}).f{at}" for at in range(len(held))]


def comparable(value: str, held: st.DataType) -> str:
    """Spark cannot group or sort by a map or a variant, nor by anything that has one inside."""
    if not holds(held, lambda each: each.typeName() in ("map", "variant")):
        return value
    match held:
        case st.StructType():
            inside = (
                f"{text(each.name)}, {comparable(field, each.dataType)}"
                for field, each in zip(fields_of(value, held), held.fields, strict=True)
            )
            return f"IF({value} IS NULL, NULL, named_struct({', '.join(inside)}))"
        case st.ArrayType():
            return f"transform({value}, item -> {comparable('item', held.elementType)})"
        case st.MapType():
            entry = st.StructType().add("key", held.keyType).add("value", held.valueType)
            return comparable(f"map_entries({value})", st.ArrayType(entry))
    return f"to_json({value}, map('timeZone', 'UTC'))"


def _ddl(held: st.DataType) -> str:
    match held:
        case st.StructType():
            return f"STRUCT<{','.join(f'f{at}:{_ddl(each.dataType)}' for at, each in enumerate(held.fields))}>"
        case st.ArrayType():
            return f"ARRAY<{_ddl(held.elementType)}>"
        case st.MapType():
            return f"MAP<{_ddl(held.keyType)},{_ddl(held.valueType)}>"
    return "TIMESTAMP_LTZ" if isinstance(held, st.TimestampType) else held.simpleString()
