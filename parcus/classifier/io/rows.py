"""From a file to its rows, one at a time. The contents decide what kind of file it is."""

import io
import re
import zipfile
from collections.abc import Iterable, Iterator
from itertools import chain
from pathlib import Path
from typing import NamedTuple

from parcus.classifier.io import json_rows, limits
from parcus.classifier.io.columns import Columns
from parcus.classifier.io.decoding import decode
from parcus.classifier.io.delimited import delimited_rows
from parcus.classifier.io.log import Log, Row
from parcus.classifier.io.workbook import DAMAGED, workbook_rows

HEAD_BYTES = 2**20  # of a streamed file: these determine its encoding and its layout

_ZIP = b"PK\x03\x04"
_OTHER_FORMATS = {
    b"\xd0\xcf\x11\xe0": "an old .xls or a password-protected workbook",
    b"\x1f\x8b": "a gzip archive",
    b"%PDF-": "a PDF",
    b"PAR1": "a Parquet file",
    b"{\\rtf": "rich text",
}
_JSON = (".json", ".jsonl", ".ndjson")
_RIS = re.compile(r"(?m)^TY  - [A-Z]+\s*$")
_FASTTEXT_LABEL = re.compile(r"(?<!\S)__label__(\S+)")


class Opening(NamedTuple):
    columns: Columns
    encoding: str | None = None
    separator: str | None = None
    sheet: str | None = None
    # A streamed file's rows are written out again. It may have any size, but its encoding
    # must be unambiguous.
    streamed: bool = False


class Source(NamedTuple):
    kind: str  # "csv", "xlsx" or "jsonl". Only the last has types
    rows: Iterable[Row]
    is_archive: bool = False
    separator: str = ","  # for a CSV file that is written from this one


def open_rows(path: Path, opening: Opening, log: Log) -> Source:
    """A problem with the whole file is raised. A problem with one row comes with that row."""
    if not path.exists():
        raise FileNotFoundError(f"There is no file {path.absolute()}.")
    if not path.is_file():
        raise ValueError("it is a folder or a device, not a file")
    with path.open("rb") as file:
        head = file.read(HEAD_BYTES)
    for start, kind in _OTHER_FORMATS.items():
        if head.startswith(start):
            raise ValueError(f"it is {kind}. Save it as CSV, XLSX or JSON Lines")
    if head.startswith(_ZIP):
        return _from_zip(_whole(path), opening, log)

    if opening.streamed and len(head) == HEAD_BYTES:
        match = decode(_whole_characters(head), opening.encoding, log, sure=True)
        text = str(match).lstrip("\ufeff")
        if not _is_json(path.name, text) or json_rows.has_a_row_a_line(text):
            return _from_lines(path.name, text, _lines(path, match.encoding), opening, log)
    return _from_bytes(path.name, _whole(path), opening, log)


def _whole(path: Path) -> bytes:
    if path.stat().st_size > limits.FILE_BYTES:
        raise ValueError(limits.TOO_LARGE)
    return path.read_bytes()


def _whole_characters(head: bytes) -> bytes:
    """Cut before a plain character, which suits UTF-8 and UTF-16 alike."""
    last_plain = max(head[::2].rfind(byte) for byte in b"\n\0 ,")
    return head[: 2 * last_plain] if last_plain > HEAD_BYTES // 4 else head


def _lines(path: Path, encoding: str) -> Iterator[str]:
    """A line that exceeds the limit is cut short."""
    with path.open(encoding=encoding, errors="surrogateescape", newline="") as file:
        while line := file.readline(limits.LINE_CHARACTERS + 1):
            yield line.lstrip("\ufeff").rstrip("\x1a\x00")
            while len(line) > limits.LINE_CHARACTERS and not line.endswith(("\n", "\r")):
                line = file.readline(limits.LINE_CHARACTERS + 1)


