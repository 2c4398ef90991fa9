"""From logits to all that a classifier says of texts. An exported graph is traced from this."""

from typing import NamedTuple

import torch
from torch import Tensor

from parcus.plus.learning import probabilities
from parcus.plus.review import Bar, closeness, confidence, decisions


class Verdict(NamedTuple):
    """A row a text."""

    probabilities: Tensor
    chosen: Tensor
    contrast: Tensor  # logits times this are the log-odds that an explanation shares out
    closeness: Tensor
    has_evidence: Tensor
    needs_review: Tensor


def judge(
    logits: Tensor, sentences: Tensor, lengths: Tensor, means: Tensor, bar: Bar, several: bool
) -> Verdict:
    chances = probabilities(logits, several)
    chosen = decisions(chances, several)
    contrast = chosen.to(logits.dtype)
    if not several:
        rival = decisions(torch.where(chosen, -torch.inf, logits), several)
        contrast = contrast - rival.to(logits.dtype)
    has_evidence = lengths > 0
    near = torch.where(has_evidence, closeness(sentences, means), -torch.inf)
    passes = bar.is_reached(confidence(chances, several), near) & has_evidence
    return Verdict(chances, chosen, contrast, near, has_evidence, ~passes)
