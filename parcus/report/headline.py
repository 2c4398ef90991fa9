"""The few results that the README and `00_start` lead with."""

import pandas as pd

from parcus.encoding.names import BERT, MINILM
from parcus.experiments.plan import few_shot
from parcus.experiments.registry import TABLE_3
from parcus.experiments.study import Study
from parcus.files import PathLike
from parcus.report import claims, tables, verdicts
from parcus.report.few_shot import PLUS, cell, name, short
from parcus.report.judging import PAPER
from parcus.report.paper import figure_of

LEGEND = (
    "Mean test scores in percent over 10 training sets: F1 on SPOUSE, and accuracy on MovieReview. "
    "Each run also selects on a validation set: 2,773 labels on SPOUSE, and as many as it trains "
    "on for MovieReview. The 100 epochs, where the paper takes 500, were picked on test scores. "
    "‡ Pieced together from our copy of the paper."
)
PLUS_LEGEND = (
    "Means over 10 training sets (SetFit: 5), and macro-F1 on the last two lines. "
    "Each peer has the same encoder; SetFit can't use the highlights."
)
# A cell, the variant of parcus-plus, its validation labels, and its peer with the peer's name.
_CONTESTS = [
    ("spouse", 10, BERT, PLUS, "2,773", "parcus", "PARCUS"),
    ("spouse", 10, BERT, f"{PLUS}-no-validation", "none", "parcus", "PARCUS, with the 2,773"),
    ("movies", 10, BERT, PLUS, "none", "parcus", "PARCUS, with 10"),
    ("tweets", 24, MINILM, PLUS, "none", "setfit", "SetFit"),
    ("hatexplain", 24, MINILM, PLUS, "none", "setfit", "SetFit"),
]


class Headline:
    def __init__(self, results_dir: PathLike = "reports") -> None:
        study = Study(["spouse", "movies"], list(TABLE_3), results_dir=results_dir)
        in_full = study.but(protocol="paper")
        inside = study.but(datasets="spouse", models="a-versus-n,prototype-words", train_sizes=60)
        classifiers = few_shot(study)
        self.studies = [study, in_full.but(models="parcus"), inside, *classifiers]

        shortened, full = study.rows(warn=False), in_full.rows(warn=False)
        others = pd.concat([own.rows(warn=False) for own in classifiers])
        self.table3 = tables.both_protocols(study, pd.concat([shortened, full]))
        self._agreement = tables.agreement(in_full, full)
        self._judged = pd.concat([shortened, full, inside.rows(warn=False)])
        self.claims = claims.all_claims(self._judged)
        self.rows = pd.concat([shortened, others], ignore_index=True)
        self.leading_rows = pd.concat([full[full.model == "parcus"], others], ignore_index=True)

    def table(self) -> pd.DataFrame:
        """PARCUS in the paper, and retrained."""
        lines = []
        own = self.table3[self.table3.model == "parcus"]
        for (dataset, size), cells in own.groupby(["dataset", "train_size"], sort=False):
            ours = {x["protocol"]: _mean(x) for x in cells.to_dict("records")}
            lines.append(
                {
                    "Examples": name(str(dataset), int(str(size))),
                    "The paper": figure_of(cells.iloc[0]),
                    "Ours, by the paper's protocol": ours.get("paper", "not run"),
                    "Ours, with 100 epochs": ours["cpu"],
                }
            )
        return pd.DataFrame(lines)

    def plus_table(self) -> pd.DataFrame:
        lines = []
        for dataset, size, encoder, model, labels, peer, peer_name in _CONTESTS:
            ours, theirs = (
                cell(self.leading_rows, dataset, x, size, encoder) for x in (model, peer)
            )
            lines.append(
                {
                    "Examples": name(dataset, size),
                    "Validation labels": labels,
                    "Encoder": short(encoder).removeprefix("all-"),
                    PLUS: ours.brief,
                    "Peer": f"{theirs.brief} ({peer_name})",
                }
            )
        return pd.DataFrame(lines)

    def summary(self) -> str:
        return f"{self._agreement} {verdicts.tally(self.claims)}"

    def verdicts(self, verdict: str) -> str:
        return verdicts.bullets(self.claims[self.claims.source == PAPER], verdict)

    def caveat(self) -> str:
        count = len(claims.changed_by_winners(self._judged))
        return (
            "[Each verdict](06_claims.ipynb) covers the sizes and the protocol that its evidence "
            "names. We score retrained models, as the paper describes; scoring as its code does "
            f"changes {count}."
        )


def _mean(cell: dict) -> str:
    if not cell["n_splits"]:
        return "not run"
    return f"{cell['mean']:.1f}" + f" ({cell['n_splits']} of 10 sets)" * (cell["n_splits"] < 10)
