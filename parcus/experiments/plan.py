"""The rows that the project means to hold, by priority. Running this trains the missing ones."""

from parcus.encoding.names import DEFAULT_ENCODER, MULTILINGUAL_ENCODER
from parcus.experiments.registry import PLUS_ABLATIONS, TABLE_3, TEACHING, VARIANTS
from parcus.experiments.run import MINILM
from parcus.experiments.scheduling import complete
from parcus.experiments.study import Study

_BOTH, _POSTS = ("spouse", "movies"), ("tweets", "hatexplain")
_FIVE_SPLITS = ("mlp", "mlp-highlights", "parcus-phi", "parcus-no-logic", "parcus-bilinear")
_TEN_SPLITS = [model for model in TABLE_3 if model not in (*_FIVE_SPLITS, "bert-finetune", "cnn")]
_CANDIDATES = (
    *(DEFAULT_ENCODER, MINILM, MULTILINGUAL_ENCODER),
    "sentence-transformers/all-mpnet-base-v2",
)


def few_shot(base: Study) -> list[Study]:
    """The runs behind `09_better_with_highlights`, with `base`'s splits, seed and folder."""
    plus = base.but(datasets=_BOTH, models="parcus-plus", train_sizes=None)
    posts = plus.but(datasets=_POSTS, encoder=MINILM)
    trying = plus.but(datasets="movies", models="parcus-plus-development", train_sizes=10)
    return [
        plus,
        plus.but(datasets="spouse", models="parcus-plus-no-validation", train_sizes=(10, 60)),
        plus.but(models=list(PLUS_ABLATIONS), train_sizes=10),
        plus.but(datasets="movies", train_sizes=10, encoder=DEFAULT_ENCODER),
        posts.but(encoder=DEFAULT_ENCODER),
        posts.but(models=["parcus-plus", *PLUS_ABLATIONS, "sentence-logreg"]),
        posts.but(models="setfit", splits=min(base.splits, 5)),
        *(trying.but(encoder=name) for name in _CANDIDATES),
        *(trying.but(datasets=_POSTS, train_sizes=24, encoder=name) for name in _CANDIDATES),
        posts.but(
            datasets="tweets",
            models=["order-random", "order-uncertain"],
            train_sizes=60,
            encoder=DEFAULT_ENCODER,
        ),
    ]


def plan() -> list[Study]:
    return [
        Study("spouse", "loss-probe", 10, splits=1),
        Study("spouse", ["parcus", "nbow"], 10, splits=3, encoder=MINILM),  # what the tests retrain
        Study("spouse", "a-versus-n", 60),
        Study("spouse", "prototype-words", 60, splits=5),
        Study("movies", "prototype-words", 50, splits=5),
        Study("spouse", "cnn-filters", 60, splits=1),
        *few_shot(Study(_BOTH, "parcus")),
        Study("spouse", [*_TEN_SPLITS, *_FIVE_SPLITS]),
        Study("movies", _TEN_SPLITS),
        Study("movies", _FIVE_SPLITS, splits=5),
        Study("spouse", [*VARIANTS, "boost-sweep"], (10, 60)),
        Study(_BOTH, "cnn", splits=5),
        Study("spouse", "parcus", protocol="paper"),
        Study("spouse", "parcus-no-highlights", protocol="paper"),
        Study("movies", "loglinear-no-highlights"),
        Study("spouse", [name for name in TEACHING if name.startswith("babble")], splits=1),
        Study("movies", "parcus", protocol="paper"),
        Study("spouse", "bert-finetune", splits=3),
        Study("movies", "bert-finetune", splits=3),
    ]


if __name__ == "__main__":
    for study in plan():
        complete(study.runs(), study.store, study.device)
