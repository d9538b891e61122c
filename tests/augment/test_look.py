from dataclasses import replace

import pytest

from semdsl.augment.look import PRESETS, Look, load_look
from semdsl.runtime.errors import SemdslError, UsageError


@pytest.mark.parametrize("name", PRESETS)
def test_a_look_survives_its_file(name, tmp_path):
    look = replace(load_look(name), blur=1 / 3, jitter=1e-7)
    (tmp_path / "look.toml").write_text(look.to_toml())
    assert load_look(tmp_path / "look.toml") == look


def test_a_file_may_vary_a_preset_and_come_from_windows(tmp_path):
    path = tmp_path / "look.toml"
    path.write_bytes(b'\xef\xbb\xbfpreset = "resist"\r\nblur = 2\r\n')
    assert load_look(str(path)) == replace(PRESETS["resist"], blur=2)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "holds no settings"),
        (b"version = 2", "reads looks of version 1, not 2"),
        (b"blurr = 1", "no setting 'blurr'; did you mean blur?"),
        (b"blur = -1", "blur must be a number from 0 to 1000, not -1"),
        (b"blur = nan", "not nan"),
        (b"blur = true", "not True"),
        (b'blur = "1"', "not '1'"),
        (b"preset = [1]", "the preset must be one of metal, "),
        (b"blur 1", "line 1"),
        (b"\x89PNG\r\n", "not UTF-8"),
        pytest.param(b"#" * 70_000, "over 65,536 bytes", id="long"),
    ],
)
def test_a_bad_file_is_named_with_its_fault(tmp_path, content, message):
    path = tmp_path / "bad.toml"
    path.write_bytes(content)
    with pytest.raises(SemdslError) as caught:
        load_look(path)
    assert str(caught.value).startswith(f"{path}: ")
    assert message in str(caught.value)
    assert not isinstance(caught.value, UsageError)


def test_an_unknown_name_lists_the_presets():
    with pytest.raises(SemdslError, match=r"metall: no such look: give a file, or one of metal, "):
        load_look("metall")


def test_zooming_scales_lengths_only():
    zoomed = Look(blur=1, roughness=0.5, jitter=0.2, glow=30, glow_width=0.5).zoomed(0.5)
    assert (zoomed.blur, zoomed.roughness, zoomed.jitter, zoomed.glow) == (0.5, 0.25, 0.2, 30)
    assert zoomed.glow_width == 0.5  # Its least.
