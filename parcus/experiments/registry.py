"""Every model and experiment, by the name that notebooks and run rows use."""

import math
from dataclasses import replace
from typing import Any

from parcus.experiments.recipes.babble.recipe import BabbleLabble
from parcus.experiments.recipes.bags_of_words import NgramLogisticRegression, RationaleSvm
from parcus.experiments.recipes.finetune import FineTune
from parcus.experiments.recipes.grid_search import GridSearch
from parcus.experiments.recipes.loglinear import LogLinear
from parcus.experiments.recipes.ordering import Ordering
from parcus.experiments.recipes.peers import (
    SentenceLogisticRegression,
    SetFit,
    SetFitForManyClasses,
)
from parcus.experiments.recipes.plus import Plus, PlusOnValidation
from parcus.experiments.recipes.regexp import Regexp
from parcus.experiments.recipes.sweep import LossProbe, Sweep
from parcus.experiments.recipes.word_lists import FilterNgrams, WordLists
from parcus.experiments.trial import Recipe
from parcus.models.ablations import AveragedParcus, BilinearParcus, KMeansParcus
from parcus.models.baselines import Dan, Linear, Mlp, Nbow, Nbow2, TfIdfSum
from parcus.models.cnn import Cnn
from parcus.models.parcus import FEATURES, Parcus
from parcus.plus.fit import PlusSettings
from parcus.training.grids import PARCUS_DECAY, PARCUS_FIXED, PARCUS_GRID, Grid

PROTOCOLS = ("cpu", "paper")

# The paper's Table 2. The baselines also get the released code's learning rate of 1e-2.
_RATES = (1e-2, 1e-3, 1e-4)
_BOOSTS = PARCUS_GRID["boost"]
_LINEAR: Grid = {"learning_rate": _RATES, "l2": (1e-1, 1e-2, 1e-4), "epochs": (50, 100, 150)}
_NEURAL: Grid = {"learning_rate": _RATES, "l2": (1e-2, 1e-4), "epochs": (100, 500)}
_HIDDEN: Grid = _NEURAL | {"hidden": (8, 16, 32)}
_CNN: Grid = {"learning_rate": (3e-3,), "l2": (1e-3,), "epochs": (10, 30)}
_SHORT: Grid = {"epochs": (100,)}
_DECISION: dict[str, Any] = {"thresholds": (0.51, 0.55), "sentence_mask": True}
_RELEASED: dict[str, Any] = _DECISION | {"decay": PARCUS_DECAY}

PARCUS = GridSearch(Parcus, PARCUS_GRID, _SHORT, **_RELEASED)
_NBOW = GridSearch(Nbow, _NEURAL)
_NBOW2 = GridSearch(Nbow2, _NEURAL)
_MLP = GridSearch(Mlp, _HIDDEN, _SHORT)
_TOKEN_LINEAR = GridSearch(Linear, _LINEAR)

TABLE_3: dict[str, Recipe] = {
    "regexp": Regexp(),
    "regexp-masked": Regexp(sentence_mask=True),
    "babble-labble": BabbleLabble(),
    "babble-labble-full": BabbleLabble(final_classifier=True),
    "ngram-logreg": NgramLogisticRegression(),
    "svm-rationales": RationaleSvm(),
    "loglinear-rationales": LogLinear(),
    "linear": _TOKEN_LINEAR,
    "mlp": _MLP,
    "nbow": _NBOW,
    "nbow2": _NBOW2,
    "dan": GridSearch(Dan, _HIDDEN | {"dropout": (0, 0.3, 0.5)}),
    "bert-finetune": FineTune(),
    "mlp-highlights": GridSearch(Mlp, _HIDDEN | {"boost": _BOOSTS}, _SHORT | {"hidden": (16,)}),
    "parcus-no-highlights": PARCUS.vary(boost=(1,)),
    "parcus-phi": PARCUS.vary(features=(FEATURES[:1],)),
    "parcus-no-logic": PARCUS.vary(features=(FEATURES[:2],)),
    "parcus-avg": replace(PARCUS, model=AveragedParcus, cpu={}),
    "parcus-kmeans": replace(PARCUS, model=KMeansParcus, cpu={}),
    "parcus-bilinear": replace(
        PARCUS,
        model=BilinearParcus,
        cpu=_SHORT | {"prototypes": (5,), "l1": (1e-2,), "l2": (1e-3,)},
    ),
    "parcus": PARCUS,
    # Our own rows, from the lecture.
    "bow-logreg": NgramLogisticRegression(longest=1),
    "boe-tfidf": GridSearch(TfIdfSum, _LINEAR),
    "cnn": GridSearch(Cnn, _CNN | {"pooling": ("max", "mean"), "layers": (1, 2)}),
}

