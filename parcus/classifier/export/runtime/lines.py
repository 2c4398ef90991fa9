"""JSON Lines through a pipe."""

import json
import sys
from collections.abc import Callable, Iterable, Iterator
from typing import Any, BinaryIO

LINE_BYTES = 16_000_000  # enough for a text of a million escaped characters


def arrivals(stream: BinaryIO) -> Iterator[list[tuple[int, bytes]]]:
    """The lines that have arrived so far, numbered from 1, without the blank ones.

    So a file is read in large batches, and a single request is answered at once. Only the start
    of a line that is longer than `LINE_BYTES` is kept.
    """
    count, pending = 0, bytearray()
    while block := stream.read1(2**17):  # type: ignore[attr-defined]
        first, *others = block.split(b"\n")
        pending += first[: LINE_BYTES + 1 - len(pending)]
        if others:
            lines = [bytes(pending), *others[:-1]]
            yield [(row, line) for row, line in enumerate(lines, count + 1) if line.strip()]
            count, pending = count + len(lines), bytearray(others[-1])
    if pending.strip():
        yield [(count + 1, bytes(pending))]


def json_lines(records: Iterable[object]) -> bytes:
    # Half a surrogate pair has no UTF-8 form, and its backslash form is valid JSON.
    lines = "".join(json.dumps(record, ensure_ascii=False) + "\n" for record in records)
    return lines.encode("utf-8", "backslashreplace")


def serve(predict: Callable[[list[str]], list[dict[str, Any]]]) -> int:
    """Answer each line, even a bad one. Returns the exit code, which is 1 if all were bad."""
    lines_in = lines_answered = 0
    for batch in arrivals(sys.stdin.buffer):
        requests = {row: _request_in(line) for row, line in batch}
        texts = {
            row: x.pop("text") for row, x in requests.items() if isinstance(x.get("text"), str)
        }
        answers = dict(zip(texts, predict(list(texts.values())), strict=True))
        # A request's other fields, such as its id, come back with the answer.
        lines = [others | (answers.get(row) or _refusal(row)) for row, others in requests.items()]
        lines_in += len(requests)
        lines_answered += len(answers)
        sys.stdout.buffer.write(json_lines(lines))
        sys.stdout.buffer.flush()
    return 1 if lines_in and not lines_answered else 0


def _request_in(line: bytes) -> dict[str, Any]:
    try:
        request = json.loads(line)
    except (ValueError, RecursionError):
        return {}
    return request if isinstance(request, dict) else {}


def _refusal(row: int) -> dict[str, str]:
    error = (
        f'Line {row} must be JSON in UTF-8, such as {{"text": "The soup was cold"}}, of at most '
        f"{LINE_BYTES:,} bytes."
    )
    print(error, file=sys.stderr)
    return {"error": error}
