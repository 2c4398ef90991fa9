"""The few results that the README and `00_start` lead with."""

import pandas as pd

from parcus.encoding.names import DEFAULT_ENCODER
from parcus.experiments.plan import few_shot
from parcus.experiments.registry import TABLE_3
from parcus.experiments.run import BERT, MINILM
from parcus.experiments.study import Study
from parcus.files import PathLike
from parcus.report import claims, tables, verdicts
from parcus.report.few_shot import PLUS, cell, name, short
from parcus.report.paper import paper_table

_LINES = [
    *(("spouse", 10, BERT), ("spouse", 60, BERT), ("movies", 10, BERT)),
    *(("movies", 20, BERT), ("movies", 10, DEFAULT_ENCODER)),
    *(("tweets", 24, MINILM), ("hatexplain", 24, MINILM)),
]


class Headline:
    def __init__(self, results_dir: PathLike = "reports") -> None:
        study = Study(["spouse", "movies"], list(TABLE_3), results_dir=results_dir)
        inside = study.but(datasets="spouse", models="a-versus-n,prototype-words", train_sizes=60)
        rows = study.rows()
        self.table3 = tables.table3(study, rows)
        self._agreement = tables.agreement(study, rows)
        self._judged = pd.concat([rows, inside.rows()])
        self.claims = claims.all_claims(self._judged)
        self.rows = pd.concat([rows, *(own.rows() for own in few_shot(study))], ignore_index=True)

    def table(self) -> pd.DataFrame:
        paper = paper_table().query("model == 'parcus'").set_index(["dataset", "train_size"])

        def ours(model: str, dataset: str, size: int, encoder: str) -> str:
            return cell(self.rows, dataset, model, size, encoder).brief

        return pd.DataFrame(
            {
                "Examples": name(dataset, size),
                "The paper": paper.paper_mean[dataset, size] if encoder == BERT else "",
                "Our PARCUS": ours("parcus", dataset, size, encoder) if encoder == BERT else "",
                "SetFit": ours("setfit", dataset, size, encoder) if encoder == MINILM else "",
                PLUS: ours(PLUS, dataset, size, encoder),
                "Encoder": short(encoder).removeprefix("all-"),
            }
            for dataset, size, encoder in _LINES
        )

    def summary(self) -> str:
        return f"{self._agreement} {verdicts.tally(self.claims)}"

    def verdicts(self, verdict: str) -> str:
        return verdicts.bullets(self.claims, verdict)

    def caveat(self) -> str:
        count = len(claims.changed_by_winners(self._judged))
        return (
            "[Each verdict](06_claims.ipynb) covers the sizes that its evidence names. We score "
            f"retrained models, as the paper describes; scoring as its code does changes {count}."
        )


LEGEND = (
    "Mean test scores in percent over 10 splits (SetFit: 5): F1 on SPOUSE, accuracy on "
    "MovieReview, macro-F1 on the others."
)
