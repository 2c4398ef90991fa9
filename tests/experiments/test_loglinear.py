from itertools import product

import numpy as np
import pytest
import torch
from sklearn.linear_model import LogisticRegression

from parcus.data.example import Example
from parcus.experiments.recipes import loglinear
from parcus.experiments.recipes.loglinear import LogLinear, Words

TEXTS = [Example("a fine, fine film", 1, ((2, 6),)), Example("a dull film", 0, ((2, 11),))]
VOCABULARY = {word: i for i, word in enumerate(["a", "fine", ",", "film", "dull"])}


@pytest.fixture
def weights():
    generator = torch.Generator().manual_seed(0)
    return [torch.randn(n, generator=generator).double() for n in (len(VOCABULARY) + 1, 10)]


@pytest.mark.parametrize("count", [1, 2])
def test_all_taggings_of_the_texts_have_probability_one(count, weights):
    words = Words.of(TEXTS[:count], VOCABULARY)
    taggings = map(torch.tensor, product((0, 1), repeat=len(words.ids)))
    each = [
        loglinear.highlights_log_likelihood(words._replace(inside=x), *weights) for x in taggings
    ]
    assert torch.stack(each).logsumexp(0).item() == pytest.approx(0, abs=1e-9)


def test_texts_are_independent(weights):
    both, *alone = (
        loglinear.highlights_log_likelihood(Words.of(texts, VOCABULARY), *weights).item()
        for texts in (TEXTS, TEXTS[:1], TEXTS[1:])
    )
    assert both == pytest.approx(sum(alone))


def test_without_the_highlights_it_is_logistic_regression(sample):
    counter, [model] = LogLinear(variances=(0.5,), highlight_weights=(0,)).fit(sample.train)
    x = counter.transform([example.text for example in sample.train]).toarray()
    reference = LogisticRegression(C=0.5, fit_intercept=False, tol=1e-8)
    reference.fit(np.column_stack([x, np.ones(len(x))]), [e.label for e in sample.train])
    assert model.theta.numpy() == pytest.approx(reference.coef_[0], abs=1e-3)


def test_a_highlight_tells_two_words_apart_that_the_labels_cannot():
    train = [Example("fine soup", 1, ((0, 4),)), Example("dull bread", 0, ((0, 4),))] * 5
    counter, [model] = LogLinear(variances=(1,), highlight_weights=(1,)).fit(train)
    weight = {word: model.theta[place] for word, place in counter.vocabulary_.items()}
    assert weight["fine"] > weight["soup"] + 0.1 and weight["dull"] < weight["bread"] - 0.1
