"""Generated samples as cases for the round-trip harness."""

from functools import partial

from semdsl.augment.dataset import Recipe
from semdsl.compiler.raster import Pixels
from semdsl.eval.datasets import Case


def generated_cases(recipe: Recipe, count: int) -> list[Case]:
    """The first samples of a recipe without defects, named as `generate` names its files."""
    return [
        # Keeping the images would take memory in proportion to their number.
        Case(
            f"{each.index:06}", partial(_image, recipe, each.index), each.program, None, each.source
        )
        for each in recipe.stream(0, count)
    ]


def _image(recipe: Recipe, index: int) -> Pixels:
    return recipe[index].image.astype("uint8", copy=False)
