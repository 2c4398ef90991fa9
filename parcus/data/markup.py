"""Highlights written into the text: `the food was **awful**`, or Zaidan's `<NEG>awful</NEG>`."""

import re

from parcus.data.example import Span

_TAG = re.compile(r"<(/?)(POS|NEG)>", re.IGNORECASE)
# As in Markdown, stars that touch no word or come in longer runs ("f***", "2 ** 3") are text.
_STARS = re.compile(r"(?<!\*)\*\*(?!\*)")


def parse_markup(marked: str) -> tuple[str, tuple[Span, ...]]:
    """The text without its marks, and the spans that they enclosed."""
    if "**" not in marked and "<" not in marked:
        return marked, ()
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
    """Stars that open before a word and close after one. Those of code and sums stay text."""
    pairs: list[tuple[Span, Span]] = []
    opening = None
    for match in _STARS.finditer(marked):
        before, after = _neighbours(marked, match)
        if opening and _closes(marked, match, opening):
            pairs.append((opening.span(), match.span()))
            opening = None
        elif not (after.isspace() or _is_spaced_script(before) or before in ")]/"):
            opening = match
    return pairs


def _closes(marked: str, match: re.Match[str], opening: re.Match[str]) -> bool:
    before, after = _neighbours(marked, match)
    if before.isspace():  # a stray space inside the stars, as in `so **cold ** today`
        return after.isspace() and _neighbours(marked, opening)[0].isspace()
    if not _is_spaced_script(after):
        return True
    if not (before.isalpha() and after.isalpha()):
        return False
    # It closes in `**awful**ly`, but not in `**what the f**k**`.
    following = _STARS.search(marked, match.end())
    return following is None or marked[following.start() - 1].isspace()


def _neighbours(marked: str, match: re.Match[str]) -> tuple[str, str]:
    start, end = match.span()
    return marked[start - 1] if start else " ", marked[end : end + 1] or " "


def _is_spaced_script(character: str) -> bool:
    """A digit, or a letter of a script with capitals, and so with spaces between its words."""
    return character.isdigit() or character.lower() != character.upper()
