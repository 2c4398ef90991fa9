import pandas as pd
import pytest

from parcus.experiments.study import COLUMNS

LUCK = [0, 20, -15, 7]  # of each split, which a paired comparison cancels


@pytest.fixture
def rows_of():
    """Made-up rows. Each model's scores are 30, plus the split's luck, plus its own gains."""

    def rows_of(size=10, dataset="spouse", **gains):
        rows = [
            {"dataset": dataset, "model": name.replace("_", "-"), "train_size": size}
            | {"split": split, "protocol": "paper", "details": {}}
            | {"score": 30.0 + LUCK[split] + gain}
            for name, own in gains.items()
            for split, gain in enumerate(own)
        ]
        return pd.DataFrame(rows, columns=COLUMNS)

    return rows_of
