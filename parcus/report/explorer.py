"""The interactive figure: how the gate's sharpness and the boost change a trained model."""

import math
from copy import deepcopy

import pandas as pd
import torch
from matplotlib.figure import Figure
from torch import Tensor

from parcus.models.parcus import Parcus, gate
from parcus.report.style import BLUE, GREY, ORANGE, panels
from parcus.report.trained import Reading

Spec = dict[str, object]  # part of a Vega-Lite specification

LOG_A_STEP = 0.25
LOG_A_VALUES = [LOG_A_STEP * step for step in range(1, 13)]  # a from 1.8 to 1,000
BOOSTS = range(1, 11)
FIRST_BOOST = 5


class Explorer:
    """The model computes every position of the sliders here. The chart only selects one."""

    def __init__(self, model: Parcus, reading: Reading, highlight: str) -> None:
        self.first_log_a = round(math.log10(model.a.item()) / LOG_A_STEP) * LOG_A_STEP
        model, vectors = deepcopy(model).double(), reading.vectors.double()
        is_highlighted = torch.tensor([word == highlight for word in reading.words])
        cosines = torch.linspace(-1, 1, 41, dtype=torch.float64)
        curves, states = [], []
        for log_a in LOG_A_VALUES:
            model.a.fill_(10**log_a)
            curve = {"cosine": cosines, "match": gate(cosines, model.a)}
            curves.append(pd.DataFrame(curve).assign(log_a=log_a))
            votes, gradients = _votes_and_gradients(model, vectors)
            for boost in BOOSTS:
                factors = boost ** is_highlighted.double()  # Eq. 8
                state = {
                    "word": reading.words,
                    "highlighted": is_highlighted,
                    "vote": votes * factors,
                    "share": gradients * factors / (gradients @ factors),
                }
                states.append(pd.DataFrame(state).assign(log_a=log_a, boost=boost))
        self.curves, self.states = pd.concat(curves).round(3), pd.concat(states).round(3)

    def picture(self) -> Figure:
        """The chart at its first position, for where scripts don't run."""
        curve = self.curves[self.curves.log_a == self.first_log_a]
        state = self.states.query("log_a == @self.first_log_a and boost == @FIRST_BOOST")
        colours = [ORANGE if highlighted else BLUE for highlighted in state.highlighted]
        figure, [left, middle, right] = panels(3)
        left.plot(curve.cosine, curve.match, color=GREY)
        left.set(title=f"The gate, a = {10**self.first_log_a:.0f}", xlabel="cosine", ylabel="match")
        labels = {"vote": "vote for married", "share": "share of the gradient"}
        for ax, (column, label) in zip((middle, right), labels.items(), strict=True):
            ax.barh(range(len(state)), state[column], color=colours, tick_label=state.word)
            ax.set(title=f"Boost {FIRST_BOOST}", xlabel=label)
            ax.invert_yaxis()
        return figure

    def chart(self) -> Spec:
        """A Vega-Lite specification with two sliders, narrow enough for a phone."""
        log_a_range = {"min": LOG_A_VALUES[0], "max": LOG_A_VALUES[-1], "step": LOG_A_STEP}
        boost_range = {"min": BOOSTS[0], "max": BOOSTS[-1], "step": 1}
        curve = {
            "title": {"text": {"expr": "'The gate at a = ' + format(pow(10, log_a), ',.3~r')"}},
            "data": _inline(self.curves),
            "transform": [{"filter": "datum.log_a == log_a"}],
            "mark": {"type": "line", "color": GREY},
            "encoding": {"x": _number("cosine", "cosine"), "y": _number("match", "match")},
            "height": 90,
        }
        return {
            "$schema": "https://vega.github.io/schema/vega-lite/v5.json",
            "description": "The gate, each word's vote and its share of the training gradient.",
            "params": [
                _slider("log_a", "log₁₀ a ", self.first_log_a, log_a_range),
                _slider("boost", "boost ", FIRST_BOOST, boost_range),
            ],
            "data": _inline(self.states),
            "vconcat": [
                curve,
                _bars("vote", "vote for married, in training"),
                _bars("share", "share of the training gradient"),
            ],
            "config": {"view": {"continuousWidth": 240, "step": 13}},
        }


def _votes_and_gradients(model: Parcus, vectors: Tensor) -> tuple[Tensor, Tensor]:
    """With two classes, a token's term in the loss's gradient is a multiple of its vote's."""
    logits = model.token_logits(vectors)
    votes = logits[:, 1] - logits[:, 0]
    terms = [torch.autograd.grad(vote, model.prototypes, retain_graph=True)[0] for vote in votes]
    return votes.detach(), torch.stack(terms).flatten(1).norm(dim=1)


def _inline(table: pd.DataFrame) -> Spec:
    """As CSV, which keeps the notebook file short."""
    numbers = table.astype(dict.fromkeys(table.select_dtypes(bool), int))
    types = dict.fromkeys(numbers.select_dtypes("number"), "number")
    values = numbers.to_csv(index=False, lineterminator="\n")
    return {"values": values, "format": {"type": "csv", "parse": types}}


def _slider(name: str, label: str, value: float, bounds: dict[str, float] | dict[str, int]) -> Spec:
    return {"name": name, "value": value, "bind": {"input": "range", "name": label, **bounds}}


def _number(field: str, title: str) -> Spec:
    return {"field": field, "type": "quantitative", "title": title}


def _bars(field: str, title: str) -> Spec:
    return {
        "transform": [{"filter": "datum.log_a == log_a && datum.boost == boost"}],
        "mark": "bar",
        "encoding": {
            "x": _number(field, title),
            "y": {"field": "word", "type": "nominal", "sort": None, "title": None},
            "color": {"condition": {"test": "datum.highlighted", "value": ORANGE}, "value": BLUE},
        },
    }
