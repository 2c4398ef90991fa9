"""One training step of the 48-configuration grid, against the floor and the plain module."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

from benchmarks.timing import side_by_side
from parcus.models.parcus import Parcus
from parcus.models.texts import Texts
from parcus.training.fast.fused import FusedStack
from parcus.training.grids import PARCUS_GRID, expand, model_settings

CASES = ((32, 60), (10, 850), (32, 850))
DIMENSIONS = 768
_GRID = expand(PARCUS_GRID)


def random_case(texts: int, tokens: int) -> tuple[list[Parcus], Texts, Tensor]:
    torch.manual_seed(0)
    models = [Parcus(DIMENSIONS, 2, **model_settings(config)) for config in _GRID]
    vectors = [torch.randn(tokens, DIMENSIONS).half() for _ in range(texts)]
    marks = [torch.rand(tokens) < 0.1 for _ in range(texts)]
    return models, Texts.pack(vectors, marks), torch.arange(texts) % 2


def stacked_step(models: list[Parcus], texts: Texts, labels: Tensor) -> Callable[[], None]:
    """As the trainer takes it: drawing and gathering the batch, and the optimiser, included."""
    stack = FusedStack(models, torch.device("cpu"))
    data = stack.prepare(texts)
    rates, l2 = (torch.tensor([c[name] for c in _GRID]) for name in ("learning_rate", "l2"))

    def step() -> None:
        order = torch.randperm(len(data))
        stack.step(data.select(order), labels[order], rates, l2)

    return step


def measure(count: int, tokens: int) -> dict[str, Any]:
    models, texts, labels = random_case(count, tokens)
    x, p = texts.vectors, torch.cat([model.prototypes.detach() for model in models])
    z, grad = torch.empty(len(x), len(p)), torch.empty_like(p)
    z_turned = z.view(len(p), len(x))
    adams = [
        torch.optim.Adam(model.parameters(), lr=config["learning_rate"], weight_decay=config["l2"])
        for model, config in zip(models, _GRID, strict=True)
    ]

    def one_at_a_time() -> None:
        for model, adam in zip(models, adams, strict=True):
            adam.zero_grad()
            model.loss(texts, labels).backward()
            adam.step()

    jobs: dict[str, Callable[[], object]] = {
        "ours": stacked_step(models, texts, labels),
        "floor": lambda: torch.mm(torch.mm(x, p.T, out=z).T, x, out=grad),
        "floor, turned": lambda: torch.mm(torch.mm(p, x.T, out=z_turned), x, out=grad),
    }
    seconds = side_by_side(jobs, rounds=max(11, 100_000 // len(x)))
    return {
        "case": f"{count} texts of {tokens} tokens",
        "seconds": seconds["ours"],
        "floor_seconds": min(seconds["floor"], seconds["floor, turned"]),
        "one_at_a_time_seconds": side_by_side({"plain": one_at_a_time}, rounds=3)["plain"],
    }
