"""The classifier's rows. Each function takes its splits, seed and folder from `base`."""

from parcus.data.registry import DATASETS
from parcus.encoding.names import DEFAULT_ENCODER, MINILM, MPNET, MULTILINGUAL_ENCODER
from parcus.experiments.study import Study
from parcus.studies.datasets.unequal import UNEQUAL
from parcus.studies.registry import ABLATIONS, EVIDENCE, MISLEADING

_PAPERS, _POSTS = ("spouse", "movies"), ("tweets", "hatexplain")
_INTENTS, _MULTILABEL = ("banking77", "clinc150"), ("nlupp-banking", "nlupp-hotels")
_FOR_HABITS = ("tweets-natural", "hatexplain-natural", "tweets-unequal", "banking77-unequal")
WITH_SETFIT = ("tweets-natural", "hatexplain-natural", "banking77-unequal", "clinc150-unequal")
_CANDIDATES = (DEFAULT_ENCODER, MINILM, MULTILINGUAL_ENCODER, MPNET)
BEST_FOR_INTENTS = MPNET  # by the development rows below


def few_shot(base: Study) -> list[Study]:
    """The runs behind `09_better_with_highlights`."""
    plus = base.but(datasets=_PAPERS, models="parcus-plus", train_sizes=None)
    posts = plus.but(datasets=_POSTS, encoder=MINILM)
    trying = plus.but(datasets="movies", models="parcus-plus-development", train_sizes=10)
    return [
        plus,
        plus.but(datasets="spouse", models="parcus-plus-no-validation", train_sizes=(10, 60)),
        plus.but(models=list(ABLATIONS), train_sizes=10),
        plus.but(datasets="movies", train_sizes=10, encoder=DEFAULT_ENCODER),
        posts.but(encoder=DEFAULT_ENCODER),
        posts.but(
            models="parcus-plus-tuned",
            train_sizes=96,
            splits=min(base.splits, 3),
            encoder=DEFAULT_ENCODER,
        ),
        posts.but(models=["parcus-plus", *ABLATIONS, "sentence-logreg"]),
        posts.but(models="setfit", splits=min(base.splits, 5)),
        *(trying.but(encoder=name) for name in _CANDIDATES),
        *(trying.but(datasets=_POSTS, train_sizes=24, encoder=name) for name in _CANDIDATES),
    ]


def many_classes(base: Study) -> list[Study]:
    """The runs behind the first half of `13_many_classes`, with five splits at most."""
    five = base.but(train_sizes=None, splits=min(base.splits, 5), encoder=DEFAULT_ENCODER)
    three = min(base.splits, 3)
    labels_only = ["parcus-plus-no-highlights", "sentence-logreg"]
    sizes = {name: DATASETS[name].sizes for name in _INTENTS + _POSTS}
    smallest = [five.but(datasets=name, train_sizes=min(sizes[name])) for name in sizes]
    largest = [five.but(datasets=name, train_sizes=max(sizes[name])) for name in _INTENTS]
    trying = [x.but(models="parcus-plus-both-development", splits=three) for x in largest]
    against_setfit = [study.but(encoder=MINILM) for study in smallest[:2]]
    return [
        five.but(datasets=_INTENTS, models=["parcus-plus", "sentence-logreg", *EVIDENCE]),
        five.but(datasets=_MULTILABEL, models="parcus-plus, sentence-logreg, parcus-plus-names"),
        five.but(datasets=_POSTS, models=["parcus-plus", *labels_only, *EVIDENCE]),
        smallest[0].but(models="parcus-plus-tuned", splits=three),
        five.but(datasets=_MULTILABEL, models="parcus-plus-tuned", splits=three),
        five.but(datasets=_POSTS, models="parcus-plus-few-highlights"),
        *(x.but(models=["parcus-plus-no-labels", *MISLEADING]) for x in smallest),
        *(x.but(encoder=name) for name in _CANDIDATES for x in trying),
        *(x.but(models="parcus-plus-both", encoder=BEST_FOR_INTENTS) for x in largest),
        five.but(datasets=_PAPERS, models=labels_only),
        *(x.but(models=["parcus-plus", "sentence-logreg"]) for x in against_setfit),
        *(x.but(models="setfit-20-pairs", splits=three) for x in against_setfit),
    ]


def learning_curves(base: Study) -> list[Study]:
    """The classifier and its peers on 10 to 300 randomly drawn labels."""
    ours = base.but(
        datasets=list(UNEQUAL),
        models="against-regression",
        train_sizes=None,
        splits=min(base.splits, 3),
        encoder=DEFAULT_ENCODER,
    )
    setfit = ours.but(datasets=WITH_SETFIT, models="setfit-random-labels")
    return [ours, setfit.but(splits=1), setfit.but(train_sizes=100, splits=min(base.splits, 2))]


def unequal_classes(base: Study) -> list[Study]:
    """The checks of the evaluation and of the labelling order, in `13_many_classes`."""
    study = base.but(
        datasets=list(UNEQUAL),
        models="interval-coverage",
        train_sizes=(30, 100),
        splits=min(base.splits, 5),
        encoder=DEFAULT_ENCODER,
    )
    return [
        study,
        study.but(models=["order-random", "order-uncertain"], train_sizes=100),
        study.but(datasets=_FOR_HABITS, models="labelling-habits", train_sizes=100),
    ]
