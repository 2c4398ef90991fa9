"""Fixed rules that sort SPOUSE's texts by what makes them hard, for the error analysis."""

import re
from collections.abc import Sequence

from parcus.data.example import Example
from parcus.data.spouse import MARRIAGE_PATTERN, Couple, lines_with_both_names

ROMANCE_PATTERN = "boyfriend|girlfriend|fianc|partner|lover|dating|romanc|engaged"
RULES = {
    "masked out": "Married, but no sentence has both names, so the mask leaves nothing",
    "no marriage word": "Married, but the sentences that the mask keeps have no marriage word",
    "marriage word": "Married, and a kept sentence has a marriage word",
    "third person": "Not married. A kept sentence has a marriage word, and the same text is "
    "labelled married for another pair of people",
    "misleading marriage word": "Not married. A kept sentence has a marriage word, and no pair in "
    "the text is labelled married",
    "romance word": "Not married. The kept sentences have no marriage word, but do have a word "
    "such as “boyfriend”",
    "neither word": "Not married, and the kept sentences have neither kind of word",
}


def text_groups(examples: Sequence[Example]) -> dict[str, list[bool]]:
    """For each of `RULES`, which examples it applies to. Each example is in exactly one group."""
    couples = [example for example in examples if isinstance(example, Couple)]
    with_marriage = {couple.original for couple in couples if couple.label}
    groups = [_group(couple, couple.original in with_marriage) for couple in couples]
    return {name: [group == name for group in groups] for name in RULES}


def _group(couple: Couple, text_has_married_pair: bool) -> str:
    kept = "\n".join(couple.text[start:end] for start, end in lines_with_both_names(couple.text))
    has_marriage_word = re.search(MARRIAGE_PATTERN, kept)
    if couple.label and not kept:
        return "masked out"
    if couple.label:
        return "marriage word" if has_marriage_word else "no marriage word"
    if has_marriage_word:
        return "third person" if text_has_married_pair else "misleading marriage word"
    return "romance word" if re.search(ROMANCE_PATTERN, kept) else "neither word"
