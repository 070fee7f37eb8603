"""Nested settings, as TOML's tables hold them."""

import copy
import tomllib
from collections.abc import Callable, Iterator
from typing import Any

KeyPath = tuple[str, ...]

# Tables that are one value. Keeping some of the old keys would give a budget or a reward that nobody wrote.
_WHOLE_VALUES = {("budget",), ("game", "reward"), ("reward",), ("opponents", "fixed")}


class Edit(dict[str, Any]):
    """What a dotted key gives: it changes these entries of a table, and keeps the others."""


class Replacement(dict[str, Any]):
    """What `KEY={...}` gives: it takes the place of the whole table."""


def parse_toml(text: str) -> dict[str, Any]:
    return tomllib.loads(text, parse_float=_number)


def _number(text: str) -> float:
    """To TOML, 1e3 is a float, but who writes it may well mean a count."""
    number = float(text)
    return int(number) if "e" in text.lower() and number.is_integer() and abs(number) < 2**63 else number


def assignment(key: str, value: Any) -> dict[str, Any]:
    """From `a.b` and a value to `{"a": {"b": value}}`. A part with dots of its own, such as a file name, is quoted."""
    try:
        ((path, _),) = leaves(tomllib.loads(f"{key} = 0"))
    except ValueError:
        raise ValueError(f'{key!r} is not a key such as model.gamma or opponents.fixed."a/policy.onnx"') from None
    value = Replacement(value) if isinstance(value, dict) else value
    for part in reversed(path):
        value = Edit({part: value})
    return value


def is_ramp(value: Any) -> bool:
    return isinstance(value, dict) and bool({"start", "end"} & value.keys())


def merged(base: dict[str, Any], changes: dict[str, Any], path: KeyPath = ()) -> dict[str, Any]:
    """`base` with `changes`. Tables of keywords merge key by key, and any other value is replaced."""
    result = copy.copy(base)
    for key, value in changes.items():
        if isinstance(base.get(key), dict) and _merges(value, (*path, key)):
            value = merged(base[key], value, (*path, key))
        result[key] = value
    return result


def _merges(value: Any, path: KeyPath) -> bool:
    if isinstance(value, Edit):
        return True
    is_whole = isinstance(value, Replacement) or path in _WHOLE_VALUES or (len(path) > 1 and is_ramp(value))
    return isinstance(value, dict) and not is_whole


def without(table: dict[str, Any], *keys: str) -> dict[str, Any]:
    return {key: value for key, value in table.items() if key not in keys}


def leaves(table: dict[str, Any], path: KeyPath = ()) -> Iterator[tuple[KeyPath, Any]]:
    """Every value that is not a table, with the keys that lead to it."""
    for key, value in table.items():
        if isinstance(value, dict):
            yield from leaves(value, (*path, key))
        else:
            yield (*path, key), value


def map_values(function: Callable[[Any], Any], value: Any) -> Any:
    """A copy of nested tables and lists, with `function` applied to everything else in them."""
    if isinstance(value, dict):
        return {key: map_values(function, each) for key, each in value.items()}
    if type(value) in (list, tuple):
        return type(value)(map_values(function, each) for each in value)
    return function(value)


def any_value(test: Callable[[Any], bool], value: Any) -> bool:
    """Whether anything in nested tables and lists passes `test`."""
    results: list[bool] = []
    map_values(lambda each: results.append(test(each)), value)
    return any(results)
