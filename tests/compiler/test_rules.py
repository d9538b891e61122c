from decimal import Decimal
from fractions import Fraction

import numpy as np
import pytest

from semdsl.compiler.rules import Rules, read_rules
from semdsl.runtime.errors import SemdslError, UsageError


def test_every_rule_is_off_by_default():
    assert not Rules()
    assert Rules(min_via_enclosure=0).given == ["min_via_enclosure"]


@pytest.mark.parametrize(
    "value", [70, 70.0, Decimal(70), np.float32(70), "70", "70px", "140nm", " 140 NM", "0.14µm"]
)
def test_spellings_of_a_length(value):
    assert Rules(min_width=value).exact("min_width", 2) == 70


def test_areas_scale_twice_and_densities_not_at_all():
    rules = Rules(min_area=400, min_density="35%", max_density=0.7, units="nm")
    assert [rules.exact(name, 2) for name in rules.given] == [100, Fraction(7, 20), Fraction(7, 10)]
    assert Rules(min_area="0.083um^2").exact("min_area", 1) == 83000


@pytest.mark.parametrize("value", [-1, "1,5", "nan", float("inf"), True, "", "8 mm", "8px2", [8]])
def test_bad_lengths(value):
    with pytest.raises(UsageError, match="min-space must be a length of 0 or more"):
        Rules(min_space=value)


@pytest.mark.parametrize(
    ("rules", "message"),
    [
        ({"grid": 0}, "more than 0"),
        ({"max_density": 35}, "as in 0.35 or 35%"),
        ({"min_density": 0.6, "max_density": 0.5}, "nothing could pass"),
        ({"units": "mm"}, "px, nm or um"),
    ],
)
def test_bad_rules(rules, message):
    with pytest.raises(UsageError, match=message):
        Rules(**rules)


def test_a_length_past_the_limit():
    with pytest.raises(SemdslError, match="limit of 500,000 px"):
        Rules(min_space="1e30").pixels("min_space")


def test_joined_rules_keep_their_units():
    base = Rules(min_width=140, min_space=140, min_area="9px2", max_density=0.5, units="nm")
    rules = base | Rules(min_space=3)
    assert [rules.pixels(name, 2) for name in rules.given] == [70, 3, 9, 0.5]


@pytest.mark.parametrize(
    "text",
    [
        'version = 1\nunits = "nm"\nmin-width = 140',
        '\ufeffmin_width = "140 nm"\r\n',
        'units = "UM"\n[rules]\nMin-Width = 0.14',
        '[project]\nname = "chip"\n[tool.semdsl.rules]\nmin-width = "140nm"',
    ],
)
def test_rule_files(tmp_path, text):
    (tmp_path / "rules.toml").write_bytes(text.encode())
    assert read_rules(tmp_path / "rules.toml").exact("min_width", 2) == 70


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"min-widht = 3", "did you mean min-width"),
        (b"min-width = 7,5", "not valid TOML.*line 1"),
        (b"min-width = 140nm", 'min-width = "140nm"'),
        (b"min-width = 3\nmin_width = 4", "given twice"),
        (b"min-width = -3", "length of 0 or more"),
        (b"version = 2\nmin-width = 3", "version = 1 only"),
        (b"# nothing", "gives no rule"),
        (b"[tool.ruff]\nfix = true", r"no \[tool.semdsl.rules\]"),
        ("min-width = 3".encode("utf-16"), "save it as UTF-8"),
    ],
)
def test_bad_rule_files(tmp_path, content, message):
    (tmp_path / "rules.toml").write_bytes(content)
    with pytest.raises(UsageError, match=f"rules.toml: .*{message}"):
        read_rules(tmp_path / "rules.toml")
