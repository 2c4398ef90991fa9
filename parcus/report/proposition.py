"""The numerics of Proposition 3.1."""

import math

import torch
from scipy.integrate import quad
from torch import Tensor

from parcus._utils.parameters import as_list
from parcus.models.parcus import gate

LARGEST_A = 1e30  # float32 ends soon after
BIN_CENTRES = torch.linspace(-0.99, 0.99, 100, dtype=torch.float64)  # of the recorded histograms


def gap(cosine: float, a: float) -> float:
    """The distance between the gate and the Kronecker delta."""
    return abs(gate(torch.tensor(cosine, dtype=torch.float64), a).item() - (cosine == 1))


def area_by_quadrature(a: float) -> float:
    return quad(gap, -1, 1, args=(a,))[0]


def area_in_closed_form(a: float) -> float:
    return (a**2 - 1) / (a**2 * math.log(a))


def mean_gate(counts: Tensor, a: float) -> float:
    """The gate's mean over the cosines in a recorded histogram."""
    return float((gate(BIN_CENTRES, a) * counts).sum() / counts.sum())


def checked(a_values: object) -> list[float]:
    try:
        values = [float(a) for a in as_list(a_values)]
    except (ValueError, OverflowError):
        values = []
    if not values or not all(1 < a <= LARGEST_A for a in values):
        raise ValueError(
            f"a_values takes numbers above 1 and up to {LARGEST_A:g}, not {a_values!r}."
        )
    return values
