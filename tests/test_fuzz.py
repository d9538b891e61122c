"""Properties of the language on generated input. `make fuzz` runs them for longer."""

import json
from collections import Counter
from dataclasses import replace

import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from lark import Lark, UnexpectedInput

from semdsl import parse, render
from semdsl.dsl.checks import check, warnings
from semdsl.dsl.comments import comments_in
from semdsl.dsl.describe import describe_at
from semdsl.dsl.diagnostics import ParseError
from semdsl.dsl.expansion import copies, expand
from semdsl.dsl.fixes import apply_fixes, fix_text
from semdsl.dsl.folding import fold
from semdsl.dsl.formatter import format_text
from semdsl.dsl.nodes import Repeat
from semdsl.dsl.parser import salvage
from semdsl.dsl.source import Source
from semdsl.dsl.words import AXES, KEYWORDS
from semdsl.grammar import GRAMMAR
from semdsl.strategies import mutations, programs, spellings, texts

PLAIN_LARK = Lark(GRAMMAR.read_text(), parser="lalr")
SOUP = st.lists(st.sampled_from([*KEYWORDS, *AXES, *"1110", "1 1 1", "-2", "x", "\n", "#"]))
ANY_TEXT = st.text() | SOUP.map(" ".join) | SOUP.map(lambda words: "CANVAS 9 9 " + " ".join(words))


def same_pixels(one, other):
    return np.array_equal(render(one), render(other))


@given(programs())
def test_print_then_parse_is_the_identity(program):
    assert parse(str(program)) == program
    assert format_text(str(program)) == str(program)


@given(programs(), st.data())
def test_spelling_changes_nothing(program, data):
    text = data.draw(spellings(program))
    assert parse(text) == program
    PLAIN_LARK.parse(text.removeprefix("\ufeff"))


@given(texts(), st.sampled_from([{}, {"expand": True}, {"fold": True}]))
def test_fmt_keeps_pixels_and_comments_and_is_idempotent(text, options):
    result = format_text(text, **options)
    assert same_pixels(parse(result), parse(text))
    assert comments_in(result) == comments_in(text)
    assert format_text(result, **options) == result


@given(programs(), st.randoms())
def test_fold_undoes_expand_in_any_order(program, random):
    flat = list(expand(program).statements)
    assert not any(isinstance(statement, Repeat) for statement in flat)
    random.shuffle(flat)
    folded = fold(replace(program, statements=tuple(flat)))
    assert Counter(copies(folded.statements)) == Counter(flat)
    assert same_pixels(folded, program)
    assert str(folded).count("\n") <= len(flat) + 2
    assert fold(folded) == folded


@given(texts(programs(side=8)))
def test_fixes_keep_pixels_and_comments(text):
    program = parse(text)
    for warning in warnings(program):
        if warning.fix:
            assert same_pixels(parse(apply_fixes(text, [warning.fix])[0]), program)
    fixed, _ = fix_text(text)
    assert same_pixels(parse(fixed), program)
    assert comments_in(fixed) == comments_in(text)
    assert not any(warning.fix for warning in warnings(parse(fixed)))


def assert_program_or_diagnostic(text):
    program, faults, _ = salvage(text)
    assert parse(str(program)) == program
    for found in faults + check(program):
        assert 0 <= found.span.start <= found.span.end <= len(text)
        assert found.hint
        assert all(line.isprintable() for line in str(found).split("\n"))
        json.dumps(found.as_json())
    try:
        parse(text)
    except ParseError:
        assert faults
    else:
        assert not faults
    try:
        PLAIN_LARK.parse(text.removeprefix("\ufeff"))
    except UnexpectedInput:
        assert faults, "the parser accepts what the grammar does not"
    fix_text(text)
    describe_at(Source(text), len(text) // 2, program.scale)


@given(ANY_TEXT)
def test_any_text_gives_a_program_or_a_diagnostic(text):
    assert_program_or_diagnostic(text)


@given(mutations())
def test_any_mutation_gives_a_program_or_a_diagnostic(text):
    assert_program_or_diagnostic(text)
