"""Changes to what Glue holds. It replaces whatever an update leaves out, so each starts from the stored shape."""

from __future__ import annotations

from collections.abc import Sequence

from catalog_adapter.catalog.glue.conversions import table_input, table_record
from catalog_adapter.catalog.glue.serdes import Shape
from catalog_adapter.catalog.records import TableRecord

_COLUMN_LISTS = ("Columns", "PartitionKeys")
_INHERITED = ("Columns", "InputFormat", "OutputFormat", "SerdeInfo", "Parameters")


def updated_table(stored: Shape, current: TableRecord, table: TableRecord) -> Shape:
    """Return the stored TableInput with only the changes from `current` to `table`."""
    before, after = table_input(current), table_input(table)
    patched = _patched(stored, before, after)
    if table_record(patched | {"DatabaseName": table.name.database}).options == table.options:
        return patched
    # The stored SerDe is of another class than the options call for, so its settings have other names.
    descriptor, serde = patched["StorageDescriptor"], after["StorageDescriptor"]["SerdeInfo"]
    return patched | {"StorageDescriptor": descriptor | {"SerdeInfo": merged(descriptor.get("SerdeInfo", {}), serde)}}


def followed_descriptor(own: Shape, before: Shape, after: Shape) -> Shape:
    """Return a partition's descriptor, changed as its table's was in each part that the two shared."""
    shared = (key for key in _INHERITED if key in after and own.get(key) == before.get(key))
    return own | {key: after[key] for key in shared}


def merged(stored: Shape, new: Shape) -> Shape:
    """Return `stored` with all that `new` says, at any depth. A SerDe's settings mean nothing to another SerDe."""
    if stored.get("SerializationLibrary") != new.get("SerializationLibrary", stored.get("SerializationLibrary")):
        return stored | new
    return _patched(stored, {}, new)


def _patched(stored: Shape, before: Shape, after: Shape) -> Shape:
    patched = {key: value for key, value in stored.items() if key in after or key not in before}
    for key, value in after.items():
        if value == before.get(key):
            continue
        if key in _COLUMN_LISTS and isinstance(value, list):
            patched[key] = _patched_columns(stored.get(key, []), before.get(key, []), value)
        else:
            is_nested = isinstance(value, dict)
            patched[key] = _patched(stored.get(key, {}), before.get(key, {}), value) if is_nested else value
    return patched


def _patched_columns(stored: Sequence[Shape], before: Sequence[Shape], after: Sequence[Shape]) -> list[Shape]:
    """Apply our edits to Glue's columns. Each is matched by its name or, if renamed, by the name that it replaced."""
    held, known, wanted = ({each["Name"].lower(): each for each in columns} for columns in (stored, before, after))
    renamed = {new: old for new, old in zip(wanted, held, strict=False) if new not in held and old not in wanted}
    names = (renamed.get(name, name) for name in wanted)
    return [_patched(held.get(old, {}), known.get(old, {}), new) for old, new in zip(names, after, strict=True)]
