"""Highlights written into the text: `the food was **awful**`, or Zaidan's `<NEG>awful</NEG>`."""

import re

from parcus.data.example import Span

_TAG = re.compile(r"<(/?)(POS|NEG)>", re.IGNORECASE)
# As in Markdown, stars that touch no word or come in longer runs ("f***", "2 ** 3") are text.
_STARS = re.compile(r"(?<!\*)\*\*(?!\*)")


def parse_markup(marked: str) -> tuple[str, tuple[Span, ...]]:
    """The text without its marks, and the spans that they enclosed."""
    pairs = _tag_pairs(marked) + _star_pairs(marked)
    place, pieces, position, length = {}, [], 0, 0
    for start, end in sorted(mark for pair in pairs for mark in pair):
        pieces.append(marked[position:start])
        length += start - position
        place[start], position = length, end
    spans = sorted((place[opening[0]], place[closing[0]]) for opening, closing in pairs)
    return "".join(pieces) + marked[position:], tuple(s for s in spans if s[0] < s[1])


def _tag_pairs(marked: str) -> list[tuple[Span, Span]]:
    tags = list(_TAG.finditer(marked))
    for i, tag in enumerate(tags):
        closes = i % 2 == 1
        if bool(tag[1]) != closes or (closes and tag[2].upper() != tags[i - 1][2].upper()):
            raise ValueError(f"the tag {tag[0]} at character {tag.start()} has no partner")
    if len(tags) % 2:
        raise ValueError(f"the tag {tags[-1][0]} at character {tags[-1].start()} is never closed")
    return [(a.span(), b.span()) for a, b in zip(tags[::2], tags[1::2], strict=True)]


def _star_pairs(marked: str) -> list[tuple[Span, Span]]:
    """Stars pair up in order. `f**k` and `2 ** 3` are left alone where they can't be a pair."""
    pairs: list[tuple[Span, Span]] = []
    opening = None
    for match in _STARS.finditer(marked):
        before = marked[match.start() - 1] if match.start() else " "
        after = marked[match.end()] if match.end() < len(marked) else " "
        if before.isspace() and after.isspace() and opening is None:
            continue
        if (
            _is_letter(before)
            and _is_letter(after)
            and not _closes_mid_word(marked, match, opening)
        ):
            continue
        if opening is not None:
            pairs.append((opening, match.span()))
            opening = None
        elif not (_is_letter(before) and not after.isalnum()):
            opening = match.span()
    if opening is not None:
        raise ValueError(f"the ** at character {opening[0]} is never closed")
    return pairs


def _is_letter(character: str) -> bool:
    """A letter of a script with capitals, and so with spaces between its words."""
    return character.lower() != character.upper()


def _closes_mid_word(marked: str, match: re.Match[str], opening: Span | None) -> bool:
    """True for `**awful**ly`, false for `**what the f**k**`."""
    if opening is None:
        return False
    following = _STARS.search(marked, match.end())
    return following is None or marked[following.start() - 1].isspace()
