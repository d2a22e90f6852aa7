"""`dqdl lsp`: a language server for rulesets, on standard input and output."""

from __future__ import annotations

import argparse

from dqdl.common.imports import needs_extra


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--stdio", action="store_true", help="the only transport; some editors pass this flag")


def run(arguments: argparse.Namespace) -> int:
    with needs_extra("console", "the language server"):
        from dqdl_console.language_server import language_server

    language_server().start_io()
    return 0
