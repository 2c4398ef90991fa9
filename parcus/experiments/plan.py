"""The rows that the project means to hold, by priority. Running this trains the missing ones."""

from parcus.experiments.registry import TABLE_3, VARIANTS
from parcus.experiments.scheduling import complete
from parcus.experiments.study import Study

_BOTH = ("spouse", "movies")
_FIVE_SPLITS = ("mlp", "mlp-highlights", "parcus-phi", "parcus-no-logic", "parcus-bilinear")
_TEN_SPLITS = [model for model in TABLE_3 if model not in (*_FIVE_SPLITS, "bert-finetune", "cnn")]


def plan() -> list[Study]:
    return [
        Study("spouse", "loss-probe", 10, splits=1),
        Study("spouse", "a-versus-n", 60),
        Study("spouse", ["prototype-words", "cnn-filters"], 60, splits=5),
        Study("movies", ["prototype-words", "cnn-filters"], 50, splits=5),
        Study("spouse", [*_TEN_SPLITS, *_FIVE_SPLITS]),
        Study("movies", _TEN_SPLITS),
        Study("movies", _FIVE_SPLITS, splits=5),
        Study("spouse", [*VARIANTS, "boost-sweep"], (10, 60)),
        Study(_BOTH, "cnn", splits=5),
        Study("spouse", "parcus", protocol="paper"),
        Study("movies", "parcus", (10, 20), protocol="paper"),
        Study("spouse", "bert-finetune", splits=3),
        Study("movies", "bert-finetune", (10, 20, 50), splits=3),
    ]


if __name__ == "__main__":
    for study in plan():
        complete(study.runs(), study.store, study.device)
