"""The rows that the project means to hold, by priority. Running this trains the missing ones."""

from parcus.data.registry import DATASETS
from parcus.encoding.names import DEFAULT_ENCODER, MINILM, MPNET, MULTILINGUAL_ENCODER
from parcus.experiments.registry import (
    EVIDENCE,
    PLUS_ABLATIONS,
    SPOILT,
    TABLE_3,
    TEACHING,
    VARIANTS,
)
from parcus.experiments.scheduling import complete
from parcus.experiments.study import Study

_BOTH, _POSTS = ("spouse", "movies"), ("tweets", "hatexplain")
_FIVE_SPLITS = ("mlp", "mlp-highlights", "parcus-phi", "parcus-no-logic", "parcus-bilinear")
_TEN_SPLITS = [model for model in TABLE_3 if model not in (*_FIVE_SPLITS, "bert-finetune", "cnn")]
_INTENTS, _SEVERAL = ("banking77", "clinc150"), ("nlupp-banking", "nlupp-hotels")
_CANDIDATES = (DEFAULT_ENCODER, MINILM, MULTILINGUAL_ENCODER, MPNET)
BEST_FOR_INTENTS = MPNET  # by the development rows below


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


def many_classes(base: Study) -> list[Study]:
    """The runs behind `13_many_classes`, with `base`'s seed and folder, and 5 splits at most."""
    five = base.but(train_sizes=None, splits=min(base.splits, 5), encoder=DEFAULT_ENCODER)
    three = five.but(splits=min(base.splits, 3))
    labels_only = ["parcus-plus-no-highlights", "sentence-logreg"]
    sizes = {name: DATASETS[name].sizes for name in _INTENTS + _POSTS}
    smallest = [five.but(datasets=name, train_sizes=min(own)) for name, own in sizes.items()]
    largest = [five.but(datasets=name, train_sizes=max(sizes[name])) for name in _INTENTS]
    trying = [x.but(models="parcus-plus-both-development", splits=three.splits) for x in largest]
    combined = [name for name in EVIDENCE if name != "parcus-plus-no-labels"]
    return [
        five.but(datasets=_INTENTS, models=["parcus-plus", "sentence-logreg", *combined]),
        five.but(datasets=_SEVERAL, models=["parcus-plus", "sentence-logreg", "parcus-plus-names"]),
        five.but(datasets=_POSTS, models=["parcus-plus", *labels_only, *combined]),
        five.but(datasets=_POSTS, models="parcus-plus-few-highlights"),
        *(x.but(models=["parcus-plus-no-labels", *SPOILT]) for x in smallest),
        *(x.but(encoder=name) for name in _CANDIDATES for x in trying),
        *(x.but(models="parcus-plus-both", encoder=BEST_FOR_INTENTS) for x in largest),
        five.but(datasets=_BOTH, models=labels_only),
        *(x.but(models=["parcus-plus", "sentence-logreg"], encoder=MINILM) for x in smallest[:2]),
        *(
            x.but(models="setfit-20-pairs", splits=three.splits, encoder=MINILM)
            for x in smallest[:2]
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
        *many_classes(Study(_BOTH, "parcus")),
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
