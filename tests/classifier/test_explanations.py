import math

import pytest


@pytest.mark.parametrize("method", ["plus", "paper"])
def test_the_words_shares_add_up_to_the_decision(new, data, method):
    texts, _, marks = data
    model = new(method=method).fit(texts, [i % 3 for i in range(20)], marks)
    for text in (texts[0], "Unheard-of 🙂 汉字\nwords", ""):
        why, [p] = model.explain(text), model.predict_proba([text])
        total = why.baseline + why.to_frame().share.sum()
        assert total == pytest.approx(math.log(p[why.label] / p[why.rival]), abs=1e-9)
        assert all(text[word.start : word.end] == word.word for word in why.words)
    assert {concept.label for concept in model.concepts()} <= {0, 1, 2}


def test_the_informative_word_decides_and_concepts_are_named(real, data):
    assert real.explain("On Tuesday our waiter was rude.").deciding_words(1) == ["rude"]
    for concept in real.concepts(5):
        rows = [row for row in zip(*data, strict=True) if row[1] == concept.label]
        marked = " ".join(text[a:b] for text, _, spans in rows for a, b in spans).lower()
        assert len(concept.words) == 5 and all(word in marked for word in concept.words)


def test_text_stays_text_in_html(new):
    model = new().fit(["a <img> b", "c $x$"] * 2, ["<img>", "ok"] * 2)
    for shown in (model.explain("<script>$1 or $2</script>"), model.concepts()):
        html = shown._repr_html_()
        assert "&lt;img&gt;" in html and "<img" not in html and "<script" not in html
