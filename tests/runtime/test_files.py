import stat
from pathlib import Path

import pytest

from semdsl.runtime.errors import SemdslError, UsageError
from semdsl.runtime.files import STREAM, atomic, collect, name_outputs, write


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in "in/b.png", "in/a.PNG", "in/.hidden.png", "in/notes.txt", "other/b.png":
        write(Path(name), name)


def paths(*names):
    return [Path(name) for name in names]


def test_a_folder_stands_for_its_visible_files_each_once():
    found = collect(paths("in", "in/b.png", "in/notes.txt", "-"), {".png"})
    assert found == paths("in/a.PNG", "in/b.png", "in/notes.txt", "-")
    with pytest.raises(SemdslError, match=r"in: the folder holds no \.tif files"):
        collect(paths("in"), {".tif"})


@pytest.mark.parametrize(
    ("named", "out", "expected"),
    [
        (["in/b.png"], "x.svg", ["x.svg"]),
        (["in/b.png"], "new", ["new/b.svg"]),
        (["other"], "new", ["new/b.svg"]),
        (["in"], "new", ["new/a.svg", "new/b.svg"]),
        (["-"], "new", ["new/stdin.svg"]),
        (["in/b.png"], "-", ["-"]),
    ],
)
def test_output_names(named, out, expected):
    inputs = collect(paths(*named), {".png"})
    assert name_outputs(paths(*named), inputs, Path(out), ".svg") == paths(*expected)


@pytest.mark.parametrize(
    ("named", "out", "message"),
    [
        (["in/b.png"], "other/../in/b.png", "would be overwritten"),
        (["in/b.png"], "link.png", "would be overwritten"),
        (["other"], "other", "would be overwritten"),
        (["in/b.png", "other/b.png"], "new", "would both write"),
        (["in"], "x.png", "need a folder"),
        (["in"], "-", "need a folder"),
    ],
)
def test_outputs_that_would_lose_data_are_refused(named, out, message):
    Path("link.png").symlink_to("in/b.png")
    with pytest.raises(UsageError, match=message):
        name_outputs(paths(*named), collect(paths(*named), {".png"}), Path(out), ".png")


def test_an_interrupted_write_leaves_the_old_file_alone():
    def interrupted():
        with atomic(Path("other/b.png")) as draft:
            draft.write_text("half")
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        interrupted()
    assert [path.read_text() for path in Path("other").iterdir()] == ["other/b.png"]


def test_a_write_keeps_links_and_permissions():
    target, link = paths("in/b.png", "link.png")
    target.chmod(0o640)
    link.symlink_to(target)
    write(link, "µ")
    assert link.is_symlink()
    assert target.read_bytes() == "µ".encode()
    assert stat.S_IMODE(target.stat().st_mode) == 0o640


def test_a_path_that_cannot_be_written():
    with pytest.raises(SemdslError, match=r"^in/b\.png/x: cannot write: Not a directory$"):
        write(Path("in/b.png/x"), "")


def test_standard_output(capsys):
    write(STREAM, "text")
    assert capsys.readouterr().out == "text"
