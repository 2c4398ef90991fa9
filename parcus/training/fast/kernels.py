"""Everything in a PARCUS step but the two matrix products, as compiled loops.

Model m owns rows `first[m]:first[m + 1]` of the prototypes and rows `first_w[m]:first_w[m + 1]` of
W. Tokens lie on the innermost axis, so the loops are long and vectorise. No sum crosses threads.
"""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from numba import config, njit, prange, set_num_threads
from numpy.typing import NDArray

Array = NDArray[Any]
f32 = np.float32

BETA_1, BETA_2, EPSILON = 0.9, 0.999, 1e-8  # torch.optim.Adam's defaults
NORM_FLOOR = 1e-12  # torch.nn.functional.normalize's
# Far below Adam's epsilon. Flushing such values keeps slow denormals out of the products.
NEGLIGIBLE = 1e-18

_OPTIONS = {"fastmath": {"reassoc", "contract", "nsz", "nnan"}, "error_model": "numpy"}


def _compiled(function: Callable[..., object], parallel: bool) -> Any:
    # Unless a helper is inlined, freshly compiled code and cached code call different copies of it,
    # which round differently.
    options = _OPTIONS | {"parallel": parallel, "forceinline": not parallel}
    try:
        return njit(function, cache=True, **options)
    except RuntimeError:  # numba found no folder that it may write to
        return njit(function, **options)


serial = partial(_compiled, parallel=False)
parallel = partial(_compiled, parallel=True)


def use_threads(count: int) -> None:
    """Left alone, numba takes every core, and its threads spin while other runs hold them."""
    set_num_threads(min(count, config.NUMBA_NUM_THREADS))


@parallel
def gather(table: Array, rows: Array, out: Array) -> None:
    for t in prange(len(rows)):
        source, target = table[rows[t]], out[t]
        for i in range(len(source)):
            target[i] = source[i]


