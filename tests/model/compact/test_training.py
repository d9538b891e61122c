from dataclasses import replace

import pytest

pytest.importorskip("torch")

from safetensors.torch import load_file

from semdsl.model.compact.model import SHIPPED, WEIGHTS, CompactModel
from semdsl.model.compact.training import DEFAULTS, Mixture, learner, stream
from semdsl.model.training.checkpoints import CHECKPOINT
from semdsl.model.training.trainer import train

SHORT = replace(DEFAULTS, steps=4, batch=2)


def test_four_steps_are_two_and_two_more(tmp_path):
    train(learner(), stream(0), tmp_path / "whole", SHORT)
    for stop in 2, None:
        train(learner(), stream(0), tmp_path / "parts", SHORT, stop_after=stop)
    whole, parts = (load_file(tmp_path / run / CHECKPOINT) for run in ("whole", "parts"))
    first = learner().network.state_dict()
    for name, weight in first.items():
        assert whole[f"weights/{name}"].equal(parts[f"weights/{name}"])
        assert not whole[f"weights/{name}"].equal(weight), f"{name} does not learn"
    assert (tmp_path / "whole" / WEIGHTS).read_bytes() == (
        tmp_path / "parts" / WEIGHTS
    ).read_bytes()


def test_the_loss_falls(tmp_path):
    history = train(learner(), stream(0), tmp_path, replace(DEFAULTS, steps=12, batch=4))
    assert history[-1]["loss"] < 0.8 * history[0]["loss"]


def test_the_shipped_model_can_be_tuned_and_loaded_again(tmp_path):
    settings, held_out = replace(SHORT, rate=1e-5), Mixture("held out", 128, 12)
    history = train(
        learner(SHIPPED), stream(0), tmp_path, settings, validation=held_out, check_every=4
    )
    assert history[-1]["dice"] > 0.9
    assert CompactModel.load(tmp_path).propose([held_out[0].image])[0].executable
