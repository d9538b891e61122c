"""`semdsl lsp`: the language server."""

from typing import Annotated

from typer import Option

from semdsl.cli.rule_options import RuleFile
from semdsl.runtime.errors import needs_extra


def command(
    rules: RuleFile = None,
    # Editors' client libraries add this flag by themselves.
    stdio: Annotated[bool, Option("--stdio", hidden=True)] = True,
) -> None:
    """Serve diagnostics, fixes, formatting and hovers to an editor, on stdin and stdout."""
    with needs_extra("lsp"):
        from semdsl.cli.language_server import serve

    serve(rules)
