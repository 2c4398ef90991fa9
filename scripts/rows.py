"""The rows that the project should have, by priority. Running this trains the missing ones."""

from parcus.encoding.names import MINILM
from parcus.experiments.registry import TABLE_3, VARIANTS
from parcus.experiments.scheduling import complete
from parcus.experiments.study import Study
from parcus.report.trained import TrainedParcus
from parcus.studies.plan import few_shot, learning_curves, many_classes, unequal_classes

_BOTH = ("spouse", "movies")
_COSTLY = ["parcus-no-highlights", "parcus-no-logic", "parcus-phi", "parcus-bilinear"]
_COSTLY += ["mlp", "mlp-highlights"]
_TEN_SPLITS = [model for model in TABLE_3 if model not in (*_COSTLY, "bert-finetune", "cnn")]
_FROM_TRAINING_ROWS = ["babble-labble-training-only", "babble-labble-full-training-only"]


def plan() -> list[Study]:
    base = Study(_BOTH, "parcus")
    return [
        # What the tests retrain.
        Study("spouse", "loss-probe", 10, splits=1),
        Study("spouse", ["parcus", "nbow"], 10, splits=3, protocol="cpu", encoder=MINILM),
        # The figures, and the cheaper rows of Table 3.
        Study("spouse", "a-versus-n", 60),
        Study("spouse", "prototype-words", 60, splits=5),
        Study("movies", "prototype-words", 50, splits=5),
        Study("spouse", "cnn-filters", 60, splits=1),
        *(TrainedParcus.study(dataset) for dataset in _BOTH),
        Study(_BOTH, _TEN_SPLITS),
        Study(_BOTH, "cnn", splits=5),
        Study("movies", "loglinear-no-highlights"),
        Study("spouse", _FROM_TRAINING_ROWS, splits=1),
        *few_shot(base),
        *many_classes(base),
        *learning_curves(base),
        *unequal_classes(base),
        # The costly rows: SPOUSE first, and small sizes first.
        *(Study("spouse", _COSTLY, size) for size in (10, 30, 60, 150, 300)),
        Study("spouse", [*VARIANTS, "boost-sweep"], (10, 60)),
        *(Study("movies", _COSTLY, size) for size in (10, 20, 50)),
        *(Study("movies", _COSTLY, size, splits=5) for size in (100, 200)),
        Study("spouse", "bert-finetune", splits=5),
        Study("movies", "bert-finetune", splits=3),
    ]


if __name__ == "__main__":
    for study in plan():
        complete(study.runs(), study.store, study.device)
