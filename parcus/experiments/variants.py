"""A researcher's own models: loading them from a file, and noticing when their code changes."""

import ast
import inspect
import runpy
import site
import sys
import sysconfig
import textwrap
from collections.abc import Iterator, Mapping
from pathlib import Path
from types import CodeType, FunctionType, ModuleType

import numpy as np
from torch import Tensor

from parcus._utils.files import digest
from parcus.experiments.trial import Recipe

# Code in these folders isn't the researcher's. A row's probe covers parcus itself.
_LIBRARIES = [
    Path(folder).resolve()
    for folder in (
        sysconfig.get_path("stdlib"),
        *site.getsitepackages(),
        site.getusersitepackages(),
        str(Path(__file__).parents[1]),
    )
]


def load_variants(path: Path) -> None:
    """Run a Python file that adds recipes to `MODELS`. It can import the modules beside it."""
    if not path.is_file():
        raise ValueError(f"variants_file must be a Python file, and there is no {path.absolute()}.")
    path = path.resolve()
    loaded_before, skips_bytecode = set(sys.modules), sys.dont_write_bytecode
    sys.path.insert(0, str(path.parent))
    sys.dont_write_bytecode = True  # cached bytecode can miss an edit within the same second
    try:
        runpy.run_path(str(path))
    finally:
        sys.path.remove(str(path.parent))
        sys.dont_write_bytecode = skips_bytecode
        # Once forgotten, these modules are read again next time, and workers receive their code.
        for name in set(sys.modules) - loaded_before:
            file = getattr(sys.modules[name], "__file__", None)
            if _is_own(file) and Path(str(file)).is_relative_to(path.parent):
                del sys.modules[name]


def own_code_digest(recipe: Recipe) -> str | None:
    """A hash of the researcher's code and constants that the recipe uses, or None without any.

    A probe is too short to show every edit. Comments, formatting and unused code don't count.
    """
    seen: dict[int, object] = {}
    classes = [type(recipe), *(x for x in vars(recipe).values() if isinstance(x, type))]
    parts = [part for cls in classes if _is_own_class(cls) for part in _describe(cls, seen)]
    return digest(parts)[:12] if parts else None


def _describe(value: object, seen: dict[int, object]) -> Iterator[str]:
    """Strings that change whenever the value does, or the own code that it refers to."""
    if isinstance(value, str | bytes | int | float | None):
        yield repr(value)
    elif isinstance(value, Tensor | np.ndarray | np.generic):
        yield repr(value.tolist())
    elif isinstance(value, set | frozenset):
        yield from sorted(part for item in value for part in _describe(item, seen))
    elif id(value) not in seen:
        seen[id(value)] = value  # which also keeps its id from being reused
        for part in _parts(value):
            yield from _describe(part, seen)


def _parts(value: object) -> list[object]:
    if isinstance(value, list | tuple):
        return list(value)
    if isinstance(value, Mapping):
        return list(value.items())
    if isinstance(value, type) and _is_own_class(value):
        members = [x for x in vars(value).items() if callable(x[1]) or not _is_bookkeeping(x[0])]
        return [*value.__bases__, *sorted(members, key=lambda member: member[0])]
    if isinstance(value, FunctionType) and _is_own(value.__code__.co_filename):
        return _function_parts(value)
    if isinstance(value, type | ModuleType):
        return [value.__name__]
    # A decorator, a property or a partial function holds the code that it wraps.
    wrappers = ("__wrapped__", "fget", "func", "args", "keywords", "__name__")
    attributes = {} if inspect.isroutine(value) else getattr(value, "__dict__", {})
    return [type(value), attributes, *(getattr(value, name, None) for name in wrappers)]


def _function_parts(function: FunctionType) -> list[object]:
    names = sorted(set(_names_in(function.__code__)))
    used = [function.__globals__[name] for name in names if name in function.__globals__]
    for module in used:  # such as `helpers.SCALE`; the loop also visits what it appends
        if isinstance(module, ModuleType) and _is_own(getattr(module, "__file__", None)):
            members = [vars(module)[name] for name in names if name in vars(module)]
            used += [member for member in members if not any(member is x for x in used)]
    enclosed = [cell.cell_contents for cell in function.__closure__ or ()]
    return [_source(function), function.__defaults__, function.__kwdefaults__, *enclosed, *used]


def _names_in(code: CodeType) -> Iterator[str]:
    yield from code.co_names
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _names_in(constant)


def _source(function: FunctionType) -> str:
    try:
        return ast.unparse(ast.parse(textwrap.dedent(inspect.getsource(function.__code__))))
    except (OSError, SyntaxError):  # typed into a console, or a lambda within a longer statement
        constants = [x for x in function.__code__.co_consts if not isinstance(x, CodeType)]
        return repr([function.__code__.co_code, function.__code__.co_names, constants])


def _is_bookkeeping(name: str) -> bool:
    return name.startswith(("__", "_abc_"))


def _is_own_class(cls: type) -> bool:
    """A class from a notebook or a variants file has no module on disk."""
    if cls.__module__ in sys.builtin_module_names:
        return False
    file = getattr(sys.modules.get(cls.__module__), "__file__", None)
    return file is None or _is_own(file)


def _is_own(file: str | None) -> bool:
    if file is None or file.startswith("<frozen"):
        return False
    return not any(map(Path(file).resolve().is_relative_to, _LIBRARIES))
