import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import semdsl
from semdsl import parse, render

TEXT = "CANVAS 64 32 VIA 8 4 2 WIRE 20 20 5 0 0 0 0 H 30"


@pytest.mark.parametrize(
    ("flags", "options"),
    [
        ([], {}),
        (["--scale", "2.5"], {"scale": 2.5}),
        (["--window", "4,2,30,20"], {"window": (4, 2, 30, 20)}),
        (["--layer", "vias"], {"layer": "vias"}),
    ],
)
def test_options(cli, flags, options):
    assert cli("render", "-", "-o", "a.png", *flags, stdin=TEXT).status == 0
    assert np.array_equal(Image.open("a.png"), render(parse(TEXT), **options))


def test_the_origin_is_top_left(cli):
    cli("render", "-", "-o", "a.png", stdin="CANVAS 64 32 VIA 8 4 2")
    with Image.open("a.png") as image:
        assert (image.size, image.getbbox()) == ((64, 32), (6, 2, 10, 6))


def test_in_a_folder_a_bad_program_is_named_and_the_rest_finish(cli):
    Path("in").mkdir()
    for name, text in {"a": TEXT, "b": "CANVAS 8", "c": "CANVAS 99999 99999", "d": TEXT}.items():
        Path(f"in/{name}.semdsl").write_text(text)
    status, _, err = cli("render", "in", "-o", "out")
    assert status == 1
    assert "b.semdsl:1" in err
    assert "c.semdsl: an image of 99,999 x 99,999 is over the limit" in err
    assert sorted(path.name for path in Path("out").iterdir()) == ["a.png", "d.png"]


@pytest.mark.parametrize(
    ("flags", "status", "message"),
    [
        (["-o", "a.semdsl"], 2, "would be overwritten"),
        (["-o", "a.gds"], 2, "must end in"),
        (["-o", "a.png", "--scale", "nan"], 2, "positive number"),
        (["-o", "a.png", "--scale", "1e6"], 1, "over the limit"),
        (["-o", "a.png", "--window", "0,0,65,32"], 2, "inside the 64 x 32 canvas"),
        (["-o", "a.semdsl/a.png"], 1, "cannot write"),
    ],
)
def test_refusals_are_one_line_and_leave_nothing(cli, flags, status, message):
    Path("a.semdsl").write_text(TEXT)
    run = cli("render", "a.semdsl", *flags)
    assert (run.status, run.err.count("\n")) == (status, 1)
    assert message in run.err
    assert list(Path().iterdir()) == [Path("a.semdsl")]


def test_a_read_only_install_with_no_home_folder(tmp_path):
    package = tmp_path / "site" / "semdsl"
    shutil.copytree(semdsl.__path__[0], package, ignore=shutil.ignore_patterns("__pycache__"))
    # Permissions don't stop root, but a file where a folder is needed stops everyone.
    for module in package.rglob("__init__.py"):
        (module.parent / "__pycache__").touch()
    (tmp_path / "file").touch()
    home = str(tmp_path / "file" / "home")
    environment = {key: value for key, value in os.environ.items() if "NUMBA" not in key}
    environment |= {"HOME": home, "XDG_CACHE_HOME": home, "PYTHONPATH": str(package.parent)}

    def run(*arguments):
        command = [sys.executable, "-X", "importtime", "-m", "semdsl", *arguments]
        done = subprocess.run(command, input=TEXT.encode(), capture_output=True, env=environment)
        assert done.returncode == 0, done.stderr.decode()[-2000:]
        return done.stderr.decode()

    assert "set NUMBA_CACHE_DIR" in run("render", "-", "-o", tmp_path / "a.png")
    assert np.array_equal(Image.open(tmp_path / "a.png"), render(parse(TEXT)))
    assert "numba" not in run("fmt", "-")
    assert "numba" not in run("--help")
