"""The highlighter's own file: JSON Lines, with a format version on every line."""

import json
from collections.abc import Iterable, Iterator
from typing import Any

from parcus.data.example import Example
from parcus.reading.log import Log, Records
from parcus.reading.spans import locate, parse_cell
from parcus.reading.tables import Options
from parcus.reading.votes import Vote, as_label, as_text

FORMAT = 1
FORMAT_KEY = "parcus_format"


def answer_votes(records: Records, options: Options | None, log: Log) -> Iterator[Vote]:
    for row, record in zip(records, log.through(records), strict=True):
        if (version := record.get(FORMAT_KEY, FORMAT)) != FORMAT:
            raise ValueError(f"it has format {version!r}, and we read {FORMAT}. Upgrade parcus")
        text = as_text(record.get("text"))
        spans = locate(text, parse_cell(text, record.get("highlights")), "code-points", log)
        yield Vote(row, text, as_label(record.get("label")), spans)


def as_record(example: Example) -> dict[str, Any]:
    fields = {"text": example.text, "label": example.label, "highlights": example.highlights}
    return fields | {FORMAT_KEY: FORMAT}


def to_json_lines(records: Iterable[dict[str, Any]]) -> bytes:
    # Half a surrogate pair has no UTF-8 form, and its backslash form is valid JSON.
    lines = "".join(json.dumps(record, ensure_ascii=False) + "\n" for record in records)
    return lines.encode("utf-8", "backslashreplace")
