"""Labelled data sets: as a stream for training, or as a folder that resumes when killed."""

from semdsl.augment.dataset.flaws import Flaws
from semdsl.augment.dataset.folder import Written, write_dataset
from semdsl.augment.dataset.recipe import Recipe
from semdsl.augment.dataset.sample import Sample

__all__ = ["Flaws", "Recipe", "Sample", "Written", "write_dataset"]
