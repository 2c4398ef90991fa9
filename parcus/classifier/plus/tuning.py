"""Fine-tunes a copy of the encoder's top layers, for a fourth term of parcus-plus.

The layers are tuned three times, each time without one fold of the texts. Each fold is scored by
the layers that didn't see it, and those scores decide the term's weight. The final layers add up
the three changes, so that they need no training of their own.
"""

import math
from collections.abc import Iterator, Sequence
from copy import deepcopy
from dataclasses import replace
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional as F
from torch.nn.utils.rnn import pad_sequence

from parcus._utils.progress import ProgressBar
from parcus.classifier.inputs.checked import FineTune
from parcus.classifier.likelihood import base_rate_logit
from parcus.classifier.plus.terms import SentenceTerm, fit_sentence
from parcus.classifier.plus.training_set import TrainingSet
from parcus.classifier.plus.tuned_encoder import LayerChanges, TopLayers, top_layers
from parcus.encoding.encoder import Encoder
from parcus.models.texts import Texts

FOLDS = 3
EPOCHS = 5  # more gained little on validation texts
LEARNING_RATE, WARM_UP = 2e-4, 0.15  # the rate rises over this share of the steps, and then falls
BATCH_WINDOWS, FEWEST_BATCHES = 16, 4  # per batch, and per epoch
# Logits per unit of cosine. It is low, so that correctly classified texts still have a gradient.
LOGIT_SCALE = 3.0
# The limits of "auto".
FEWEST_TEXTS = 40  # with 20, some validation tasks lost three points
TOKEN_BUDGET, FEWEST_EPOCHS = 60_000, 2  # the budget is for the training tokens times the epochs


class Tuning(NamedTuple):
    changes: LayerChanges
    term: SentenceTerm  # among the final layers' sentence vectors
    held_out_scores: Tensor  # texts × classes: the term, from layers that didn't see the text


def fine_tune(
    data: TrainingSet, texts: Sequence[str], encoder: Encoder, setting: FineTune, seed: int
) -> Tuning | None:
    """Returns None if the encoder should stay frozen.

    `texts` are those of `data`, followed by one description per class.
    """
    epochs = _epochs(data, setting)
    if not epochs:
        return None
    untuned = top_layers(encoder)
    if untuned is None and setting == "auto":
        return None
    if untuned is None:
        raise ValueError(
            f"The encoder {encoder.name!r} can't be fine-tuned: its top layers can't run alone. "
            "Use an encoder of BERT's family, or leave fine-tuning on 'auto'."
        )

    windows = _Windows(texts, encoder, untuned)
    before = _with_vectors(data, windows.sentence_vectors(untuned))
    folds, always_trains = data.folds(FOLDS)
    generator = torch.Generator().manual_seed(seed)
    scores = torch.zeros_like(data.targets)
    totals = {name: torch.zeros_like(weight) for name, weight in untuned.named_parameters()}
    with ProgressBar("Fine-tuning", "epoch", len(folds) * epochs) as progress:
        for fold in folds:
            sample_weight = data.sample_weight.index_fill(0, fold[~always_trains[fold]], 0)
            layers = deepcopy(untuned)
            for _ in _train(layers, windows, before, sample_weight, epochs, generator):
                progress.update()
            after = _with_vectors(data, windows.sentence_vectors(layers))
            scores[fold] = fit_sentence(after, sample_weight).scores(after.sentences[fold])
            for name, weight in layers.named_parameters():
                totals[name] += weight.detach() - untuned.get_parameter(name)

    # Each text took part in all runs but one. A plain mean would shrink what it taught.
    changes = {name: (total / (len(folds) - 1)).half().cpu() for name, total in totals.items()}
    final_layers = TopLayers(encoder.model, changes)
    after = _with_vectors(data, windows.sentence_vectors(final_layers))
    return Tuning(LayerChanges(changes), fit_sentence(after, data.sample_weight), scores)


def _epochs(data: TrainingSet, setting: FineTune) -> int:
    is_labelled_text = ~data.is_given_word & (data.texts.lengths > 0)
    distinct_texts = len(data.groups[is_labelled_text].unique())
    if not setting or distinct_texts < (FEWEST_TEXTS if setting == "auto" else FOLDS):
        return 0
    if setting == "auto":
        affordable = TOKEN_BUDGET // len(data.texts.rows)
        return min(EPOCHS, affordable) if affordable >= FEWEST_EPOCHS else 0
    return EPOCHS


