"""Nested settings, as TOML's tables hold them."""

import tomllib
from typing import Any


def parse_toml(text: str) -> dict[str, Any]:
    return tomllib.loads(text, parse_float=_number)


def _number(text: str) -> float:
    """To TOML, 1e3 is a float, but who writes it may well mean a count."""
    number = float(text)
    return int(number) if "e" in text.lower() and number.is_integer() and abs(number) < 2**63 else number


def nested(key: str, value: Any) -> dict[str, Any]:
    """From `a.b` to `{"a": {"b": value}}`. A part with dots of its own, such as a file's name, is quoted."""
    try:
        ((head, rest),) = tomllib.loads(f"{key} = 0").items()
    except ValueError:
        raise ValueError(f'{key!r} is not a key such as model.gamma or opponents.fixed."a/policy.onnx"') from None
    table = innermost = {head: rest}
    while isinstance(innermost[head], dict):
        innermost = innermost[head]
        (head,) = innermost
    innermost[head] = value
    return table


def merged(base: dict[str, Any], changes: dict[str, Any]) -> dict[str, Any]:
    """Tables merge key by key. Any other value is replaced."""
    result = dict(base)
    for key, value in changes.items():
        both_tables = isinstance(value, dict) and isinstance(base.get(key), dict)
        result[key] = merged(base[key], value) if both_tables else value
    return result
