import contextlib
import json
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest
from PIL import Image


def contents(folder):
    return {
        str(path.relative_to(folder)): path.is_file() and path.read_bytes()
        for path in Path(folder).rglob("*")
    }


def test_the_paper_preset_is_split_and_salted(cli):
    assert cli("generate", "--preset", "paper", "-n", 128, "-o", "set", "-j", 1).status == 0
    assert len(list(Path("set/train/images").iterdir())) == 126
    assert sorted(path.name for path in Path("set/test/images").iterdir()) == [
        "000126.png",
        "000127.png",
    ]
    settings = json.loads(Path("set/settings.json").read_text())
    assert (settings["salt"], settings["family"]) == (0.01, ["vertical", "horizontal", "manhattan"])
    with Image.open("set/sheet.png") as sheet:
        assert sheet.width > sheet.height > 1000


def test_workers_do_not_change_the_bytes(cli):
    Path("a.semdsl").write_text("CANVAS 600 600 REPEAT 20 0 30 WIRE 9 9 12 0 0 0 0 H 550 END")
    for jobs in 1, 2:
        options = "--from", "a.semdsl", "--size", 512, "--defects", "bridge", "--defects", "break"
        assert cli("generate", "-n", 40, *options, "-j", jobs, "-o", jobs).status == 0
    assert contents("1") == contents("2")


@pytest.mark.skipif(sys.platform == "win32", reason="needs SIGKILL")
def test_a_killed_run_resumes_to_the_same_bytes(cli):
    call = ["generate", "-n", "600", "--test", "20", "--defects", "all", "--salt", "0.01"]
    assert cli(*call, "-j", 1, "-o", "whole").status == 0
    process = subprocess.Popen(
        [sys.executable, "-m", "semdsl", *call, "-j", "2", "-o", "killed"], start_new_session=True
    )
    while not Path("killed/train/masks/000200.png").exists() and process.poll() is None:
        time.sleep(0.005)
    with contextlib.suppress(ProcessLookupError):
        os.killpg(process.pid, signal.SIGKILL)
    assert process.wait() == -signal.SIGKILL
    whole = contents("whole")
    left = {name: data for name, data in contents("killed").items() if name[0] != "."}
    assert len(left) < len(whole)
    assert left.items() <= whole.items()
    assert "from an earlier run" in cli(*call, "-j", 1, "-o", "killed").err
    assert contents("killed") == whole


def test_a_set_grows_and_is_mended_but_keeps_what_is_there(cli):
    def generate(count, out):
        return cli("generate", "-n", count, "--size", "64x48", "-o", out)

    generate(9, "whole")
    generate(5, "set")
    assert generate(9, "set").status == 0
    Path("set/images/000003.png").unlink()
    Path("set/programs/000001.semdsl").write_text("# corrected")
    generate(9, "set")
    assert contents("set") == contents("whole") | {"programs/000001.semdsl": b"# corrected"}
    assert "9 of them from an earlier run" in generate(9, "set").err


@pytest.mark.parametrize("other", [("--seed", 1), ("-n", 2), ("--sem",), ("--min-space", 5)])
def test_a_different_set_is_never_overwritten(cli, other):
    cli("generate", "-n", 3, "-o", "set")
    before = contents("set")
    result = cli("generate", "-n", 3, "-o", "set", *other)
    assert (result.status, "set: it holds a different data set" in result.err) == (1, True)
    assert contents("set") == before


@pytest.mark.parametrize("name", ["notes.txt", "settings.json", "metadata.jsonl"])
def test_foreign_files_are_left_alone(cli, name):
    Path("mine").mkdir()
    Path("mine", name).write_text("[]")
    result = cli("generate", "-n", 3, "-o", "mine")
    assert (result.status, "mine: it holds other files" in result.err) == (1, True)
    assert contents("mine") == {name: b"[]"}


def test_output_passes_lint_with_the_same_rules(cli):
    rules = "--min-width", "90nm", "--min-space", "60nm", "--min-area", 300
    assert cli("generate", "-n", 12, "--pixel-size", 7.5, *rules, "-o", "set").status == 0
    assert cli("lint", "set/programs", *rules).status == 0


@pytest.mark.parametrize(
    ("options", "status", "words"),
    [
        ((), 2, "give -n COUNT"),
        (("-n", 5, "--size", "big"), 2, "--size takes"),
        (("-n", 5, "--size", 99999), 1, "8,192"),
        (("-n", 5, "--salt", "nan"), 2, "from 0 to 1"),
        (("-n", 5, "--test", 5), 2, "more than the 5"),
        (("-n", 5, "--critical"), 2, "add --defects"),
        (("-n", 5, "--min-width", "9nm"), 2, "--pixel-size"),
        (("-n", 5, "--from", "none.semdsl"), 1, "none.semdsl"),
        (("-n", 9, "--family", "horizontal", "--defects", "missing-via"), 1, "no room"),
    ],
)
def test_a_call_that_cannot_work_leaves_no_folder(cli, options, status, words):
    result = cli("generate", "-o", "set", *options)
    assert (result.status, words in result.err) == (status, True)
    assert not Path("set").exists()
