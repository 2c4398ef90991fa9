"""The stored, trained PARCUS models, and how they read a text."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd
import torch
from torch import Tensor

from parcus._utils.escaping import for_html, html_table
from parcus._utils.files import PathLike
from parcus.data.benchmark import Benchmark
from parcus.data.spouse import split_sentences
from parcus.encoding.encoder import load_encoder
from parcus.encoding.tokens import Tokens
from parcus.experiments.run import Row
from parcus.experiments.study import Study
from parcus.models.parcus import Parcus
from parcus.training.grids import model_settings
from parcus.training.search import decide

TRAIN_SIZES = {"spouse": 60, "movies": 50}  # those of the word lists
MAX_CHARACTERS = 20_000


@dataclass(frozen=True)
class Reading:
    """How a trained PARCUS reads one text. In a notebook it displays as a table.

    Attributes
    ----------
    words : list of str
        The text's wordpieces.
    vectors : torch.Tensor
        Their vectors, one row per wordpiece.
    features : pandas.DataFrame
        Each wordpiece's match and opposite match with each prototype, and its AND and OR.
    votes : numpy.ndarray
        Each wordpiece's logit for the second class minus that for the first.
    probability : float
        The probability of the second class.
    label : str
        The predicted class.
    """

    words: list[str]
    vectors: Tensor
    features: pd.DataFrame
    votes: np.ndarray
    probability: float
    label: str
    summary: str

    def table(self) -> pd.DataFrame:
        """One line per wordpiece. With two numbers in a cell, the second is the opposite match."""
        table = pd.DataFrame({"word": self.words, "vote": map("{:+z.2f}".format, self.votes)})
        for name in self.features.filter(like="match"):
            pairs = self.features[[name, name.replace("match", "opposite")]].to_numpy()
            table[name.replace("match ", "p")] = [f"{a:.2f} / {b:.2f}" for a, b in pairs]
        return table

    def __repr__(self) -> str:
        return f"{self.summary}\n{self.table().to_string(index=False)}"

    def _repr_html_(self) -> str:
        table = self.table()
        return f"<p>{for_html(self.summary)}</p>{html_table(table.columns, table.to_numpy())}"


@dataclass(frozen=True)
class TrainedParcus:
    """A PARCUS model that was chosen on validation data and stored with its run row.

    Attributes
    ----------
    model : Parcus
        The network, with its trained prototypes and weights.
    row : dict
        The run row, with the `chosen` configuration and the test `score`.

    Examples
    --------
    >>> trained = TrainedParcus.load("spouse")
    >>> trained.read("Alex came to the gala with her husband Chris.").label
    'married'
    """

    model: Parcus
    row: Row
    benchmark: Benchmark
    stored_vectors: dict[str, Tensor]

    @staticmethod
    def study(dataset: str, results_dir: PathLike = "reports", **options: object) -> Study:
        """The study whose one run holds the model."""
        if dataset not in TRAIN_SIZES:
            raise ValueError(f"There is a trained model for {list(TRAIN_SIZES)}, not {dataset!r}.")
        study = Study(dataset, f"trained-{dataset}", TRAIN_SIZES[dataset], splits=1)
        return study.but(results_dir=results_dir, **options)

    @classmethod
    def load(cls, dataset: str, results_dir: PathLike = "reports", **options: object) -> Self:
        """Load a stored model. This doesn't load BERT.

        Parameters
        ----------
        dataset : {"spouse", "movies"}
            The task: are two people married, or is a film review positive?
        results_dir : str or path, default="reports"
            The folder of the run rows.
        **options
            Further parameters of `Study`. With `train=True`, a missing or stale model is trained.

        Returns
        -------
        TrainedParcus

        Examples
        --------
        >>> TrainedParcus.load("movies").model.prototypes.shape[1]
        768
        """
        study = cls.study(dataset, results_dir, **options)
        study.rows(warn=False)
        [run] = study.runs()
        row, stale, _ = study.store.find(run)
        if row is None:
            problem = f"is stale: {stale}" if stale else f"is not in {study.store.folder}"
            raise LookupError(f"The trained model {problem}. Pass train=True to train it.")
        weights = study.store.weights(run, row)
        vectors = {text: weights.pop(f"sentence:{text}") for text in row["details"]["sentences"]}
        settings = model_settings(row["chosen"])
        del settings["threshold"]
        model = Parcus(weights["prototypes"].shape[1], len(run.benchmark.classes), **settings)
        model.load_state_dict(weights)
        return cls(model.eval(), row, run.benchmark, vectors)

    @property
    def sentences(self) -> list[str]:
        """Model-written sentences that `read` can show without loading BERT."""
        return list(self.stored_vectors)

    def describe(self) -> str:
        """The model's configuration and its test score, as a sentence."""
        row, chosen = self.row, self.row["chosen"]
        return (
            f"Trained on {row['train_size']} examples, with {chosen['prototypes']} prototypes and "
            f"a = {chosen['a']}. Its test {self.benchmark.metric_name} is {row['score']:.1f}."
        )

    @torch.no_grad()
    def read(self, text: str) -> Reading:
        """Classify a text, and show each word's part in the decision.

        Parameters
        ----------
        text : str
            Up to 20,000 characters. For SPOUSE, call the two people Alex and Chris, as the
            training texts do. Any text that isn't in `sentences` loads BERT.

        Returns
        -------
        Reading

        Examples
        --------
        >>> trained = TrainedParcus.load("movies")
        >>> trained.read("the plot is dull and the acting is awful .").words[:4]
        ['the', 'plot', 'is', 'dull']
        """
        tokens, benchmark, note = self._encode(text), self.benchmark, ""
        vectors = torch.tensor(tokens.vectors).float()
        kept = np.ones(len(tokens), bool)
        if benchmark.placeholders and benchmark.relevant_lines:
            names = benchmark.placeholders(tokens.text)
            vectors[torch.from_numpy(tokens.within(names))] = 0
            if len({tokens.text[start:end] for start, end in names}) == 2:
                kept = tokens.within(benchmark.relevant_lines(tokens.text))
                note = "" if kept.all() else " Sentences that lack either name don't vote."
            else:
                note = " The text doesn't name Alex and Chris, so no sentence was masked."
        logits = self.model.token_logits(vectors) * torch.from_numpy(kept)[:, None]
        probability = logits.sum(0).softmax(0)[1].item()
        threshold = self.row["chosen"]["threshold"]
        label = benchmark.classes[int(decide(logits.sum(0), threshold))]
        return Reading(
            words=[tokens.text[start:end] for start, end in tokens.offsets],
            vectors=vectors,
            features=pd.DataFrame(self.model.features(vectors), columns=self.model.feature_names()),
            votes=(logits[:, 1] - logits[:, 0]).numpy(),
            probability=probability,
            label=label,
            summary=f"“{text}” Decision: {label}. The probability of “{benchmark.classes[1]}” is "
            f"{probability:.0%}, and the threshold is {threshold:.0%}.{note}",
        )

    def _encode(self, text: str) -> Tokens:
        if not isinstance(text, str) or not text.strip():
            raise ValueError(f"The text must be a string with at least one word, not {text!r}.")
        if len(text) > MAX_CHARACTERS:
            raise ValueError(f"The text is longer than the limit of {MAX_CHARACTERS:,} characters.")
        if text not in self.stored_vectors:
            return load_encoder(self.row["encoder"]).encode(["\n".join(split_sentences(text))])[0]
        offsets = np.array(self.row["details"]["sentences"][text], np.int32)
        return Tokens(
            text, self.stored_vectors[text].numpy(), offsets, np.zeros_like(offsets[:, 0])
        )
