"""Why a classifier decided as it did: as data, and in colour."""

from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from parcus._utils.escaping import for_html
from parcus.classifier.export.runtime.words import by_word, deciding_words
from parcus.classifier.inputs.labels import LabelFormat
from parcus.data.example import Label, in_prose, word_spans
from parcus.encoding.tokens import Tokens


class Word(NamedTuple):
    word: str
    start: int
    end: int
    share: float  # in log-odds; a positive share supports the predicted class


@dataclass(frozen=True)
class Explanation:
    """Each word's share of a decision. In a notebook it shows as a coloured text.

    Attributes
    ----------
    text : str
        The text.
    label : str, int, bool or list
        The class that is explained. In multilabel data it is the list of predicted classes.
    rival : str, int, bool or None
        The most likely other class. Multilabel data has none.
    probabilities : dict
        The probability of each class.
    baseline : float
        With the words' shares, it adds up to the log-odds of `label` against `rival`. In multilabel
        data the sum is that of the predicted classes' own log-odds.
    words : list of Word
        Each `word` with its `start`, its `end` and its `share`. A positive share supports `label`.
    has_evidence : bool
        False if the encoder knows no word of the text.
    needs_review : bool
        As from `ParcusClassifier.needs_review`.
    by_class : dict
        In multilabel data, an explanation for each predicted class.

    Examples
    --------
    >>> why = clf.explain("The bread was wonderful")
    >>> why.label, why.rival
    ('good', 'bad')
    """

    text: str
    label: Label
    rival: Label
    probabilities: dict[Label, float]
    baseline: float
    words: list[Word]
    has_evidence: bool = True
    needs_review: bool = False
    by_class: dict[Label, "Explanation"] = field(default_factory=dict)

    @property
    def confidence(self) -> str:
        """The class's probability in words. It is never rounded up to certainty."""
        if isinstance(self.label, list):
            none = f"each under {max(self.probabilities.values()) + 0.005:.0%}"
            return ", ".join(why.confidence for why in self.by_class.values()) or none
        probability = self.probabilities[self.label]
        return "over 99%" if probability > 0.99 else f"{probability:.0%}"

    def deciding_words(self, count: int = 3) -> list[str]:
        """List the words that support `label` most strongly.

        Parameters
        ----------
        count : int, default=3
            The most to list. A word with under a fifth of the first one's share is left out.

        Returns
        -------
        list of str

        Examples
        --------
        >>> clf.explain("The bread was wonderful").deciding_words(1)
        ['wonderful']
        """
        return deciding_words([x.word for x in self.words], [x.share for x in self.words], count)

    def to_dict(self, shares: bool = False) -> dict[str, Any]:
        """The answer as an exported model gives it."""
        answer = {"label": self.label, "probabilities": self.probabilities}
        answer |= {"needs_review": self.needs_review, "deciding_words": self.deciding_words()}
        return answer | {"words": [(x.word, x.share) for x in self.words]} if shares else answer

    def to_frame(self) -> pd.DataFrame:
        """Put the words into a table.

        Returns
        -------
        pandas.DataFrame
            One row per word.

        Examples
        --------
        >>> clf.explain("Cold soup").to_frame().columns.tolist()
        ['word', 'start', 'end', 'share']
        """
        return pd.DataFrame(self.words, columns=list(Word._fields))

    def __repr__(self) -> str:
        return f"Explanation({self.label!r}, deciding words {self.deciding_words()})"

    def _repr_html_(self) -> str:
        """Supporting words are blue and bold, the others orange and italic, in case CSS is off."""
        if self.by_class:
            return "".join(why._repr_html_() for why in self.by_class.values())
        largest = max((abs(word.share) for word in self.words), default=0) or 1
        pieces, position = [], 0
        for word, start, end, share in self.words:
            strength, shown = abs(share) / largest, for_html(word)
            colour, tag = ("86,180,233", "b") if share > 0 else ("230,159,0", "i")
            if strength >= 0.3:
                shown = f"<{tag}>{shown}</{tag}>"
            if strength >= 0.05:
                opacity = 0.4 * strength  # more would drown the text on a dark page
                style = f"background:rgba({colour},{opacity:.2f});border-radius:3px"
                shown = f'<span style="{style}" title="{share:+.1f}">{shown}</span>'
            pieces += [for_html(self.text[position:start]).replace("\n", "<br>"), shown]
            position = end
        pieces.append(for_html(self.text[position:]))
        heading = f"<b>{for_html(in_prose(self.label))}</b> ({self.confidence})"
        if self.rival is not None:
            heading += f", against {for_html(self.rival)}"
        if not self.has_evidence:
            heading += ", without evidence"
        return (
            f'<div style="line-height:1.7;margin:0.4em 0"><small>{heading}</small>'
            f'<div dir="auto">{"".join(pieces)}</div></div>'
        )


def explain_tokens(
    tokens: Tokens,
    contributions: NDArray[np.float64],  # tokens × classes
    *,
    baselines: NDArray[np.float64],
    probabilities: NDArray[np.float64],
    contrast: NDArray[np.float64],  # 1 for each predicted class, and -1 for the runner-up
    needs_review: bool,
    format: LabelFormat,
    label: Label,
) -> Explanation:
    """Of the decision, or of the class `label` unless that is None."""
    classes, spans = format.classes, word_spans(tokens.text)
    one_hot = np.eye(len(classes))

    def explanation(label: Label, contrast: NDArray[np.float64]) -> Explanation:
        shares = by_word(spans, tokens.offsets, contributions @ contrast[:, None])[:, 0].tolist()
        return Explanation(
            text=tokens.text,
            label=label,
            rival=None if format.multilabel else classes[contrast.argmin()],
            probabilities=dict(zip(classes, probabilities.tolist(), strict=True)),
            baseline=float(baselines @ contrast),
            words=[
                Word(tokens.text[a:b], a, b, x) for (a, b), x in zip(spans, shares, strict=True)
            ],
            has_evidence=len(tokens) > 0,
            needs_review=needs_review,
        )

    if label is not None:
        asked = one_hot[classes.index(label)]
        if format.multilabel:
            return explanation(classes[asked.argmax()], asked)
        rival = one_hot[np.where(asked, -1, probabilities).argmax()]
        return explanation(classes[asked.argmax()], asked - rival)
    if not format.multilabel:
        return explanation(classes[contrast.argmax()], contrast)
    by_class = {classes[i]: explanation(classes[i], one_hot[i]) for i in np.flatnonzero(contrast)}
    return replace(explanation(list(by_class), contrast), by_class=by_class)
