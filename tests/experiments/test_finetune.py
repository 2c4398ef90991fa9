import pytest
import torch
from torch.optim.optimizer import register_optimizer_step_pre_hook

from parcus.data.registry import DATASETS
from parcus.experiments.recipes import finetune
from parcus.experiments.trial import Trial

RATE = 0.01


@pytest.fixture
def steps(tiny, monkeypatch):
    """Each step's learning rate and gradient norm, in ten epochs of two batches."""
    monkeypatch.setattr(finetune, "MAX_GRADIENT_NORM", 0.01)
    seen = []

    def record(optimizer, *_):
        (group,) = optimizer.param_groups
        gradients = [x.grad.flatten() for x in group["params"] if x.grad is not None]
        seen.append((group["lr"], torch.cat(gradients).norm().item()))

    sample = DATASETS["sample"]
    trial = Trial(sample, sample.draw(10, 0, 0), 0, 0, tiny, "mean", "cpu")
    with register_optimizer_step_pre_hook(record):
        finetune.FineTune((RATE,), epochs=(10,), batch_size=6, retrainings=1).run(trial)
    return seen


def test_the_rate_rises_for_a_tenth_of_the_steps_and_then_falls_linearly(steps):
    falling = [left / 18 for left in range(18, 0, -1)]
    assert [rate / RATE for rate, _ in steps] == pytest.approx([0, 0.5, *falling])


def test_no_step_follows_a_gradient_beyond_the_limit(steps):
    assert max(norm for _, norm in steps) == pytest.approx(0.01, rel=0.001)
