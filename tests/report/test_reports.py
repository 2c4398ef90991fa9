import io

import pandas as pd
import pytest
from scipy import stats

from parcus.experiments.registry import TABLE_3
from parcus.experiments.study import COLUMNS, Study
from parcus.report import claims, tables, verdicts
from parcus.report.statistics import FAILS, HOLDS, UNCLEAR, Interval

LUCK = [0, 20, -15, 7]  # of each split, which a paired comparison cancels


def rows_of(size=10, **gains):
    rows = [
        {"dataset": "spouse", "model": model.replace("_", "-"), "train_size": size, "split": split}
        | {"protocol": "cpu", "score": 30.0 + LUCK[split] + gain, "details": {}}
        for model, own in gains.items()
        for split, gain in enumerate(own)
    ]
    return pd.DataFrame(rows, columns=COLUMNS)


def test_an_interval_is_students():
    x = Interval.of([1, 4, float("nan"), 2, 8])
    assert (x.low, x.high) == pytest.approx(
        stats.ttest_1samp([1, 4, 2, 8], 0).confidence_interval()
    )


@pytest.mark.parametrize(
    ("gains", "verdict"),
    [([2, 3, 2, 3], HOLDS), ([-2, -3, -2, -3], FAILS), ([5, -4, 1, 0], UNCLEAR), ([9, 9], UNCLEAR)],
)
def test_a_verdict_follows_the_paired_differences(gains, verdict):
    found = claims.all_claims(rows_of(parcus=gains, parcus_avg=[0] * 4)).set_index("claim")
    assert found.verdict["Averaging the tokens hurts on SPOUSE"] == verdict
    assert found.evidence["Averaging the tokens hurts on MovieReview"].endswith("not run")


def test_beating_the_baselines_means_beating_each():
    others = dict.fromkeys(claims.FROZEN_BASELINES, [0] * 4)
    for dan, verdict in (([0] * 4, HOLDS), ([9] * 4, FAILS), ([], UNCLEAR)):
        rows = rows_of(parcus=[2, 3, 2, 3], **others | {"dan": dan})
        assert claims.against_baselines(rows)[0].verdict == verdict


def test_claims_refuse_mixed_protocols():
    rows = rows_of(parcus=[0, 0]).assign(protocol=["cpu", "paper"])
    with pytest.raises(ValueError, match="one protocol"):
        claims.all_claims(rows)


def test_the_table_tells_ours_the_papers_and_the_missing_apart():
    table = tables.table3(Study(["spouse", "movies"], list(TABLE_3)), rows_of(parcus=[0, 0]))
    cells = pd.read_csv(io.StringIO(tables.to_csv(table))).set_index(tables.KEYS).sort_index()
    assert cells.loc["spouse", "parcus", 10].tolist()[:5] == ["cpu", 2, 40, 14.14, 34]
    assert cells.loc["spouse", "parcus", 60].n_splits == 0
    assert "| parcus | ours |  | 40.0 ± 14.1 (2) | not run |" in tables.to_markdown(table)
    illegible = table[table.status == "illegible"]
    assert len(illegible) and illegible.paper_mean.isna().all()
    assert tables.to_latex(table).count("illegible") == len(illegible)


def test_a_lead_that_shrinks_is_told_from_one_that_grows():
    others = dict.fromkeys(claims.FROZEN_BASELINES, [0] * 4)
    for late, verdict in (([1, 2, 1, 1], HOLDS), ([9, 8, 9, 9], FAILS)):
        rows = pd.concat([rows_of(parcus=[5] * 4, **others), rows_of(300, parcus=late, **others)])
        found = claims.all_claims(rows).set_index("claim").verdict
        assert found["PARCUS's lead is largest when data is scarce on SPOUSE"] == verdict


def test_a_verdict_that_rests_on_retraining_is_shown():
    rows = rows_of(parcus=[2, 3, 2, 3], parcus_avg=[0] * 4)
    assert not claims.changed_by_winners(rows)
    rows["details"] = [{"winner": x.score + 9 * ("avg" in x.model)} for x in rows.itertuples()]
    assert verdicts.with_evidence(claims.changed_by_winners(rows)).splitlines() == [
        "**✗ Doesn't hold.** Averaging the tokens hurts on SPOUSE.",
        "> parcus − parcus-avg at 10: -6.5 [-7.4, -5.6], 4 splits  ",
        "> when retrained: holds",
    ]


def test_a_claims_datasets_share_a_line():
    names = ["It helps on SPOUSE", "It helps on MovieReview", "Words on SPOUSE are apt", "It hurts"]
    found = pd.DataFrame({"claim": names, "verdict": [HOLDS] * 3 + [FAILS]})
    expected = "- It helps (SPOUSE, MovieReview)\n- Words on SPOUSE are apt"
    assert verdicts.bullets(found, HOLDS) == expected
    assert verdicts.bullets(found, UNCLEAR) == "None."


def test_agreement_with_the_paper_is_counted_with_and_without_retraining():
    rows = rows_of(parcus=[-20, -40], nbow=[0, 0])
    rows["details"] = [{"winner": 34.0}] * len(rows)
    said = tables.agreement(Study("spouse", ["parcus", "nbow"]), rows)
    assert "**0 of 1 cells** (1 if" in said