class _Windows:
    """The texts' windows, each as the input of the top layers. The lower layers run only once."""

    def __init__(self, texts: Sequence[str], encoder: Encoder, top: TopLayers) -> None:
        self.text_count, self.dimensions = len(texts), encoder.dimensions
        ids, text_index = [], []
        self.is_counted: list[Tensor] = []  # special and unknown tokens aren't
        for index, cut in enumerate(encoder.cutter.cut(texts)):
            known = torch.from_numpy(cut.known).split(list(map(len, cut.windows)))
            for window, is_known in zip(cut.windows, known, strict=True):
                ids.append(torch.tensor([*encoder.prefix, *window, *encoder.suffix]))
                is_counted = F.pad(is_known, (len(encoder.prefix), len(encoder.suffix)))
                self.is_counted.append(is_counted.to(encoder.device))
                text_index.append(index)
        self.text_index = torch.tensor(text_index)
        self.lengths = torch.tensor(list(map(len, ids)))
        counts = torch.tensor([int(x.sum()) for x in self.is_counted]).double()
        self.share_of_text = counts / self.text_index.bincount(counts)[self.text_index].clamp(min=1)

        self.states: dict[int, Tensor] = {}
        for batch in self._by_length():
            padded = pad_sequence([ids[row] for row in batch], batch_first=True)
            with torch.no_grad():
                output = encoder.model(
                    input_ids=padded.to(encoder.device),
                    attention_mask=self._mask(batch).to(encoder.device),
                    output_hidden_states=True,
                )
            for row, states in zip(batch.tolist(), top.input_in(output), strict=True):
                self.states[row] = states[: self.lengths[row]]

    def sums(self, layers: TopLayers, batch: Tensor) -> Tensor:
        """Each of these windows' summed token vectors, on the CPU."""
        rows = batch.tolist()
        states = pad_sequence([self.states[row] for row in rows], batch_first=True)
        is_counted = pad_sequence([self.is_counted[row] for row in rows], batch_first=True)
        vectors = layers(states, self._mask(batch).to(states.device))
        return (vectors * is_counted[:, :, None]).sum(1).cpu()

    @torch.no_grad()
    def sentence_vectors(self, layers: TopLayers) -> Tensor:
        totals = torch.zeros(self.text_count, self.dimensions)
        for batch in self._by_length():
            totals.index_add_(0, self.text_index[batch], self.sums(layers, batch))
        return F.normalize(totals)

    def shuffled(self, rows: Tensor, count: int, generator: torch.Generator) -> list[Tensor]:
        """That many random batches, each of similar lengths so that little work goes to padding."""
        noise = 0.15 * torch.randn(len(rows), generator=generator)
        batches = rows[(self.lengths[rows].log() + noise).argsort()].tensor_split(count)
        return [batches[index] for index in torch.randperm(count, generator=generator)]

    def _by_length(self) -> Sequence[Tensor]:
        return self.lengths.argsort(stable=True).split(BATCH_WINDOWS)

    def _mask(self, batch: Tensor) -> Tensor:
        lengths = self.lengths[batch]
        return (torch.arange(int(lengths.max())) < lengths[:, None]).long()


def _with_vectors(data: TrainingSet, vectors: Tensor) -> TrainingSet:
    """The same labels, with each text and each description as one vector."""
    texts, descriptions = (
        Texts.pack(part[:, None].unbind()).keep(part.any(1))
        for part in vectors.split([len(data.texts), len(data.descriptions)])
    )
    return replace(data, texts=texts, descriptions=descriptions, unlabelled=data.unlabelled[:0])


def _train(
    layers: TopLayers,
    windows: _Windows,
    data: TrainingSet,
    sample_weight: Tensor,
    epochs: int,
    generator: torch.Generator,
) -> Iterator[None]:
    """Turns each window's vector towards its class's fixed direction. Yields after each epoch."""
    head = fit_sentence(data, sample_weight)
    head = head._replace(directions=LOGIT_SCALE * F.normalize(head.directions))
    text_weights = data.likelihood.balanced(data.targets, sample_weight)
    offset = base_rate_logit(data.targets, text_weights)
    weights = F.pad(text_weights, (0, len(data.descriptions)))[windows.text_index]
    weights = weights * windows.share_of_text
    rows = weights.nonzero()[:, 0]

    batches = min(len(rows), max(FEWEST_BATCHES, math.ceil(len(rows) / BATCH_WINDOWS)))
    steps = epochs * batches

    def rate(step: int) -> float:
        return min((step + 1) / (WARM_UP * steps), (steps - step) / ((1 - WARM_UP) * steps), 1)

    optimiser = torch.optim.Adam(layers.requires_grad_().parameters(), LEARNING_RATE, fused=True)
    schedule = torch.optim.lr_scheduler.LambdaLR(optimiser, rate)
    for _ in range(epochs):
        for batch in windows.shuffled(rows, batches, generator):
            with torch.enable_grad():
                logits = head.scores(F.normalize(windows.sums(layers, batch).double())) + offset
                targets = data.targets[windows.text_index[batch]]
                losses = data.likelihood.cross_entropy(logits, targets)
                (weights[batch] * losses).mean().backward()
            torch.nn.utils.clip_grad_norm_(layers.parameters(), 1.0)
            optimiser.step()
            optimiser.zero_grad()
            schedule.step()
        yield
