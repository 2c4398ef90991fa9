"""The settings of parcus-plus that ablations change, with their reasons.

One set serves all data, and was chosen on validation texts. So were the constants in the other
modules of this package.
"""

from dataclasses import dataclass


@dataclass(frozen=True)
class PlusSettings:
    shrinkage: float = 5.0  # λ, in mean variances: few tokens give a poor covariance
    half_shrinkage_at: int = 1500  # highlighted tokens: more evidence needs less caution
    length_discount: float = 0.75  # each token of an n-token highlight counts n ** -this
    sharpness: float = 1.0  # of the gate; 0 pools to the mean
    knee: tuple[float, float] = (7.0, 2.5)  # max(a - ln(highlighted tokens per text), b)
    side_weight: float = 0.15  # the prior weight of each term beside the highlights'
    sentence_ridge: float = 3000.0  # further λ, over the texts: they are fewer than the tokens
    use_highlights: bool = True
    use_sentence: bool = True
    held_out: bool = True  # weigh the terms on texts that the concepts haven't seen
    steps: int = 10  # of L-BFGS, from a closed-form start towards the labels
    description_weight: float = 2.0  # in labelled texts
    unlabelled_weight: float = 3.0  # pseudo-labels per labelled text. More would outweigh it


DEFAULTS = PlusSettings()
