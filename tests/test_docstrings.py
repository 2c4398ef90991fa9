"""Everything in the site's reference has a docstring, whose examples run."""

import doctest
import inspect
import pkgutil
import re
import warnings
from pathlib import Path

import pytest

import parcus
from parcus.data.sample import SAMPLE_FILE
from parcus.experiments.study import Study

REFERENCE = (Path(__file__).parents[1] / "docs/site/reference.rst").read_text()
NAMES = re.findall(r"^\.\. auto\w+:: ([\w.]+)", REFERENCE, re.MULTILINE)


@pytest.fixture(scope="module")
def shared_names():
    texts = ["The soup was cold", "Rude staff", "A lovely evening", "Superb fresh pasta"]
    labels = ["bad", "bad", "good", "good"]
    examples = parcus.read_examples(SAMPLE_FILE)[:12]
    return {name: getattr(parcus, name) for name in parcus.__all__} | {
        "texts": texts,
        "labels": labels,
        "clf": parcus.ParcusClassifier().fit(texts, labels, ["cold", "rude", "lovely", "superb"]),
        "evaluation": parcus.evaluate(parcus.ParcusClassifier(), examples),
        "SAMPLE_FILE": SAMPLE_FILE,
        "Study": Study,
    }


def test_the_reference_has_every_top_level_name():
    assert {f"parcus.{name}" for name in parcus.__all__} <= {*NAMES, "parcus.__version__"}


@pytest.mark.parametrize("name", NAMES)
def test_the_examples_run(name, shared_names, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    documented = pkgutil.resolve_name(name)
    names = vars(inspect.getmodule(documented)) | shared_names
    runner = doctest.DocTestRunner()
    with warnings.catch_warnings(action="ignore", category=UserWarning):  # on so few labels
        for example in doctest.DocTestFinder().find(documented, globs=names):
            runner.run(example)
    assert runner.tries and not runner.failures
