"""The training loop, with a learner of two weights."""

import json
from dataclasses import replace

import pytest

torch = pytest.importorskip("torch")

from semdsl.augment.dataset import Recipe, write_dataset  # noqa: E402
from semdsl.model.proposer import read_proposal  # noqa: E402
from semdsl.model.tokens import TEXT  # noqa: E402
from semdsl.model.training import checkpoints  # noqa: E402
from semdsl.model.training.examples import Folder, Stream  # noqa: E402
from semdsl.model.training.settings import Settings  # noqa: E402
from semdsl.model.training.trainer import train  # noqa: E402
from semdsl.runtime.errors import SemdslError  # noqa: E402

RECIPE = Recipe(family="horizontal", size=(64, 64))
SETTINGS = Settings(steps=4, batch=3, rate=0.1, precision="fp32")


class Numbers:
    count = 6

    def __getitem__(self, index):
        return index

    def settings(self):
        return {}


class Line:
    """Fits a line through its items. It reads validation images only at the checks in `good`."""

    def __init__(self, good=()):
        torch.manual_seed(0)
        self.network, self.seen, self.good, self.checks = torch.nn.Linear(1, 1), [], good, 0

    def identity(self):
        return {}

    def optimizers(self, settings):
        return [torch.optim.AdamW(self.network.parameters(), settings.rate)]

    def collate(self, items):
        self.seen += items
        return {"x": torch.tensor(items).float()[:, None]}, len(items)

    def loss(self, network, batch):
        return (network(batch["x"]) - 2 * batch["x"]).square().sum()

    def propose(self, images):
        self.checks += 1
        text = str(RECIPE[0].program) if self.checks in self.good else "?"
        return [read_proposal(text, TEXT, (64, 64), tokens=1)]

    def save(self, folder, weights):
        (folder / "check.json").write_text(str(self.checks))


def test_each_epoch_sees_each_example_once_in_a_new_order(tmp_path):
    learner = Line()
    assert len(train(learner, Numbers(), tmp_path, Settings(epochs=2, batch=3))) == 4
    first, second = learner.seen[:6], learner.seen[6:]
    assert sorted(first) == sorted(second) == list(range(6))
    assert first != second


def test_accumulation_equals_a_larger_batch(tmp_path):
    whole, parts = Line(), Line()
    train(whole, Numbers(), tmp_path / "a", SETTINGS)
    train(parts, Numbers(), tmp_path / "b", replace(SETTINGS, batch=1, accumulation=3))
    torch.testing.assert_close(whole.network.state_dict(), parts.network.state_dict())


def test_the_model_that_decodes_best_is_kept(tmp_path):
    history = train(Line(good=[2]), Numbers(), tmp_path, SETTINGS, validation=Stream(RECIPE, 1))
    assert [(each["dice"], each["executable"]) for each in history[:3]] == [(0, 0), (1, 1), (0, 0)]
    assert (tmp_path / "check.json").read_text() == "2"


def test_a_run_killed_while_saving_goes_on_from_the_checkpoint_before(tmp_path, monkeypatch):
    whole, resumed = Line(), Line()
    train(whole, Numbers(), tmp_path / "whole", SETTINGS)
    train(Line(), Numbers(), tmp_path / "run", SETTINGS, stop_after=2)

    def die(_, path):
        path.write_bytes(b"half")
        raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr(checkpoints, "save_file", die)
        with pytest.raises(KeyboardInterrupt):
            train(Line(), Numbers(), tmp_path / "run", SETTINGS)
    train(resumed, Numbers(), tmp_path / "run", SETTINGS)
    assert len(resumed.seen) == 6
    assert torch.equal(resumed.network.weight, whole.network.weight)
    log = (tmp_path / "run/log.jsonl").read_text().splitlines()
    assert [json.loads(line)["step"] for line in log] == [1, 2, 3, 4]


def test_a_damaged_checkpoint_is_named(tmp_path):
    train(Line(), Numbers(), tmp_path, SETTINGS, stop_after=1)
    (tmp_path / "checkpoint.safetensors").write_bytes(b"half")
    with pytest.raises(SemdslError, match=r"checkpoint\.safetensors is damaged"):
        train(Line(), Numbers(), tmp_path, SETTINGS)


def test_a_finished_model_outlives_its_checkpoint(tmp_path):
    train(Line(), Numbers(), tmp_path, SETTINGS)
    (tmp_path / "checkpoint.safetensors").unlink()
    with pytest.raises(SemdslError, match="no checkpoint"):
        train(Line(), Numbers(), tmp_path, replace(SETTINGS, steps=1))


def test_divergence_stops_the_run(tmp_path):
    with pytest.raises(SemdslError, match="diverged at step 2"):
        train(Line(), Numbers(), tmp_path, replace(SETTINGS, rate=1e30))


@pytest.mark.parametrize("schedule", ["cosine", "linear"])
def test_schedules_are_those_of_transformers(schedule):
    from transformers import get_scheduler

    optimizer = torch.optim.SGD([torch.zeros(1)], 1)
    (theirs,) = get_scheduler(schedule, optimizer, 10, 100).lr_lambdas
    ours = [Settings(steps=100, schedule=schedule).rate_share(step, 100) for step in range(100)]
    # Theirs spends its first step at a rate of 0.
    assert ours == pytest.approx([theirs(step + (step < 10)) for step in range(100)])


def test_a_folder_holds_what_its_stream_gives(tmp_path):
    write_dataset(RECIPE, tmp_path, 5, test=1)
    examples, held_out = Folder.open(tmp_path).split(1)
    assert (examples.count, held_out.count) == (3, 1)
    stream, others = Stream(RECIPE).split(1)
    assert held_out[0].program == stream[3].program
    assert (held_out[0].image == stream[3].image).all()
    assert others[0].program != stream[0].program
    (tmp_path / "train/images/000002.png").unlink()
    with pytest.raises(SemdslError, match=r"metadata\.jsonl:3: there is no file images/000002"):
        Folder.open(tmp_path)


def test_the_command_trains_the_compact_model_and_goes_on_from_it(cli):
    from semdsl.model.loading import load_proposer

    short = ["train", "vlm", "--steps", 1, "--batch", 2, "--validation", 0]
    assert cli(*short, "--base", "compact", "-o", "new").status == 0
    assert cli(*short, "--base", "new", "-o", "more", "--family", "routed").status == 0
    assert cli(*short, "--base", "shipped", "-o", "tuned").status == 0
    tuned, shipped, more = (
        torch.nn.utils.parameters_to_vector(load_proposer(name).network.parameters())
        for name in ("tuned", None, "more")
    )
    assert 0 < torch.dist(tuned, shipped) < torch.dist(more, shipped)
    assert cli(*short, "--base", "compact", "-o", "other", "--lora", 4).status == 2
