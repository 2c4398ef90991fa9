import json
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

from parcus import ParcusClassifier

AGAIN = """
import json, sys
import parcus
assert "torch" not in sys.modules and "numpy" not in sys.modules
parcus.read_examples
assert "torch" not in sys.modules
sys.modules.update(dict.fromkeys(["IPython", "anywidget", "matplotlib", "distributed"]))
from sklearn.base import clone
data = json.load(sys.stdin)
loaded = [parcus.ParcusClassifier.load(folder) for folder in sys.argv[1:]]
models = loaded + [clone(model).fit(*data) for model in loaded]
print(json.dumps([model.predict_proba(data[0]).tolist() for model in models]))
"""


@pytest.fixture
def saved(new, data, tmp_path):
    new().fit(*data).save(tmp_path)
    return tmp_path


def test_a_new_process_without_jupyter_loads_and_refits_the_same(new, data, tmp_path):
    models = [new(method=method).fit(*data) for method in ("plus", "paper")]
    for model in models:
        model.save(tmp_path / model.method)
    command = [sys.executable, "-c", AGAIN, tmp_path / "plus", tmp_path / "paper"]
    output = subprocess.check_output(command, input=json.dumps(data), text=True)
    np.testing.assert_allclose(json.loads(output), [m.predict_proba(data[0]) for m in models] * 2)


@pytest.mark.parametrize("pattern", ["*.json", "*.safetensors"])
def test_a_missing_or_cut_file_is_an_error(saved, pattern):
    [path] = saved.glob(pattern)
    path.write_bytes(path.read_bytes()[:-9])
    with pytest.raises(ValueError, match="cut short"):
        ParcusClassifier.load(saved)
    path.unlink()
    with pytest.raises(FileNotFoundError, match="missing"):
        ParcusClassifier.load(saved)


def test_a_newer_format_is_an_error(saved):
    index = saved / "model.json"
    index.write_text(json.dumps(json.loads(index.read_text()) | {"format": 99}))
    with pytest.raises(ValueError, match="format 99.*Upgrade"):
        ParcusClassifier.load(saved)


def test_the_encoder_may_move_but_not_change(saved, tiny, make_encoder, data):
    moved = ParcusClassifier.load(saved, shutil.copytree(tiny, saved / "moved"))
    assert np.array_equal(moved.predict(data[0]), ParcusClassifier.load(saved).predict(data[0]))
    with pytest.raises(ValueError, match="other weights"):
        ParcusClassifier.load(saved, make_encoder(seed=1))


def test_the_same_weights_with_another_tokenizer_are_refused(saved, tiny):
    path = shutil.copytree(tiny, saved / "other") / "tokenizer.json"
    tokenizer = json.loads(path.read_text())
    vocabulary = tokenizer["model"]["vocab"]
    vocabulary["cold"], vocabulary["fresh"] = vocabulary["fresh"], vocabulary["cold"]
    path.write_text(json.dumps(tokenizer))
    with pytest.raises(ValueError, match="another tokenizer"):
        ParcusClassifier.load(saved, saved / "other")


def test_saving_replaces_a_model_and_nothing_else(saved, new, data):
    (saved / "notes.txt").write_text("mine")
    model = new().fit(*data[:2])
    model.save(saved)
    assert sorted(path.suffix for path in saved.iterdir()) == [".json", ".safetensors", ".txt"]
    (saved / "model.json").write_text("{}")
    with pytest.raises(FileExistsError):
        model.save(saved)


def test_two_saves_at_once_leave_one_whole_model(new, data, tmp_path):
    models = [new().fit(*data), new().fit(*data[:2])]
    with ThreadPoolExecutor(2) as pool:
        for _ in range(40):
            list(pool.map(lambda model: model.save(tmp_path), models))
            assert len(list(tmp_path.glob("*.safetensors"))) == 1
            ParcusClassifier.load(tmp_path)


def test_a_private_model_stays_private(saved, new, data):
    for path in saved.iterdir():
        path.chmod(0o600)
    new().fit(*data[:2]).save(saved)
    assert {path.stat().st_mode & 0o777 for path in saved.iterdir()} == {0o600}


def test_a_uniform_prior_is_saved(new, data, tmp_path):
    new(class_prior="uniform").fit(*data).save(tmp_path)
    assert ParcusClassifier.load(tmp_path).class_prior == "uniform"


@pytest.mark.parametrize("name", ["format-1", "format-2"])
def test_a_model_of_an_earlier_release_keeps_its_predictions(name):
    folder = Path(__file__).parent / name
    expected = json.loads((folder / "expected.json").read_text())
    found = ParcusClassifier.load(folder).predict_proba(list(expected))
    np.testing.assert_allclose(found, list(expected.values()), atol=2e-3)
