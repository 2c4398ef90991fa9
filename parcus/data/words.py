"""What a word is: as a pattern for `regex`, and spelt out for Python's own `re`."""

import re
import sys
from functools import cache

import regex

# In scripts written without spaces each character counts as a word.
_UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}"
_LETTER = rf"[\p{{Alphabetic}}\p{{M}}\p{{Nd}}\p{{Pc}}\p{{Join_Control}}&&[^{_UNSPACED}]]"
WORD = regex.compile(rf"{_LETTER}+(?:['’`]{_LETTER}+)*|(?!\s)\X", regex.V1)


@cache
def portable_pattern() -> str:
    """For an export, which has no `regex`. `re` knows no Unicode properties, so this lists them."""
    everything = "".join(map(chr, range(sys.maxunicode + 1)))

    def listed(characters: str) -> str:
        runs = regex.findall(f"(?:{characters})+", everything, regex.V1)
        return "[" + "".join(f"{re.escape(run[0])}-{re.escape(run[-1])}" for run in runs) + "]"

    letter, space = listed(_LETTER), listed(r"\s")
    control = listed(r"[\p{GCB=Control}\r\n]")
    prepend, flag = listed(r"\p{GCB=Prepend}"), listed(r"\p{Regional_Indicator}")
    extend, emoji = listed(r"\p{GCB=Extend}"), listed(r"\p{Extended_Pictographic}")
    tail = listed(r"[\p{GCB=Extend}\p{GCB=ZWJ}\p{GCB=SpacingMark}]")
    # \X, by the rules of Unicode's annex 29. Letters never get this far.
    core = f"{flag}{flag}|{emoji}(?:{extend}*\u200d{emoji})*|(?!{control})."
    grapheme = f"{prepend}*(?:{core}){tail}*|."
    return f"(?s){letter}+(?:['’`]{letter}+)*|(?!{space})(?:{grapheme})"
