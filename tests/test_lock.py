"""requirements.lock installs on every Python that the project supports."""

import tomllib
from importlib.metadata import distributions
from pathlib import Path

import pytest
from packaging.specifiers import SpecifierSet
from packaging.utils import canonicalize_name

ROOT = Path(__file__).parents[1]
PINS = dict(line.split("==") for line in (ROOT / "requirements.lock").read_text().split())
PINS = {canonicalize_name(name): version for name, version in PINS.items()}


@pytest.mark.parametrize("python", ["3.11.0", "3.11.2", "3.12.0", "3.13.0", "3.14.0"])
def test_every_installed_pin_supports(python):
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    assert python in SpecifierSet(project["requires-python"])
    pinned = [x for x in distributions() if PINS.get(canonicalize_name(x.name)) == x.version]
    unsupported = [
        x.name for x in pinned if python not in SpecifierSet(x.metadata.get("Requires-Python", ""))
    ]
    assert len(pinned) > len(PINS) / 2 and not unsupported


def test_the_optional_comparison_is_pinned_too():
    assert {"setfit", "sentence-transformers", "datasets"} <= PINS.keys()
