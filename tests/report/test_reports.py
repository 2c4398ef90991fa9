import io
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest
from scipy import stats

from parcus.experiments.registry import TABLE_3
from parcus.experiments.study import Study
from parcus.report import claims, tables, verdicts
from parcus.report.statistics import Interval, one_decimal, paired_difference
from parcus.report.verdicts import FAILS, HOLDS, UNCLEAR, Claim, Comparison, judge

ROOT = Path(__file__).parents[2]


@pytest.mark.parametrize(
    ("gains", "verdict"),
    [([8, 9, 8, 9], HOLDS), ([-8, -9, -8, -9], FAILS), ([5, -4, 1, 0], UNCLEAR), ([9, 9], UNCLEAR)],
)
def test_a_verdict_follows_the_paired_differences(rows_of, gains, verdict):
    found = claims.all_claims(rows_of(parcus=gains, parcus_avg=[0] * 4)).set_index("claim")
    assert found.verdict["Averaging the tokens hurts on SPOUSE"] == verdict
    assert found.evidence["Averaging the tokens hurts on MovieReview"].startswith("Not run")


def test_beating_the_baselines_means_beating_each(rows_of):
    others = dict.fromkeys(claims.FROZEN_BASELINES, [0] * 4)
    for dan, verdict in (([0] * 4, HOLDS), ([19] * 4, FAILS), ([], UNCLEAR)):
        rows = rows_of(parcus=[8, 9, 8, 9], **others | {"dan": dan})
        assert claims.all_claims(rows).verdict[0] == verdict


def claim(values, name="It helps", section="4.2", **rule):
    return Claim(name, section, [Comparison("it scores {gap} that", Interval.of(values))], **rule)


def with_p(p, section="4.2"):
    """A gain of ten points whose two-sided p-value is `p`."""
    error = 10 / stats.t.isf(p / 2, 2)
    return claim([10 - error * 3**0.5, 10, 10 + error * 3**0.5], f"{p} {section}", section)


def test_false_discoveries_are_controlled_within_each_family():
    judged = judge([*map(with_p, (0.03, 0.012, 0.016, 0.06)), with_p(0.04, section="")])
    assert judged.verdict.tolist() == [HOLDS, HOLDS, HOLDS, UNCLEAR, HOLDS]


@pytest.mark.parametrize("gains", [[-0.3, 0.2, -0.1, 0], [0.4, 0.5, 0.5, 0.6]])
def test_a_gain_that_is_surely_under_one_point_is_no_help(gains):
    assert judge([claim(gains)]).verdict[0] == FAILS


def test_a_single_test_has_students_p_value_at_its_bar():
    values = [1, 4, 2, 8]
    [judged] = judge([claim(values, bar=-1)]).itertuples()
    assert judged.p == pytest.approx(stats.ttest_1samp(values, -1).pvalue)
    assert "allows a gap of 1 point" in judged.evidence


@pytest.mark.parametrize(("count", "words"), [(1, "1 of these lacks"), (2, "2 of these lack")])
def test_the_tally_counts_the_claims_that_lack_runs(count, words):
    not_run = [claim([], f"claim {number}") for number in range(count)]
    assert verdicts.tally(judge([with_p(0.9), *not_run])).endswith(f"({words} runs).")


def test_one_call_gives_the_table_and_another_a_paired_difference():
    study = Study("spouse", ["parcus", "nbow"], 60, splits=3)
    means = tables.table3(study).set_index("model")["mean"]
    assert one_decimal(means["parcus"]) in tables.table3(study, format="markdown")
    assert "\\toprule" in tables.table3(study, format="latex")
    [(mean, low, high, splits)] = paired_difference(study, "parcus", "nbow").to_numpy()
    assert low < mean == pytest.approx(means["parcus"] - means["nbow"]) and mean < high
    assert splits == 3


def test_table_3_loads_nothing_of_the_classifier():
    script = """
import sys
from parcus.experiments.registry import TABLE_3
from parcus.experiments.study import Study
from parcus.report import claims, tables
for models in ("parcus", list(TABLE_3)):
    tables.table3(Study("spouse", models, 10, splits=1))
    print(*sys.modules)
"""
    one, whole = subprocess.check_output([sys.executable, "-c", script], text=True).splitlines()
    assert not re.search(r"parcus\.(classifier|studies)|transformers", one + whole)


def test_unhighlighted_words_must_be_apt_to_count(rows_of):
    lists = {"classes": [{}, dict.fromkeys("abcdefghij")], "match": [{}], "opposite": [{}]}
    start = lists | {"weights": dict.fromkeys(["match 1", "opposite 1"], [0, 1])}
    rows = rows_of(prototype_words=[0] * 4)
    rows = pd.concat([rows, rows.assign(split=rows.split + 4)], ignore_index=True)
    rows["details"] = [{"starts": [start], "highlighted": []}] * 8
    assert judge(list(claims.on_words(rows))).verdict.tolist() == [FAILS] * 3


