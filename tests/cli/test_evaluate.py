import csv
import json
from pathlib import Path

import pytest
from PIL import Image

from benchmarks.scripted import Scripted
from semdsl.cli import method_options
from semdsl.model import loading, reconstruction


@pytest.fixture
def model(monkeypatch):
    """What `--model anything` loads."""
    scripted = Scripted(shift=2)
    monkeypatch.setattr(reconstruction, "load_proposer", lambda *a, **k: scripted)
    return scripted


@pytest.fixture
def made(cli):
    assert cli("generate", "-n", 3, "--family", "paper", "-j", 1, "-o", "set").status == 0
    return Path("set")


def runs(run):
    assert run.status == 0, run.err
    return json.loads(run.out)["runs"]


def test_the_fitter_on_generated_programs(cli):
    run = cli("evaluate", "-n", 3, "--csv", "rows.csv", "--plot", "complexity.png")
    lines = [" ".join(line.split()) for line in run.out.splitlines()]
    assert {"executable 3 (100.0%)", "dice 1.0000 +- 0.0000", "dice, manhattan 1.0000"} < {*lines}
    assert lines[-1] == "3 images; reference: program"
    rows = list(csv.DictReader(Path("rows.csv").read_text().splitlines()))
    assert [row["group"] for row in rows] == ["vertical", "horizontal", "manhattan"]
    assert Image.open("complexity.png").width > 500


def test_a_model_is_run_on_raw_and_binarized_input(cli, model):
    options = "-n 2 --look metal --method vlm --model m --json"
    found = runs(cli("evaluate", *options.split()))
    assert list(found) == ["raw", "binarized"]
    assert found["binarized"]["notes"]["input_dice_alone"] < 0.9 < found["binarized"]["dice"]
    assert {len(set(image.ravel())) > 2 for image in model.shown} == {True, False}


def test_alone_a_faulty_answer_counts_as_empty_and_in_the_loop_it_is_salvaged(cli, model):
    model.preamble = "Here you are:\n"
    options = "evaluate -n 2 --method vlm --model m --unconstrained --json".split()  # noqa: SIM905
    alone = runs(cli(*options, "--rounds", 0))["binarized"]
    assert (alone["executable_rate"], alone["dice"]) == (0, 0)
    looped = runs(cli(*options))["binarized"]
    assert looped["dice"] > 0.99
    assert looped["notes"]["executable_alone"] == 0
    assert "0 (0.0%)" in cli(*options[:-1], "--rounds", 0, "--plot", "none.svg").out


def test_programs_by_another_model(cli, made):
    Path("theirs").mkdir()
    Path("theirs/000000.txt").write_text((made / "programs" / "000000.semdsl").read_text())
    Path("theirs/000001.semdsl").write_text("I cannot help with that.")
    run = cli("evaluate", made, "--programs", "theirs", "--json", "--jobs", 2)
    report = runs(run)["theirs"]
    assert (report["executable"], report["executable_only"]["dice"]) == (1, 1)
    assert report["dice"] == pytest.approx(1 / 3)
    assert "000002: there is no program of this name" in run.err
    assert "dice, executable only" in cli("evaluate", made, "--programs", "theirs").out


def test_labels_can_be_named_or_ignored(cli, made):
    def reference(*arguments):
        return runs(cli("evaluate", *arguments, "--json"))["fit"]["reference"]

    assert reference(made) == "program"
    assert reference(made / "images", "--labels", made / "programs") == "program"
    assert reference(made, "--against-input") == "mask"


def test_an_unreadable_image_is_named_and_the_rest_are_scored(cli, made):
    (made / "images" / "000001.png").write_bytes(b"no image")
    run = cli("evaluate", made)
    assert run.status == 1
    assert "000001.png" in run.err
    assert "2 images" in run.out


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        ("nowhere", 1, "nowhere: No such file"),
        ("set --programs nowhere", 1, "nowhere: No such file"),
        ("set --programs set/programs --method vlm", 2, "scored as they are"),
        ("set --family routed", 2, "do not apply"),
        ("set --plot set/images/000000.png", 2, "would be overwritten"),
        ("set --plot plot.gif", 2, ".png, .svg, .pdf"),
        ("--labels set/masks", 2, "go with a folder"),
        ("--samples 3", 2, "add --method vlm"),
        ("--json --csv -", 2, "choose one"),
    ],
)
def test_a_wrong_call_gets_one_line(cli, made, arguments, status, message):
    run = cli("evaluate", *arguments.split())
    assert (run.status, run.out, run.err.count("\n")) == (status, "", 1)
    assert message in run.err


def test_real_metal_is_paired_with_its_tracks_and_vias(cli, data):
    report = runs(cli("evaluate", data / "ic-metal", "--json"))["fit"]
    assert (report["images"], report["reference"]) == (5, "mask")
    assert report["dice"] > 0.9
    assert report["via_f1"] > 0.9


def test_reconstruct_says_what_came_from_the_model(cli, made, model):
    model.repeats = 3
    (made / "images" / "000001.png").write_bytes(b"no image")
    options = "reconstruct", made / "images", "--method", "vlm", "--model", "m", "-o", "out"
    run = cli(*options)
    assert run.status == 1
    assert "000001.png" in run.err
    assert sorted(path.stem for path in Path("out").iterdir()) == ["000000", "000002"]
    assert run.out.count("scripted wrote") == run.out.count("was cut off in 1 of") == 2
    summary = json.loads(cli(*options, "--json").out)[1]
    program = Path("out/000002.semdsl").read_text()
    assert summary["as_written"] + summary["refined"] == program.count("\n") - 1
    assert summary["rounds"][0]["dice"] < summary["rounds"][-1]["dice"] == summary["dice"]


def test_the_help_states_the_real_defaults():
    from semdsl.model.loop import ROUNDS

    assert method_options.TIMEOUT == loading.TIMEOUT
    assert method_options.Rounds.__metadata__[0].show_default == str(ROUNDS)
