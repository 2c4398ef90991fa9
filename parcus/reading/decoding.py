"""A file's bytes to text."""

from charset_normalizer import CharsetMatch, from_bytes

from parcus.reading.log import Log

_ENCODINGS = ["utf_8", "utf_16", "utf_16_le", "utf_16_be", "cp1252"]


def decode(content: bytes, encoding: str | None, log: Log) -> str:
    return str(decoded(content, encoding, log))


def decoded(content: bytes, encoding: str | None, log: Log) -> CharsetMatch:
    # Untidy text is still text, and a "charset=" in it declares nothing.
    tried = [encoding] if encoding else _ENCODINGS
    matches = from_bytes(content, cp_isolation=tried, threshold=10, preemptive_behaviour=False)
    if not matches:
        raise ValueError(
            f"it isn't text in {encoding or 'UTF-8, UTF-16 or cp1252'}. "
            "Save it as UTF-8, or pass the right encoding="
        )
    best = min(matches, key=lambda match: match.encoding != "utf_8" or "\0" in str(match))
    if not encoding and best.encoding == "cp1252":
        log.note("Not UTF-8, so read as cp1252. If letters look wrong, pass encoding=", warn=True)
    return best
