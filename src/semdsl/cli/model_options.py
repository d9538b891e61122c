"""The options that choose a model: the arguments of `model.loading.load_proposer`."""

from typing import Annotated, Any

from typer import Option


def _option(*flags: str, **settings: Any) -> Any:
    return Option(*flags, rich_help_panel="The model", **settings)


Model = Annotated[
    str | None,
    _option(
        "--model",
        metavar="FOLDER|NAME",
        help="A folder, a name on the Hugging Face hub, or the endpoint's name for a model.",
        show_default="the shipped one",
    ),
]
Endpoint = Annotated[
    str | None,
    _option(
        "--endpoint",
        metavar="URL",
        help="Send the images to this OpenAI-compatible server. Its key goes in SEMDSL_API_KEY.",
    ),
]
ModelForm = Annotated[
    str | None,
    _option(
        "--form",
        metavar="text|compact",
        help="How the model spells programs.",
        show_default="as it was trained, else text",
    ),
]
MaxTokens = Annotated[
    int | None, _option("--max-tokens", min=1, help="Cut an answer off after this many tokens.")
]
Timeout = Annotated[
    float, _option("--timeout", metavar="SECONDS", help="For each answer of an endpoint.")
]
TrustRemoteCode = Annotated[
    bool, _option("--trust-remote-code", help="Run Python code that comes with the model.")
]
