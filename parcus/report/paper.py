"""Figures printed in Errica et al. 2020. None of them is ours."""

from functools import cache
from pathlib import Path

import pandas as pd

PAPERS_DATASETS = ("spouse", "movies")
FIGURE_3 = {
    **{"marrying": 0.799, "wife": 0.779, "husband": 0.762, "fiance": 0.750, "married": 0.740},
    **{"spouse": 0.702, "fiancee": 0.690, "remarried": 0.683, "boyfriend": 0.676},
    "marriage": 0.653,
}
SECTION_4_5 = (
    *("husband", "marriage", "marrying", "wife", "married"),
    *("marry", "fiance", "wedding", "fiancee", "girlfriend"),
)
MARKS = {"quoted": " †", "reconstructed": " ‡"}


def figure_of(cell: pd.Series) -> str:
    """A line of `paper_table`: its mean and standard deviation, with its status mark."""
    return f"{cell.paper_mean:.1f} ± {cell.paper_std:.1f}{MARKS.get(cell.status, '')}"


@cache
def paper_table() -> pd.DataFrame:
    """Table 3. `status` is printed, quoted (from other papers), reconstructed or illegible."""
    table = pd.read_csv(Path(__file__).with_name("paper_table3.csv"))
    return table.rename(columns={"mean": "paper_mean", "std": "paper_std"})
