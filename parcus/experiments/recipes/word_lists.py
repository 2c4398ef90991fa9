"""Runs that look inside a model, and record the words that it responds to."""

from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn import functional as F

from parcus.data.benchmark import Benchmark, Parts
from parcus.data.example import Example
from parcus.experiments.recipes.grid_search import GridSearch
from parcus.experiments.trial import Outcome, Trial
from parcus.models.cnn import Cnn
from parcus.models.parcus import Parcus
from parcus.models.texts import Texts

TOP = 10
BLOCK_TOKENS = 8192
SMALL_TEST_SET = 50_000  # characters. In fewer, hardly a word but "the" and "and" repeats


@dataclass(frozen=True)
class WordLists(GridSearch):
    """Figure 3 and section 4.5, for one configuration from several random starts."""

    starts: int = 3
    min_count: int = 3  # a wordpiece's mean over fewer occurrences is mostly its context

    def to_encode(self, parts: Parts) -> list[Example]:
        return [*parts.train, *parts.test]

    def run(self, trial: Trial) -> Outcome:
        [config] = self.configs()
        train, test = self.training_texts(trial), trial.texts(trial.parts.test)
        models = self.fit(trial, train, [(config, start) for start in range(self.starts)])
        test = test.keep(test.table.any(1))  # the names' zeroed vectors say nothing
        ids, places, counts = test.ids.unique(return_inverse=True, return_counts=True)
        frequent = counts >= self.min_count
        spell = trial.encoder.tokenizer.id_to_token
        shown: set[int] = set()

        def top(values: Tensor) -> dict[str, float]:
            """The wordpieces whose tokens have the highest mean value."""
            means = torch.zeros(len(ids)).index_add(0, places, values) / counts
            best = means[frequent].topk(min(TOP, int(frequent.sum())))
            words = ids[frequent][best.indices].tolist()
            shown.update(words)
            return dict(zip(map(spell, words), _rounded(best.values), strict=True))

        starts = []
        for model in models:
            assert isinstance(model, Parcus)
            cosines, logits = _responses(model, test)
            weights = map(_rounded, model.linear.weight.T)
            starts.append(
                {
                    "classes": [top(column) for column in logits.softmax(-1).T],
                    "match": [top(column) for column in cosines.T],
                    "opposite": [top(-column) for column in cosines.T],
                    "weights": dict(zip(model.feature_names(), weights, strict=True)),
                    "cosines": histogram(cosines),
                }
            )
        highlighted = shown & set(train.ids[train.highlighted > 0].tolist())
        details = {
            "starts": starts,
            "highlighted": sorted(map(spell, highlighted)),
            "pairs": _pair_cosines(train),
        }
        return Outcome(chosen=config, details=details, logits=logits)


@dataclass(frozen=True)
class FilterNgrams(GridSearch):
    """The n-grams of the test set that each filter of a one-layer CNN responds to most."""

    def to_encode(self, parts: Parts) -> list[Example]:
        return [*parts.train, *parts.test]

    def run(self, trial: Trial) -> Outcome:
        [config] = self.configs()
        [model] = self.fit(trial, self.training_texts(trial), [(config, 0)])
        assert isinstance(model, Cnn)
        test = trial.texts(trial.parts.test)
        with torch.no_grad():
            blocks = (block for _, block in test.blocks(BLOCK_TOKENS))
            responses = torch.cat([model.activations(block) for block in blocks])
        text_ends = (test.starts + test.lengths)[test.text_index]
        tokens_left = text_ends - torch.arange(len(test.ids))
        pulls = _rounded(model.linear.weight[-1] - model.linear.weight[0])
        filters: list[dict[str, object]] = []
        for column, width, pull in zip(responses.T, model.widths, pulls, strict=True):
            whole_ngrams = column.where(tokens_left >= width, 0)
            places = whole_ngrams.topk(min(200, len(column))).indices.tolist()
            ngrams = [test.ids[at : at + width].tolist() for at in places if column[at] > 0]
            spelt = list(dict.fromkeys(map(trial.encoder.tokenizer.decode, ngrams)))
            filters.append({"width": width, "weight": pull, "ngrams": spelt[:5]})
        return Outcome(chosen=config, details={"filters": filters}, logits=responses)


def word_list_model(benchmark: Benchmark) -> str:
    """The name of the recipe that suits the dataset. Only a user's file is looked into."""
    if not benchmark.is_private:
        return "prototype-words"
    characters = sum(len(example.text) for example in benchmark.load().test)
    return "prototype-words-rare" if characters < SMALL_TEST_SET else "prototype-words"


def histogram(cosines: Tensor) -> list[int]:
    """Counts in 100 equal bins from -1 to 1."""
    return cosines.clamp(-1, 1).histc(100, -1, 1).long().tolist()


@torch.no_grad()
def _responses(model: Parcus, texts: Texts) -> tuple[Tensor, Tensor]:
    """Each token's cosines with the prototypes, and its own logits."""
    cosines, logits = [], []
    for _, block in texts.blocks(BLOCK_TOKENS):
        cosines.append(model.similarity(block.vectors))
        logits.append(model.token_logits(block.vectors))
    return torch.cat(cosines), torch.cat(logits)


def _pair_cosines(train: Texts) -> dict[str, list[int]]:
    """Cosines between the first training tokens, for the same wordpiece and for different ones."""
    vectors, ids = train.table[:3000].float(), train.ids[:3000]
    is_word = vectors.any(1)
    directions, ids = F.normalize(vectors[is_word]), ids[is_word]
    cosines = directions @ directions.T
    same = ids == ids[:, None]
    once = torch.ones_like(same).triu(1)
    return {"same": histogram(cosines[once & same]), "different": histogram(cosines[once & ~same])}


def _rounded(values: Tensor) -> list[float]:
    return [round(value, 3) for value in values.tolist()]
