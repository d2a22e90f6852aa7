"""Names in the files that Hive takes for one column: `userId` and `userid`, or ORC's `_col0` and the first name."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from functools import partial

import polars as pl

from catalog_adapter.catalog.records import Binding, Column
from dqdl.common.names import listed
from dqdl.errors import SourceError
from dqdl.frames.columns import column
from dqdl.sources.table import Table
from dqdl.sources.union import stack
from dqdl.storage.failures import reading

_UNNAMED = re.compile(r"_col(\d+)")


def with_variants_joined(table: Table, columns: Sequence[Column], binding: Binding) -> tuple[Table, list[Column]]:
    """Return the table with one column for each, and the catalog's columns with their names in that table.

    Names that have values in the same row are different columns. A table that declares only one of them is refused.
    """
    fold = partial(_folded, columns=columns, binding=binding, is_orc=table.options.format == "orc")
    wanted = _grouped((each.source or each.name for each in columns), fold)
    sources: dict[str, str | None] = {}
    for folded, names in _grouped(table.columns, fold).items():
        known = wanted.get(folded, [])
        if len(names) > 1 and _overlap(table, names):
            if len(known) == 1 and any(each.declared for each in columns if known[0] == (each.source or each.name)):
                raise SourceError(f"{table.name} has rows with both of {listed(names)}, which are one column in it")
            continue
        if len(names) > 1:
            table = _joined(table, names)
        if known and (len(known) == 1 or len(names) > 1):
            sources |= {known[0]: names[0], **dict.fromkeys(known[1:])}
    for name, dtype in table.stored_schema.items():
        if dtype == pl.Struct and not binding.exact_case and _has_variants(dtype):
            table = table.with_columns({name: _with_fields_joined(column(name), dtype)})
    return table, [found for each in columns if (found := _tied(each, sources, table, binding))]


def _folded(name: str, columns: Sequence[Column], binding: Binding, *, is_orc: bool) -> str:
    if is_orc and (unnamed := _UNNAMED.fullmatch(name)) and int(unnamed[1]) < len(columns):
        placed = columns[int(unnamed[1])]
        name = placed.source or placed.name
    name = name.replace(".", "_") if binding.dots_as_underscores else name
    return name if binding.exact_case else name.lower()


def _grouped(names: Iterable[str], fold: Callable[[str], str]) -> dict[str, list[str]]:
    groups = defaultdict(list)
    for name in names:
        groups[fold(name)].append(name)
    return groups


def _tied(each: Column, sources: dict[str, str | None], table: Table, binding: Binding) -> Column | None:
    """Return the column with its name in the data, or None if it is not to be looked for."""
    name = each.source or each.name
    if name in sources:
        return each if sources[name] == name else each._replace(source=sources[name]) if sources[name] else None
    return None if binding.exact_case and name not in table.stored_schema else each


def _overlap(table: Table, names: Sequence[str]) -> bool:
    with reading(table.name):
        return any(table.map_rows(names, partial(_has_several, names)))


def _has_several(names: Sequence[str], rows: pl.LazyFrame, first_row: int) -> bool:
    filled = pl.sum_horizontal(column(name).is_not_null() for name in names)
    return bool(rows.select((filled > 1).any()).collect(engine="streaming").item())


def _joined(table: Table, names: Sequence[str]) -> Table:
    """Return the table with the values of all these columns under the first name."""
    first, *others = names
    dtypes = {table.stored_schema[name] for name in names} - {pl.Null()}
    with reading(table.name):
        common = stack([table.frame.select(column(name).alias(first)) for name in names]).collect_schema()[first]
    if len(dtypes) > 1 and not common.is_numeric():
        raise SourceError(f"{table.name} holds values of different types in {listed(names)}, which are one column")
    table = table.with_columns({first: pl.coalesce(column(name).cast(common) for name in names)})
    mixed = table.mixed_columns.union([first] if table.mixed_columns.intersection(names) else [])
    return replace(
        table,
        frame=table.frame.drop(pl.selectors.by_name(others)),
        text_columns=table.text_columns.difference(others),
        mixed_columns=mixed.difference(others),
        notes=(*table.notes, f"read as one column: {listed(names)}"),
    )


def _has_variants(dtype: pl.DataType) -> bool:
    if not isinstance(dtype, pl.Struct):
        return False
    fields = pl.Schema(dtype.to_schema())
    return len(_grouped(fields, str.lower)) < len(fields) or any(map(_has_variants, fields.values()))


def _with_fields_joined(value: pl.Expr, dtype: pl.DataType) -> pl.Expr:
    """Fill each field's nulls from the fields that differ from it only in case. All of them stay."""
    if not (isinstance(dtype, pl.Struct) and _has_variants(dtype)):
        return value
    types = pl.Schema(dtype.to_schema())
    numbered = value.struct.rename_fields(list(map(str, range(len(types)))))  # a name could be taken for a pattern
    own = {name: _with_fields_joined(numbered.struct.field(str(at)), types[name]) for at, name in enumerate(types)}
    alike = _grouped(types, str.lower)
    fields = (
        pl.coalesce(own[name], *(own[other] for other in alike[name.lower()] if types[other] == types[name])).alias(
            name
        )
        for name in types
    )
    return pl.when(value.is_not_null()).then(pl.struct(fields))
