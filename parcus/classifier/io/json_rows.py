"""JSON and JSON Lines to rows."""

import json
import re

from parcus.classifier.io import limits
from parcus.classifier.io.log import Log, Row, brief

_NEXT_VALUE = re.compile(r"[^\s,]")
_OPENS_A_LIST = re.compile(r'\s*(\{\s*"[^"]*"\s*:\s*)?\[\s*\{')  # bare, or as in {"data": [...]}


def has_a_row_a_line(head: str) -> bool:
    """From a file's start: whether each line can be read alone."""
    first, *others = head.lstrip().splitlines() or [""]
    if _OPENS_A_LIST.match(head):
        return len(line_row(0, first).record) > 1  # then the list is one field of a row
    return not others or any(
        x.startswith("{") and not line_row(0, x).fault for x in [first, *others]
    )


def line_row(number: int, line: str) -> Row:
    if len(line) > limits.LINE_CHARACTERS:
        return Row(number, {}, limits.TOO_LONG)
    try:
        return _row(number, json.loads(line.strip().rstrip(",")))
    except RecursionError:
        return Row(number, {}, limits.TOO_DEEP)
    except ValueError:
        return Row(number, {}, f"{brief(line.strip())} is cut short, or isn't JSON")


def document_rows(text: str, log: Log) -> list[Row]:
    """One list, or objects one after another, on one line each or on many."""
    text = text.replace("\r\n", "\n").replace("\r", "\n")
    decoder, position, line = json.JSONDecoder(), 0, 1
    lines, values = [], []
    while start := _NEXT_VALUE.search(text, position):
        log.row = line = line + text.count("\n", position, start.start())
        try:
            value, position = decoder.raw_decode(text, start.start())
        except RecursionError:
            raise ValueError(limits.TOO_DEEP) from None
        except json.JSONDecodeError as error:
            raise ValueError(
                f"the JSON that starts here is cut short or wrong ({error.msg}: line "
                f"{error.lineno}, column {error.colno}). Correct or remove it"
            ) from None
        lines.append(line)
        values.append(value)
        line += text.count("\n", start.start(), position)
    log.row = None
    if len(values) == 1 and (items := _only_list(values[0])) is not None:
        return [_row(number, item) for number, item in enumerate(items, 1)]
    shares_lines = len(set(lines)) < len(lines)
    return list(map(_row, range(1, len(values) + 1) if shares_lines else lines, values))


def _row(number: int, value: object) -> Row:
    if _is_too_deep(value):
        return Row(number, {}, limits.TOO_DEEP)
    if not isinstance(value, dict):
        return Row(number, {}, f'{brief(value)} should be an object, such as {{"text": "…"}}')
    return Row(number, value)


def _is_too_deep(value: object) -> bool:
    level = [value]
    for _ in range(limits.NESTING):
        lists = [
            x.values() if isinstance(x, dict) else x for x in level if isinstance(x, dict | list)
        ]
        level = [item for items in lists for item in items if isinstance(item, dict | list)]
        if not level:
            return False
    return True


def _only_list(value: object) -> list[object] | None:
    """The list itself, or the one in a wrapper such as {"data": [...]}."""
    if isinstance(value, dict) and len(value) == 1 and "text" not in value:
        [value] = value.values()
    return value if isinstance(value, list) else None
