"""Whatever is changed in a model is what trains."""

import os
import shutil
import subprocess
import sys
import warnings
from pathlib import Path

import pytest
import torch
from torch import nn
from torch.testing import assert_close

import parcus
from parcus.models.baselines import Mlp
from parcus.models.parcus import Parcus
from parcus.models.texts import Texts
from parcus.training import plain
from parcus.training.fast import checks
from parcus.training.fast.batched import BatchedStack
from parcus.training.search import fit_grid, predict

CHANGES = {
    "gate": lambda d, a: torch.sigmoid(a.log() * d),
    "Parcus.gate": lambda self, d: self.a ** (d.clamp(max=0.5) - 1),
    "Parcus.similarity": lambda self, x: torch.tanh(x @ self.prototypes.T),
    "Parcus.emphasis": lambda self, texts, logits: 1 + self.boost * texts.highlighted,
    "Parcus.penalty": lambda self: self.l1 * self.prototypes.abs().sum(),
    "Parcus.loss": lambda self, texts, labels: nn.MultiMarginLoss()(self(texts), labels),
}


class Annealed(Parcus):
    steps = 0

    def emphasis(self, texts, token_logits):
        self.steps += 1
        return 1 + texts.highlighted * 50 / (50 + self.steps)


@pytest.fixture
def fresh():
    """A class of which no change has been announced yet."""
    return type("Fresh", (Parcus,), {})


def trained(kind, fast=True):
    torch.manual_seed(0)
    vectors = [torch.randn(n, 8) for n in (5, 9, 3, 7)]
    texts = Texts.pack(vectors, [x[:, 0] > 0.5 for x in vectors])
    config = {"boost": 5, "l1": 0.01, "learning_rate": 0.05, "l2": 0.01, "epochs": 20}
    starts = [(config | {"a": a}, 0) for a in (10, 100)]
    models = fit_grid(kind, starts, texts, torch.tensor([0, 1, 0, 1]), 2, seed=0, fast=fast)
    return predict(models, texts, fast=fast)


@pytest.mark.parametrize("part", CHANGES)
def test_a_patch_takes_effect_and_is_announced_once(part, fresh, monkeypatch):
    unchanged = trained(fresh)
    monkeypatch.setattr(f"parcus.models.parcus.{part}", CHANGES[part], raising=False)
    with warnings.catch_warnings(record=True, action="always") as caught:
        changed, _again = trained(fresh), trained(fresh)
    assert [x.category for x in caught] == [checks.SlowPathWarning]
    assert not torch.allclose(changed, unchanged, atol=0.01)
    assert_close(changed, trained(fresh, fast=False), rtol=1e-3, atol=1e-3)


def test_a_subclass_that_counts_its_steps_runs_as_written():
    with pytest.warns(checks.SlowPathWarning, match="Annealed"):
        assert_close(trained(Annealed), trained(Annealed, fast=False), rtol=1e-4, atol=1e-4)


def test_a_change_to_the_plain_loop_takes_effect(fresh, monkeypatch):
    monkeypatch.setattr(plain.torch.optim, "Adam", torch.optim.SGD)
    with pytest.warns(checks.SlowPathWarning):
        assert_close(trained(fresh), trained(fresh, fast=False), rtol=1e-4, atol=1e-4)


def test_rounding_that_switches_a_relu_on_is_not_taken_for_a_change():
    class RoundsUp(BatchedStack):
        def __init__(self, models, device):
            super().__init__(models, device)
            self.parameters["model.hidden.bias"].data[0, 0] += 2e-6

    for seed in range(20):
        torch.manual_seed(seed)
        tokens = 0.4 * torch.randn(512, 768) + 0.3 * torch.randn(768)
        model = Mlp(768, 2, hidden=32)
        model.hidden.bias.data[0] -= model.hidden(tokens[0]).detach()[0] + 1e-6
        texts, schedule = Texts.pack([tokens, tokens[:3]]), plain.Schedule(32, 1, 100, seed)
        assert checks.trains_alike(
            RoundsUp, [model], texts, torch.arange(2), schedule, torch.device("cpu")
        )


def test_a_fault_in_the_model_is_raised(fresh, monkeypatch):
    monkeypatch.setattr(Parcus, "features", lambda self, x: 1 / 0)
    with pytest.warns(checks.SlowPathWarning), pytest.raises(ZeroDivisionError):
        trained(fresh)


SCRIPT = """
import sys, torch
import parcus.classifier.estimator
from parcus.experiments.study import Study
from parcus.models.parcus import Parcus
from parcus.models.texts import Texts
from parcus.training.search import predict
assert "copy" in parcus.__file__
torch.set_num_threads(1)
Study("sample", "parcus").rows(warn=False)
assert "numba" not in sys.modules
predict([Parcus(4, 2)], Texts.pack([torch.ones(3, 4)]))
assert "numba" in sys.modules and torch.get_num_threads() == 1
"""


def test_numba_loads_late_leaves_the_threads_and_needs_nowhere_to_write(tmp_path):
    copy = tmp_path / "copy/parcus"
    shutil.copytree(Path(parcus.__file__).parent, copy, ignore=lambda *_: ["__pycache__"])
    # Permissions don't bind root, but a file in a folder's place does.
    blocked = copy / "training/fast/__pycache__"
    blocked.touch()
    homes = dict.fromkeys(["HOME", "XDG_CACHE_HOME"], str(blocked))
    command = [sys.executable, "-W", "error::UserWarning", "-c", SCRIPT]
    done = subprocess.run(command, cwd=copy.parent, env=os.environ | homes, capture_output=True)
    assert done.returncode == 0, done.stderr.decode()
