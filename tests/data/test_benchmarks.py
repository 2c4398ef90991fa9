import pytest

from parcus.data.registry import DATASETS
from parcus.data.spouse import (
    lines_with_both_names,
    published_highlights,
    replace_names,
    split_sentences,
)


def counts(examples):
    return len(examples), sum(example.label == 1 for example in examples)


def test_spouse_counts(benchmark_data):
    parts = DATASETS["spouse"].load()
    assert [counts(x) for x in vars(parts).values()] == [(22195, 1546), (2773, 196), (2691, 224)]
    assert counts([example for example in parts.train if example.highlights]) == (60, 60)


def test_spouse_draws_highlighted_positives_first_and_fills_up_with_negatives(benchmark_data):
    spouse = DATASETS["spouse"]
    assert all(e.highlights for e in spouse.draw(60, 3, 0).train if e.label)
    assert counts(spouse.draw(10000, 0, 0).train) == (10000, 1546)


def test_movie_counts(benchmark_data):
    parts = DATASETS["movies"].load()
    assert (counts(parts.train), counts(parts.test)) == ((1800, 900), (200, 100))
    assert sum(len(example.highlights) for example in parts.train) == 15395


def test_social_counts(benchmark_data):
    tweets, hate = (vars(DATASETS[name].load()).values() for name in ("tweets", "hatexplain"))
    assert sum(map(len, tweets)) == 27480
    assert list(map(len, hate)) == [961, 961, 1924]


def test_splits_are_balanced_nested_and_apart_from_their_validation_sets():
    draw = DATASETS["sample"].draw
    small, large = draw(10, 1, 0), draw(30, 1, 0)
    assert counts(large.train) == counts(large.validation) == (30, 15)
    assert large.train[:10] == small.train
    assert not set(large.train) & {*large.validation, *large.test}
    assert small.train not in (draw(10, 2, 0).train, draw(10, 1, 1).train)
    with pytest.raises(ValueError, match="only 64 examples"):
        draw(100, 0, 0)


def test_names_are_replaced_whole_and_in_parts():
    text = "Ann Lee met Bo van Dam. Lee, of Leeds, took the van to Dam."
    expected = "Alex met Chris. Alex, of Leeds, took the van to Chris."
    assert replace_names(text, "Ann Lee", "Bo van Dam") == expected


@pytest.mark.parametrize(
    ("text", "sentences"),
    [
        (
            "A caption   Dr. Lee left the U.S. today.   ",
            ["A caption.", "Dr. Lee left the U.S. today."],
        ),
        (
            "It is Al's. Is it?No idea... fine.Next",
            ["It is Al's.", "Is it?No idea.", "fine.", "Next"],
        ),
        ('"Yes." She left', ['"Yes."', "She left"]),
    ],
)
def test_sentences_are_split_by_the_authors_rule(text, sentences):
    assert split_sentences(text) == sentences


def test_our_splitter_agrees_with_the_published_sentences(benchmark_data):
    published = published_highlights()
    counts = [
        (len(split_sentences(x.original)), len(x.text.strip().split("\n"))) for x in published
    ]
    assert sum(ours == theirs for ours, theirs in counts) == 59


def test_a_highlighted_text_is_formatted_like_any_other_and_keeps_its_highlights(benchmark_data):
    highlighted = [x for x in DATASETS["spouse"].load().train if x.highlights]
    for couple in highlighted:
        assert couple.text.split("\n") == split_sentences(
            replace_names(couple.original, *couple.names)
        )
    counts = [
        sum(len(x.highlights) for x in part) for part in (highlighted, published_highlights())
    ]
    assert counts[0] == counts[1]


def test_the_mask_keeps_lines_with_both_names():
    assert lines_with_both_names("Alex and Alex.\nChris wed Alex.\nChristmas, Alex!") == [(15, 30)]


@pytest.mark.parametrize("name", ["spouse", "movies"])
def test_the_stated_test_counts_are_the_datas(benchmark_data, name):
    labels = [example.label for example in DATASETS[name].load().test]
    assert DATASETS[name].test_counts == (labels.count(0), labels.count(1))


def test_made_up_shares_are_as_stated_and_labels_are_drawn_at_random(benchmark_data):
    benchmark = DATASETS["tweets-unequal"]
    pool = [example.label for example in benchmark.load().train]
    assert [pool.count(label) for label in range(3)] == [1200, 225, 75]
    draws = [[x.label for x in benchmark.draw(100, split, 0).train].count(2) for split in range(5)]
    assert len(set(draws)) > 1
