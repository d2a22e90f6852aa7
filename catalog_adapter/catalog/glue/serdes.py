"""A storage descriptor's SerDe as reading options, and back."""

from __future__ import annotations

import re
from collections.abc import Mapping
from typing import Any

from catalog_adapter.catalog.errors import CatalogError
from catalog_adapter.catalog.records import Binding
from dqdl.errors import SourceError
from dqdl.sources.options import ReadOptions

Shape = dict[str, Any]
"""A structure of Glue's API, as boto3 gives and takes it."""

HEADER_LINES, FOOTER_LINES = "skip.header.line.count", "skip.footer.line.count"
SPARK_FORMAT = "spark.sql.sources.provider"
OPEN_CSV = "org.apache.hadoop.hive.serde2.OpenCSVSerde"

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
_SPARK_CSV = {"separator": "sep", "quote": "quote", "escape": "escape", "encoding": "encoding"}
_NO_CHARACTER = "\0"
_LINE_ENDS = ("\n", "\r\n", "\\n", "10")
# Settings that change the rows and that no reader follows, each with the values that are harmless.
_UNSUPPORTED_IN_HIVE = {
    "line.delim": _LINE_ENDS,
    "textinputformat.record.delimiter": _LINE_ENDS,
    "serialization.last.column.takes.rest": ("false",),
    "serialization.escape.crlf": ("false",),
}
_UNSUPPORTED_IN_SPARK = {
    "linesep": _LINE_ENDS,
    "comment": (_NO_CHARACTER,),
    "ignoretrailingwhitespace": ("false",),
    "emptyvalue": (),
    "nanvalue": ("nan",),
    "positiveinf": ("inf", "infinity"),
    "negativeinf": ("-inf", "-infinity"),
    "locale": ("en-us",),
    "timezone": ("utc", "gmt", "z"),
    "pathglobfilter": ("*",),
    "modifiedbefore": (),
    "modifiedafter": (),
}


def settings_of(descriptor: Shape, parameters: Mapping[str, str]) -> dict[str, str]:
    """Return all settings. As in Athena, the table's win over the SerDe's; the descriptor's count only failing both."""
    return {**descriptor.get("Parameters", {}), **descriptor.get("SerdeInfo", {}).get("Parameters", {}), **parameters}


def serde_of(descriptor: Shape) -> str:
    return str(descriptor.get("SerdeInfo", {}).get("SerializationLibrary", ""))


def read_options(descriptor: Shape, parameters: Mapping[str, str]) -> ReadOptions:
    """Return the reading options of a SerDe. Raises CatalogError if it, or a setting of it, is not supported."""
    settings = settings_of(descriptor, parameters)
    try:
        if settings.get(SPARK_FORMAT, "").lower() in ("csv", "json", "parquet", "orc", "avro"):
            return _spark_options({key.lower(): value for key, value in settings.items()})
        return _hive_options(serde_of(descriptor).rpartition(".")[2], settings)
    except (ValueError, SourceError) as error:
        raise CatalogError(f"its SerDe's settings cannot be used: {error}") from None


def _hive_options(serde: str, settings: Mapping[str, str]) -> ReadOptions:
    classification = settings.get("classification", "").lower()
    if serde and serde.lower() not in _FORMATS:
        raise CatalogError(f"its SerDe, {serde}, is not supported")
    format = _FORMATS.get(serde.lower()) or (classification if classification in _CLASSIFICATIONS else None)
    options: Shape = {name: settings[key] for name, key in _PASSED_ON.items() if settings.get(key)}
    if format != "grok":
        options.pop("grok", None)
    if format in ("csv", "jsonl", "grok"):
        _refuse_unsupported(settings, _UNSUPPORTED_IN_HIVE)
        options["date_order"] = _date_order(settings.get("timestamp.formats", "").split(","))
    if format == "jsonl" and settings.get("case.insensitive", "").lower() == "false":
        options["exact_case"] = True
    if format == "csv":
        options |= _text_options(serde.lower(), settings)
    elif format in ("jsonl", "grok"):
        _refuse_unsupported(settings, dict.fromkeys((HEADER_LINES, FOOTER_LINES), ("0",)))
    return ReadOptions(format, **options)


def _refuse_unsupported(settings: Mapping[str, str], harmless: Mapping[str, tuple[str, ...]]) -> None:
    for key, values in harmless.items():
        if settings.get(key) and settings[key].lower() not in values:
            raise CatalogError(f"its setting {key} = {settings[key]!r} is not supported")


def _date_order(patterns: list[str]) -> str | None:
    """Return the order in Java's patterns, unless it is that of ISO dates, which are read in any case."""
    orders = {"".join(dict.fromkeys(re.findall("[yMd]", re.sub("'.*?'", "", each)))).lower() for each in patterns}
    if len(others := orders - {"", "ymd"}) > 1:
        raise ValueError("its date formats differ in their order")
    return next(iter(others), None)


