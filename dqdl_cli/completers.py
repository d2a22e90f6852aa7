"""What a shell is offered at Tab: commands, flags, files, and the names in the workspace's catalog."""

from __future__ import annotations

import argparse
import os
from typing import Any

import argcomplete
from argcomplete.completers import FilesCompleter

from dqdl.errors import DqdlError


def complete(parser: argparse.ArgumentParser) -> None:
    """Prints the choices and exits."""
    argcomplete.autocomplete(parser, always_complete_options=False, default_completer=_choices)  # type: ignore[arg-type]


def _choices(prefix: str, action: argparse.Action, parsed_args: argparse.Namespace, **others: Any) -> list[str]:
    kind = str(action.metavar)
    if kind.startswith("DATABASE"):
        return _catalog_names(parsed_args, of_tables=kind != "DATABASE")
    files = list(FilesCompleter()(prefix, action=action, parsed_args=parsed_args, **others))
    return files + _catalog_names(parsed_args, of_tables=True) if kind == "DATA" and "/" not in prefix else files


def _catalog_names(arguments: argparse.Namespace, *, of_tables: bool) -> list[str]:
    """Glue is not asked, since a key press must not wait for the network."""
    from catalog_adapter.catalog.selection import is_in_use, open_catalog

    kind = getattr(arguments, "catalog", None) or os.environ.get("DQDL_CATALOG") or "embedded"
    if kind != "embedded" or not is_in_use(kind):
        return []
    try:
        catalog = open_catalog(kind)
        databases = [each.name for each in catalog.databases()]
        return [str(table.name) for each in databases for table in catalog.tables(each)] if of_tables else databases
    except DqdlError:  # the command will tell of it
        return []
