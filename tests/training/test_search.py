import os
import subprocess
import sys
from itertools import cycle, product

import numba
import pytest
import torch
from torch.testing import assert_close

from parcus.models.ablations import AveragedParcus, BilinearParcus, KMeansParcus
from parcus.models.baselines import Dan, Linear, Mlp, Nbow, Nbow2, TfIdfSum
from parcus.models.cnn import Cnn
from parcus.models.parcus import FEATURES, Parcus
from parcus.models.texts import Texts
from parcus.training import plain
from parcus.training.fast import batched, fused, side_by_side
from parcus.training.fast.batched import BatchedStack
from parcus.training.fast.fused import FusedStack
from parcus.training.search import fit_grid, predict, select

# A fast path that gave way would pass these tests without being tested.
pytestmark = pytest.mark.filterwarnings("error::parcus.training.fast.checks.SlowPathWarning")

CLASSES = 3
PARCUS_GRID = [
    {"prototypes": n, "a": a, "boost": f, "l1": 0.01, "features": FEATURES[:kinds]}
    for n, (a, f), kinds in product((1, 4), ((10, 5), (100, 1), (1000, 2)), (1, 2, 4))
]
FAMILIES = {
    Parcus: [*PARCUS_GRID, {"features": FEATURES, "bias": True}],
    AveragedParcus: [{"a": 10}, {"a": 100, "boost": 5}],
    BilinearParcus: [{"a": 10}, {"a": 100}],
    KMeansParcus: [{"a": 10}, {"a": 100}, {"a": 100, "boost": 5}],
    Linear: [{}, {}],
    Nbow: [{}, {}],
    Nbow2: [{}, {}],
    TfIdfSum: [{}, {}],
    Mlp: [{"hidden": 4}, {"hidden": 4, "boost": 5}, {"hidden": 8}],
    Dan: [{"hidden": n, "dropout": p} for n in (4, 9, 2) for p in (0, 0.5)],
    Cnn: [{"filters": 2, "pooling": p, "layers": n} for p in ("max", "mean") for n in (1, 2)],
}


@pytest.fixture
def data(monkeypatch):
    # Small blocks, so that every batch is cut into several.
    monkeypatch.setattr(fused, "BLOCK_TOKENS", 40)
    monkeypatch.setitem(batched.BLOCK_TOKENS, "cpu", 60)
    torch.manual_seed(0)
    lengths = [7, 0, 41, 1, 19, 8, 70, 3, 12, 5]
    vectors = [torch.randn(n, 12).half() for n in lengths]
    vectors[0][2] = 0
    marks = [torch.rand(n) < 0.3 for n in lengths]
    texts = Texts.pack(vectors, marks, [torch.randint(9, (n,)) for n in lengths])
    return texts, torch.arange(len(lengths)) % CLASSES


@pytest.mark.parametrize("tied", [False, True])
def test_gradients_equal_autograd(data, tied):
    def settled(grad):
        """Rounding decides which twin wins a tie, but together they get its gradient once."""
        return torch.cat([grad[:1] + grad[-1:], grad[1:-1]]) if tied and len(grad) > 1 else grad

    texts, labels = data
    models = [Parcus(12, CLASSES, **settings) for settings in PARCUS_GRID]
    for model in models:
        if tied:
            model.prototypes.data[-1] = model.prototypes.data[0]
        model.loss(texts, labels).backward()
        stack = BatchedStack([model, model], torch.device("cpu"))
        stack.backward(stack.prepare(texts), labels)
        assert_close(stack.parameters["model.prototypes"].grad[1], model.prototypes.grad)
        assert_close(stack.parameters["model.linear.weight"].grad[1], model.linear.weight.grad)
    stack = FusedStack(models, torch.device("cpu"))
    stack.backward(stack.prepare(texts), labels)
    expected_p = torch.cat([settled(model.prototypes.grad) for model in models])
    expected_w = torch.cat([model.linear.weight.grad.T for model in models])
    grads = torch.from_numpy(stack.grad_p).split([len(model.prototypes) for model in models])
    assert_close(torch.cat([settled(grad) for grad in grads]), expected_p, rtol=1e-4, atol=1e-5)
    assert_close(torch.from_numpy(stack.grad_w), expected_w, rtol=1e-4, atol=1e-5)


