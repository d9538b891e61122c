import csv
import io

import numpy as np
import pytest

from semdsl.runtime.tables import csv_text


def cells(*arguments):
    return list(csv.reader(io.StringIO(csv_text(*arguments), newline="")))


@pytest.mark.parametrize("text", ["=1+1", "+a", "-a", "@a", "\ta", "\ra", " =a"])
def test_formulas_stay_text(text):
    assert cells([{text: text}]) == [[f"'{text}"], [f"'{text}"]]


def test_numbers_and_other_text_are_unchanged():
    rows = [{"a": -1, "b": np.float32(-0.5)}, {"c": 'x,"y"\nz', "a": None}]
    assert cells(rows) == [["a", "b", "c"], ["-1", "-0.5", ""], ["", "", 'x,"y"\nz']]
    assert cells([], ["a", "b"]) == [["a", "b"]]