def test_the_latex_compiles_with_any_name_and_the_best_in_bold(rows_of, three_classes, tmp_path):
    if not shutil.which("pdflatex"):
        (pytest.fail if os.environ.get("CI") else pytest.skip)("needs pdflatex")
    rows = rows_of(15, parcus=[0, 0], nbow=[9, 9]).assign(dataset=three_classes.name)
    own = tables.to_latex(tables.table3(Study(three_classes, "parcus,nbow"), rows))
    assert r"My\_tweets \& co" in own and re.findall(r"textbf{(\S+)", own) == ["49.0"]
    packages = r"\documentclass{article}\usepackage{booktabs,graphicx}\begin{document}"
    committed = (ROOT / "reports/table3.tex").read_text("utf-8")
    assert "`" not in committed and committed.count(r"\label{") == committed.count(r"\caption{")
    (tmp_path / "paper.tex").write_text(f"{packages}{own}{committed}\\end{{document}}", "utf-8")
    subprocess.run(["pdflatex", "-halt-on-error", "paper"], cwd=tmp_path, input="", check=True)


def test_every_figure_is_also_a_pdf_without_type_3_fonts():
    for png in (ROOT / "figures").glob("*.png"):
        pdf = png.with_suffix(".pdf").read_bytes()
        assert b"/FontFile2" in pdf and b"/Type3" not in pdf


def test_the_table_tells_ours_the_papers_and_the_missing_apart(rows_of):
    table = tables.table3(Study(["spouse", "movies"], list(TABLE_3)), rows_of(parcus=[0, 0]))
    cells = pd.read_csv(io.StringIO(tables.to_csv(table))).set_index(tables.KEYS).sort_index()
    assert cells.loc["spouse", "parcus", 10].tolist()[:5] == ["paper", 2, 40, 14.14, 34]
    assert cells.loc["spouse", "parcus", 60].n_splits == 0
    heading, first, *_ = tables.wide(table[table.train_size.isin([10, 30])], "spouse").to_numpy()
    assert heading[0].text == "The paper's model" and first[0].strong
    assert [x.text for x in first] == ["PARCUS", "40.0 ± 14.1 (2)", "not run"]
    assert "| 40.0 ± 14.1 (2)<br><small>paper: 34.0 ± " in tables.to_markdown(table)
    illegible = table[table.status == "illegible"]
    assert len(illegible) and illegible.paper_mean.isna().all()
    assert tables.to_latex(table).count("paper: illegible") == len(illegible)


def test_a_lead_that_shrinks_is_told_from_one_that_grows(rows_of):
    others = dict.fromkeys(claims.FROZEN_BASELINES, [0] * 4)
    for late, verdict in (([1, 1.2, 1, 1], HOLDS), ([9, 8.8, 9, 9], FAILS)):
        rows = pd.concat([rows_of(parcus=[5] * 4, **others), rows_of(300, parcus=late, **others)])
        found = claims.all_claims(rows).set_index("claim").verdict
        assert found["PARCUS's lead is largest when data is scarce on SPOUSE"] == verdict


def test_a_gap_that_rounds_to_nothing_has_no_side(rows_of):
    rows = rows_of(parcus=[8, 9, 8, 9.1], parcus_avg=[9, 8, 9, 8])
    evidence = str(claims.lead(rows, "spouse", "parcus", "parcus-avg"))
    assert evidence.startswith("PARCUS scores level with PARCUS on the mean token")


def test_a_claims_datasets_share_a_line():
    names = ["It helps on SPOUSE", "It helps on MovieReview", "Words on SPOUSE are apt", "It hurts"]
    found = pd.DataFrame({"claim": names, "verdict": [HOLDS] * 3 + [FAILS]})
    assert verdicts.bullets(found, HOLDS).replace("06_claims.ipynb#claim-", "").splitlines() == [
        "- It helps: [SPOUSE](it-helps-on-spouse), [MovieReview](it-helps-on-moviereview)",
        "- [Words on SPOUSE are apt](words-on-spouse-are-apt)",
    ]
    assert verdicts.bullets(found, UNCLEAR) == "None."


def test_a_model_without_a_title_is_named_once(rows_of):
    table = tables.table3(Study("spouse", "parcus-argmax", 10), rows_of(parcus_argmax=[0]))
    assert tables.to_latex(table).count("parcus-argmax") == 1
