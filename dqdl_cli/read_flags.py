"""The flags that say how data is read, for every command that takes DATA."""

from __future__ import annotations

import argparse
from dataclasses import fields
from typing import TYPE_CHECKING, Any, NoReturn, get_args

from dqdl.common.options import flag_name
from dqdl.errors import SourceError
from dqdl.sources.options import DateOrder, RaggedRows, ReadOptions

if TYPE_CHECKING:
    pass

_CHARACTER_NAMES = {"tab": "\t", "\\t": "\t", "space": " ", "comma": ",", "semicolon": ";", "pipe": "|", "none": ""}
_DESTINATION = "read_{}"  # apart from a command's own flags, such as the --format of its output


def _character(written: str) -> str:
    return _CHARACTER_NAMES.get(written, written)


_SWITCH: dict[str, Any] = {"action": argparse.BooleanOptionalAction}
_CHARACTER: dict[str, Any] = {"type": _character, "metavar": "CHAR"}
_COUNT: dict[str, Any] = {"type": int, "metavar": "N"}
_FLAGS: dict[str, tuple[str, dict[str, Any]]] = {
    "format": ("the data's format, such as csv, parquet or jsonl", {"metavar": "FORMAT"}),
    "encoding": ("the text's encoding, such as utf-8 or cp1252", {"metavar": "NAME"}),
    "separator": ("the character between fields, or tab or space", _CHARACTER),
    "quote": ("the character round a field that holds separators, or none", _CHARACTER),
    "escape": ("the character before a quote inside quotes, or none if the quote is doubled", _CHARACTER),
    "skip_spaces": ("whether spaces after a separator are padding", _SWITCH),
    "exact_case": ("whether names that differ only in case are different columns", _SWITCH),
    "skip_lines": ("the number of lines above the table", _COUNT),
    "header": ("whether the table starts with column names", _SWITCH),
    "header_rows": ("the number of rows that the header takes, units included", _COUNT),
    "skip_footer": ("the number of lines below the table, not counting blank ones", _COUNT),
    "ragged_rows": ("what to do with a row of the wrong length", {"choices": get_args(RaggedRows)}),
    "decimal_comma": ("whether 1,234 is a little over one", _SWITCH),
    "date_order": ("the order of day, month and year in 01/02/03", {"choices": get_args(DateOrder)}),
    "null_values": ("a word that means null, such as NA; may be repeated", {"action": "append", "metavar": "WORD"}),
    "sheet": ("the sheet of a workbook", {"metavar": "NAME"}),
    "json_path": ("where the records are in a JSON document", {"metavar": "PATH"}),
    "row_tag": ("the XML element that is a row", {"metavar": "TAG"}),
    "grok": ("the grok pattern of a log line", {"metavar": "PATTERN"}),
    "grok_patterns": ("further named patterns for --grok", {"metavar": "PATTERNS"}),
}


def add_arguments(parser: argparse.ArgumentParser, *, types: bool = False) -> None:
    """Add the reading flags: with `types` for a command that reads rows, as against one that keeps the options."""
    group = parser.add_argument_group("reading the data", "Each is found from the data unless you give it.")
    for name, (description, settings) in _FLAGS.items():
        group.add_argument(f"--{flag_name(name)}", dest=_DESTINATION.format(name), help=description, **settings)
    if types:
        group.add_argument(
            "--type",
            dest=_DESTINATION.format("types"),
            action="append",
            metavar="COLUMN=TYPE",
            help="a column's type, such as zip=string or total=double; may be repeated",
        )


def options(arguments: argparse.Namespace) -> dict[str, Any]:
    """The options that were given, as keywords for `read`."""
    given = {field.name: getattr(arguments, _DESTINATION.format(field.name)) for field in fields(ReadOptions)}
    if types := getattr(arguments, _DESTINATION.format("types"), None):
        given["types"] = _types(types)
    return {name: tuple(v) if isinstance(v, list) else v for name, v in given.items() if v is not None}


def _types(written: list[str]) -> dict[str, str]:
    types: dict[str, str] = {}
    for each in written:
        name, _, type_name = each.rpartition("=")
        if not (name and type_name):
            raise SourceError(f'--type takes COLUMN=TYPE, such as zip=string, not "{each}"')
        if types.setdefault(name, type_name) != type_name:
            raise SourceError(f'--type gives "{name}" two types')
    return types


def add_reference_arguments(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("reference tables")
    group.add_argument(
        "--ref", action="append", default=[], metavar="ALIAS=DATA", help="a table that rules name; may be repeated"
    )
    group.add_argument(
        "--ref-option",
        action="append",
        default=[],
        metavar="ALIAS.FLAG[=VALUE]",
        help="a reading flag for one reference, such as customers.no-header or customers.date-order=dmy",
    )


def given_references(arguments: argparse.Namespace) -> dict[str, tuple[str, dict[str, Any]]]:
    """Return the location of each `--ref`, with its own reading options alone."""
    locations: dict[str, str] = {}
    for reference in arguments.ref:
        alias, _, location = reference.partition("=")
        if not alias.replace("-", "_").replace(".", "_").isidentifier() or not location:
            raise SourceError("--ref takes ALIAS=DATA, such as customers=customers.csv")  # DATA may hold a password
        if alias in locations:
            raise SourceError(f'--ref names "{alias}" twice')
        locations[alias] = location
    flags: dict[str, list[str]] = {alias: [] for alias in locations}
    for option in arguments.ref_option:
        target, equals, value = option.partition("=")
        alias, _, flag = target.rpartition(".")
        if alias not in flags:
            raise SourceError(f'--ref-option takes ALIAS.FLAG[=VALUE] with the alias of a --ref, not "{target}"')
        flags[alias].append(f"--{flag.replace('_', '-')}{equals}{value}")
    parser = _ReferenceParser(add_help=False, allow_abbrev=False)
    add_arguments(parser, types=True)
    return {alias: (location, options(parser.parse_args(flags[alias]))) for alias, location in locations.items()}


class _ReferenceParser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise SourceError(f"--ref-option: {message}")
