"""The two ONNX graphs. Both are traced from the code that the classifier itself runs."""

import logging
import warnings
from copy import copy, deepcopy
from pathlib import Path

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from parcus.classifier.export.int8 import quantised
from parcus.classifier.fitted import FittedModel
from parcus.classifier.goal import Goal
from parcus.encoding.encoder import Encoder

OPSET = 23  # the first with a fused attention


class EncoderGraph(nn.Module):
    """Windows of one length, to their tokens' vectors."""

    def __init__(self, encoder: Encoder, int8: bool) -> None:
        super().__init__()
        self.encoder = copy(encoder)
        self.network = self.encoder.model = quantised(encoder.model) if int8 else encoder.model

    def forward(self, ids: Tensor) -> Tensor:
        return self.encoder.states(ids).half()


class Deciding(nn.Module):
    """One text's vectors, to its prediction and each token's share of it."""

    def __init__(self, model: FittedModel, goal: Goal) -> None:
        super().__init__()
        self.fitted, self.rule = deepcopy(model), model.review_rule(goal)
        self.network = self.fitted.network.float()

    def forward(self, vectors: Tensor) -> tuple[Tensor, ...]:
        x = vectors.float()
        contributions = self.network.contributions_alone(x)
        length = (x.abs().amax(1) > 0).sum(0, keepdim=True)
        sentence = F.normalize(x.sum(0, keepdim=True))
        answer = self.fitted.decide(contributions.sum(0, True), sentence, length, self.rule)
        shares = contributions @ answer.contrast.T
        return answer.probabilities, answer.decisions, answer.needs_review, shares


def save_encoder(encoder: Encoder, int8: bool, path: Path) -> None:
    ids = torch.ones(3, 9, dtype=torch.long)
    _save(EncoderGraph(encoder, int8), ids, ["windows", "tokens"], ["ids", "vectors"], path)


def save_classifier(model: FittedModel, goal: Goal, dimensions: int, path: Path) -> None:
    names = ["vectors", "probabilities", "chosen", "needs_review", "shares"]
    vectors = torch.ones(7, dimensions).half()
    _save(Deciding(model, goal), vectors, ["tokens"], names, path)


def _save(module: nn.Module, given: Tensor, axes: list[str], names: list[str], path: Path) -> None:
    """`names` are the input's and the outputs'. The input's first `axes` take any size."""
    silenced = logging.root.manager.disable
    logging.disable(logging.CRITICAL)  # the exporter reports on operators that we don't use
    try:
        with warnings.catch_warnings(action="ignore"), torch.no_grad():
            program = torch.onnx.export(
                module.eval(),
                (given,),
                input_names=names[:1],
                output_names=names[1:],
                dynamic_shapes=(dict(enumerate(axes)),),
                opset_version=OPSET,
                dynamo=True,
                verbose=False,
            )
    finally:
        logging.disable(silenced)
    assert program is not None
    for node in program.model.graph:
        node.metadata_props.clear()  # stack traces, with the exporter's paths
    # Weights in a file of their own are mapped into memory, and so load quicker.
    program.save(path, external_data=isinstance(module, EncoderGraph))
