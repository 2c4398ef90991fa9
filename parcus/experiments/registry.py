"""Every model and experiment, by the name that notebooks and run rows use."""

import math
from dataclasses import replace
from functools import partial
from typing import TypeVar

from parcus._utils import hooks
from parcus._utils.registry import Registry
from parcus.experiments.recipes.babble.recipe import BabbleLabble
from parcus.experiments.recipes.bags_of_words import NgramLogisticRegression, RationaleSvm
from parcus.experiments.recipes.finetune import FineTune
from parcus.experiments.recipes.grid_search import GridSearch
from parcus.experiments.recipes.loglinear import LogLinear
from parcus.experiments.recipes.regexp import Regexp
from parcus.experiments.recipes.sweep import LossProbe, Sweep
from parcus.experiments.recipes.trained import Trained
from parcus.experiments.recipes.word_lists import FilterNgrams, WordLists
from parcus.experiments.trial import Recipe
from parcus.models.ablations import AveragedParcus, BilinearParcus, KMeansParcus
from parcus.models.baselines import Dan, Linear, Mlp, Nbow, Nbow2, TfIdfSum
from parcus.models.cnn import Cnn
from parcus.models.parcus import FEATURES, Parcus
from parcus.training.grids import PARCUS_DECAY, PARCUS_FIXED, PARCUS_GRID, Grid

PROTOCOLS = ("paper", "cpu")

# The released code's grids for the baselines, which differ from the paper's Table 2.
_BASELINE: Grid = {"learning_rate": (1e-2, 1e-3), "l2": (1e-2, 1e-4), "epochs": (100, 500)}
_HIDDEN: Grid = _BASELINE | {"hidden": (8, 32)}
_CNN: Grid = {"learning_rate": (3e-3,), "l2": (1e-3,), "epochs": (10, 30)}
_SHORT: Grid = {"epochs": (100,)}  # what the `cpu` protocol changes
_Search = TypeVar("_Search", bound=GridSearch)


def _with_mask_and_threshold(recipe: _Search) -> _Search:
    return replace(recipe, thresholds=(0.51, 0.55), sentence_mask=True)


def _as_released(recipe: _Search) -> _Search:
    """Train and predict as the released code does for PARCUS."""
    return replace(_with_mask_and_threshold(recipe), decay=PARCUS_DECAY)


PARCUS = _as_released(GridSearch(Parcus, PARCUS_GRID, _SHORT))
_baseline = partial(GridSearch, selection_runs=3)  # as the released code selects a baseline
_NBOW = _baseline(Nbow, _BASELINE)
_NBOW2 = _baseline(Nbow2, _BASELINE)
_MLP = _baseline(Mlp, _HIDDEN, _SHORT)
_TOKEN_LINEAR = _baseline(Linear, _BASELINE)
_BILINEAR = replace(PARCUS, model=BilinearParcus)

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
    "dan": _baseline(Dan, _HIDDEN | {"dropout": (0, 0.3, 0.5)}),
    "bert-finetune": FineTune(learning_rates=(3e-5,), epochs=(4,), retrainings=1),
    "mlp-highlights": _MLP.vary(hidden=(16,), boost=PARCUS_GRID["boost"]),
    "parcus-no-highlights": PARCUS.vary(boost=(1,)),
    "parcus-phi": PARCUS.vary(features=(FEATURES[:1],)),
    "parcus-no-logic": PARCUS.vary(features=(FEATURES[:2],)),
    "parcus-avg": replace(PARCUS, model=AveragedParcus, cpu={}),
    "parcus-kmeans": replace(PARCUS, model=KMeansParcus, cpu={}),
    "parcus-bilinear": _BILINEAR.vary(prototypes=(5,), l1=(1e-2,), l2=(1e-3,)),
    "parcus": PARCUS,
    # Our own rows, from the lecture.
    "bow-logreg": NgramLogisticRegression(longest=1),
    "boe-tfidf": _baseline(TfIdfSum, _BASELINE),
    "cnn": GridSearch(Cnn, _CNN | {"pooling": ("max", "mean"), "layers": (1, 2)}),
}


