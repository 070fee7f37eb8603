"""What the commands share: options, and errors as one line."""

import tomllib
from collections.abc import Iterable
from typing import Any

import click
from pydantic import ValidationError

from baselines.training.names import ENVS
from baselines.training.tables import merged, nested, parse_toml
from soccer_envs import EngineError


class Command(click.Command):
    def __init__(self, *args: Any, **kwargs: Any) -> None:
        kwargs["context_settings"] = {
            "help_option_names": ["-h", "--help"],
            "show_default": True,
            "max_content_width": 110,
        }
        super().__init__(*args, **kwargs)

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except ValidationError as error:
            raise click.ClickException(_first_fault(error)) from None
        except (ValueError, TypeError, OSError, MemoryError, FloatingPointError, EngineError) as error:
            raise click.ClickException(str(error)) from None


def _first_fault(error: ValidationError) -> str:
    fault = error.errors()[0]
    # Pydantic adds the member of a union that it tried to the path.
    key = ".".join(str(part) for part in fault["loc"] if "-" not in str(part) and "[" not in str(part))
    if fault["type"] == "value_error":
        return str(fault["ctx"]["error"])
    return f"setting {key!r} is {fault['input']!r}: {fault['msg'].lower()}"


class Count(click.ParamType):
    """A positive whole number, also as 5e6 or 5_000_000."""

    name = "count"

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> int:
        number = click.FLOAT.convert(value, param, ctx)
        if number < 1 or not float(number).is_integer():
            self.fail(f"{value} is not a positive whole number", param, ctx)
        return int(number)


def parse_value(text: str) -> Any:
    """A TOML value. A bare word stands for itself, and Python's True and False are understood."""
    try:
        return parse_toml(f"value = {text.lower() if text in ('True', 'False') else text}")["value"]
    except tomllib.TOMLDecodeError:
        if text.startswith("[") and text.endswith("]") and "[" not in text[1:]:
            return [parse_value(item.strip()) for item in text[1:-1].split(",")]
        return text


def parse_assignments(assignments: Iterable[str]) -> dict[str, Any]:
    """From `a.b=1` to `{"a": {"b": 1}}`."""
    table: dict[str, Any] = {}
    for assignment in assignments:
        key, equals, text = assignment.partition("=")
        if not equals:
            raise ValueError(f"--set takes KEY=VALUE, not {assignment!r}")
        table = merged(table, nested(key.strip(), parse_value(text.strip())))
    return table


def changes_from(assignments: Iterable[str], options: dict[str, Any]) -> dict[str, Any]:
    """What `--set`, and the options that stand for settings, change in a recipe."""
    given = {key: value for key, value in options.items() if value is not None}
    if budget := {key: given.pop(key) for key in ("steps", "episodes", "minutes") if key in given}:
        given["budget"] = budget
    if "backend" in given:
        given["game"] = {"backend": given.pop("backend")}
    return merged(parse_assignments(assignments), given)


def budget_options(command: Any) -> Any:
    command = click.option("--minutes", type=float, help="Budget in wall time, from the first step.")(command)
    command = click.option("--episodes", type=Count(), help="Budget in matches.")(command)
    return click.option("--steps", type=Count(), help="Budget in decisions of learning players.")(command)


env_option = click.option("--env", type=click.Choice(list(ENVS)), help="The game.  [default: soccer_twos]")
backend_option = click.option(
    "--backend",
    type=click.Choice(["native", "unity", "server"]),
    help="Our simulator, Unity (with the game option `executable`), or the HFO server in HFO_HOME.  [default: native]",
)
seed_option = click.option("--seed", type=click.IntRange(0, 2**32 - 1), default=0)
game_options = click.option(
    "--set", "assignments", multiple=True, metavar="KEY=VALUE", help="An option of the game, such as kick=centres."
)
