"""A storage descriptor's SerDe as reading options, and back."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from catalog_adapter.catalog.errors import CatalogError
from dqdl.errors import SourceError
from dqdl.sources.options import ReadOptions

Shape = dict[str, Any]
"""A structure of Glue's API, as boto3 gives and takes it."""

HEADER_LINES = "skip.header.line.count"

_HIVE = "org.apache.hadoop.hive"
_TEXT = ("org.apache.hadoop.mapred.TextInputFormat", f"{_HIVE}.ql.io.HiveIgnoreKeyTextOutputFormat")
_PARQUET, _ORC, _AVRO = (f"{_HIVE}.ql.io.{name}" for name in ("parquet", "orc", "avro"))
_JSON = ("org.openx.data.jsonserde.JsonSerDe", *_TEXT)
# The SerDe, the input format and the output format.
_CLASSES = {
    "csv": (f"{_HIVE}.serde2.lazy.LazySimpleSerDe", *_TEXT),
    "json": _JSON,
    "jsonl": _JSON,
    "grok": ("com.amazonaws.glue.serde.GrokSerDe", *_TEXT),
    "parquet": (
        f"{_PARQUET}.serde.ParquetHiveSerDe",
        f"{_PARQUET}.MapredParquetInputFormat",
        f"{_PARQUET}.MapredParquetOutputFormat",
    ),
    "orc": (f"{_ORC}.OrcSerde", f"{_ORC}.OrcInputFormat", f"{_ORC}.OrcOutputFormat"),
    "avro": (
        f"{_HIVE}.serde2.avro.AvroSerDe",
        f"{_AVRO}.AvroContainerInputFormat",
        f"{_AVRO}.AvroContainerOutputFormat",
    ),
}
_FORMATS = {
    "lazysimpleserde": "csv",
    "opencsvserde": "csv",
    "jsonserde": "jsonl",
    "grokserde": "grok",
    "parquethiveserde": "parquet",
    "orcserde": "orc",
    "avroserde": "avro",
}
_CLASSIFICATIONS = ("csv", "json", "xml", "parquet", "orc", "avro")
_PASSED_ON = {
    "json_path": "jsonPath",
    "row_tag": "rowTag",
    "grok": "input.format",
    "grok_patterns": "input.grokCustomPatterns",
    "encoding": "serialization.encoding",
}


def settings_of(descriptor: Shape, parameters: Mapping[str, str]) -> dict[str, str]:
    """A setting may sit on the table, on its descriptor or on its SerDe."""
    return {**parameters, **descriptor.get("Parameters", {}), **descriptor.get("SerdeInfo", {}).get("Parameters", {})}


def read_options(descriptor: Shape, parameters: Mapping[str, str]) -> ReadOptions:
    """Raises CatalogError for a SerDe that no reader stands in for."""
    settings = settings_of(descriptor, parameters)
    serde = descriptor.get("SerdeInfo", {}).get("SerializationLibrary", "").rpartition(".")[2]
    classification = settings.get("classification", "").lower()
    if serde and serde.lower() not in _FORMATS:
        raise CatalogError(f"its SerDe, {serde}, is not supported")
    format = _FORMATS.get(serde.lower()) or (classification if classification in _CLASSIFICATIONS else None)
    options: Shape = {name: settings[key] for name, key in _PASSED_ON.items() if settings.get(key)}
    if format != "grok":
        options.pop("grok", None)
    try:
        if format == "csv":
            options |= _text_options(serde.lower(), settings)
        return ReadOptions(format, **options)
    except (ValueError, SourceError) as error:
        raise CatalogError(f"its SerDe's settings cannot be used: {error}") from None


def _text_options(serde: str, settings: Mapping[str, str]) -> Shape:
    """Quotes are honoured under either SerDe, where LazySimpleSerDe would let a quoted comma shift the columns."""
    lines = int(settings.get(HEADER_LINES) or 0)
    options: Shape = {"header": lines > 0, "skip_lines": max(0, lines - 1), "header_rows": 1 if lines else None}
    if footer := settings.get("skip.footer.line.count"):
        options["skip_footer"] = int(footer)
    if serde == "opencsvserde":
        quote, escape = _character(settings.get("quoteChar", '"')), _character(settings.get("escapeChar", "\\"))
        separator = _character(settings.get("separatorChar", ","))
        # Both \" and "" stand for a quote by default, and the reader finds which the file uses.
        return options | {"separator": separator, "quote": quote, "escape": None if escape in ("\\", quote) else escape}
    if not serde:
        return options | {"separator": settings.get("delimiter")}
    separator = settings.get("field.delim") or settings.get("serialization.format") or "\x01"
    separator = chr(int(separator)) if separator.isdigit() else _character(separator)
    return options | {"separator": separator, "null_values": (settings.get("serialization.null.format", "\\N"),)}


def _character(written: str) -> str:
    return "\t" if written == "\\t" else written


def storage_format(format: str, options: ReadOptions, parameters: Mapping[str, str]) -> Shape:
    """The fields of a descriptor that tell other engines how to read the files."""
    settings = {key: value for name, key in _PASSED_ON.items() if (value := getattr(options, name))}
    if format == "csv":
        settings["field.delim"] = options.separator or parameters.get("delimiter", ",")
        if options.header is not None:
            settings[HEADER_LINES] = str((options.skip_lines or 0) + options.header * (options.header_rows or 1))
        if options.null_values:
            settings["serialization.null.format"] = options.null_values[0]
    if format not in _CLASSES:
        return {"SerdeInfo": {"Parameters": settings}}
    serde, reader, writer = _CLASSES[format]
    serde_info = {"SerializationLibrary": serde, "Parameters": settings}
    return {"InputFormat": reader, "OutputFormat": writer, "SerdeInfo": serde_info}
