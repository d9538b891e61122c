"""The shipped model on programs that it has not seen, and the decoder with any weights."""

from functools import cache
from statistics import fmean

import numpy as np
import pytest

from benchmarks.unseen import GENERATORS, unseen_program
from semdsl import parse, render, score
from semdsl.augment.families import FAMILIES, generate_program
from semdsl.augment.sem import simulate
from semdsl.runtime.errors import LimitError, SemdslError, UsageError

pytest.importorskip("torch")

import llguidance
import torch
from safetensors.torch import save_file

from semdsl.model.compact.model import FORMAT, SHIPPED, CompactModel, is_compact
from semdsl.model.compact.network import Network
from semdsl.model.grammars import guidance
from semdsl.model.tokens import COMPACT

SEED = 2024


@cache
def shipped():
    return CompactModel.load()


def untrained():
    """Random weights that want to start a statement everywhere."""
    torch.manual_seed(0)
    network = Network()
    torch.nn.init.constant_(network.start.out.bias, 3)
    return CompactModel(network)


def mean_dice(programs, images=None):
    proposals = shipped().propose(images or [render(program) for program in programs])
    assert all(proposal.executable for proposal in proposals)
    return fmean(score(p.program, truth).dice for p, truth in zip(proposals, programs, strict=True))


@pytest.mark.parametrize("family", FAMILIES)
def test_it_reads_fresh_programs(family):
    assert mean_dice([generate_program(family, SEED, index) for index in range(8)]) >= 0.99


@pytest.mark.parametrize("name", GENERATORS)
def test_it_reads_programs_of_generators_that_it_never_saw(name):
    assert mean_dice([unseen_program(name, SEED, index) for index in range(4)]) >= 0.97


def test_it_reads_grey_images():
    programs = [generate_program("manhattan", SEED, index) for index in range(4)]
    assert mean_dice(programs, [simulate(program) for program in programs]) >= 0.93


def test_images_of_mixed_sizes_come_back_in_order_and_in_their_own_pixels():
    sizes = (128, 128), (300, 300), (256, 256), (128, 128), (701, 45)
    programs = [generate_program("vertical", SEED, k, size) for k, size in enumerate(sizes)]
    assert mean_dice(programs) >= 0.98


def test_a_ring_is_drawn_once():
    ring = parse("CANVAS 128 128 WIRE 16 20 8 0 0 0 0 H 84 V 80 H -80 V -80")
    (proposal,) = shipped().propose([render(ring)])
    assert score(proposal.program, ring).dice > 0.97
    assert proposal.program.moves <= 5


@pytest.mark.parametrize("shape", [(256, 256), (1, 1)])
def test_a_blank_image_gives_an_empty_program(shape):
    (proposal,) = shipped().propose([np.zeros(shape, np.uint8)])
    assert proposal.executable
    assert not proposal.program.statements


def test_a_mask_of_ones_reads_as_one_of_255():
    image = render(generate_program("vertical", SEED, 0))
    assert shipped().propose([image // 255])[0].text == shipped().propose([image])[0].text


def test_a_batch_changes_nothing():
    images = [render(generate_program("manhattan", SEED, index)) for index in range(3)]
    together = [set(p.program.statements) for p in shipped().propose(images)]
    assert together == [set(shipped().propose([image])[0].program.statements) for image in images]


def test_sampling_follows_the_seed():
    images = [simulate(generate_program("routed", SEED, 0, (128, 128)))] * 2
    first, again, other = (
        [p.text for p in shipped().propose(images, temperature=1, seed=seed)] for seed in (1, 1, 2)
    )
    assert first == again != other
    assert first[0] != first[1]


class Bytes:
    """A tokenizer with one token for each byte."""

    tokens = (*(bytes([value]) for value in range(256)), b"<end>")
    eos_token_id, bos_token_id, special_token_ids = 256, None, (256,)

    def __call__(self, text):
        return list(text.encode() if isinstance(text, str) else text)


@pytest.mark.parametrize("temperature", [0, 5])
def test_constrained_output_is_in_the_grammar_whatever_the_weights(temperature):
    noise = np.random.default_rng(0).integers(0, 256, (6, 40, 56), np.uint8)
    tokenizer = llguidance.LLTokenizer(llguidance.TokenizerWrapper(Bytes()))
    for proposal in untrained().propose(list(noise), temperature=temperature):
        matcher = llguidance.LLMatcher(tokenizer, guidance(COMPACT, (56, 40)))
        matcher.consume_tokens(list(proposal.text.encode()))
        assert matcher.is_accepting(), matcher.get_error()
        assert not matcher.is_error()
        assert not proposal.faults
        assert proposal.program.statements
        assert proposal.tokens < 400  # It stops, or is stopped.


def test_unconstrained_faults_are_reported():
    (proposal,) = untrained().propose([np.zeros((32, 32), np.uint8)], constrained=False)
    assert proposal.faults
    assert not proposal.executable


@pytest.mark.parametrize(
    ("image", "error", "message"),
    [
        (np.zeros((8, 8, 3), np.uint8), UsageError, "2-D uint8"),
        (np.zeros((8, 8)), UsageError, "2-D uint8"),
        (np.zeros((0, 8), np.uint8), UsageError, "no pixels"),
        (np.zeros((8, 5000), np.uint8), LimitError, "5000 x 8 .* in tiles"),
    ],
)
def test_what_is_no_image_is_refused(image, error, message):
    with pytest.raises(error, match=message):
        shipped().propose([image])


@pytest.mark.parametrize(
    ("metadata", "message"),
    [
        (None, "not the weights of a compact model"),
        ({FORMAT: "2"}, "format version 2.*upgrade"),
        ({FORMAT: "1"}, "do not fit"),
    ],
)
def test_other_weights_are_refused(tmp_path, metadata, message):
    save_file({"weight": torch.zeros(2)}, tmp_path / "other.safetensors", metadata)
    with pytest.raises(SemdslError, match=f"other.safetensors: .*{message}"):
        CompactModel.load(tmp_path / "other.safetensors")


def test_a_folder_with_missing_or_cut_off_weights_is_refused(tmp_path):
    assert not is_compact(tmp_path)
    with pytest.raises(SemdslError, match="no such file"):
        CompactModel.load(tmp_path)
    (tmp_path / SHIPPED.name).write_bytes(SHIPPED.read_bytes()[:100_000])
    assert is_compact(tmp_path)
    with pytest.raises(SemdslError, match="not a whole safetensors file"):
        CompactModel.load(tmp_path)


def test_the_shipped_weights_are_small():
    assert SHIPPED.stat().st_size < 10_000_000
