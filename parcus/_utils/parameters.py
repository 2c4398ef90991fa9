"""Notebook parameters. Any may come as text, as papermill's `-p` passes them."""

import ast
import json
import re
from collections.abc import Collection, Sequence
from contextlib import suppress
from typing import Any

_FLAGS = {"true": True, "yes": True, "1": True, "false": False, "no": False, "0": False}


def as_list(value: object) -> list[Any]:
    """A list, from a list, a single value, or text such as "10,30" and "['a', 'b']"."""
    if value is None:
        return []
    if isinstance(value, str):
        return re.findall(r"""[^\s,\[\]()'"]+""", value)
    return list(value) if isinstance(value, Collection) else [value]


def as_mapping(name: str, value: object) -> dict[Any, Any] | None:
    """From a dict, or its spelling in JSON or Python."""
    mapping = value
    if isinstance(value, str):
        for parse in (ast.literal_eval, json.loads):
            with suppress(ValueError, SyntaxError):
                mapping = parse(value)
    if mapping is not None and not isinstance(mapping, dict):
        raise ValueError(f'{name} must be a mapping, such as {{"a": 1}}, not {value!r}.')
    return mapping


def as_descriptions(value: object) -> str | dict[Any, Any] | None:
    if isinstance(value, str) and value.lower() in ("labels", "none"):
        return "labels" if value.lower() == "labels" else None
    return as_mapping('descriptions, unless it is "labels" or None,', value)


def as_names(value: str | list[str] | None) -> list[str] | None:
    """As `as_list`, for names that may hold spaces."""
    if not isinstance(value, str):
        return value
    return [name.strip(" '\"") for name in value.strip("[]").split(",")]


def as_flag(name: str, value: object) -> bool:
    if str(value).lower() not in _FLAGS:
        raise ValueError(f"{name} must be true or false, not {value!r}.")
    return _FLAGS[str(value).lower()]


def as_whole(name: str, value: object, least: int) -> int:
    if not str(value).isdecimal() or int(str(value)) < least:
        raise ValueError(f"{name} takes whole numbers from {least} up, not {value!r}.")
    return int(str(value))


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
