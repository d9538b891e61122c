"""The language server, as a process of its own, with pygls's client at the other end."""

import asyncio
import sys

from lsprotocol import types
from pygls.lsp.client import LanguageClient

from semdsl.dsl.describe import describe_at
from semdsl.dsl.source import Source

URI = "untitled:a.semdsl"
DOCUMENT = types.TextDocumentIdentifier(URI)
FORMAT = types.DocumentFormattingParams(DOCUMENT, types.FormattingOptions(2, True))
TEXT = "canvas 64 64\fscale 2 # \U0001f52c\r\nwire 0 10 4 0 0 5 8 H 40 V 0\r\n"


def at(line, start, end):
    return types.Range(types.Position(line, start), types.Position(line, end))


async def edit_a_program(client, published, rule_file):
    async def change(text):
        version = types.VersionedTextDocumentIdentifier(version=2, uri=URI)
        whole = [types.TextDocumentContentChangeWholeDocument(text)]
        client.text_document_did_change(types.DidChangeTextDocumentParams(version, whole))
        return await published.get()

    await client.initialize_async(types.InitializeParams(types.ClientCapabilities()))
    client.initialized(types.InitializedParams())
    item = types.TextDocumentItem(URI, "semdsl", 1, TEXT)
    client.text_document_did_open(types.DidOpenTextDocumentParams(item))
    (warning,) = await published.get()
    assert (warning.code, warning.range) == ("W201", at(1, 25, 28))
    assert warning.severity == types.DiagnosticSeverity.Warning

    hover = await client.text_document_hover_async(
        types.HoverParams(DOCUMENT, types.Position(1, 10))
    )
    assert hover.range == at(1, 10, 11)
    assert hover.contents.value.splitlines()[2:] == [
        "- x: 0 px",
        "- y: 10 px (20 nm)",
        "- **width: 4 px (8 nm)**",
        "- start cap length: 0 px",
        "- start cap width: 0 px",
        "- end cap length: 5 px (10 nm)",
        "- end cap width: 8 px (16 nm)",
        "- total length: 40 px (80 nm)",
    ]

    (action,) = await client.text_document_code_action_async(
        types.CodeActionParams(DOCUMENT, at(1, 26, 26), types.CodeActionContext([]))
    )
    assert list(action.edit.changes[URI]) == [types.TextEdit(at(1, 24, 28), "")]

    (edit,) = await client.text_document_formatting_async(FORMAT)
    assert edit.new_text == "CANVAS 64 64\nSCALE 2  # \U0001f52c\nWIRE 0 10 4 0 0 5 8 H 40 V 0\n"
    assert edit.range == types.Range(types.Position(0, 0), types.Position(2, 0))

    errors = await change("CANVAS 9 9 \U0001f52c VIA 1 1 0")
    assert [error.range for error in errors] == [at(0, 11, 13), at(0, 22, 23)]
    assert await client.text_document_formatting_async(FORMAT) is None

    rule_file.write_text("min-via-radius = 3")
    (violation,) = await change("CANVAS 64 64 VIA 20 20 2")
    assert violation.code.startswith("D3")
    rule_file.write_text("min-via-radius =")
    unreadable, error = await change("CANVAS 64 64 VIA 20 20")
    assert "rules.toml" in unreadable.message
    assert error.code == "E102"

    client.text_document_did_close(types.DidCloseTextDocumentParams(DOCUMENT))
    assert not await published.get()


def test_an_editing_session(tmp_path):
    rule_file = tmp_path / "rules.toml"
    rule_file.write_text("min-via-radius = 1")

    async def session():
        client, published = LanguageClient("test", "1"), asyncio.Queue()

        @client.feature(types.TEXT_DOCUMENT_PUBLISH_DIAGNOSTICS)
        def receive(params):
            published.put_nowait(params.diagnostics)

        await client.start_io(sys.executable, "-m", "semdsl", "lsp", "--rules", str(rule_file))
        try:
            # Generous, since the server may have kernels to compile.
            await asyncio.wait_for(edit_a_program(client, published, rule_file), 300)
        finally:
            client.exit(None)
            await client.stop()

    asyncio.run(session())


def test_hover_on_moves_half_written_statements_and_comments():
    source = Source("CANVAS 9 9 WIRE 0 0 1 0 0 0 0 H 3 V -2 VIA 4 # a comment")
    assert "**move 2, up: 2 px**" in describe_at(source, source.text.index("-2"), None)[0]
    assert "- **x: 4 px**\n- y: ?" in describe_at(source, source.text.index("4"), None)[0]
    assert describe_at(source, source.text.index("comment"), None) is None
