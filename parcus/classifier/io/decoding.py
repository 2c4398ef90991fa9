"""A file's bytes to text."""

from charset_normalizer import CharsetMatch, from_bytes

from parcus.classifier.io.log import Log
from parcus.classifier.io.options import Option

_ENCODINGS = ["utf_8", "utf_16", "utf_16_le", "utf_16_be", "cp1252"]
_LIKE_CP1252 = ["cp1250", "cp1251"]  # never chosen: they only show that a file is ambiguous


def decode(content: bytes, encoding: str | None, log: Log, sure: bool = False) -> CharsetMatch:
    """Its `str` is the text. To be `sure` is to refuse a file that reads as well in another way."""
    # Untidy text is still text, and a "charset=" in it declares nothing.
    tried = [encoding] if encoding else _ENCODINGS + _LIKE_CP1252
    matches = from_bytes(content, cp_isolation=tried, threshold=10, preemptive_behaviour=False)
    allowed = [x for x in matches if encoding or set(x.could_be_from_charset) & set(_ENCODINGS)]
    if not allowed:
        raise ValueError(
            f"it isn't text in {encoding or 'UTF-8, UTF-16 or cp1252'}. "
            f"Save it as UTF-8, or pass the right {Option('encoding')}"
        )
    best = min(allowed, key=lambda match: match.encoding != "utf_8" or "\0" in str(match))
    if encoding or best.encoding.startswith("utf"):
        return best
    rivals = [x.encoding for x in matches if x not in allowed and x.chaos <= best.chaos]
    if sure and rivals:
        raise ValueError(
            f"it isn't UTF-8, and could be cp1252 or {' or '.join(rivals)}, which have other "
            f"letters. Save it as UTF-8, or say which with {Option('encoding')}"
        )
    advice = f"If letters look wrong, pass {Option('encoding')}"
    log.note(f"Not UTF-8, so read as cp1252. {advice}", warn=True)
    return best
