"""Each sentence that states a result follows the rows, whichever way they point."""

import pandas as pd
import pytest

from parcus.report import agreement, claims, findings

LEVEL, AHEAD, BEHIND, MIXED = [0] * 4, [8, 9, 8, 9], [-8, -9, -8, -9], [5, -4, 1, 0]


@pytest.mark.parametrize(
    ("gains", "words"),
    [
        (AHEAD, "overtakes PARCUS"),
        (BEHIND, "is still behind PARCUS"),
        (MIXED, "can't be told apart"),
        ([9], "too few runs"),
    ],
)
def test_fine_tuned_bert(rows_of, gains, words):
    assert words in findings.fine_tuning(rows_of(300, parcus=LEVEL, bert_finetune=gains))


@pytest.mark.parametrize(
    ("svm", "loglinear", "words"),
    [
        (AHEAD, AHEAD, "beat PARCUS"),
        (BEHIND, BEHIND, "are behind PARCUS"),
        (MIXED, MIXED, "can't be told apart"),
        (MIXED, AHEAD, "are not behind"),
        (BEHIND, AHEAD, "as follows"),
    ],
)
def test_the_word_models(rows_of, svm, loglinear, words):
    gains = {"parcus": LEVEL, "svm_rationales": svm, "loglinear_rationales": loglinear}
    assert words in findings.word_models(rows_of(dataset="movies", **gains))


@pytest.mark.parametrize(("gains", "words"), [(AHEAD, "holds"), (BEHIND, "doesn't hold")])
def test_the_main_claims(rows_of, gains, words):
    said = findings.main_claims(claims.all_claims(rows_of(parcus=gains, parcus_avg=LEVEL)))
    assert f"“Averaging the tokens hurts” {words} on SPOUSE, and is undecided on Movie" in said


def test_agreement_counts_every_model_and_each_dataset(rows_of):
    rows = pd.concat(
        [rows_of(parcus=[4], nbow=[50]), rows_of(dataset="movies", parcus=[0])], ignore_index=True
    )
    said = findings.agreeing_cells(rows)
    assert "**1 of 3 cells**" in said and "(1 of 2 on SPOUSE, 0 of 1 on MovieReview)" in said
    assert "For PARCUS itself, 1 of 2" in said and "3 on fewer than" in said
    assert "PARCUS" not in findings.agreeing_cells(rows[rows.model == "nbow"])


@pytest.mark.parametrize(("best_run", "words"), [(33, "to -1.0 points"), (20, "to -14.0 points")])
def test_the_effect_of_the_released_scoring(rows_of, best_run, words):
    rows = rows_of(parcus=[0]).assign(details=[{"winner": best_run}])
    assert f"from -4.0 {words} on SPOUSE" in findings.scoring(rows)


def test_the_released_scoring_leaves_the_baselines_retrained(rows_of):
    rows = rows_of(parcus=[0], parcus_phi=[0], mlp=[0]).assign(details=[{"winner": 99}] * 3)
    assert agreement.as_released(rows).score.tolist() == [99, 99, 30]


def test_a_verdict_that_depends_on_the_scoring_is_listed(rows_of):
    rows = rows_of(parcus=AHEAD, parcus_avg=LEVEL)
    assert claims.changed_by_scoring(rows, claims.all_claims(rows)).empty
    rows["details"] = [{"winner": x.score + 15 * ("avg" in x.model)} for x in rows.itertuples()]
    assert claims.changed_by_scoring(rows, claims.all_claims(rows)).to_numpy().tolist() == [
        ["Averaging the tokens hurts on SPOUSE", "✓ holds", "✗ doesn't hold"]
    ]


def test_our_own_questions_are_not_listed_among_the_changed_verdicts(rows_of):
    rivals = rows_of(0, regexp=[0], regexp_masked=[0])
    parcus = rows_of(60, parcus=LEVEL).assign(score=[10, 11, 10, 11])
    parcus["details"] = [{"winner": score + 40} for score in parcus.score]
    rows = pd.concat([rivals, parcus], ignore_index=True)
    changed = claims.changed_by_scoring(rows, claims.all_claims(rows))
    assert changed.Claim.tolist() == ["60 SPOUSE examples reach the regular expression"]


def test_the_heatmaps_claims_are_judged_at_the_papers_numbers_of_prototypes(rows_of):
    rows = rows_of(60, a_versus_n=LEVEL)
    rows["details"] = [
        {
            "cells": [
                {"a": a, "prototypes": n, "score": (a == 100) * (gain if n <= 10 else -5 * gain)}
                for a in (2, 100)
                for n in (5, 10, 20, 50)
            ]
        }
        for gain in AHEAD
    ]
    judged = claims.all_claims(rows).set_index("claim")[["verdict", "source"]]
    assert judged.loc["With 5 or 10 prototypes, a larger a helps"].tolist() == [
        "holds",
        "the paper",
    ]
    assert judged.verdict["With 20 or 50 prototypes, a larger a helps"] == "doesn't hold"
