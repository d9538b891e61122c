import json
import os
import shutil
import socket
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
import torch
from safetensors.torch import load_file, save_file
from transformers import AutoModelForImageTextToText

from semdsl.augment.dataset import Recipe, write_dataset
from semdsl.compiler.raster import render
from semdsl.dsl.parser import parse
from semdsl.imaging.save import save_image
from semdsl.model.hub.chat import IGNORED
from semdsl.model.hub.model import HubModel
from semdsl.model.hub.tuning import HubLearner
from semdsl.model.loading import load_proposer
from semdsl.model.tokens import FORMS
from semdsl.model.training.examples import Folder, Stream
from semdsl.model.training.settings import PAPER, Settings
from semdsl.model.training.trainer import train
from semdsl.runtime.errors import SemdslError

FOUR_STEPS = Settings(steps=4, batch=2, accumulation=2, rate=1e-2, precision="fp32")
SMALL = ["--family", "horizontal", "--size", 64, "--precision", "fp32"]


def tune(base, examples, out, settings=FOUR_STEPS, *, lora=0, form=None, **running):
    learner = HubLearner(str(base), examples, settings, lora=lora, form=form)
    return train(learner, examples, out, settings, **running)


def state(folder):
    tensors = load_file(folder / "checkpoint.safetensors")
    del tensors["history"]  # It holds times.
    return tensors


@pytest.mark.parametrize("form", FORMS)
def test_only_the_program_and_its_end_token_are_labelled(qwen, examples, form):
    learner = HubLearner(str(qwen), examples, FOUR_STEPS, form=form)
    chosen = [examples[index] for index in range(4)]
    batch, count = learner.collate(chosen)
    decode = learner.collate.processor.tokenizer.decode
    labelled = batch["labels"] != IGNORED
    assert len(set(labelled.sum(1).tolist())) > 1, "some rows should be padded"
    for row, (_, program) in enumerate(chosen):
        written = FORMS[form].write(replace(program, scale=None))
        assert decode(batch["labels"][row, labelled[row]]) == written + "<|im_end|>"
        seen = decode(batch["input_ids"][row, batch["attention_mask"][row] == 1])
        assert seen.endswith(f"<|im_start|>assistant\n{written}<|im_end|>")
    assert count == labelled.sum()
    images = batch["input_ids"] == learner.network.config.image_token_id
    assert images.any()
    assert torch.equal(batch["mm_token_type_ids"] == 1, images)


def test_the_loss_is_the_librarys_own(qwen, examples):
    learner = HubLearner(str(qwen), examples, FOUR_STEPS)
    batch, count = learner.collate([examples[0], examples[1]])
    ours = learner.loss(learner.network, batch) / count
    torch.testing.assert_close(ours, learner.network(**batch).loss)


@pytest.mark.parametrize("lora", [0, 4])
def test_four_steps_equal_two_a_resume_and_two(qwen, examples, tmp_path, lora):
    whole = tune(qwen, examples, tmp_path / "whole", lora=lora)
    assert len(tune(qwen, examples, tmp_path / "parts", lora=lora, stop_after=2)) == 2
    halfway = state(tmp_path / "parts")
    parts = tune(qwen, examples, tmp_path / "parts", lora=lora)
    assert [each["loss"] for each in parts] == [each["loss"] for each in whole]
    end = state(tmp_path / "parts")
    torch.testing.assert_close(end, state(tmp_path / "whole"), rtol=0, atol=0)
    assert not any(torch.equal(end[name], halfway[name]) for name in end if "q_proj" in name)
    weights = "adapter_model.safetensors" if lora else "model.safetensors"
    assert (tmp_path / "parts" / weights).read_bytes() == (
        tmp_path / "whole" / weights
    ).read_bytes()
    assert {file.suffix for file in (tmp_path / "whole").iterdir()} <= {
        ".json", ".jsonl", ".jinja", ".safetensors",
    }  # fmt: skip


