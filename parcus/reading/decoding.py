"""A file's bytes to text, without a silent guess."""

import codecs

import regex
from charset_normalizer import from_bytes

from parcus.reading.log import Log

_MARKS = {
    codecs.BOM_UTF32_LE: "utf-32",
    codecs.BOM_UTF32_BE: "utf-32",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
    codecs.BOM_UTF8: "utf-8",
}
_OTHER_FORMATS = {
    b"\xd0\xcf\x11\xe0": "an old .xls or a password-protected workbook",
    b"\x1f\x8b": "a gzip archive",
    b"%PDF-": "a PDF",
    b"PAR1": "a Parquet file",
    b"{\\rtf": "rich text",
}
# What other legacy encodings look like when they are read as cp1252.
_NOT_WESTERN = regex.compile(
    r"(?V1)[[^\x00-\x7f]--[\xa0…—–“”‘’•«»]]{4}|\p{Ll}[\p{Lu}--A-Z]\p{Ll}|\p{Ll}{2}[ŽŠŸÕÓ]"
    r"|\p{L}[³¹¿¤¦§¨¬¯±¶¸¼½¾ƒ†‡ˆ‰˜‚„]\p{L}|\ufffd"
)


def decode(content: bytes, encoding: str | None, log: Log) -> str:
    for start, kind in _OTHER_FORMATS.items():
        if content.startswith(start):
            raise ValueError(f"it is {kind}. Save it as CSV, XLSX or JSON Lines")
    marked = next((name for mark, name in _MARKS.items() if content.startswith(mark)), None)
    known = encoding or marked or _unmarked_utf_16(content)
    try:
        text = content.decode(known or "utf-8")
    except LookupError:
        raise ValueError(f"there is no encoding {encoding!r}") from None
    except UnicodeDecodeError as error:
        readable = content.decode("utf-8", "ignore")
        # Legacy encodings form valid UTF-8 only now and then, by chance.
        if known or sum(c > "\x7f" for c in readable[:100_000]) * 2 >= _invalid(content[:100_000]):
            log.row = content.count(b"\n", 0, error.start) + 1
            raise ValueError(
                f"this isn't valid {known or 'UTF-8'}: the file is cut short or in another "
                "encoding, or mixes two. Save it as UTF-8, or pass encoding="
            ) from None
        text = _legacy(content, log)
    text = text.lstrip("\ufeff").replace("\n\ufeff", "\n").rstrip("\x1a\x00")
    if "\x00" in text:
        log.row = text.count("\n", 0, text.index("\x00")) + 1
        raise ValueError("it holds a NUL byte: remove it, or save as CSV, XLSX or JSON Lines")
    if fenced := regex.fullmatch(r"(?s)```\w*(\r?\n.*\n)```\s*", text):  # pasted from a chat
        return fenced[1]
    return text


def _unmarked_utf_16(content: bytes) -> str | None:
    even, odd = content[:400:2].count(0), content[1:400:2].count(0)
    return None if max(even, odd) < 4 else "utf-16-le" if odd > even else "utf-16-be"


def _invalid(content: bytes) -> int:
    return max(1, content.decode("utf-8", "replace").count("\ufffd"))


def _legacy(content: bytes, log: Log) -> str:
    text = content.decode("cp1252", "replace")
    if odd := _NOT_WESTERN.search(text):
        log.row = text.count("\n", 0, odd.start()) + 1
        guess = from_bytes(content[:100_000]).best()
        hint = f" (perhaps {guess.encoding!r})" if guess else ""
        raise ValueError(
            f"the file is neither UTF-8 nor cp1252. Save it as UTF-8, or pass encoding={hint}"
        )
    log.note("Not UTF-8, so read as cp1252. If accents look wrong, pass encoding=")
    return text
