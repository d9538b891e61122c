"""The options of `model.reconstruction.Method` that `reconstruct` and `evaluate` share."""

from typing import Annotated, Any

from typer import Option

#: That of `model.loading`, which `--help` must not import. A test holds the two together.
TIMEOUT = 300.0


def _option(*flags: str, **settings: Any) -> Any:
    return Option(*flags, rich_help_panel="The loop", **settings)


Method = Annotated[
    str,
    Option(
        "--method",
        metavar="fit|vlm",
        help="The geometric fitter, or a model whose program is corrected by rendering.",
    ),
]
Detail = Annotated[
    float,
    Option("--detail", help="Above 1: less residual and a longer program. Below 1: the reverse."),
]
Rounds = Annotated[
    int | None,
    _option(
        "--rounds", help="Of correction, at most. 0: the model's own output.", show_default="4"
    ),
]
Samples = Annotated[int, _option("--samples", help="Answers to ask for. The best is kept.")]
Seed = Annotated[int, _option("--seed", help="Of all samples but the first, which is greedy.")]
Unconstrained = Annotated[
    bool, _option("--unconstrained", help="Decode without the grammar, and keep what is sound.")
]
Raw = Annotated[
    bool, _option("--raw", help="Show the model the grey image, not the binarized one.")
]
