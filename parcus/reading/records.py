"""JSON and JSON Lines to records."""

import json
import re
from typing import Any

from parcus.reading import limits
from parcus.reading.log import Log, Records, brief

_NEXT_VALUE = re.compile(r"[^\s,]")


def looks_like_json(text: str) -> bool:
    return bool(re.match(r'\s*(\{\s*["}]|\[\s*[\[{\]])', text))


def read_json(text: str, log: Log) -> Records:
    """One list, or objects one after another, on one line each or on many."""
    text = text.replace("\r\n", "\n").replace("\r", "\n")
    decoder, values, position, line = json.JSONDecoder(), [], 0, 1
    while start := _NEXT_VALUE.search(text, position):
        log.row = line = line + text.count("\n", position, start.start())
        try:
            value, position = decoder.raw_decode(text, start.start())
        except RecursionError:
            raise ValueError(limits.TOO_DEEP) from None
        except json.JSONDecodeError as error:
            raise ValueError(
                f"the JSON that starts here is cut short or wrong ({error.msg}: line "
                f"{error.lineno}, column {error.colno}). Mend or remove it"
            ) from None
        check_nesting(value)
        values.append((line, value))
        line += text.count("\n", start.start(), position)
    records = dict(values)
    if len(values) == 1 and (items := _only_list(values[0][1])) is not None:
        records = dict(enumerate(items, 1))
    elif len(records) < len(values):  # several on one line
        records = dict(enumerate((value for _, value in values), 1))
    for record in log.through(records):
        if not isinstance(record, dict):
            raise ValueError(f'{brief(record)} should be an object, such as {{"text": "…"}}')
    return records


def check_nesting(value: Any) -> None:
    level = [value]
    for _ in range(limits.NESTING + 1):
        inner = (x.values() if isinstance(x, dict) else x for x in level if _nests(x))
        if not (level := [item for items in inner for item in items if _nests(item)]):
            return
    raise ValueError(limits.TOO_DEEP)


def _nests(value: Any) -> bool:
    return isinstance(value, dict | list)


def _only_list(value: Any) -> list[Any] | None:
    """The list itself, or the one in a wrapper such as {"data": [...]}."""
    if isinstance(value, dict) and len(value) == 1 and "text" not in value:
        [value] = value.values()
    return value if isinstance(value, list) else None
