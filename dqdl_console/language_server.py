"""Serves `assistance` by the Language Server Protocol."""

from __future__ import annotations

import logging
import os
import re
import sys
from contextlib import suppress
from pathlib import Path
from typing import BinaryIO

from lsprotocol import types as lsp
from pygls.lsp.server import LanguageServer

from catalog_adapter.catalog import selection
from dqdl.common.version import VERSION
from dqdl.diagnostics import SourceText
from dqdl.errors import DqdlError
from dqdl_console import assistance

_KINDS = {
    "rule": lsp.CompletionItemKind.Function,
    "column": lsp.CompletionItemKind.Field,
    "word": lsp.CompletionItemKind.Keyword,
}
_SEVERITIES = {"error": lsp.DiagnosticSeverity.Error, "warning": lsp.DiagnosticSeverity.Warning}
_LINE_END = re.compile(r"\r\n?|\n")
_FIRST_COLUMN = re.compile(r'\b(?!CustomSql|File)[A-Z]\w+\s+"([^"\n]+)"')


class _Document:
    """Turns offsets into the editor's positions, which count in its own units, and back."""

    def __init__(self, server: LanguageServer, uri: str) -> None:
        document = server.workspace.get_text_document(uri)
        self.path, self._codec = Path(document.path), document.position_codec
        self.text = document.source if document.version is not None else ""  # or the library would read the disk
        self._source = SourceText(self.text)

    def range(self, start: int, end: int) -> lsp.Range:
        return lsp.Range(self._position(start), self._position(end))

    def _position(self, offset: int) -> lsp.Position:
        line, column = self._source.position(min(offset, len(self.text)))
        return lsp.Position(line - 1, self._codec.client_num_units(self._source.line(line)[: column - 1]))

    def offset(self, position: lsp.Position) -> int:
        starts = [0, *(found.end() for found in _LINE_END.finditer(self.text))]
        if position.line >= len(starts):
            return len(self.text)
        line = _LINE_END.split(self.text[starts[position.line] :], maxsplit=1)[0]
        within = self._codec.position_from_client_units([line], lsp.Position(0, position.character))
        return starts[position.line] + min(within.character, len(line))

    def columns(self) -> list[str]:
        """Those of the workspace's tables that have the file's name, and those that the text names already."""
        names = []
        with suppress(DqdlError, OSError, ValueError):
            if selection.is_in_use("embedded", self.path.parent):
                catalog, stem = selection.open_catalog("embedded", self.path.parent), self.path.stem.lower()
                tables = (table for each in catalog.databases() for table in catalog.tables(each.name))
                names = [
                    c.name for each in tables if stem in (each.name.table, str(each.name)) for c in each.all_columns
                ]
        return list(dict.fromkeys([*names, *_FIRST_COLUMN.findall(self.text)]))


class _OneLine(logging.Formatter):
    """The library logs a traceback for each message that is malformed, which is the editor's fault."""

    def format(self, record: logging.LogRecord) -> str:
        cause = f": {record.exc_info[1]!r}" if record.exc_info else ""
        return f"{record.getMessage()}{cause}".partition("\n")[0][:500]


class _Server(LanguageServer):
    def start_io(self, stdin: BinaryIO | None = None, stdout: BinaryIO | None = None) -> None:
        """The library closes its output when the editor says `exit`, and the command has yet to flush its own."""
        super().start_io(stdin, stdout or os.fdopen(os.dup(sys.stdout.fileno()), "wb"))


def language_server() -> LanguageServer:
    (handler := logging.StreamHandler()).setFormatter(_OneLine())
    logging.getLogger("pygls").handlers = [handler]
    server = _Server("dqdl", VERSION)

    @server.feature(lsp.TEXT_DOCUMENT_DID_OPEN)
    @server.feature(lsp.TEXT_DOCUMENT_DID_CHANGE)
    def publish(params: lsp.DidOpenTextDocumentParams | lsp.DidChangeTextDocumentParams) -> None:
        document = _Document(server, params.text_document.uri)
        found = [
            lsp.Diagnostic(
                document.range(*each.span),
                "; ".join(filter(None, [each.message, each.help])),
                _SEVERITIES[each.severity],
                source="dqdl",
            )
            for each in assistance.diagnostics(document.text)
        ]
        server.text_document_publish_diagnostics(lsp.PublishDiagnosticsParams(params.text_document.uri, found))

    @server.feature(lsp.TEXT_DOCUMENT_DID_CLOSE)
    def withdraw(params: lsp.DidCloseTextDocumentParams) -> None:
        server.text_document_publish_diagnostics(lsp.PublishDiagnosticsParams(params.text_document.uri, []))

    @server.feature(lsp.TEXT_DOCUMENT_COMPLETION, lsp.CompletionOptions(trigger_characters=['"']))
    def complete(params: lsp.CompletionParams) -> list[lsp.CompletionItem]:
        document = _Document(server, params.text_document.uri)
        cursor = document.offset(params.position)
        return [
            lsp.CompletionItem(
                text, kind=_KINDS[kind], detail=detail, text_edit=lsp.TextEdit(document.range(start, cursor), text)
            )
            for text, kind, detail, start in assistance.suggestions(document.text, cursor, document.columns())
        ]

    @server.feature(lsp.TEXT_DOCUMENT_HOVER)
    def hover(params: lsp.HoverParams) -> lsp.Hover | None:
        document = _Document(server, params.text_document.uri)
        told = assistance.hover(document.text, document.offset(params.position))
        return lsp.Hover(lsp.MarkupContent(lsp.MarkupKind.PlainText, told)) if told else None

    @server.feature(lsp.TEXT_DOCUMENT_FORMATTING)
    def lay_out(params: lsp.DocumentFormattingParams) -> list[lsp.TextEdit]:
        document = _Document(server, params.text_document.uri)
        text = assistance.formatted(document.text)
        return (
            [] if text in (None, document.text) else [lsp.TextEdit(document.range(0, len(document.text)), text or "")]
        )

    return server
