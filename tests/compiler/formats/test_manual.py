import re
from pathlib import Path

import pytest

from semdsl.compiler.formats.tree import from_json

DOCS = Path(__file__).parents[3] / "docs"


def example(page, language):
    return re.search(rf"```{language}\n(.*?)```", (DOCS / page).read_text(), re.DOTALL)[1]


@pytest.mark.parametrize("page", ["editing.md", "exchange.md"])
def test_the_python_example_holds(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    exec(example(page, "python"), {})


def test_the_json_example_is_a_program():
    assert from_json(example("exchange.md", "json")).vias == 4