def test_a_loaded_adapter_is_the_model_that_was_trained(qwen, examples, tmp_path, monkeypatch):
    monkeypatch.setattr("semdsl.model.hub.model.arithmetic", lambda *_: torch.float32)
    monkeypatch.chdir(qwen.parent)
    learner = HubLearner(qwen.name, examples, FOUR_STEPS, lora=4, freeze_vision=True)
    train(learner, examples, tmp_path / "run", FOUR_STEPS)
    assert not any("visual" in name for name in state(tmp_path / "run"))
    monkeypatch.chdir(tmp_path)  # The base was named relative to another folder.
    HubModel.load("run").save("merged")
    batch, _ = learner.collate([examples[0]])
    trained = learner.network.eval()(**batch).logits
    assert not torch.allclose(HubModel.load(qwen).network(**batch).logits, trained, atol=1e-2)
    for folder in "run", "merged":
        loaded = HubModel.load(folder)
        torch.testing.assert_close(loaded.network(**batch).logits, trained, atol=1e-4, rtol=0)
        assert loaded.task.as_json() == learner.model.task.as_json()


def test_a_model_learns_to_read_two_images(qwen, tmp_path):
    """The whole way: a data set, training, validation, saving, loading, and any image size."""
    programs = [parse(f"CANVAS 64 64 WIRE 0 24 {width} 0 0 0 0 H 48") for width in (4, 40)]
    (tmp_path / "data").mkdir()
    with (tmp_path / "data" / "metadata.jsonl").open("w") as listing:
        for number, program in enumerate(programs):
            save_image(tmp_path / "data" / f"{number}.png", render(program))
            (tmp_path / "data" / f"{number}.semdsl").write_text(str(program))
            row = {"file_name": f"{number}.png", "program_file": f"{number}.semdsl"}
            print(json.dumps(row), file=listing)
    data = Folder.open(tmp_path / "data")
    settings = Settings(steps=200, batch=2, rate=4e-3, schedule="flat", precision="fp32")
    run = tmp_path / "run"
    history = tune(qwen, data, run, settings, form="compact", validation=data, check_every=200)
    assert (history[-1]["dice"], history[-1]["executable"]) == (1, 1)
    model = load_proposer(run)
    assert (model.tile, model.line_widths) == (64, (4, 40))
    for constrained in True, False:
        proposals = model.propose([render(each) for each in programs], constrained=constrained)
        assert [each.program for each in proposals] == programs
        assert proposals[0].text == "CANVAS 64 64\nH 24 0 4 48\n"
        assert proposals[0].tokens == 21
    images = [render(programs[1]).repeat(2, 0).repeat(2, 1), render(programs[1])[:52, :48]]
    for image, proposal in zip(images, model.propose(images), strict=True):
        np.testing.assert_array_equal(render(proposal.program), image)


def test_the_command_trains_on_a_data_set_and_resumes(cli, qwen, tmp_path):
    write_dataset(Recipe(family="horizontal", size=(64, 64)), "data", 7, test=2)
    shutil.rmtree("data/test")
    call = ["train", "vlm", "data", "--base", qwen, "-o", "run", "--batch", 2, "--validation", 1]
    first = cli(*call, "--epochs", 1, "--stop-after", 1, "--check-every", 2, "--workers", 1)
    assert first.status == 0, first.err
    refused = cli(*call, "--epochs", 1, "--rate", 0.1)
    assert refused.status == 1
    assert "it holds a different run, with rate 2e-05, not 0.1" in refused.err
    second = cli(*call, "--epochs", 1)
    assert "resuming after step 1" in second.err
    assert "step 2/2: loss" in second.err
    log = [json.loads(line) for line in (tmp_path / "run/log.jsonl").read_text().splitlines()]
    assert [(each["step"], "dice" in each) for each in log] == [(1, False), (2, True)]


