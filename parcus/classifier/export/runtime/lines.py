"""JSON Lines through a pipe."""

import json
import sys
from collections.abc import Callable, Iterable, Iterator
from typing import Any, BinaryIO


def arrivals(stream: BinaryIO) -> Iterator[list[tuple[int, bytes]]]:
    """The lines that have come so far, numbered from 1, without the blank ones.

    So a file is read in large batches, and a lone request is answered at once.
    """
    count, pending = 0, []
    while block := stream.read1(2**17):  # type: ignore[attr-defined]
        pending.append(block)
        if b"\n" in block:
            *lines, rest = b"".join(pending).split(b"\n")
            yield [(row, line) for row, line in enumerate(lines, count + 1) if line.strip()]
            count, pending = count + len(lines), [rest]
    if (last := b"".join(pending)).strip():
        yield [(count + 1, last)]


def json_lines(records: Iterable[object]) -> bytes:
    # Half a surrogate pair has no UTF-8 form, and its backslash form is valid JSON.
    lines = "".join(json.dumps(record, ensure_ascii=False) + "\n" for record in records)
    return lines.encode("utf-8", "backslashreplace")


def serve(predict: Callable[[list[str]], list[dict[str, Any]]]) -> int:
    """A line out for each line in, a bad one too. Returns the exit code: 1 if all were bad."""
    lines_in = lines_answered = 0
    for batch in arrivals(sys.stdin.buffer):
        texts = {row: _text_in(line) for row, line in batch}
        answers = iter(predict([text for text in texts.values() if text is not None]))
        lines = [_refusal(row) if text is None else next(answers) for row, text in texts.items()]
        lines_in += len(texts)
        lines_answered += sum(text is not None for text in texts.values())
        sys.stdout.buffer.write(json_lines(lines))
        sys.stdout.buffer.flush()
    return 1 if lines_in and not lines_answered else 0


def _text_in(line: bytes) -> str | None:
    try:
        text = json.loads(line)["text"]
    except (ValueError, KeyError, TypeError, RecursionError):
        return None
    return text if isinstance(text, str) else None


def _refusal(row: int) -> dict[str, str]:
    error = f'Line {row} must be JSON in UTF-8, such as {{"text": "The soup was cold"}}.'
    print(error, file=sys.stderr)
    return {"error": error}
