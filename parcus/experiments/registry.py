"""Every model and experiment, by the name that notebooks and run rows use."""

import math
import runpy
from collections.abc import Iterator, MutableMapping
from dataclasses import replace
from functools import partial
from importlib import import_module
from pathlib import Path

from parcus.experiments.recipes.grid_search import GridSearch
from parcus.experiments.trial import Recipe
from parcus.models.ablations import AveragedParcus, BilinearParcus, KMeansParcus
from parcus.models.baselines import Dan, Linear, Mlp, Nbow, Nbow2, TfIdfSum
from parcus.models.cnn import Cnn
from parcus.models.parcus import FEATURES, Parcus
from parcus.training.grids import PARCUS_DECAY, PARCUS_FIXED, PARCUS_GRID, Grid

PROTOCOLS = ("paper", "cpu")


class Lazy:
    """A recipe whose file in `recipes/` is imported when it is asked for."""

    def __init__(self, path: str, *arguments: object, **settings: object) -> None:
        self.path, self.arguments, self.settings = path, arguments, settings

    def load(self) -> Recipe:
        module, _, name = f"parcus.experiments.recipes.{self.path}".rpartition(".")
        return getattr(import_module(module), name)(*self.arguments, **self.settings)


class Registry(MutableMapping[str, Recipe]):
    """For a name that it lacks, it asks the classifier's studies."""

    def __init__(self, entries: dict[str, Recipe | Lazy]) -> None:
        self.entries = entries

    def __getitem__(self, name: str) -> Recipe:
        entry = self.entries[name] if name in self.entries else _classifiers()[name]
        return entry.load() if isinstance(entry, Lazy) else entry

    def __setitem__(self, name: str, recipe: Recipe) -> None:
        self.entries[name] = recipe

    def __delitem__(self, name: str) -> None:
        del self.entries[name]

    def __iter__(self) -> Iterator[str]:
        return iter(dict.fromkeys([*self.entries, *_classifiers()]))

    def __len__(self) -> int:
        return len(self.entries.keys() | _classifiers().keys())


def _classifiers() -> dict[str, Recipe]:
    return import_module("parcus.classifier.studies.registry").RECIPES


# The released code's grids for the baselines, which differ from the paper's Table 2.
_BASELINE: Grid = {"learning_rate": (1e-2, 1e-3), "l2": (1e-2, 1e-4), "epochs": (100, 500)}
_HIDDEN: Grid = _BASELINE | {"hidden": (8, 32)}
_CNN: Grid = {"learning_rate": (3e-3,), "l2": (1e-3,), "epochs": (10, 30)}
_SHORT: Grid = {"epochs": (100,)}  # what the `cpu` protocol changes
_THRESHOLDS = (0.51, 0.55)
_RELEASED = {"thresholds": _THRESHOLDS, "sentence_mask": True, "decay": PARCUS_DECAY}

PARCUS = GridSearch(
    Parcus, PARCUS_GRID, _SHORT, decay=PARCUS_DECAY, thresholds=_THRESHOLDS, sentence_mask=True
)
_baseline = partial(GridSearch, selection_runs=3)  # as the released code selects a baseline
_NBOW = _baseline(Nbow, _BASELINE)
_NBOW2 = _baseline(Nbow2, _BASELINE)
_MLP = _baseline(Mlp, _HIDDEN, _SHORT)
_TOKEN_LINEAR = _baseline(Linear, _BASELINE)
_BILINEAR = replace(PARCUS, model=BilinearParcus)
_BABBLE = "babble.recipe.BabbleLabble"

TABLE_3: dict[str, Recipe | Lazy] = {
    "regexp": Lazy("regexp.Regexp"),
    "regexp-masked": Lazy("regexp.Regexp", sentence_mask=True),
    "babble-labble": Lazy(_BABBLE),
    "babble-labble-full": Lazy(_BABBLE, final_classifier=True),
    "ngram-logreg": Lazy("bags_of_words.NgramLogisticRegression"),
    "svm-rationales": Lazy("bags_of_words.RationaleSvm"),
    "loglinear-rationales": Lazy("loglinear.LogLinear"),
    "linear": _TOKEN_LINEAR,
    "mlp": _MLP,
    "nbow": _NBOW,
    "nbow2": _NBOW2,
    "dan": _baseline(Dan, _HIDDEN | {"dropout": (0, 0.3, 0.5)}),
    "bert-finetune": Lazy("finetune.FineTune", learning_rates=(3e-5,), epochs=(4,), retrainings=1),
    "mlp-highlights": _MLP.vary(hidden=(16,), boost=PARCUS_GRID["boost"]),
    "parcus-no-highlights": PARCUS.vary(boost=(1,)),
    "parcus-phi": PARCUS.vary(features=(FEATURES[:1],)),
    "parcus-no-logic": PARCUS.vary(features=(FEATURES[:2],)),
    "parcus-avg": replace(PARCUS, model=AveragedParcus, cpu={}),
    "parcus-kmeans": replace(PARCUS, model=KMeansParcus, cpu={}),
    "parcus-bilinear": _BILINEAR.vary(prototypes=(5,), l1=(1e-2,), l2=(1e-3,)),
    "parcus": PARCUS,
    # Our own rows, from the lecture.
    "bow-logreg": Lazy("bags_of_words.NgramLogisticRegression", longest=1),
    "boe-tfidf": _baseline(TfIdfSum, _BASELINE),
    "cnn": GridSearch(Cnn, _CNN | {"pooling": ("max", "mean"), "layers": (1, 2)}),
}


