"""Notebook parameters. Any may come as text, as papermill's `-p` passes them."""

import ast
import json
import re
from collections.abc import Collection, Sequence
from contextlib import suppress
from typing import Any

_FLAGS = {"true": True, "yes": True, "1": True, "false": False, "no": False, "0": False}


def as_list(value: Any) -> list[Any]:
    """A list, from a list, a single value, or text such as "10,30" and "['a', 'b']"."""
    if value is None:
        return []
    if isinstance(value, str):
        return re.findall(r"""[^\s,\[\]()'"]+""", value)
    return list(value) if isinstance(value, Collection) else [value]


def as_mapping(name: str, value: Any) -> dict[Any, Any] | None:
    """From a dict, or its spelling in JSON or Python."""
    found = value
    if isinstance(value, str):
        for parse in (ast.literal_eval, json.loads):
            with suppress(ValueError, SyntaxError):
                found = parse(value)
    if found is not None and not isinstance(found, dict):
        raise ValueError(f'{name} must be a mapping, such as {{"a": 1}}, not {value!r}.')
    return found


def as_descriptions(value: Any) -> str | dict[Any, Any] | None:
    if isinstance(value, str) and value.lower() in ("labels", "none"):
        return "labels" if value.lower() == "labels" else None
    return as_mapping('descriptions, unless it is "labels" or None,', value)


def as_names(value: Any) -> list[Any] | None:
    """As `as_list`, for names that may hold spaces."""
    if not isinstance(value, str):
        return value
    return [name.strip(" '\"") for name in value.strip("[]").split(",")]


def as_flag(name: str, value: Any) -> bool:
    if str(value).lower() not in _FLAGS:
        raise ValueError(f"{name} must be true or false, not {value!r}.")
    return _FLAGS[str(value).lower()]


def as_whole(name: str, value: Any, least: int) -> int:
    if not str(value).isdecimal() or int(value) < least:
        raise ValueError(f"{name} takes whole numbers from {least} up, not {value!r}.")
    return int(value)


def as_choices(name: str, value: Any, valid: Collection[str]) -> list[str]:
    values = as_list(value)
    unknown = [item for item in values if not isinstance(item, str) or item not in valid]
    if unknown or not values:
        raise ValueError(f"Unknown {name}: {unknown or value!r}. Valid values: {', '.join(valid)}.")
    return list(dict.fromkeys(values))


def injected(cells: Sequence[str]) -> dict[str, Any]:
    """The values that papermill put after a notebook's parameters cell.

    papermill only warns about a misspelt name, and then runs with the default. This refuses it.
    """
    for defaults, cell in zip(cells, cells[1:3], strict=False):
        if not cell.startswith("# Parameters\n"):
            continue
        valid = re.findall(r"^(\w+) =", defaults, re.MULTILINE)
        lines = [line for line in ast.parse(cell).body if isinstance(line, ast.Assign)]
        given = {ast.unparse(line.targets[0]): ast.literal_eval(line.value) for line in lines}
        unknown = [name for name in given if name not in valid]
        if unknown:
            raise ValueError(f"Unknown parameters: {unknown}. Valid names: {', '.join(valid)}.")
        return given
    return {}
