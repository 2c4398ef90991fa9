"""What a parcus-plus row records beside its score: calibration, explanations and abstaining."""

from statistics import fmean

import torch
from sklearn.metrics import average_precision_score
from torch import Tensor

from parcus.classifier.plus.model import BLOCK_TOKENS, ParcusPlus
from parcus.classifier.review import UNFAMILIAR, HeldOut
from parcus.models.texts import Texts

ASKED = (0.7, 0.8, 0.9, 0.95, 0.99)

Lines = list[dict[str, float]]


def confidence_bins(confidence: Tensor, right: Tensor) -> Lines:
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


def highlight_overlap(model: ParcusPlus, test: Texts, labels: Tensor) -> Lines:
    """How well the tokens' shares for the true class rank the held-out highlights."""
    shares = torch.cat([model.contributions(block) for _, block in test.blocks(BLOCK_TOKENS)])
    lengths = test.lengths.tolist()
    texts = zip(shares.split(lengths), test.highlighted.split(lengths), labels, strict=True)
    results: dict[str, list[float]] = {"average_precision": [], "top_ten": [], "chance": []}
    for of_text, marks, label in texts:
        if not marks.any():
            continue
        for_true_class = of_text[:, label] - of_text[:, 1 - label]
        top_ten = for_true_class.topk(min(10, len(marks))).indices
        results["average_precision"].append(average_precision_score(marks, for_true_class))
        results["top_ten"].append(marks[top_ten].mean().item())
        results["chance"].append(marks.mean().item())
    return [{name: round(100 * fmean(values), 2) for name, values in results.items()}]


def reviewing(held_out: HeldOut, confidence: Tensor, closeness: Tensor, right: Tensor) -> Lines:
    """What passes at the threshold promised for each accuracy, or else at that confidence."""
    results: Lines = []
    for accuracy in ASKED:
        thresholds = held_out.thresholds(accuracy)
        if not thresholds.is_promised:
            thresholds = thresholds._replace(confidence=accuracy)
        passes = thresholds.are_reached(confidence, closeness)
        counts = {"texts": len(right), "passed": int(passes.sum())}
        counts["right"] = int(right[passes].sum())
        results.append(
            {"asked": round(100 * accuracy), "promised": thresholds.is_promised, **counts}
        )
    return results


def scope(held_out: HeldOut, inside: Tensor, outside: Tensor) -> Lines:
    """From the closeness of texts in scope and out of it. In percent."""
    shares = {
        "caught_at_a_tenth": outside < inside.quantile(0.1),
        "caught": held_out.familiarity(outside) < UNFAMILIAR,
        "lost": held_out.familiarity(inside) < UNFAMILIAR,
    }
    return [{name: round(100 * x.double().mean().item(), 2) for name, x in shares.items()}]
