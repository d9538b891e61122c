import re
import subprocess
import sys
from pathlib import Path

MESSY, TIDY = "canvas 9 9 via 1 1 1.0 # c", "CANVAS 9 9\nVIA 1 1 1  # c\n"


def test_in_place_and_check(cli):
    path = Path("a.semdsl")
    path.write_text(MESSY)
    assert cli("fmt", "--check", ".") == (1, "", "would reformat a.semdsl\n")
    assert path.read_text() == MESSY
    assert cli("fmt", ".") == (0, "", "reformatted a.semdsl\n")
    assert path.read_text() == TIDY
    written = path.stat().st_ino
    assert cli("fmt", "--check", path) == cli("fmt", path) == (0, "", "")
    assert path.stat().st_ino == written


def test_diff(cli):
    Path("a").write_text(MESSY)
    assert cli("fmt", "--diff", "a").out == (
        f"--- a\n+++ a\n@@ -1,1 +1,2 @@\n-{MESSY}\n\\ No newline at end of file\n"
        "+CANVAS 9 9\n+VIA 1 1 1  # c\n"
    )
    assert cli("fmt", "--diff", "--check", "a").status == 1
    assert Path("a").read_text() == MESSY


def test_standard_input(cli):
    assert cli("fmt", "-", stdin=MESSY) == cli("fmt", "-", stdin=TIDY) == (0, TIDY, "")
    folded = "CANVAS 9 9\nREPEAT 3 2 0\n  VIA 1 1 1\nEND\n"
    flat = cli("fmt", "--expand", "-", stdin=folded).out
    assert flat == "CANVAS 9 9\nVIA 1 1 1\nVIA 3 1 1\nVIA 5 1 1\n"
    assert cli("fmt", "--fold", "-", stdin=flat).out == folded
    assert cli("fmt", "--fold", "--expand", "-", stdin=flat).status == 2


def test_a_bad_file_is_named_and_left_alone(cli):
    Path("a").write_text("CANVAS 9")
    Path("b").write_text(MESSY)
    status, _, err = cli("fmt", "a", "missing", "b")
    assert status == 1
    assert "a:1:8: error E102" in err
    assert "missing: No such file" in err
    assert (Path("a").read_text(), Path("b").read_text()) == ("CANVAS 9", TIDY)


def test_fmt_imports_no_numerical_library():
    command = [sys.executable, "-X", "importtime", "-m", "semdsl", "fmt", "--fold", "-"]
    done = subprocess.run(command, input=MESSY, capture_output=True, text=True, check=True)
    assert done.stdout == TIDY
    assert "lark" in done.stderr
    assert not re.search("numpy|numba", done.stderr)


def test_the_pre_commit_hooks_pass_a_clean_file_and_act_on_another(cli):
    hooks = (Path(__file__).parents[2] / ".pre-commit-hooks.yaml").read_text()
    commands = re.findall(r"entry: semdsl (\w+)", hooks)
    assert commands == ["fmt", "lint"]
    Path("good.semdsl").write_text(TIDY)
    Path("bad.semdsl").write_text("CANVAS")
    for command in commands:
        assert cli(command, "good.semdsl").status == 0
        assert cli(command, "good.semdsl", "bad.semdsl").status == 1
