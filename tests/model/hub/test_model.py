import json
import shutil

import numpy as np
import pytest
import torch
from safetensors.torch import load_file, save_file
from transformers import Idefics3ImageProcessor

from semdsl.dsl.parser import parse
from semdsl.model.hub.files import _keep_whole
from semdsl.model.loading import load_proposer
from semdsl.model.tokens import FORMS
from semdsl.runtime.errors import SemdslError

BLANK = np.zeros((256, 256), np.uint8)


@pytest.mark.parametrize("form", FORMS)
def test_a_random_model_is_held_to_the_grammar(qwen, form):
    model = load_proposer(qwen, form=form, max_tokens=150)
    proposals = model.propose([BLANK] * 8, temperature=1, seed=1)
    assert not any(each.faults for each in proposals)
    assert any(each.executable and each.program.statements for each in proposals)
    for each in proposals:
        assert each.executable == (each.tokens < 150)
        if each.executable:
            assert parse(FORMS[form].translate(each.text)) == each.program


def test_unconstrained_it_writes_noise_and_the_faults_are_reported(qwen):
    (proposal,) = load_proposer(qwen, max_tokens=40).propose([BLANK], constrained=False)
    assert proposal.faults
    assert not proposal.executable


def test_padding_changes_no_answer(qwen, examples):
    model = load_proposer(qwen)
    questions = model.chat.questions([examples[0].image])
    asked = {"max_new_tokens": 3, "output_logits": True, "return_dict_in_generate": True}
    plain, padded = (
        model.network.float().generate(**each, **asked).logits
        for each in (questions, model.chat.padded(questions))
    )
    torch.testing.assert_close(padded, plain)


def test_the_seed_decides_the_samples_and_nothing_else(qwen):
    model, before = load_proposer(qwen, max_tokens=30), torch.get_rng_state()
    first, again, other = (model.propose([BLANK] * 4, temperature=1, seed=s) for s in (1, 1, 2))
    assert first == again != other
    assert len({each.text for each in first}) > 1
    assert torch.equal(before, torch.get_rng_state())


@pytest.mark.parametrize("constrained", [True, False])
@pytest.mark.parametrize(("max_tokens", "written"), [(35, 35), (999, 46)])
def test_a_model_in_a_loop_is_cut_off(qwen, constrained, max_tokens, written):
    """At its last token, in the middle of `VIA 1 2 34`, or as soon as the loop is plain."""
    model = load_proposer(qwen, max_tokens=max_tokens)
    script = iter(model.chat.tokens("CANVAS 256 256\n" + "VIA 1 2 34\n" * 9))

    def recite(_module, _inputs, logits):
        logits[:, -1, next(script)] += 100

    model.network.lm_head.register_forward_hook(recite)
    (proposal,) = model.propose([BLANK], constrained=constrained)
    assert proposal.program == parse("CANVAS 256 256 VIA 1 2 34")
    assert (proposal.truncated, proposal.executable) == (True, False)
    assert proposal.tokens == written


def test_smolvlms_processor_keeps_an_image_whole():
    images = Idefics3ImageProcessor(size={"longest_edge": 256}, max_image_size={"longest_edge": 64})
    picture = np.zeros((64, 64, 3), np.uint8)
    assert images(picture, return_tensors="pt").pixel_values.shape[1] == 17
    _keep_whole(images)
    assert images(picture, return_tensors="pt").pixel_values.shape[1] == 1
    assert images.to_dict()["size"] == {"longest_edge": 64}


@pytest.fixture
def copy(qwen, tmp_path):
    return shutil.copytree(qwen, tmp_path / "model")


def test_a_name_on_the_hub_fetches_no_pickles_or_code(qwen, monkeypatch, tmp_path):
    from huggingface_hub.utils import filter_repo_objects

    def download(name, **patterns):
        files = ["model.safetensors", "pytorch_model.bin", "modeling.py", "onnx/config.json"]
        assert name == "someone/tiny"
        assert list(filter_repo_objects(files, **patterns)) == files[:1]
        return qwen

    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("huggingface_hub.snapshot_download", download)
    assert load_proposer("someone/tiny").name == "someone/tiny"
    (tmp_path / "runs").mkdir()
    for slip in "runs/tiny", "tiny", "./a/b", "/a", "":
        with pytest.raises(SemdslError, match=r"no such folder|holds config\.json"):
            load_proposer(slip)


@pytest.mark.parametrize("name", ["pytorch_model.bin", "adapter_model.bin"])
def test_pickles_are_not_loaded(copy, qwen, name):
    torch.save(load_file(qwen / "model.safetensors"), copy / name)
    (copy / "model.safetensors").unlink()
    if name.startswith("adapter"):
        config = {"base_model_name_or_path": str(qwen)}
        (copy / "adapter_config.json").write_text(json.dumps(config))
    with pytest.raises(SemdslError, match=r"pickled \w+ are never loaded"):
        load_proposer(copy)


def test_a_models_own_code_is_not_run(copy, tmp_path):
    (copy / "own.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w')")
    config = {"model_type": "own", "auto_map": {"AutoConfig": "own.Config"}}
    (copy / "config.json").write_text(json.dumps(config))
    with pytest.raises(SemdslError, match="--trust-remote-code"):
        load_proposer(copy)
    assert not (tmp_path / "ran").exists()


def test_missing_weights_are_not_made_up(copy, qwen):
    weights = load_file(qwen / "model.safetensors")
    del weights["lm_head.weight"]
    save_file(weights, copy / "model.safetensors")
    with pytest.raises(SemdslError, match=r"missing, such as lm_head\.weight"):
        load_proposer(copy)


@pytest.mark.parametrize(
    "name",
    ["config.json", "model.safetensors", "tokenizer.json", "processor_config.json", "semdsl.json"],
)
def test_a_damaged_file_gives_one_line(copy, name):
    (copy / name).write_text('{"cut')
    with pytest.raises(SemdslError) as raised:
        load_proposer(copy)
    assert str(copy) in str(raised.value)
    assert "\n" not in str(raised.value)
