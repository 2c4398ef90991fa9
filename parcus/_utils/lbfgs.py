"""Minimising a smooth function with torch's L-BFGS."""

from collections.abc import Callable

import torch
from torch import Tensor


@torch.enable_grad()
def minimise(loss: Callable[[Tensor], Tensor], start: Tensor, steps: int = 200) -> Tensor:
    x = start.clone().requires_grad_()
    optimiser = torch.optim.LBFGS([x], max_iter=steps, line_search_fn="strong_wolfe")

    def evaluate() -> Tensor:
        optimiser.zero_grad()
        value = loss(x)
        value.backward()
        return value.detach()

    optimiser.step(evaluate)
    return x.detach()
