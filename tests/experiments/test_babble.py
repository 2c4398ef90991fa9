"""The texts and explanations here are model-written."""

from dataclasses import replace

import numpy as np
import pytest

from parcus.data.explanations import CrowdExplanation, as_candidates, crowd_explanations
from parcus.data.spouse import Couple
from parcus.experiments.recipes.babble.grammar import parse
from parcus.experiments.recipes.babble.recipe import BabbleLabble
from parcus.experiments.recipes.babble.rules import Rule, label_models, learn_rules
from parcus.experiments.run import Run
from parcus.experiments.trial import Trial

ROWS = [
    ("Ann Lee and her husband, Bo Lee, sailed in 1999.", "Ann Lee", "Bo Lee"),
    ("Mayor CY thanked Eve for the long speech by Di Fox.", "CY", "Di Fox"),
    ("Mayor CY thanked Eve for the long speech by Di Fox.", "CY", "Eve"),
]
POOL = as_candidates([Couple("", 0, (), text, tuple(names)) for text, *names in ROWS])


@pytest.mark.parametrize(
    ("explanation", "fires"),
    [
        ('I see "husband" between person1 and person2', "100"),
        ("'her husband' comes directly before person2", "100"),
        ('"her" comes directly before person2', "000"),
        ('"her" is two words to the left of person2', "100"),
        ('"thanked" is fewer than 3 words before person2', "001"),
        ('"thanked" is more than 3 words before person2', "010"),
        ('person1 is immediately preceded by "Mayor"', "011"),
        ('"sailed" or "speech" is within one word of person1 or person2', "100"),
        ('"sailed" is right after person1 and person2', "100"),
        ('"sailed" and "speech" do not appear in the sentence', "000"),
        ("neither 'wife' nor 'husband' is in the sentence", "011"),
        ("at least two of 'her', 'and', 'for' are between them", "100"),
        ("person1 and person2 are over here more than five words apart", "010"),
        ("more than five words are between them", "010"),
        ("another person is between them", "010"),
        ("there are exactly three people in the sentence", "011"),
        ("a date is after person2", "100"),
        ("the last word of person1 equals the last word of person2", "100"),
        ("person1 is in upper case, and person2 does not start with 'Di'", "001"),
        ("person2 is 'Eve' or 'Lee' is in person1", "101"),
        ("husband stands between Ann Lee and Bo Lee", "100"),
    ],
)
def test_an_explanation_becomes_the_rule_that_it_means(explanation, fires):
    readings = parse(CrowdExplanation(explanation, 1, POOL[0] if "Ann" in explanation else None))
    found = {"".join(str(int(x)) for x in Rule(form, 1).fires(POOL)) for form in readings}
    assert found == {fires}


def test_the_filters():
    said = [
        '"husband" is between them',
        '"husband" is between person1 and person2',  # the same form
        '"sailed" is after person2',  # the same votes
        '"speech" is between them',  # false of its example
        '"a" is in the sentence',  # true of everything
        "they just look happy",
    ]
    rules, reached = learn_rules([CrowdExplanation(text, 1, POOL[0]) for text in said], POOL)
    assert [repr(rule.condition) for rule in rules] == ["has(between(), 'husband')"]
    assert reached == {"parsed": 5, "true_of_example": 4, "rules": 1}


def test_the_label_model_learns_which_rule_is_noise():
    generator = np.random.default_rng(0)
    truth = generator.random(5000) < 0.1
    rates = np.where(truth[:, None], [0.6, 0.6, 0.6, 0.07], [0.01, 0.01, 0.01, 0.07])
    fired = generator.random(rates.shape) < rates
    models = label_models([Rule(None, 1)] * 4, fired, 0.1)
    *_, learned = (next(models) for _ in range(10))
    assert learned.weights[3] < learned.weights[:3].min() / 2


def test_no_explanation_is_of_a_test_row(benchmark_data):
    explanations = crowd_explanations()
    assert (len(explanations), sum(x.from_training for x in explanations)) == (195, 41)


def test_it_chooses_without_the_labels_of_the_pool_or_the_test_set(benchmark_data):
    run = Run("spouse", "babble-labble", 10, encoder="")
    parts = run.benchmark.load()
    trial = Trial(run.benchmark, parts, 0, 0, "", "mean", "cpu")
    sets = [parts.train[:2000], parts.validation, parts.test]
    flipped = [[replace(e, label=1 - e.label) for e in own] for own in sets]
    first, second = (
        BabbleLabble().teach(trial, crowd_explanations()[:20], pool, sets[1], test)
        for pool, _, test in (sets, flipped)
    )
    assert (first.chosen, first.validation) == (second.chosen, second.validation)
    assert first.validation > 30
