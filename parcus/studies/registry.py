"""parcus-plus, its ablations and its peers, by name. `MODELS` finds them here."""

from parcus.classifier.plus.terms import PlusSettings
from parcus.experiments.trial import Recipe
from parcus.studies.habits import Habits
from parcus.studies.ordering import Ordering
from parcus.studies.peers import SentenceLogisticRegression, SetFit, SetFitForManyClasses
from parcus.studies.plus import DefaultClassifier, Plus, PlusOnValidation
from parcus.studies.unequal import AgainstRegression, Coverage, SetFitOnRandomLabels

ABLATIONS: dict[str, Recipe] = {
    "parcus-plus-no-highlights": Plus(PlusSettings(use_highlights=False)),
    "parcus-plus-mean-pooling": Plus(PlusSettings(sharpness=0)),
    "parcus-plus-no-whitening": Plus(PlusSettings(shrinkage=1e5)),
    "parcus-plus-no-discount": Plus(PlusSettings(length_discount=0)),
    "parcus-plus-no-sentence": Plus(PlusSettings(use_sentence=False)),
    "parcus-plus-no-holding-out": Plus(PlusSettings(held_out=False)),
}
EVIDENCE: dict[str, Recipe] = {
    "parcus-plus-names": Plus(names="given"),
    "parcus-plus-unlabelled": Plus(unlabelled="given"),
    "parcus-plus-both": Plus(names="given", unlabelled="given"),
}
MISLEADING: dict[str, Recipe] = {
    "parcus-plus-meaningless-names": Plus(names="meaningless"),
    "parcus-plus-swapped-names": Plus(names="swapped"),
    "parcus-plus-off-topic-unlabelled": Plus(unlabelled="off-topic"),
    "parcus-plus-skewed-unlabelled": Plus(unlabelled="skewed"),
}
RECIPES: dict[str, Recipe] = {
    "parcus-plus": Plus(),
    "parcus-plus-tuned": DefaultClassifier(),
    "parcus-plus-no-validation": Plus(validate_f1=False),
    "parcus-plus-few-highlights": Plus(highlighted_texts=4),
    "parcus-plus-no-labels": Plus(names="given", unlabelled="given", use_labels=False),
    "parcus-plus-development": PlusOnValidation(),
    "parcus-plus-both-development": PlusOnValidation(names="given", unlabelled="given"),
    "sentence-logreg": SentenceLogisticRegression(),
    "setfit": SetFit(),
    "setfit-20-pairs": SetFitForManyClasses(),
    "setfit-random-labels": SetFitOnRandomLabels(),
    "order-random": Ordering(uncertain=False),
    "order-uncertain": Ordering(uncertain=True),
    "against-regression": AgainstRegression(),
    "interval-coverage": Coverage(),
    "labelling-habits": Habits(),
    **ABLATIONS,
    **EVIDENCE,
    **MISLEADING,
}
