"""Checks a fast path against the modules in hand, so that any change to a model takes effect."""

import warnings
from collections.abc import Callable, Sequence
from dataclasses import replace

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from parcus.models.base import TextModel
from parcus.models.texts import Texts
from parcus.training.fast.stack import Stack
from parcus.training.job import Job, predict_plainly

REAL_TOKENS = 512  # taken from the longest real text
OUTPUT_TOLERANCE = 3e-4  # relative, for logits and losses
MOVE_TOLERANCE = 2e-2  # relative; Adam magnifies the rounding of a gradient near zero

_gave_way: dict[type[TextModel], type[Stack]] = {}  # so that each change is announced once


class SlowPathWarning(UserWarning):
    """The model runs as written, but more slowly."""


def trains_alike(path: type[Stack], job: Job) -> bool:
    """Whether four steps give each model the losses, weights and logits of the plain loop."""
    texts = _trial_texts(job.models, job.texts)
    trial = replace(
        job,
        learning_rates=[1e-3] * len(job.models),
        l2=[1e-2] * len(job.models),
        texts=texts,
        labels=torch.arange(len(texts)) % (int(job.labels.max()) + 1),
        epochs=[2],
        batch_size=2,
        decay=0.5,
        decay_every=1,
        progress=False,
    )

    def compare() -> bool:
        stack = path(job.models, job.device)
        stack.block_tokens = 1  # a text a block, in case a model looks at the rest of its batch
        checkpoints, losses = stack.train(trial)
        logits = path(job.models, job.device).logits(texts)
        for place, start in enumerate(job.models):
            plain, plain_losses = trial.train_plainly(place, 2)
            if not (
                _close(losses[place], torch.tensor(plain_losses))
                and _moved_alike(start, checkpoints[place][2], plain)
                and _memory(start) == _memory(plain)
                and _close(logits[place], predict_plainly(start, texts))
            ):
                return False
        return True

    kind = type(job.models[0])
    agrees = _agrees(path, kind, compare)
    if agrees and _gave_way.get(kind) is path:  # the change was taken back
        del _gave_way[kind]
    return agrees


def predicts_alike(
    path: type[Stack], models: Sequence[TextModel], texts: Texts, device: torch.device
) -> bool:
    texts = _trial_texts(models, texts)

    def compare() -> bool:
        plain = (predict_plainly(model, texts) for model in models)
        return all(map(_close, path(models, device).logits(texts), plain))

    return _agrees(path, type(models[0]), compare)


def _agrees(path: type[Stack], kind: type[TextModel], compare: Callable[[], bool]) -> bool:
    try:
        with torch.random.fork_rng():
            if compare():
                return True
        cause = "computes something else than"
    except Exception:  # a fault in the model itself is raised again by the plain loop
        cause = "can't run"
    if kind not in _gave_way:
        _gave_way[kind] = path
        message = (
            f"The fast path {cause} {kind.__name__} as it stands, so it gives way. "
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


def _close(fast: Tensor, plain: Tensor) -> bool:
    scale = plain.abs().max().clamp(min=0.1)
    return bool((fast - plain).abs().max() <= OUTPUT_TOLERANCE * scale)


@torch.no_grad()
def _moved_alike(start: TextModel, fast: TextModel, plain: TextModel) -> bool:
    weights = zip(start.parameters(), fast.parameters(), plain.parameters(), strict=True)
    return all(
        (quick - slow).abs().sum() <= MOVE_TOLERANCE * (slow - first).abs().sum()
        for first, quick, slow in weights
    )


def _memory(model: TextModel) -> list[object]:
    """What a model may keep from step to step beside its weights. No fast path carries it on."""
    torchs_own = set(vars(nn.Module()))
    attributes = [
        repr(value)
        for module in model.modules()
        for name, value in vars(module).items()
        if name not in torchs_own and isinstance(value, int | float | list | dict | Tensor)
    ]
    return [*attributes, *(buffer.double().sum().item() for buffer in model.buffers())]
