import pytest

from parcus.experiments.own_file import load_file
from parcus.experiments.study import RowsWarning, Study


def test_a_file_gets_a_split_a_metric_and_sizes(three_classes):
    own = load_file(three_classes)
    assert (own.classes, own.metric) == (("negative", "positive", "question"), "accuracy")
    parts = own.draw(*own.sizes, split=0, seed=0)
    sets = [{example.text for example in x} for x in (parts.train, parts.validation, parts.test)]
    assert list(map(len, sets)) == [15, 15, 18] and len(set.union(*sets)) == 48


def test_the_order_of_rows_and_their_repeats_change_nothing(three_classes):
    before = load_file(three_classes).load()
    header, *lines = three_classes.read_text("utf-8").splitlines()
    three_classes.write_text("\n".join([header, *reversed(lines), *lines[:5]]), "utf-8")
    assert load_file(three_classes).load() == before


def test_uneven_classes_are_scored_by_macro_f1(three_classes):
    three_classes.write_text("\n".join(three_classes.read_text().splitlines()[:-9]))
    assert load_file(three_classes).metric == "macro-f1"


def test_a_small_file_is_told_how_many_it_needs(three_classes):
    with pytest.raises(ValueError, match="needs 30 different .* 90 in all.*allows is 18"):
        Study(three_classes, "parcus", train_sizes=30)


def test_an_edited_file_makes_its_rows_stale(three_classes, tmp_path):
    study = Study(three_classes, "bow-logreg", splits=1, results_dir=tmp_path, train=True)
    assert study.rows(progress=False).metric.tolist() == ["accuracy"]
    three_classes.write_text(three_classes.read_text().replace("day 7", "Monday"))
    with pytest.warns(RowsWarning, match="other examples"):
        assert study.but(train=False).rows().empty


def test_models_that_use_highlights_run_without_any(three_classes, tmp_path, tiny):
    three_classes.write_text(three_classes.read_text().replace("**", ""))
    models = ["svm-rationales", "parcus", "parcus-plus"]
    study = Study(three_classes, models, splits=1, encoder=tiny, results_dir=tmp_path, train=True)
    assert (study.rows(progress=False).score > 40).all()


def test_lists_of_labels_are_refused(tmp_path):
    (tmp_path / "mine.jsonl").write_text('{"text": "a", "label": ["x", "y"]}')
    with pytest.raises(ValueError, match="lists of labels"):
        Study(tmp_path / "mine.jsonl", "parcus")


def test_its_texts_stay_out_of_the_cache(three_classes, tmp_path, tiny, own_cache):
    study = Study(three_classes, "nbow", splits=1, encoder=tiny, results_dir=tmp_path, train=True)
    assert len(study.rows(progress=False)) == 1 and not own_cache.exists()


def test_chance_is_that_of_guessing(three_classes):
    assert load_file(three_classes).chance == pytest.approx(100 / 3)
