"""The Language Server Protocol over `lint`, the formatter and the hover text."""

import asyncio
import re
from bisect import bisect_right
from dataclasses import dataclass, field
from functools import cached_property
from importlib.metadata import version
from pathlib import Path

from lsprotocol import types
from pygls.lsp.server import LanguageServer

from semdsl.compiler.lint import lint
from semdsl.compiler.rules import read_rules
from semdsl.dsl.describe import describe_at
from semdsl.dsl.diagnostics import Diagnostic, ParseError
from semdsl.dsl.formatter import format_text
from semdsl.dsl.nodes import Number
from semdsl.dsl.parser import salvage
from semdsl.dsl.source import Source, Span
from semdsl.runtime.errors import EXPECTED, describe

#: A document is checked once typing has paused for this long, rather than at each key.
PAUSE_SECONDS = 0.15

#: For each position encoding of the protocol, Python's codec and the bytes in one unit.
_CODECS = {"utf-8": ("utf-8", 1), "utf-16": ("utf-16-le", 2), "utf-32": ("utf-32-le", 4)}


@dataclass
class Document:
    """One version of an open file.

    Positions are worked out here because pygls also ends lines at form feeds and the like, which
    editors do not.
    """

    source: Source
    encoding: str
    diagnostics: list[Diagnostic] = field(default_factory=list)

    @cached_property
    def scale(self) -> Number | None:
        return salvage(self.source.text).program.scale

    @cached_property
    def _starts(self) -> list[int]:
        return [0, *(found.end() for found in re.finditer(r"\r\n?|\n", self.source.text))]

    def offset(self, position: types.Position) -> int:
        """The character of the text at an editor's position."""
        text, (codec, size) = self.source.text, _CODECS[self.encoding]
        start, end, *_ = *self._starts[position.line : position.line + 2], len(text), len(text)
        units = text[start:end].rstrip("\r\n").encode(codec, "replace")
        return start + len(units[: position.character * size].decode(codec, "ignore"))

    def range(self, span: Span | None) -> types.Range:
        """An editor's range for a span, or the start of the file for none."""
        return types.Range(*map(self._position, span or (0, 0)))

    def _position(self, offset: int) -> types.Position:
        line = bisect_right(self._starts, offset) - 1
        if self.source.text.isascii():
            return types.Position(line, offset - self._starts[line])
        codec, size = _CODECS[self.encoding]
        before = self.source.text[self._starts[line] : offset]
        return types.Position(line, len(before.encode(codec, "replace")) // size)


class Server(LanguageServer):
    """Holds the open documents, and checks them against the rule file as it is now."""

    def __init__(self, rule_file: Path | None) -> None:
        super().__init__("semdsl", version("semdsl"), types.TextDocumentSyncKind.Full)
        self.rule_file = rule_file
        self.documents: dict[str, Document] = {}

    def refresh(self, uri: str) -> Document:
        """Take in the editor's current text."""
        encoding = types.PositionEncodingKind(self.workspace.position_encoding or "utf-16").value
        opened = self.workspace.get_text_document(uri)
        self.documents[uri] = Document(Source(opened.source, opened.filename or uri), encoding)
        return self.documents[uri]

    def check(self, uri: str) -> None:
        """Send the editor a document's diagnostics."""
        document = self.documents[uri]
        text, name = document.source.text, document.source.name
        try:
            rules = read_rules(self.rule_file) if self.rule_file else None
            document.diagnostics, shown = lint(text, rules, name=name), []
        except EXPECTED as error:
            # Rules that cannot be read or applied must neither pass in silence nor hide the rest.
            document.diagnostics = lint(text, name=name)
            shown = [types.Diagnostic(document.range(None), describe(error), source="semdsl")]
        shown += [_for_editor(found, document, uri) for found in document.diagnostics]
        self.text_document_publish_diagnostics(types.PublishDiagnosticsParams(uri, shown))


def _for_editor(found: Diagnostic, document: Document, uri: str) -> types.Diagnostic:
    related = [types.Location(uri, document.range(span)) for span in found.related]
    return types.Diagnostic(
        document.range(found.span),
        f"{found.message}\nhint: {found.hint}" if found.hint else found.message,
        severity=types.DiagnosticSeverity[found.severity.title()],
        code=found.code,
        source="semdsl",
        related_information=[
            types.DiagnosticRelatedInformation(place, "the other statement") for place in related
        ],
    )


def _opened(ls: Server, params: types.DidOpenTextDocumentParams) -> None:
    ls.refresh(params.text_document.uri)
    ls.check(params.text_document.uri)


def _changed(ls: Server, params: types.DidChangeTextDocumentParams) -> None:
    uri = params.text_document.uri
    document = ls.refresh(uri)

    def check_if_current() -> None:
        if ls.documents.get(uri) is document:
            ls.check(uri)

    asyncio.get_running_loop().call_later(PAUSE_SECONDS, check_if_current)


def _closed(ls: Server, params: types.DidCloseTextDocumentParams) -> None:
    uri = params.text_document.uri
    ls.documents.pop(uri, None)
    ls.text_document_publish_diagnostics(types.PublishDiagnosticsParams(uri, []))


def _hover(ls: Server, params: types.HoverParams) -> types.Hover | None:
    document = ls.documents.get(params.text_document.uri)
    if not document:
        return None
    found = describe_at(document.source, document.offset(params.position), document.scale)
    if not found:
        return None
    markdown, span = found
    return types.Hover(
        types.MarkupContent(types.MarkupKind.Markdown, markdown), document.range(span)
    )


def _format(ls: Server, params: types.DocumentFormattingParams) -> list[types.TextEdit] | None:
    document = ls.documents.get(params.text_document.uri)
    if not document:
        return None
    text = document.source.text
    try:
        result = format_text(text, document.source.name)
    except ParseError:
        return None  # The diagnostics say why.
    return [] if result == text else [types.TextEdit(document.range(Span(0, len(text))), result)]


def _quick_fixes(ls: Server, params: types.CodeActionParams) -> list[types.CodeAction] | None:
    uri = params.text_document.uri
    document = ls.documents.get(uri)
    if not document:
        return None
    start, end = document.offset(params.range.start), document.offset(params.range.end)
    return [
        types.CodeAction(
            f"Write `{found.fix.text}`" if found.fix.text else "Delete it",
            kind=types.CodeActionKind.QuickFix,
            diagnostics=[_for_editor(found, document, uri)],
            edit=types.WorkspaceEdit(
                {uri: [types.TextEdit(document.range(found.fix.span), found.fix.text)]}
            ),
        )
        for found in document.diagnostics
        if found.fix and found.span and found.span.start <= end and start <= found.span.end
    ]


def serve(rule_file: Path | None = None) -> None:
    """Talk to an editor over standard input and output, until it leaves."""
    server = Server(rule_file)
    server.feature(types.TEXT_DOCUMENT_DID_OPEN)(_opened)
    server.feature(types.TEXT_DOCUMENT_DID_CHANGE)(_changed)
    server.feature(types.TEXT_DOCUMENT_DID_CLOSE)(_closed)
    server.feature(types.TEXT_DOCUMENT_HOVER)(_hover)
    server.feature(types.TEXT_DOCUMENT_FORMATTING)(_format)
    server.feature(types.TEXT_DOCUMENT_CODE_ACTION)(_quick_fixes)
    server.start_io()
