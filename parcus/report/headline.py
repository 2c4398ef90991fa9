"""The few results that the README and `00_start` lead with."""

import pandas as pd

from parcus.encoding.names import BERT, MINILM
from parcus.experiments.plan import few_shot, many_classes
from parcus.experiments.registry import TABLE_3
from parcus.experiments.study import Study
from parcus.files import PathLike
from parcus.report import claims, tables, verdicts
from parcus.report.few_shot import PLUS, cell, name
from parcus.report.judging import PAPER
from parcus.report.paper import figure_of

LEGEND = (
    "SPOUSE asks whether two people in a news text are married (the score is F1), and MovieReview "
    "whether a film review is positive (accuracy). Scores are in percent on the test set, averaged "
    "over 10 training sets. Each run also chooses its settings on a validation set: 2,773 labels "
    "on SPOUSE, and as many as it trains on for MovieReview. The paper trains for 500 epochs; "
    "our cheaper 100 were picked on test scores. ‡ Pieced together from our copy of the paper."
)
PLUS_LEGEND = (
    "Means over 3 to 10 training sets. Tweets (sentiment) and HateXplain (hate speech) are scored "
    "by macro-F1, and Banking77 (77 kinds of request to a bank) by accuracy. SetFit, a widely used "
    "few-shot method, fine-tunes the encoder on the labels, and can't use highlights. "
    "On each line both sides have the same encoder."
)
# A cell, the variant of parcus-plus, what it is given beside the labels, and its peer.
_CONTESTS = [
    ("spouse", 10, BERT, PLUS, "highlights, 2,773 validation labels", "parcus", "PARCUS, the same"),
    ("spouse", 10, BERT, f"{PLUS}-no-validation", "highlights", "parcus", "PARCUS, with the 2,773"),
    ("movies", 10, BERT, PLUS, "highlights", "parcus", "PARCUS, with 10 validation labels"),
    ("tweets", 24, MINILM, PLUS, "highlights", "setfit", "SetFit"),
    ("hatexplain", 24, MINILM, PLUS, "highlights", "setfit", "SetFit"),
    ("banking77", 385, MINILM, PLUS, "nothing", "setfit-20-pairs", "SetFit"),
]


class Headline:
    def __init__(self, results_dir: PathLike = "reports") -> None:
        study = Study(["spouse", "movies"], list(TABLE_3), results_dir=results_dir)
        in_full = study.but(protocol="paper")
        inside = study.but(datasets="spouse", models="a-versus-n,prototype-words", train_sizes=60)
        planned = few_shot(study) + many_classes(study)
        wanted = {model for contest in _CONTESTS for model in (contest[3], contest[5])}
        classifiers = [
            own.but(models=sorted(wanted & set(own.models)))
            for own in planned
            if wanted & set(own.models) and own.encoder in (BERT, MINILM)
        ]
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
                    "Task, training texts": name(str(dataset), int(str(size))),
                    "The paper reports": figure_of(cells.iloc[0]),
                    "Ours, by the paper's protocol": ours.get("paper", "not run"),
                    "Ours, with 100 epochs": ours["cpu"],
                }
            )
        return pd.DataFrame(lines)

    def plus_table(self) -> pd.DataFrame:
        lines = []
        for dataset, size, encoder, model, given, peer, peer_name in _CONTESTS:
            ours, theirs = (
                cell(self.leading_rows, dataset, x, size, encoder) for x in (model, peer)
            )
            lines.append(
                {
                    "Task, training texts": name(dataset, size),
                    "Given beside their labels": given,
                    "Encoder": "BERT" if encoder == BERT else "MiniLM",
                    PLUS: ours.brief,
                    "Compared with": f"{theirs.brief} ({peer_name})",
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
            f"changes {count}. Where a claim names fine-tuned BERT, ours has one untuned "
            "configuration, and PARCUS a tuned grid."
        )


def _mean(cell: dict) -> str:
    if not cell["n_splits"]:
        return "not run"
    return f"{cell['mean']:.1f}" + f" ({cell['n_splits']} of 10 sets)" * (cell["n_splits"] < 10)