def _text_options(serde: str, settings: Mapping[str, str]) -> Shape:
    lines = int(settings.get(HEADER_LINES) or 0)
    options: Shape = {"header": lines > 0, "skip_lines": max(0, lines - 1), "header_rows": 1 if lines else None}
    options["skip_footer"] = int(settings.get(FOOTER_LINES) or 0)
    if not serde:
        return options | {"separator": settings.get("delimiter")}
    options["skip_spaces"] = False
    if serde == "opencsvserde":
        quote, escape = _character(settings.get("quoteChar", '"')), _character(settings.get("escapeChar", '"'))
        separator = _character(settings.get("separatorChar", ","))
        # Both \" and "" stand for a quote by default, and the reader finds which the file uses.
        return options | {"separator": separator, "quote": quote, "escape": None if escape == quote else escape}
    separator = _byte(settings.get("field.delim") or settings.get("serialization.format") or "\x01")
    escape = _byte(settings["escape.delim"] or "\\") if "escape.delim" in settings else ""
    null = settings.get("serialization.null.format", "\\N")
    return options | {"separator": separator, "quote": "", "escape": escape, "null_values": (null,)}


def _spark_options(settings: Mapping[str, str]) -> ReadOptions:
    """Return the options of a table that Spark made, whose SerDe is unused. The settings' names are in lower case."""
    _refuse_unsupported(settings, _UNSUPPORTED_IN_SPARK)
    format = settings[SPARK_FORMAT].lower()
    if format not in ("csv", "json"):
        return ReadOptions(format)
    options: Shape = {
        "encoding": settings.get("encoding") or settings.get("charset"),
        "date_order": _date_order([settings.get(key, "") for key in ("dateformat", "timestampformat")]),
    }
    if format == "json":
        return ReadOptions(format if settings.get("multiline", "").lower() == "true" else "jsonl", **options)
    has_header, quote = settings.get("header", "").lower() == "true", _character(settings.get("quote", '"'))
    escape = _character(settings["escape"]) if "escape" in settings else None
    return ReadOptions(
        format,
        _character(settings.get("sep") or settings.get("delimiter") or ","),
        header=has_header,
        header_rows=1 if has_header else None,
        skip_lines=0,
        skip_footer=0,
        quote=quote,
        escape="" if escape == quote else escape,
        skip_spaces=settings.get("ignoreleadingwhitespace", "").lower() == "true",
        null_values=(settings["nullvalue"],) if settings.get("nullvalue") else (),
        **options,
    )


def _character(written: str) -> str:
    return {"\\t": "\t", _NO_CHARACTER: "", "\\u0000": ""}.get(written, written)


def _byte(written: str) -> str:
    """Return the character of a LazySimpleSerDe setting, in which digits are a character's code."""
    return chr(int(written)) if written.isdigit() else _character(written)


def binding(format: str, settings: Mapping[str, str]) -> Binding:
    def says(key: str, value: str) -> bool:
        return settings.get(key, "").lower() == value

    is_json = format in ("json", "jsonl")
    return Binding(
        by_position=format == "csv" or says(f"{format}.column.index.access", "true"),
        exact_case=is_json and says("case.insensitive", "false"),
        dots_as_underscores=is_json and says("dots.in.keys", "true"),
    )


def json_keys(settings: Mapping[str, str]) -> dict[str, str]:
    """Return the key that OpenX's `mapping.COLUMN` gives each column, whose name is in lower case."""
    return {
        key.removeprefix("mapping.").lower(): value for key, value in settings.items() if key.startswith("mapping.")
    }


def storage_format(format: str, options: ReadOptions, parameters: Mapping[str, str]) -> Shape:
    """Return the fields of a descriptor that tell other engines how to read the files."""
    if format == "csv" and SPARK_FORMAT in parameters:
        return {"SerdeInfo": {"Parameters": _spark_settings(options)}}
    settings = {key: value for name, key in _PASSED_ON.items() if (value := getattr(options, name))}
    if format not in _CLASSES:
        return {"SerdeInfo": {"Parameters": settings}}
    serde, reader, writer = _CLASSES[format]
    if format == "csv":
        settings |= _text_settings(options, options.separator or parameters.get("delimiter", ","))
        serde = OPEN_CSV if options.quote else serde
    serde_info = {"SerializationLibrary": serde, "Parameters": settings}
    return {"InputFormat": reader, "OutputFormat": writer, "SerdeInfo": serde_info}


def _text_settings(options: ReadOptions, separator: str) -> dict[str, str]:
    settings: dict[str, str | None] = {FOOTER_LINES: None if options.skip_footer is None else str(options.skip_footer)}
    if options.header is not None:
        settings[HEADER_LINES] = str((options.skip_lines or 0) + options.header * (options.header_rows or 1))
    if options.quote:
        escape = _NO_CHARACTER if options.escape == "" else options.escape
        settings |= {"separatorChar": separator, "quoteChar": options.quote, "escapeChar": escape}
    else:
        null = next(iter(options.null_values), None)
        settings |= {
            "field.delim": separator,
            "escape.delim": options.escape or None,
            "serialization.null.format": null,
        }
    return {key: value for key, value in settings.items() if value is not None}


def _spark_settings(options: ReadOptions) -> dict[str, str]:
    settings = {key: getattr(options, name) for name, key in _SPARK_CSV.items()}
    settings |= {"header": str(bool(options.header)).lower(), "nullValue": next(iter(options.null_values), None)}
    return {key: value for key, value in settings.items() if value is not None}


def stored_type(hive_type: str, serde: str) -> str:
    """Return the type to declare for a SerDe. OpenCSVSerde needs strings for dates, times and nested values."""
    is_unreadable = serde == OPEN_CSV and re.match("date|timestamp|binary|void|array|map|struct", hive_type.lower())
    return "string" if is_unreadable else hive_type