@pytest.mark.parametrize(
    ("family", "fuse"), [(Parcus, False), (Dan, False), *((family, True) for family in FAMILIES)]
)
def test_a_short_run_equals_the_plain_loop(data, monkeypatch, family, fuse):
    monkeypatch.setattr(plain, "DECAY_EVERY", 2)
    texts, labels = data
    if not fuse:
        monkeypatch.setattr(side_by_side, "CPU_PATHS", side_by_side.GPU_PATHS)
    starts = [
        (settings | {"learning_rate": rate, "l2": l2, "epochs": epochs}, number)
        for number, (settings, rate, l2) in enumerate(
            zip(FAMILIES[family], cycle((0.01, 0.003)), cycle((0.1, 0.01, 0.001)))
        )
        for epochs in (1, 4)
    ]
    options = {"batch_size": 4, "decay": 0.5, "seed": 7}
    fitted, expected = (
        fit_grid(family, starts, texts, labels, CLASSES, fast=x, **options) for x in (True, False)
    )
    for logits, trained, alone in zip(predict(fitted, texts), fitted, expected, strict=True):
        assert_close(trained.state_dict(), alone.state_dict(), rtol=1e-3, atol=1e-4)
        assert_close(logits, alone(alone.condense(texts)), rtol=1e-3, atol=1e-3)


@pytest.mark.parametrize("paths", [side_by_side.CPU_PATHS, side_by_side.GPU_PATHS])
def test_texts_without_tokens_have_equal_logits(paths, monkeypatch):
    monkeypatch.setattr(side_by_side, "CPU_PATHS", paths)
    assert not predict([Parcus(12, 2)], Texts.pack([torch.empty(0, 12)] * 3)).any()


@pytest.mark.parametrize("family", [Parcus, Nbow])
def test_the_compiled_loops_take_no_more_threads_than_torch(family, data, set_threads):
    numba.set_num_threads(numba.config.NUMBA_NUM_THREADS)
    set_threads(1)
    fit_grid(family, [({"learning_rate": 0.01, "l2": 0, "epochs": 1}, 0)], *data, CLASSES, seed=0)
    assert numba.get_num_threads() == 1


def test_a_configuration_is_judged_by_the_mean_of_its_runs():
    labels = torch.tensor([0, 1, 0, 1])
    perfect = torch.eye(2)[labels]
    steady = torch.eye(2)[[0, 1, 0, 0]]
    logits = torch.stack([perfect, -perfect, -perfect, steady, steady, steady])
    assert select(logits, labels, "accuracy").place == 0
    assert select(logits, labels, "accuracy", runs=3) == (1, None, 75)


def test_freshly_compiled_loops_compute_exactly_what_cached_ones_do(tmp_path):
    script = """
import hashlib, torch
from parcus.experiments.registry import PARCUS
from parcus.models.texts import Texts
from parcus.training.search import fit_grid

torch.manual_seed(0)
texts = Texts.pack([torch.randn(length, 768) for length in (37, 90, 141, 23, 66, 58)])
starts = [(config | {"epochs": 30}, 0) for config in PARCUS.configs()[::7]]
models = fit_grid(PARCUS.model, starts, texts, torch.tensor([0, 1] * 3), 2, seed=0)
print(hashlib.sha256(torch.cat([x.prototypes for x in models]).detach().numpy()).hexdigest())
"""
    environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)}
    command = [sys.executable, "-c", script]
    fresh, cached = (subprocess.check_output(command, env=environment) for _ in range(2))
    assert fresh == cached and any(tmp_path.iterdir())
