"""The decoding grammars, as llguidance reads them."""

import random
from dataclasses import replace

import numpy as np
import pytest

from semdsl.augment.families import FAMILIES, generate_program
from semdsl.dsl.parser import parse
from semdsl.model import grammars
from semdsl.model.tokens import COMPACT, FORMS, TEXT

llguidance = pytest.importorskip("llguidance")

END = 256


class Bytes:
    """A tokenizer with a token for each byte."""

    eos_token_id, bos_token_id = END, None
    tokens = (*(bytes([byte]) for byte in range(256)), b"<end>")

    def __call__(self, text):
        return list(text)


def matcher(form):
    tokenizer = llguidance.LLTokenizer(llguidance.TokenizerWrapper(Bytes()))
    return llguidance.LLMatcher(tokenizer, grammars.guidance(form, (256, 128)), log_level=0)


def allows(form, text):
    return matcher(form).consume_tokens([*text.encode(), END])


@pytest.mark.parametrize("form", FORMS.values(), ids=FORMS)
def test_what_a_model_is_taught_is_allowed(form):
    programs = [generate_program(name, 0, n, (256, 128)) for name in FAMILIES for n in range(3)]
    programs += [
        parse("CANVAS 256 128"),
        parse("CANVAS 256 128 REPEAT 2 0 9 WIRE -3 .5 0.25 1.5 9 0 7 V -7.125 H 0 END VIA 0 0 .01"),
    ]
    for program in programs:
        assert allows(form, form.write(replace(program, scale=None)))


@pytest.mark.parametrize("form", FORMS.values(), ids=FORMS)
def test_whatever_is_allowed_parses(form):
    dice, start, statements = random.Random(0), matcher(form), 0
    for _ in range(200):
        walk, written = start.deep_copy(), []
        while written[-1:] != [END]:
            bits = np.frombuffer(walk.compute_bitmask(), np.uint8)
            options = np.flatnonzero(np.unpackbits(bits, count=END + 1, bitorder="little"))
            written.append(int(dice.choice(options)))
            assert walk.consume_token(written[-1])
        statements += len(parse(form.translate(bytes(written[:-1]).decode())).statements)
    assert statements > 200


@pytest.mark.parametrize(
    ("form", "text"),
    [
        (TEXT, ""),
        (TEXT, "CANVAS 64 64\n"),
        (TEXT, "CANVAS 256 128\nSCALE 2\n"),
        (TEXT, "CANVAS 256 128\n# a thought\n"),
        (TEXT, "CANVAS 256 128\n\n"),
        (TEXT, "CANVAS 256 128\nWIRE 0 0 8 0 0 0 0\n"),
        (TEXT, "CANVAS 256 128\nWIRE 0 0 0 0 0 0 0 H 9\n"),
        (TEXT, "CANVAS 256 128\nVIA 0 0 100001\n"),
        (TEXT, "CANVAS 256 128\nH 0 0 8 9\n"),
        (COMPACT, "CANVAS 256 128\nH 0 0 8\n"),
        (COMPACT, "CANVAS 256 128\nWIRE 0 0 8 0 0 0 0 H 9\n"),
    ],
)
def test_what_is_not_allowed(form, text):
    assert not allows(form, text)


@pytest.mark.parametrize("form", FORMS.values(), ids=FORMS)
def test_both_follow_the_languages_grammar(form, tmp_path, monkeypatch):
    text = "CANVAS 256 128\nVIA 1 2 3.25\n"
    assert allows(form, text)
    changed = tmp_path / "changed.lark"
    changed.write_text(grammars.GRAMMAR.read_text().replace("[0-9]{1,3}", "[0-9]"))
    monkeypatch.setattr(grammars, "GRAMMAR", changed)
    assert not allows(form, text)
