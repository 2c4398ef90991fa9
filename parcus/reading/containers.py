"""From a file to its records. The contents decide what kind of file it is, not its name."""

import io
import re
import zipfile
from pathlib import Path
from typing import NamedTuple

from parcus.reading import limits
from parcus.reading.columns import Columns
from parcus.reading.decoding import decode
from parcus.reading.delimited import read_delimited
from parcus.reading.log import Log, Records
from parcus.reading.records import looks_like_json, read_json
from parcus.reading.workbook import DAMAGED, read_workbook

_ZIP = b"PK\x03\x04"
_OTHER_FORMATS = {
    b"\xd0\xcf\x11\xe0": "an old .xls or a password-protected workbook",
    b"\x1f\x8b": "a gzip archive",
    b"%PDF-": "a PDF",
    b"PAR1": "a Parquet file",
    b"{\\rtf": "rich text",
}
_JSON = (".json", ".jsonl", ".ndjson")
NOT_TEXT = (_ZIP, *_OTHER_FORMATS)  # how such files start


class Opening(NamedTuple):
    encoding: str | None
    separator: str | None
    sheet: str | None
    columns: Columns


def read_records(path: Path, how: Opening, log: Log) -> tuple[Records, str]:
    """The rows, and the kind of file: "csv", "xlsx" or "jsonl". Only the last has types."""
    if not path.exists():
        raise FileNotFoundError(f"There is no file {path.absolute()}.")
    if not path.is_file():
        raise ValueError("it is a folder or a device, not a file")
    if path.stat().st_size > limits.FILE_BYTES:
        raise ValueError(limits.TOO_LARGE)
    content = path.read_bytes()
    for start, kind in _OTHER_FORMATS.items():
        if content.startswith(start):
            raise ValueError(f"it is {kind}. Save it as CSV, XLSX or JSON Lines")
    if not content.startswith(_ZIP):
        return _from_text(path.name, content, how, log)
    try:
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            if sum(entry.file_size for entry in archive.infolist()) > limits.FILE_BYTES:
                raise ValueError(f"unpacked, {limits.TOO_LARGE}")
            if "[Content_Types].xml" in archive.namelist():
                return read_workbook(content, how.sheet, how.columns, log), "xlsx"
            return _from_archive(archive, how, log)
    except (zipfile.BadZipFile, RuntimeError):  # the second is for a password
        raise ValueError(DAMAGED) from None


def _from_archive(archive: zipfile.ZipFile, how: Opening, log: Log) -> tuple[Records, str]:
    """doccano exports a file for each annotator. Their rows are numbered straight through."""
    files = [name for name in archive.namelist() if not re.search(r"(^|/)(\.|__MACOSX)|/$", name)]
    names = sorted(name for name in files if name.lower().endswith((*_JSON, ".csv")))
    if not names:
        raise ValueError("it is an archive without a CSV or JSON file. Save as XLSX or CSV")
    if others := sorted(set(files) - set(names)):
        log.note(f"Left out {others} of the archive", warn=True)
    log.note(f"Read {names} from the archive")
    parts = [_from_text(name, archive.read(name), how, log) for name in names]
    if len(parts) == 1:
        return parts[0]
    if len({kind for _, kind in parts}) > 1:
        raise ValueError(f"its files {names} are of different kinds. Unpack it, and read one")
    rows = [record for records, _ in parts for record in records.values()]
    return dict(enumerate(rows, 1)), parts[0][1]


def _from_text(name: str, content: bytes, how: Opening, log: Log) -> tuple[Records, str]:
    text = decode(content, how.encoding, log)
    # Joined files repeat their byte-order mark, and old programs pad the end.
    text = text.lstrip("\ufeff").replace("\n\ufeff", "\n").rstrip("\x1a\x00")
    if "\x00" in text:
        log.row = text.count("\n", 0, text.index("\x00")) + 1
        raise ValueError("it holds a NUL byte: remove it, or save as CSV, XLSX or JSON Lines")
    if fenced := re.fullmatch(r"(?s)```\w*(\r?\n.*\n)```\s*", text):  # pasted from a chat
        text = fenced[1]
    if is_json(name, text):
        return read_json(text, log), "jsonl"
    return read_delimited(text, how.separator, how.columns, log), "csv"


def is_json(name: str, text: str) -> bool:
    return looks_like_json(text) or name.lower().endswith(_JSON)