def test_the_papers_preset(cli, qwen, tmp_path):
    assert PAPER.length(18_900) == 591
    shorter = ["--size", 64, "--stop-after", 1, "--accumulation", 1]
    run = cli("train", "vlm", "--preset", "paper", "--base", qwen, "-o", "run", *shorter)
    assert run.status == 0, run.err
    stored = json.loads((tmp_path / "run/run.json").read_text())
    assert stored["settings"] | {"accumulation": PAPER.accumulation} == {
        "steps": None, "epochs": 3, "batch": 8, "accumulation": 12, "rate": 2e-5,
        "schedule": "cosine", "warmup": 0.1, "decay": 0.01, "clip": 1.0,
        "precision": "auto", "seed": 0, "processes": 1,
    }  # fmt: skip
    assert (stored["examples"]["count"], stored["examples"]["salt"]) == (18_900, 0.01)
    assert (stored["model"]["form"], stored["model"]["lora"]) == ("text", 0)
    # Every weight learns, those of the vision encoder too.
    moments = [each for name, each in state(tmp_path / "run").items() if name.endswith("exp_avg")]
    assert len(moments) == len(load_file(qwen / "model.safetensors"))


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        ([], 2, "an endless stream has no epochs"),
        (["--steps", 1, "--epochs", 1], 2, "either steps or epochs"),
        (["--steps", 1, "--rate", "nan"], 2, "rate must be above 0"),
        (["--steps", 1, "--form", "json"], 2, "there is no form 'json'"),
        (["nowhere", "--salt", 0.1], 2, "not for a data set"),
        (["nowhere"], 1, "nowhere: no metadata.jsonl here"),
        (["--steps", 1, "--size", 1024], 1, "the model reads 2,048 at most"),
    ],
)
def test_a_wrong_call_leaves_no_folder(cli, qwen, tmp_path, arguments, status, message):
    run = cli("train", "vlm", "--base", qwen, "-o", "run", "--batch", 1, *arguments)
    assert run.status == status
    assert message in run.err
    assert not (tmp_path / "run").exists()


def test_the_base_model_is_not_overwritten(qwen, examples):
    with pytest.raises(SemdslError, match="it holds other files"):
        tune(qwen, examples, qwen)


def test_images_of_another_size_are_refused(qwen, examples):
    other = Stream(Recipe(size=(96, 64)))
    with pytest.raises(SemdslError, match="one size, not 64 x 64 and 96 x 64"):
        HubLearner(str(qwen), examples, FOUR_STEPS).collate([other[0]])


TWO_PROCESSES = """
import sys
from semdsl.cli.app import main
for more in ["-o", "copied"], ["-o", "shared", "--shard"]:
    for pause in ["--stop-after", "1"], []:
        try:
            main(sys.argv[1:] + more + pause)
        except SystemExit as stopped:
            assert not stopped.code
"""


def test_two_processes_equal_one_with_twice_the_accumulation(cli, qwen, tmp_path):
    """On the CPU over loopback, with the model copied and with it sharded, resuming on the way."""
    base = shutil.copytree(qwen, tmp_path / "base")
    config = json.loads((base / "config.json").read_text())
    config["text_config"]["attention_dropout"] = 0
    config["tie_word_embeddings"] = True  # As the small Qwen3-VL models have it.
    weights = load_file(qwen / "model.safetensors")
    del weights["lm_head.weight"]
    save_file(weights, base / "model.safetensors")
    (base / "config.json").write_text(json.dumps(config))
    call = ["train", "vlm", "--base", base, *SMALL, "--steps", 2, "--batch", 1, "--rate", 1e-3]
    call += ["--validation", 3, "--check-every", 2, "--recompute"]
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    group = {"MASTER_ADDR": "127.0.0.1", "MASTER_PORT": str(port), "WORLD_SIZE": "2"}
    group |= {"OMP_NUM_THREADS": "1", "CUDA_VISIBLE_DEVICES": ""}
    group["GLOO_SOCKET_IFNAME"] = "lo" if sys.platform == "linux" else "lo0"
    processes = [
        subprocess.Popen(
            [sys.executable, "-c", TWO_PROCESSES, *map(str, call), "--accumulation", "2"],
            env=os.environ | group | {"RANK": rank, "LOCAL_RANK": rank},
        )
        for rank in "01"
    ]
    try:
        assert cli(*call, "-o", "one", "--accumulation", 4).status == 0
        assert [process.wait(300) for process in processes] == [0, 0]
    finally:
        for process in processes:
            process.kill()

    def outcome(name):
        last = json.loads((tmp_path / name / "log.jsonl").read_text().splitlines()[-1])
        return last | {"seconds": 0}, AutoModelForImageTextToText.from_pretrained(
            tmp_path / name
        ).state_dict()

    for name in "copied", "shared":
        torch.testing.assert_close(outcome(name), outcome("one"), atol=1e-4, rtol=1e-4)