# Variants for questions that the paper doesn't ask.
VARIANTS: dict[str, Recipe] = {
    "parcus-small-validation": replace(PARCUS, validation="small"),
    "parcus-no-validation": replace(PARCUS, validation="none"),
    "nbow-small-validation": replace(_NBOW, validation="small"),
    "nbow-no-validation": replace(_NBOW, validation="none"),
    "parcus-no-mask": replace(PARCUS, sentence_mask=False),
    "parcus-argmax": replace(PARCUS, thresholds=(None,)),
    "parcus-no-mask-argmax": replace(PARCUS, sentence_mask=False, thresholds=(None,)),
    "linear-mask-threshold": _with_mask_and_threshold(_TOKEN_LINEAR),
    "mlp-mask-threshold": _with_mask_and_threshold(_MLP),
    "nbow-mask-threshold": _with_mask_and_threshold(_NBOW),
    "nbow2-mask-threshold": _with_mask_and_threshold(_NBOW2),
    "parcus-half-highlights": replace(PARCUS, highlights="half"),
    "parcus-false-highlights": replace(PARCUS, highlights="false"),
    "parcus-xor-bias": PARCUS.vary(features=(FEATURES,), bias=(True,)),
}

_A_AND_N = PARCUS_FIXED | {"a": (2, 5, 10, 30, 100, 1000), "prototypes": (1, 3, 5, 10, 20, 50)}
_BOOSTS = PARCUS_FIXED | {"boost": (1, 2, 5, 10, 30, 100)}
_FIGURE_3 = PARCUS_FIXED | {"boost": (math.e,), "prototypes": (3,)}
_WORD_LISTS = _as_released(WordLists(Parcus, _FIGURE_3, batch_size=8))
# Model-written. Their vectors are stored with the weights, so that showing them needs no BERT.
_COUPLES = (
    "Alex came to the gala with her husband Chris.",
    "Alex thanked his coach Chris after the match.",
    "Alex sat next to Chris and his wife.",
)
_REVIEWS = (
    "a wonderful film , with a superb cast .",
    "the plot is dull and the acting is awful .",
    "it is not bad at all .",
)
INSPECTIONS: dict[str, Recipe] = {
    "a-versus-n": _as_released(Sweep(Parcus, _A_AND_N, _SHORT)),
    "boost-sweep": _as_released(Sweep(Parcus, _BOOSTS, _SHORT)),
    "prototype-words": _WORD_LISTS,
    "prototype-words-rare": replace(_WORD_LISTS, min_count=1),  # for a small test set
    "trained-spouse": _as_released(Trained(Parcus, PARCUS_GRID, _SHORT, sentences=_COUPLES)),
    "trained-movies": _as_released(Trained(Parcus, PARCUS_GRID, _SHORT, sentences=_REVIEWS)),
    "cnn-filters": FilterNgrams(Cnn, _CNN | {"epochs": (30,), "filters": (4,)}),
    "loss-probe": _as_released(LossProbe(Parcus, PARCUS_FIXED | {"epochs": (1, 5, 10)})),
}

TEACHING: dict[str, Recipe] = {
    "babble-labble-training-only": BabbleLabble(training_only=True),
    "babble-labble-full-training-only": BabbleLabble(final_classifier=True, training_only=True),
    "loglinear-no-highlights": LogLinear(highlight_weights=(0,)),
}

MODELS = Registry(TABLE_3 | VARIANTS | INSPECTIONS | TEACHING, hooks.study_models)


def inspection_of(model: str, inspection: str) -> str:
    """Registers an inspection, such as "a-versus-n", for a variant of PARCUS. Returns its name."""
    if model == "parcus":
        return inspection
    variant, recipe = MODELS[model], MODELS[inspection]
    if not (isinstance(variant, GridSearch) and issubclass(variant.model, Parcus)):
        raise ValueError(f"model must be a variant of PARCUS, and {model!r} isn't one.")
    assert isinstance(recipe, GridSearch)
    changes = {
        key: values for key, values in variant.grid.items() if values != PARCUS_GRID.get(key)
    }
    swept = {key: values for key, values in recipe.grid.items() if len(values) > 1}
    if ambiguous := [key for key in changes.keys() - swept.keys() if len(changes[key]) > 1]:
        raise ValueError(f"{inspection!r} needs one value of {ambiguous}, but {model!r} has more.")
    name = f"{model}-{inspection}"
    MODELS[name] = replace(recipe, model=variant.model, grid=recipe.grid | changes | swept)
    return name
