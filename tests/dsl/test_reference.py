"""The examples in the language's documentation."""

import doctest
import re
from pathlib import Path

import pytest

from semdsl import lint, parse, render
from semdsl.dsl.selection import CODES

DOCS = Path(__file__).parents[2] / "docs"
PAGES = "".join((DOCS / name).read_text("utf-8") for name in ("language.md", "diagnostics.md"))
PROGRAMS = re.findall(r"```semdsl\n([^`]*)```\n(?:```pixels\n([^`]*))?", PAGES)
COMMANDS = re.findall(r'(?s)```console\n\$ echo "(.*?)" \| semdsl (.*?)\n(.*?)```\n', PAGES)
EXAMPLES = re.findall(r"(?m)^\| ([EW]\d+) \| (\S+) \| `(.*?)` \|", PAGES)


def test_the_examples_were_found():
    assert len(PROGRAMS) == PAGES.count("```semdsl") > 0
    assert len(COMMANDS) == PAGES.count("```console") > 0
    assert {code: name for code, name, _ in EXAMPLES} == CODES


@pytest.mark.parametrize(("text", "picture"), PROGRAMS)
def test_programs_are_canonical_clean_and_drawn_as_shown(text, picture):
    assert str(parse(text)) == text
    assert lint(text) == []
    if picture:
        rows = ["".join("#" if pixel else "." for pixel in row) for row in render(parse(text))]
        assert rows == picture.split()


@pytest.mark.parametrize(("given", "arguments", "shown"), COMMANDS)
def test_commands(cli, given, arguments, shown):
    _, out, err = cli(*arguments.split(), stdin=given + "\n")
    assert out + err == shown


@pytest.mark.parametrize(("code", "name", "example"), EXAMPLES)
def test_each_example_gives_its_code(code, name, example):
    assert [found.code for found in lint(f"CANVAS 64 64\n{example}")] == [code]


def test_python():
    failed, attempted = doctest.testfile(str(DOCS / "language.md"), False, encoding="utf-8")
    assert attempted > failed == 0
