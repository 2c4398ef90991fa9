"""Notices texts in a language that the default encoder doesn't know."""

from collections.abc import Sequence

import regex

from parcus.classifier.io.options import Option
from parcus.encoding.encoder import Encoder
from parcus.encoding.names import DEFAULT_ENCODER, MULTILINGUAL_ENCODER

# The default encoder has nearly every short English word whole, and splits many foreign ones.
MOST_SPLIT_WORDS, FEWEST_WORDS = 0.2, 20


def language_caution(encoder: Encoder, texts: Sequence[str]) -> list[str]:
    if encoder.name != DEFAULT_ENCODER:
        return []
    sample = " ".join(text[:200] for text in texts[:200])
    latin, letters = (len(regex.findall(kind, sample)) for kind in (r"\p{Latin}", r"\p{L}"))
    short_words = regex.findall(r"(?<!\S)\p{Ll}{2,6}(?![^\s.,!?])", sample)
    split = sum(not encoder.knows_whole(word) for word in short_words)
    is_fragmented = split > MOST_SPLIT_WORDS * max(len(short_words), FEWEST_WORDS)
    if not (is_fragmented or 2 * latin < letters):
        return []
    advice = f"For these texts, try {Option('encoder', MULTILINGUAL_ENCODER)}."
    return [f"The default encoder knows English only. {advice}"]