def _deciding_as_parcus(recipe: GridSearch) -> GridSearch:
    return replace(recipe, thresholds=_THRESHOLDS, sentence_mask=True)


# What the paper leaves unasked.
VARIANTS: dict[str, Recipe | Lazy] = {
    "parcus-small-validation": replace(PARCUS, validation="small"),
    "parcus-no-validation": replace(PARCUS, validation="none"),
    "nbow-small-validation": replace(_NBOW, validation="small"),
    "nbow-no-validation": replace(_NBOW, validation="none"),
    "parcus-no-mask": replace(PARCUS, sentence_mask=False),
    "parcus-argmax": replace(PARCUS, thresholds=(None,)),
    "parcus-no-mask-argmax": replace(PARCUS, sentence_mask=False, thresholds=(None,)),
    "linear-mask-threshold": _deciding_as_parcus(_TOKEN_LINEAR),
    "mlp-mask-threshold": _deciding_as_parcus(_MLP),
    "nbow-mask-threshold": _deciding_as_parcus(_NBOW),
    "nbow2-mask-threshold": _deciding_as_parcus(_NBOW2),
    "parcus-half-highlights": replace(PARCUS, highlights="half"),
    "parcus-false-highlights": replace(PARCUS, highlights="false"),
    "parcus-xor-bias": PARCUS.vary(features=(FEATURES,), bias=(True,)),
}

_A_AND_N = PARCUS_FIXED | {"a": (2, 5, 10, 30, 100, 1000), "prototypes": (1, 3, 5, 10, 20, 50)}
_BOOSTS = PARCUS_FIXED | {"boost": (1, 2, 5, 10, 30, 100)}
_FIGURE_3 = PARCUS_FIXED | {"boost": (math.e,), "prototypes": (3,)}
_WORDS = "word_lists.WordLists"
INSPECTIONS: dict[str, Recipe | Lazy] = {
    "a-versus-n": Lazy("sweep.Sweep", Parcus, _A_AND_N, _SHORT, **_RELEASED),
    "boost-sweep": Lazy("sweep.Sweep", Parcus, _BOOSTS, _SHORT, **_RELEASED),
    "prototype-words": Lazy(_WORDS, Parcus, _FIGURE_3, batch_size=8, **_RELEASED),
    # For a small test set.
    "prototype-words-rare": Lazy(_WORDS, Parcus, _FIGURE_3, batch_size=8, min_count=1, **_RELEASED),
    "sample-words": Lazy(_WORDS, Parcus, _FIGURE_3, starts=1, min_count=1, **_RELEASED),
    "cnn-filters": Lazy("word_lists.FilterNgrams", Cnn, _CNN | {"epochs": (30,), "filters": (4,)}),
    "loss-probe": Lazy(
        "sweep.LossProbe", Parcus, PARCUS_FIXED | {"epochs": (1, 5, 10)}, **_RELEASED
    ),
}

TEACHING: dict[str, Recipe | Lazy] = {
    "babble-labble-training-only": Lazy(_BABBLE, training_only=True),
    "babble-labble-full-training-only": Lazy(_BABBLE, final_classifier=True, training_only=True),
    "loglinear-no-highlights": Lazy("loglinear.LogLinear", highlight_weights=(0,)),
}

MODELS = Registry(TABLE_3 | VARIANTS | INSPECTIONS | TEACHING)


def load_variants(path: Path) -> None:
    """Runs a researcher's Python file, which puts its recipes into `MODELS`."""
    if not path.is_file():
        raise ValueError(f"variants_file must be a Python file, and there is no {path.absolute()}.")
    runpy.run_path(str(path))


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
        raise ValueError(f"{inspection!r} takes one value of {ambiguous}, and {model!r} has more.")
    name = f"{model}-{inspection}"
    MODELS[name] = replace(recipe, model=variant.model, grid=recipe.grid | changes | swept)
    return name
