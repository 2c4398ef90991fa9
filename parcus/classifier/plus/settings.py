"""The main constants of parcus-plus, with their reasons. One set serves all data.

They were chosen on validation texts. Those in `PlusSettings` have ablations that change them.
"""

from dataclasses import dataclass


@dataclass(frozen=True)
class PlusSettings:
    shrinkage: float = 5.0  # λ, in mean variances: few tokens give a poor covariance
    half_shrinkage_at: int = 1500  # highlighted tokens: more evidence needs less caution
    length_discount: float = 0.75  # each token of an n-token highlight counts n ** -this
    sharpness: float = 1.0  # of the gate; 0 pools to the mean
    knee: tuple[float, float] = (7.0, 2.5)  # max(a - ln(highlighted tokens a text), b)
    side_weight: float = 0.15  # the prior weight of each term beside the highlights'
    sentence_ridge: float = 3000.0  # further λ, over the texts: they are fewer than the tokens
    use_highlights: bool = True
    use_sentence: bool = True
    held_out: bool = True  # weigh the terms on texts that the concepts haven't seen
    steps: int = 10  # of L-BFGS, from a closed-form start towards the labels
    description_weight: float = 2.0  # in labelled texts
    unlabelled_weight: float = 3.0  # pseudo-labels for each labelled text, lest they outvote it


DEFAULTS = PlusSettings()

# Highlights.
WHOLE_TEXT = 0.8  # a highlight on more of a text than this says no more than its label,
SHORT_TEXT = 4  # unless the text has at most so many tokens

# The gate.
HEADROOM = 1.5  # a match counts up to this far above the knee, so that no word decides alone
TELLING_SHARE = 0.1  # of a text's tokens are taken to matter, where no highlights say how many
LONG_TEXT = 4  # times the usual length. Beyond it the gate sharpens, lest one sentence drown

# Following the labels: logits for each unit of a term, and the prior's standard deviation.
CONCEPT_SCALE, CONCEPT_DEVIATION = 1.5, 3.5
SENTENCE_SCALE, SENTENCE_DEVIATION = 8.0, 0.4
MOST_TOKENS = 20_000  # that these steps see, for speed: longer texts are thinned out evenly

# Descriptions and unlabelled texts.
TELLING_GAP = 0.8  # a description that sets its texts so many deviations apart counts in full
LIKENESS = 0.35  # a text matches its class's description this well, where the description has 1
DESCRIPTIONS_WORTH = 4.0  # held-out texts, for all descriptions together, in the terms' weights
ROUNDS = 6  # of pseudo-labelling: after so many, the labels hardly change
PSEUDO_LABEL_SCALE = 20.0  # logits for each unit of cosine
EVENNESS_POWER = 4  # so that a pool of 60:40 keeps 40% of its weight, and one of 90:10 none

# The terms' weights.
FOLDS = 5
WITHOUT_HIGHLIGHTS = (0.0, 0.15, 0.45)  # the prior weights, in units of each term's spread
SCALE_DEVIATION, TERM_DEVIATION = 0.7, 0.5  # in log units: of their common scale, and of each
BIAS_DEVIATION, COMMON_BIAS_DEVIATION = 1.0, 2.0  # in logits: of a class, and of all together
PSEUDO_COUNT = 1.0  # Laplace's: added to each class's labels, so that none has a share of zero
F1_SHARPNESS = 8.0  # makes a softmax nearly a decision, so that F1 has a gradient
