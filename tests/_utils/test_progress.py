from unittest.mock import Mock

import pytest

from parcus._utils import progress
from parcus._utils.progress import ProgressBar


@pytest.fixture
def tqdm(monkeypatch):
    monkeypatch.setattr(progress, "tqdm", Mock())
    return progress.tqdm


def count_to_five(monkeypatch, seconds_per_item):
    done = []
    monkeypatch.setattr(progress, "monotonic", lambda: seconds_per_item * len(done))
    for item in ProgressBar("Counting", "item", total=5).over(range(5)):
        done.append(item)
    return done


# At 0.45 seconds per item, the delay ends with the last item.
@pytest.mark.parametrize("seconds_per_item", [0.01, 0.45])
def test_quick_work_creates_no_bar(monkeypatch, tqdm, seconds_per_item):
    assert count_to_five(monkeypatch, seconds_per_item) == [0, 1, 2, 3, 4]
    tqdm.assert_not_called()


def test_long_work_gets_one_bar_that_counts_the_earlier_items(monkeypatch, tqdm):
    assert count_to_five(monkeypatch, seconds_per_item=1) == [0, 1, 2, 3, 4]
    tqdm.assert_called_once()
    assert tqdm.call_args.kwargs["initial"] == 2
    assert tqdm.return_value.update.call_count == 3
    tqdm.return_value.close.assert_called_once()
