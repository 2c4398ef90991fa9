"""What a parcus-plus row records beside its score: calibration, explanations and abstaining."""

from statistics import fmean

import torch
from sklearn.metrics import average_precision_score
from torch import Tensor

from parcus.models.texts import Texts
from parcus.plus.model import ParcusPlus
from parcus.plus.review import UNFAMILIAR, Record

ASKED = (0.7, 0.8, 0.9, 0.95, 0.99)

Records = list[dict[str, float]]


def confidence_bins(confidence: Tensor, right: Tensor) -> Records:
    """For each tenth of confidence: the texts, their summed confidence, and how many are right."""
    bins = (confidence * 10).long().clamp(max=9)
    return [
        {
            "bin": place,
            "texts": int((bins == place).sum()),
            "confidence": round(confidence[bins == place].sum().item(), 1),
            "right": int(right[bins == place].sum()),
        }
        for place in bins.unique().tolist()
    ]


def agreement(model: ParcusPlus, test: Texts, labels: Tensor) -> Records:
    """How well the tokens' shares for the true class rank the held-out highlights."""
    shares = torch.cat([model.contributions(block) for _, block in test.blocks(4096)])
    lengths = test.lengths.tolist()
    texts = zip(shares.split(lengths), test.highlighted.split(lengths), labels, strict=True)
    found: dict[str, list[float]] = {"average_precision": [], "top_ten": [], "chance": []}
    for own_shares, marks, label in texts:
        if not marks.any():
            continue
        pull = own_shares[:, label] - own_shares[:, 1 - label]
        top_ten = pull.topk(min(10, len(marks))).indices
        found["average_precision"].append(average_precision_score(marks, pull))
        found["top_ten"].append(marks[top_ten].mean().item())
        found["chance"].append(marks.mean().item())
    return [{name: round(100 * fmean(values), 2) for name, values in found.items()}]


def reviewing(record: Record, confidence: Tensor, closeness: Tensor, right: Tensor) -> Records:
    """What passes without review, at each accuracy that is asked for."""
    found: Records = []
    for accuracy in ASKED:
        bar = record.bar(accuracy)
        passes = bar.is_reached(confidence, closeness)
        counts = {"texts": len(right), "passed": int(passes.sum())}
        counts["right"] = int(right[passes].sum())
        found.append({"asked": round(100 * accuracy), "promised": bar.is_promised, **counts})
    return found


def scope(record: Record, inside: Tensor, outside: Tensor) -> Records:
    """From the closeness of texts in scope and out of it. In percent."""
    shares = {
        "caught_at_a_tenth": outside < inside.quantile(0.1),
        "caught": record.familiarity(outside) < UNFAMILIAR,
        "lost": record.familiarity(inside) < UNFAMILIAR,
    }
    return [{name: round(100 * x.double().mean().item(), 2) for name, x in shares.items()}]