def _from_zip(content: bytes, opening: Opening, log: Log) -> Source:
    try:
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            if sum(entry.file_size for entry in archive.infolist()) > limits.FILE_BYTES:
                raise ValueError(f"unpacked, {limits.TOO_LARGE}")
            if "[Content_Types].xml" in archive.namelist():
                return Source("xlsx", workbook_rows(content, opening.sheet, opening.columns, log))
            return _from_archive(archive, opening, log)
    except (zipfile.BadZipFile, RuntimeError):  # the second is for a password
        raise ValueError(DAMAGED) from None


def _from_archive(archive: zipfile.ZipFile, opening: Opening, log: Log) -> Source:
    """doccano exports a file for each annotator. Their rows are numbered straight through."""
    files = [name for name in archive.namelist() if not re.search(r"(^|/)(\.|__MACOSX)|/$", name)]
    names = sorted(name for name in files if name.lower().endswith((*_JSON, ".csv")))
    if not names:
        raise ValueError("it is an archive without a CSV or JSON file. Save as XLSX or CSV")
    if others := sorted(set(files) - set(names)):
        log.note(f"Left out {others} of the archive", warn=True)
    log.note(f"Read {names} from the archive")
    sources = [_from_bytes(name, archive.read(name), opening, log) for name in names]
    if len({source.kind for source in sources}) > 1:
        raise ValueError(f"its files {names} are of different kinds. Unpack it, and read one")
    rows: Iterable[Row] = chain.from_iterable(source.rows for source in sources)
    if len(sources) > 1:
        rows = (row._replace(number=number) for number, row in enumerate(rows, 1))
    return Source(sources[0].kind, rows, is_archive=True)


def _from_bytes(name: str, content: bytes, opening: Opening, log: Log) -> Source:
    text = str(decode(content, opening.encoding, log, sure=opening.streamed))
    # Joined files repeat their byte-order mark, and old programs pad the end.
    text = text.lstrip("\ufeff").replace("\n\ufeff", "\n").rstrip("\x1a\x00")
    if "\x00" in text:
        log.row = text.count("\n", 0, text.index("\x00")) + 1
        raise ValueError("it holds a NUL byte: remove it, or save as CSV, XLSX or JSON Lines")
    if fenced := re.fullmatch(r"(?s)```\w*(\r?\n.*\n)```\s*", text):  # pasted from a chat
        text = fenced[1]
    if _is_json(name, text):
        try:
            return Source("jsonl", json_rows.document_rows(text, log))
        except ValueError:
            if not json_rows.has_a_row_a_line(text):  # there, a bad line doesn't affect the others
                raise
            log.row = None
    return _from_lines(name, text, io.StringIO(text, newline=""), opening, log)


def _from_lines(name: str, head: str, lines: Iterable[str], opening: Opening, log: Log) -> Source:
    numbered = ((number, line) for number, line in enumerate(lines, 1) if line.strip())
    if _is_json(name, head):
        return Source("jsonl", (json_rows.line_row(*pair) for pair in numbered))
    if _FASTTEXT_LABEL.match(head.lstrip()):
        return Source("csv", (_fasttext_row(*pair) for pair in numbered))
    if _RIS.search(head[:2000]):
        raise ValueError("it is in the RIS format. Export CSV from your reference manager instead")
    rows, separator = delimited_rows(head, lines, opening.separator, opening.columns, log)
    return Source("csv", rows, separator=separator if name.lower().endswith(".csv") else ",")


def _fasttext_row(number: int, line: str) -> Row:
    labels = _FASTTEXT_LABEL.findall(line)
    text = _FASTTEXT_LABEL.sub("", line).strip()
    return Row(number, {"text": text, "label": str(labels) if len(labels) > 1 else "".join(labels)})


def _is_json(name: str, text: str) -> bool:
    return bool(re.match(r'\s*(\{\s*["}]|\[\s*[\[{\]])', text)) or name.lower().endswith(_JSON)