# What the paper leaves unasked.
VARIANTS: dict[str, Recipe] = {
    "parcus-small-validation": replace(PARCUS, validation="small"),
    "parcus-no-validation": replace(PARCUS, validation="none"),
    "nbow-small-validation": replace(_NBOW, validation="small"),
    "nbow-no-validation": replace(_NBOW, validation="none"),
    "parcus-no-mask": replace(PARCUS, sentence_mask=False),
    "parcus-argmax": replace(PARCUS, thresholds=(None,)),
    "parcus-no-mask-argmax": replace(PARCUS, sentence_mask=False, thresholds=(None,)),
    "linear-mask-threshold": replace(_TOKEN_LINEAR, **_DECISION),
    "mlp-mask-threshold": replace(_MLP, **_DECISION),
    "nbow-mask-threshold": replace(_NBOW, **_DECISION),
    "nbow2-mask-threshold": replace(_NBOW2, **_DECISION),
    "parcus-half-highlights": replace(PARCUS, highlights="half"),
    "parcus-false-highlights": replace(PARCUS, highlights="false"),
    "parcus-xor-bias": PARCUS.vary(features=(FEATURES,), bias=(True,)),
}

_A_AND_N: Grid = {"a": (2, 5, 10, 30, 100, 1000), "prototypes": (1, 3, 5, 10, 20, 50)}
_FIGURE_3: Grid = {"boost": (math.e,), "prototypes": (3,)}
_WORDS = WordLists(Parcus, PARCUS_FIXED | _FIGURE_3, batch_size=8, **_RELEASED)
INSPECTIONS: dict[str, Recipe] = {
    "a-versus-n": Sweep(Parcus, PARCUS_FIXED | _A_AND_N, _SHORT, **_RELEASED),
    "boost-sweep": Sweep(
        Parcus, PARCUS_FIXED | {"boost": (1, 2, 5, 10, 30, 100)}, _SHORT, **_RELEASED
    ),
    "prototype-words": _WORDS,
    "prototype-words-rare": replace(_WORDS, min_count=1),  # for a small test set
    "sample-words": WordLists(Parcus, PARCUS_FIXED | _FIGURE_3, starts=1, min_count=1, **_RELEASED),
    "cnn-filters": FilterNgrams(Cnn, _CNN | {"epochs": (30,), "filters": (4,)}),
    "loss-probe": LossProbe(Parcus, PARCUS_FIXED | {"epochs": (1, 5, 10)}, **_RELEASED),
}

PLUS_ABLATIONS: dict[str, Recipe] = {
    "parcus-plus-no-highlights": Plus(PlusSettings(use_highlights=False)),
    "parcus-plus-mean-pooling": Plus(PlusSettings(sharpness=0)),
    "parcus-plus-no-whitening": Plus(PlusSettings(shrinkage=1e5)),
    "parcus-plus-no-discount": Plus(PlusSettings(length_discount=0)),
    "parcus-plus-no-sentence": Plus(PlusSettings(use_sentence=False)),
    "parcus-plus-no-holding-out": Plus(PlusSettings(held_out=False)),
}
FEW_SHOT: dict[str, Recipe] = {
    "parcus-plus": Plus(),
    "parcus-plus-no-validation": Plus(validate_f1=False),
    "parcus-plus-development": PlusOnValidation(),
    "order-random": Ordering(uncertain_first=False),
    "order-uncertain": Ordering(uncertain_first=True),
    "sentence-logreg": SentenceLogisticRegression(),
    "setfit": SetFit(),
    "setfit-20-pairs": SetFitForManyClasses(),
    "parcus-plus-few-highlights": Plus(highlighted_texts=4),
    "parcus-plus-both-development": PlusOnValidation(names="given", unlabelled="given"),
}
EVIDENCE: dict[str, Recipe] = {
    "parcus-plus-names": Plus(names="given"),
    "parcus-plus-unlabelled": Plus(unlabelled="given"),
    "parcus-plus-both": Plus(names="given", unlabelled="given"),
    "parcus-plus-no-labels": Plus(names="given", unlabelled="given", use_labels=False),
}
SPOILT: dict[str, Recipe] = {
    "parcus-plus-meaningless-names": Plus(names="meaningless"),
    "parcus-plus-swapped-names": Plus(names="swapped"),
    "parcus-plus-off-topic-unlabelled": Plus(unlabelled="off-topic"),
    "parcus-plus-skewed-unlabelled": Plus(unlabelled="skewed"),
}

TEACHING: dict[str, Recipe] = {
    "babble-labble-training-only": BabbleLabble(training_only=True),
    "babble-labble-full-training-only": BabbleLabble(final_classifier=True, training_only=True),
    "loglinear-no-highlights": LogLinear(highlight_weights=(0,)),
}

MODELS: dict[str, Recipe] = TABLE_3 | VARIANTS | INSPECTIONS | FEW_SHOT | PLUS_ABLATIONS | TEACHING
MODELS |= EVIDENCE | SPOILT