@parallel
def transpose(z: Array, out: Array) -> None:
    for tile in prange((len(z) + 63) // 64):
        source = z[64 * tile : 64 * tile + 64]
        for k in range(len(out)):
            target = out[k, 64 * tile :]
            for t in range(len(source)):
                target[t] = source[t, k]


@serial
def _pool(e: Array, start: int, end: int, f: Array, low: Array, high: Array, sums: Array) -> None:
    """One text's boosted sums of match, opposite match, AND and OR, each times a."""
    n = len(e)
    low[:], high[:] = 1e30, 0
    for k in range(n):
        row, match, opposite = e[k, start:end], f32(0), f32(0)
        for t in range(len(row)):
            match += f[t] * row[t]
            opposite += f[t] / row[t]
            low[t], high[t] = min(low[t], row[t]), max(high[t], row[t])
        sums[k], sums[n + k] = match, opposite
    all_, any_ = f32(0), f32(0)
    for t in range(len(f)):
        all_ += f[t] * low[t]
        any_ += f[t] * high[t]
    sums[2 * n], sums[2 * n + 1] = all_, any_


@serial
def _unpool(e: Array, start: int, end: int, f: Array, low: Array, high: Array, grad: Array) -> None:
    """Overwrite e = exp(z) by the gradient of z, given the gradient of `_pool`'s sums."""
    n = len(e)
    all_, any_ = grad[2 * n], grad[2 * n + 1]
    for k in range(n):
        row, match, opposite = e[k, start:end], grad[k], grad[n + k]
        for t in range(len(row)):
            value, lowest, highest = row[t], low[t], high[t]
            is_low, is_high = value == lowest, value == highest
            slope = match + (all_ if is_low else f32(0)) + (any_ if is_high else f32(0))
            row[t] = f[t] * (slope * value - opposite / value)
            # In a tie only the first prototype gets the gradient, as in torch.
            low[t] = f32(0) if is_low else lowest
            high[t] = f32(0) if is_high else highest


@parallel
def forward_backward(
    e: Array,  # prototypes × tokens: a to the power of the cosine
    bounds: Array,  # where each text starts, then where the last one ends
    boosts: Array,  # one row of f(r) for each distinct boost
    boost_row: Array,
    a: Array,
    first: Array,
    first_w: Array,
    w: Array,  # features × classes
    logits: Array,  # out: models × texts × classes
    labels: Array,  # empty at prediction
    share: float,  # each text's weight in the loss
    grad_w: Array,  # added to
) -> None:
    classes = w.shape[1]
    for m in prange(len(a)):
        matches = e[first[m] : first[m + 1]]
        features, offset = first_w[m + 1] - first_w[m], first_w[m]
        sums, grad = np.empty(2 * len(matches) + 2, f32), np.empty(2 * len(matches) + 2, f32)
        lows, highs, y = np.empty(e.shape[1], f32), np.empty(e.shape[1], f32), np.empty(classes)
        for b in range(len(bounds) - 1):
            start, end = bounds[b], bounds[b + 1]
            f, low, high = boosts[boost_row[m], start:end], lows[start:end], highs[start:end]
            _pool(matches, start, end, f, low, high, sums)
            for c in range(classes):
                y[c] = 0
                for j in range(features):
                    y[c] += np.float64(sums[j]) * w[offset + j, c] / a[m]
                logits[m, b, c] = y[c]
            if len(labels):
                _errors(y, labels[b], share / a[m])
                for j in range(len(grad)):
                    grad[j] = 0
                for j in range(features):
                    for c in range(classes):
                        grad_w[offset + j, c] += y[c] * sums[j]
                        grad[j] += y[c] * w[offset + j, c]
                _unpool(matches, start, end, f, low, high, grad)


@serial
def _errors(y: Array, label: int, scale: float) -> None:
    """Overwrite logits by the scaled gradient of their cross-entropy."""
    y[:] = np.exp(y - y.max())
    total = y.sum()
    for c in range(len(y)):
        error = (y[c] / total - (c == label)) * scale
        y[c] = error if abs(error) > NEGLIGIBLE else 0


@serial
def _dot(u: Array, v: Array) -> np.float32:
    total = f32(0)
    for i in range(len(u)):
        total += u[i] * v[i]
    return total


@parallel
def scale_rows(p: Array, lengths: Array, out: Array) -> None:
    for k in prange(len(p)):
        row, target = p[k], out[k]
        factor = f32(lengths[k] / max(np.sqrt(_dot(row, row)), NORM_FLOOR))
        for i in range(len(row)):
            target[i] = row[i] * factor


@parallel
def unscale_gradient(p: Array, lengths: Array, grad: Array) -> None:
    """Carry a gradient back through `scale_rows`, in place."""
    for k in prange(len(p)):
        row, g = p[k], grad[k]
        norm = max(np.sqrt(_dot(row, row)), NORM_FLOOR)
        along = f32(_dot(row, g) / norm**2 if norm > NORM_FLOOR else 0)
        factor = f32(lengths[k] / norm)
        for i in range(len(row)):
            g[i] = factor * (g[i] - along * row[i])


@parallel
def adam(x: Array, grad: Array, mean: Array, square: Array, rate: Array, l2: Array, t: int) -> None:
    """Step t of Adam with coupled weight decay; `rate` and `l2` are given per row."""
    correction_1, correction_2 = 1 - BETA_1**t, f32(1 / np.sqrt(1 - BETA_2**t))
    for k in prange(len(x)):
        row, g, m, v = x[k], grad[k], mean[k], square[k]
        size, decay = f32(rate[k] / correction_1), f32(l2[k])
        for i in range(len(row)):
            total = g[i] + decay * row[i]
            total = total if abs(total) > f32(NEGLIGIBLE) else f32(0)
            new_m = m[i] + f32(1 - BETA_1) * (total - m[i])
            new_v = f32(BETA_2) * v[i] + f32(1 - BETA_2) * total * total
            row[i] -= size * new_m / (np.sqrt(new_v) * correction_2 + f32(EPSILON))
            m[i], v[i] = new_m if abs(new_m) > f32(NEGLIGIBLE) else f32(0), new_v
