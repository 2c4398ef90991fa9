"""The constants of parcus-plus."""

from dataclasses import dataclass


@dataclass(frozen=True)
class PlusSettings:
    """One set for all data, chosen on validation sets. Other values serve the ablations."""

    shrinkage: float = 5.0  # added to a covariance, in mean variances
    half_shrinkage_at: int = 1500  # highlighted tokens: more evidence needs less caution
    length_discount: float = 0.75  # each token of an n-token highlight counts n ** -this
    sharpness: float = 1.0  # of the gate; 0 pools to the mean
    knee: tuple[float, float] = (7.0, 2.5)  # max(a - ln(highlighted tokens a text), b)
    side_weight: float = 0.15  # the prior weight of each term beside the highlights'
    sentence_ridge: float = 3000.0  # the sentence term's further shrinkage, divided by the texts
    use_highlights: bool = True
    use_sentence: bool = True
    held_out: bool = True  # weigh the terms on texts that the concepts haven't seen
    steps: int = 10  # of L-BFGS, from a closed-form start towards the labels
    description_weight: float = 2.0  # in labelled texts
    unlabelled_weight: float = 3.0  # at most so many for each labelled text of a class


DEFAULTS = PlusSettings()
