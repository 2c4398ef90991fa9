import io
import os
import re
import shutil
import subprocess
from pathlib import Path

import pandas as pd
import pytest
from scipy import stats

from parcus.experiments.registry import TABLE_3
from parcus.experiments.study import COLUMNS, Study
from parcus.report import claims, tables, verdicts
from parcus.report.judging import OURS, PAPER, Claim, corrected, judge
from parcus.report.statistics import FAILS, HOLDS, UNCLEAR, Interval

ROOT = Path(__file__).parents[2]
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


def verdict_on_averaging(rows):
    return claims.all_claims(rows).set_index("claim").loc["Averaging the tokens hurts on SPOUSE"]


def test_a_claim_is_judged_under_the_papers_protocol_where_both_sides_have_it():
    cpu = rows_of(parcus=[2, 3, 2, 3], parcus_avg=[0] * 4)
    paper = rows_of(parcus=[-2, -3, -2, -3], parcus_avg=[0] * 4).assign(protocol="paper")
    found = verdict_on_averaging(pd.concat([cpu, paper]))
    assert found.verdict == FAILS and found.evidence.endswith("the verdict under `cpu`: holds")
    for unfinished in (paper[paper.model == "parcus"], paper[paper.split < 3]):
        assert verdict_on_averaging(pd.concat([cpu, unfinished])).verdict == HOLDS


def test_holm_takes_weak_verdicts_away_within_each_family():
    alone = [Claim(f"{p}", HOLDS, "", PAPER, p) for p in (0.03, 0.012, 0.016, 0.026)]
    found = corrected([*alone, Claim("ours", FAILS, "", OURS, 0.04)])
    assert [claim.verdict for claim in found] == [UNCLEAR, HOLDS, HOLDS, UNCLEAR, FAILS]


def test_a_single_test_has_students_p_value_at_its_bar():
    values = [1, 4, 2, 8]
    found = judge("It matches", {"gap": Interval.of(values)}, bound=-1)
    assert found.p == pytest.approx(stats.ttest_1samp(values, -1).pvalue)
    assert "the bar is -1" in found.evidence


def test_a_wide_interval_around_zero_is_no_match():
    assert judge("It matches", {"gap": Interval.of([-9, 9, -8, 8])}, bound=-1).verdict == UNCLEAR


def test_unhighlighted_words_must_be_apt_to_count():
    lists = {"classes": [{}, dict.fromkeys("abcdefghij")], "match": [{}], "opposite": [{}]}
    start = lists | {"weights": dict.fromkeys(["match 1", "opposite 1"], [0, 1])}
    rows = rows_of(prototype_words=[0] * 4)
    rows["details"] = [{"starts": [start], "highlighted": []}] * 4
    assert [claim.verdict for claim in claims.on_words(rows)] == [FAILS] * 3


def test_the_latex_compiles_with_any_name_and_the_best_in_bold(three_classes, tmp_path):
    if not shutil.which("pdflatex"):
        (pytest.fail if os.environ.get("CI") else pytest.skip)("needs pdflatex")
    rows = rows_of(15, parcus=[0, 0], nbow=[9, 9]).assign(dataset=three_classes.name)
    own = tables.to_latex(tables.table3(Study(three_classes, "parcus,nbow"), rows))
    assert r"My\_tweets \& co" in own and re.findall(r"textbf{(\S+)", own) == ["49.0"]
    packages = r"\documentclass{article}\usepackage{booktabs,graphicx}\begin{document}"
    committed = (ROOT / "reports/table3.tex").read_text("utf-8")
    (tmp_path / "paper.tex").write_text(f"{packages}{own}{committed}\\end{{document}}", "utf-8")
    subprocess.run(["pdflatex", "-halt-on-error", "paper"], cwd=tmp_path, input="", check=True)


def test_every_figure_is_also_a_pdf_without_type_3_fonts():
    for png in (ROOT / "figures").glob("*.png"):
        pdf = png.with_suffix(".pdf").read_bytes()
        assert b"/FontFile2" in pdf and b"/Type3" not in pdf


def test_the_table_tells_ours_the_papers_and_the_missing_apart():
    table = tables.table3(Study(["spouse", "movies"], list(TABLE_3)), rows_of(parcus=[0, 0]))
    cells = pd.read_csv(io.StringIO(tables.to_csv(table))).set_index(tables.KEYS).sort_index()
    assert cells.loc["spouse", "parcus", 10].tolist()[:5] == ["cpu", 2, 40, 14.14, 34]
    assert cells.loc["spouse", "parcus", 60].n_splits == 0
    heading, first, *_ = tables.wide(table[table.train_size.isin([10, 30])], "spouse").to_numpy()
    assert heading[0].text == "The paper's model" and first[0].strong
    assert [x.text for x in first] == ["PARCUS", "40.0 ± 14.1 (2)", "not run"]
    assert "| 40.0 ± 14.1 (2)<br><small>paper: 34.0 ± " in tables.to_markdown(table)
    illegible = table[table.status == "illegible"]
    assert len(illegible) and illegible.paper_mean.isna().all()
    assert tables.to_latex(table).count("paper: illegible") == len(illegible)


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
        "> parcus (`cpu`) − parcus-avg (`cpu`) at 10: -6.5 [-7.4, -5.6], 4 splits  ",
        "> when retrained: holds",
    ]


def test_a_claims_datasets_share_a_line():
    names = ["It helps on SPOUSE", "It helps on MovieReview", "Words on SPOUSE are apt", "It hurts"]
    found = pd.DataFrame({"claim": names, "verdict": [HOLDS] * 3 + [FAILS]})
    assert verdicts.bullets(found, HOLDS).replace("06_claims.ipynb#claim-", "").splitlines() == [
        "- It helps: [SPOUSE](it-helps-on-spouse), [MovieReview](it-helps-on-moviereview)",
        "- [Words on SPOUSE are apt](words-on-spouse-are-apt)",
    ]
    assert verdicts.bullets(found, UNCLEAR) == "None."


def test_agreement_with_the_paper_is_counted_with_and_without_retraining():
    rows = rows_of(parcus=[-20, -40], nbow=[0, 0])
    rows["details"] = [{"winner": 34.0}] * len(rows)
    said = tables.agreement(Study("spouse", ["parcus", "nbow"]), rows)
    assert "**0 of 1 cells** (1 if" in said


def test_agreement_says_how_many_cells_lack_training_sets():
    study = Study("spouse", "parcus")
    rows = pd.concat([rows_of(parcus=[0]).assign(split=n) for n in range(10)], ignore_index=True)
    few, all_ten = (tables.agreement(study, rows.head(n)) for n in (9, 10))
    assert few.endswith("In 1 of the 1, we ran fewer than ten training sets.")
    assert "fewer" not in all_ten
