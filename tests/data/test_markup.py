import pytest
from hypothesis import given
from hypothesis import strategies as st

from parcus.data.example import find_phrase
from parcus.data.markup import parse_markup

WORDS = st.text("aZé1🙂אב中.,!<>\"'", min_size=1, max_size=5)
MARKS = st.sampled_from([("", ""), ("**", "**"), ("<POS>", "</POS>"), ("<neg>", "</neg>")])


@given(st.lists(st.tuples(st.lists(WORDS, min_size=1, max_size=3).map(" ".join), MARKS)))
def test_marks_are_removed_and_their_phrases_found(pieces):
    text, spans = parse_markup(" ".join(a + phrase + b for phrase, (a, b) in pieces))
    assert text == " ".join(phrase for phrase, _ in pieces)
    assert [text[a:b] for a, b in spans] == [phrase for phrase, (a, _) in pieces if a]


@given(st.lists(st.sampled_from(["*", "**", " ", "a", "<POS>", "</POS>", "."])).map("".join))
def test_any_mix_gives_valid_spans_or_names_a_place(marked):
    try:
        text, spans = parse_markup(marked)
    except ValueError as error:
        assert "at character" in str(error)
    else:
        assert all(0 <= a < b <= len(text) for a, b in spans)
        assert text.count("a") == marked.count("a")


@pytest.mark.parametrize("text", ["what the f**k, s**t", "2 ** 3 ** 4", "five ***** stars", "a**"])
def test_stars_that_mark_nothing_stay_text(text):
    assert parse_markup(text) == (text, ())


@pytest.mark.parametrize(
    ("text", "phrase", "found"),
    [
        ("Cold, so cold; scolded", "COLD", ["Cold", "cold"]),
        ("scolded", "cold", ["cold"]),
        ("never\r\n  again", "never again", ["never\r\n  again"]),
        ("Die Straße, we’d say", "STRASSE, we'd", ["Straße, we’d"]),
        ("un cafe\u0301 noir", "café", ["cafe\u0301"]),
        ("un café noir", "cafe", []),
        ("a", " ", []),
    ],
)
def test_a_phrase_is_found_however_it_is_typed(text, phrase, found):
    assert [text[a:b] for a, b in find_phrase(text, phrase)] == found
