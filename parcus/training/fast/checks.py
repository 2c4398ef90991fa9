"""Checks a fast path against the actual modules, so that any change to a model takes effect."""

import warnings
from collections.abc import Callable, Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from parcus._utils.devices import seeded
from parcus.models.base import TextModel
from parcus.models.texts import Texts
from parcus.training import plain
from parcus.training.fast.stack import Stack

REAL_TOKENS = 512  # taken from the longest real text
# Rounding can activate a ReLU in one path but not in the other. A low learning rate keeps the
# resulting difference within the tolerance.
LEARNING_RATE = 1e-4
OUTPUT_TOLERANCE = 3e-4  # relative, for logits and losses
MOVE_TOLERANCE = 2e-2  # relative; Adam magnifies the rounding of a gradient near zero

# The path that failed for each class, so that each change to a model is announced once.
_announced: dict[type[TextModel], type[Stack]] = {}


class SlowPathWarning(UserWarning):
    """The model runs as written, but more slowly."""


def trains_alike(
    path: type[Stack],
    models: Sequence[TextModel],
    texts: Texts,
    labels: Tensor,
    schedule: plain.Schedule,
    device: torch.device,
) -> bool:
    """Whether four steps give each model the losses, weights and logits of the plain loop."""
    texts = _trial_texts(models, texts)
    labels = torch.arange(len(texts)) % (int(labels.max()) + 1)
    config = {"learning_rate": LEARNING_RATE, "l2": 1e-2, "epochs": 2}
    schedule = schedule._replace(batch_size=2, decay=0.5, decay_every=1)

    def compare() -> bool:
        stack = path(models, device)
        stack.block_tokens = 1  # one text per block, in case a model looks at the rest of its batch
        checkpoints, losses = stack.train([config] * len(models), texts, labels, schedule, [2])
        logits = path(models, device).logits(texts)
        for index, start in enumerate(models):
            end, plain_losses = plain.trained_copy(start, config, texts, labels, schedule, device)
            if not (
                _close(losses[index], torch.tensor(plain_losses))
                and _moved_alike(start, checkpoints[2][index], end)
                and _state(start) == _state(end)
                and _close(logits[index], plain.logits(start, texts))
            ):
                return False
        return True

    model_class = type(models[0])
    agrees = _agrees(path, model_class, device, compare)
    if agrees and _announced.get(model_class) is path:  # the change was undone
        del _announced[model_class]
    return agrees


def predicts_alike(
    path: type[Stack], models: Sequence[TextModel], texts: Texts, device: torch.device
) -> bool:
    texts = _trial_texts(models, texts)

    def compare() -> bool:
        expected = (plain.logits(model, texts) for model in models)
        return all(map(_close, path(models, device).logits(texts), expected))

    return _agrees(path, type(models[0]), device, compare)


def _agrees(
    path: type[Stack],
    model_class: type[TextModel],
    device: torch.device,
    compare: Callable[[], bool],
) -> bool:
    try:
        with seeded(0, device):
            if compare():
                return True
        cause = "computes something else than"
    except Exception:  # a fault in the model itself is raised again by the plain loop
        cause = "can't run"
    if model_class not in _announced:
        _announced[model_class] = path
        message = (
            f"The fast path {cause} {model_class.__name__} in its current form, so it isn't used. "
            "The model runs as written, more slowly."
        )
        warnings.warn(message, SlowPathWarning, stacklevel=1)
    return False


def _trial_texts(models: Sequence[TextModel], real: Texts) -> Texts:
    """The longest real text, and three made-up ones whose cosines run from -1 to 1."""
    generator = torch.Generator().manual_seed(0)
    longest = real.select(real.lengths.argmax()[None])
    tokens = [torch.zeros(1, real.dimensions)]
    tokens.append(torch.randn(5, real.dimensions, generator=generator))
    for model in models:
        prototypes = getattr(model, "prototypes", None)
        if isinstance(prototypes, Tensor) and prototypes.shape[1:] == (real.dimensions,):
            aims = F.normalize(torch.stack([prototypes[0], -prototypes[-1]]).detach().float())
            misses = F.normalize(torch.randn(aims.shape, generator=generator))
            tokens.append(aims + misses * torch.rand(2, 1, generator=generator) ** 2)
    made_up = torch.cat(tokens)
    marks = torch.arange(len(made_up)) % 4 == 1
    ids = torch.zeros(len(made_up), dtype=torch.long)

    def four(made_up: Tensor, real: Tensor) -> list[Tensor]:
        return [made_up[0::3], made_up[1::3], made_up[2::3], real[:REAL_TOKENS]]

    return Texts.pack(
        four(made_up, longest.vectors), four(marks, longest.highlighted), four(ids, longest.ids)
    )


def _close(fast: Tensor, slow: Tensor) -> bool:
    scale = slow.abs().max().clamp(min=0.1)
    return bool((fast - slow).abs().max() <= OUTPUT_TOLERANCE * scale)


@torch.no_grad()
def _moved_alike(start: TextModel, fast: TextModel, slow: TextModel) -> bool:
    weights = zip(start.parameters(), fast.parameters(), slow.parameters(), strict=True)
    return all(
        (actual - expected).abs().sum() <= MOVE_TOLERANCE * (expected - first).abs().sum()
        for first, actual, expected in weights
    )


def _state(model: TextModel) -> list[object]:
    """What a model may keep from step to step beside its weights. No fast path carries it on."""
    torchs_own = set(vars(nn.Module()))
    attributes = [
        repr(value)
        for module in model.modules()
        for name, value in vars(module).items()
        if name not in torchs_own and isinstance(value, int | float | list | dict | Tensor)
    ]
    return [*attributes, *(buffer.double().sum().item() for buffer in model.buffers())]
