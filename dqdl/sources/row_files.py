"""Streams rows to a file."""

from __future__ import annotations

import io
import json
from collections.abc import Collection, Iterable, Mapping
from pathlib import Path

import polars as pl
from polars.datatypes import unpack_dtypes

from dqdl.common.display import FORMULA, inert
from dqdl.errors import UsageError
from dqdl.frames.columns import column, json_text
from dqdl.frames.nested import children
from dqdl.sources.inference.detectors import PADDING
from dqdl.storage import destinations
from dqdl.storage.temporary import draft_of
from dqdl.vocabulary.table import TableInfo

_JSON_NUMBER = r"^-?(?:0|[1-9][0-9]*)(?:\.[0-9]+)?(?:[eE][+-]?[0-9]+)?$"
_SUFFIXES = (".parquet", ".csv", ".jsonl", ".ndjson")


def require_destination(path: Path, sources: Collection[TableInfo]) -> None:
    if path.suffix.lower() not in _SUFFIXES:
        raise UsageError(f"cannot tell how to write {path}: its name must end in .parquet, .csv or .jsonl")
    destinations.require_destination(path, (place for source in sources for place in source.places))


def write(frame: pl.LazyFrame, path: Path, coded_lists: Collection[str] = ()) -> None:
    """Write the rows. The `coded_lists` are lists of text that may come as codes, and are read back as text."""
    path, columns = path.resolve(), frame.collect_schema().items()
    for name, dtype in columns if path.suffix.lower() != ".parquet" else ():
        if dtype.is_nested() and pl.Binary in unpack_dtypes(dtype):
            raise UsageError(f'column "{name}" has bytes nested in it, which only a .parquet file can hold')
    with draft_of(path) as draft:
        match path.suffix.lower():
            case ".parquet":
                # Parquet stores both alike. Only the Arrow schema beside them would tell them apart.
                plain = frame.clear().cast(dict.fromkeys(coded_lists, pl.List(pl.String)))
                plain.sink_parquet(outline := io.BytesIO())
                schema = pl.read_parquet_metadata(outline.getvalue())
                # Statistics of the lists' many items would take a third of their time.
                frame.sink_parquet(draft, compression_level=1, statistics=False, metadata=schema)
            case ".csv":
                for_spreadsheets(frame).sink_csv(draft)
            case _:
                lines = frame.select(json_object(frame.collect_schema()))
                lines.sink_csv(draft, include_header=False, quote_style="never")


def json_object(schema: Mapping[str, pl.DataType], numbers: Collection[str] = ()) -> pl.Expr:
    """Return these columns as a line of JSON Lines. The `numbers` are columns of text that spell numbers."""
    return _object(
        (name, _json_number(column(name)) if name in numbers else _as_json(column(name), dtype))
        for name, dtype in schema.items()
    )


def _json_number(text: pl.Expr) -> pl.Expr:
    """Keep a number's digits. JSON has no plus, so `+49301`, which may be a code, becomes a string."""
    return text.map_batches(_json_numbers, pl.String, is_elementwise=True)


def _json_numbers(texts: pl.Series) -> pl.Series:
    """Spell a batch of numbers for JSON. Nearly always one search shows that none needs mending."""
    if texts.str.contains(_JSON_NUMBER).all():
        return texts.fill_null("null")
    bare = texts.str.strip_chars(PADDING)
    mended = bare.str.replace(r"^\+", "").str.replace(r"^(-?)\.", "${1}0.").str.replace(r"\.($|[eE])", "${1}")
    mended = mended.str.replace(r"^(-?)0+([0-9])", "${1}${2}")
    is_string = bare.str.contains(r"^\+[0-9]+$|^[+-]?[A-Za-z]")
    spelled = pl.when(is_string).then('"' + bare + '"').when(bare != "").then(mended).otherwise(pl.lit("null"))
    return pl.select(spelled).to_series()


def _object(fields: Iterable[tuple[str, pl.Expr]]) -> pl.Expr:
    texts = (json.dumps(name, ensure_ascii=False) + ":" + text for name, text in fields)
    return "{" + pl.concat_str(texts, separator=",") + "}"


def has_floats(dtype: pl.DataType) -> bool:
    return dtype.is_float() or any(map(has_floats, children(dtype)))


def _as_json(value: pl.Expr, dtype: pl.DataType) -> pl.Expr:
    """Polars would write NaN and the infinities as null; at any depth they become strings, as in our JSON output."""
    if not has_floats(dtype):
        return json_text(value.bin.encode("hex") if dtype == pl.Binary else value)
    if dtype.is_float():
        spelled = '"' + value.cast(pl.String).str.replace("inf", "Infinity") + '"'
        return pl.when(~value.is_finite()).then(spelled).otherwise(json_text(value))
    inner = children(dtype)
    if isinstance(dtype, pl.Struct):
        numbered = value.struct.rename_fields(list(map(str, range(len(inner)))))
        parts = (_as_json(numbered.struct.field(str(at)), each) for at, each in enumerate(inner))
        text = _object(zip(dtype.to_schema(), parts, strict=True))
    elif isinstance(dtype, pl.Map):
        key, item = (pl.element().struct.field(name) for name in ("key", "value"))
        entry = json_text(key.cast(pl.String)) + ":" + _as_json(item, inner[1])
        text = "{" + value.map.entries().list.eval(entry).list.join(",") + "}"
    else:
        text = "[" + value.cast(pl.List(inner[0])).list.eval(_as_json(pl.element(), inner[0])).list.join(",") + "]"
    return pl.when(value.is_not_null()).then(text).otherwise(pl.lit("null"))


def for_spreadsheets(frame: pl.LazyFrame) -> pl.LazyFrame:
    """Return the rows flat, and with no text that a spreadsheet would run as a formula."""
    return frame.select(_inert(name, dtype).alias(inert(name)) for name, dtype in frame.collect_schema().items())


def flat(name: str, dtype: pl.DataType) -> pl.Expr:
    """Return the column as CSV can hold it."""
    value = column(name)
    if dtype.is_nested():
        return pl.when(value.is_not_null()).then(_as_json(value, dtype)).alias(name)
    if dtype == pl.Binary:
        return value.bin.encode("hex")
    return value.dt.to_string() if dtype == pl.Duration else value


def _inert(name: str, dtype: pl.DataType) -> pl.Expr:
    if dtype not in (pl.String, pl.Categorical, pl.Enum):
        return flat(name, dtype)
    text = column(name).cast(pl.String)
    return pl.when(text.str.contains(FORMULA)).then("'" + text).otherwise(text)
