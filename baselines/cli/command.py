"""What the commands share: options, and errors as one line."""

import tomllib
import traceback
from collections.abc import Iterable
from typing import Any

import click
from pydantic import ValidationError

from baselines.common.options import describe_fault
from baselines.training.names import ALGORITHMS, ENVS
from baselines.training.references import user_modules
from baselines.training.tables import assignment, merged, parse_toml
from soccer_envs import EngineError

ALGO_HELP = f"{', '.join(ALGORITHMS)}, or a Stable-Baselines3 style class as module:name."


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
        except (ValueError, TypeError, OSError, MemoryError, FloatingPointError, EngineError) as error:
            if _came_from_user_code(error):
                raise
            message = describe_fault(error) if isinstance(error, ValidationError) else str(error)
            raise click.ClickException(message) from None


def _came_from_user_code(error: BaseException) -> bool:
    """Whether the traceback has a frame in a user's module. An `__init__` counts only if it raised the error itself,
    since it may merely have passed a bad keyword to its parent."""
    frames = [frame for frame, _ in traceback.walk_tb(error.__traceback__)]
    own = [frame for frame in frames if frame.f_globals.get("__name__") in user_modules]
    return any(frame.f_code.co_name != "__init__" or frame is frames[-1] for frame in own)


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
        if text.startswith("{"):
            raise ValueError(f'{text} is not a table such as {{goal = 1, kind = "text"}}') from None
        return text


def parse_assignments(assignments: Iterable[str]) -> dict[str, Any]:
    """From `a.b=1` to `{"a": {"b": 1}}`."""
    table: dict[str, Any] = {}
    for each in assignments:
        key, equals, text = each.partition("=")
        if not equals:
            raise ValueError(f"--set takes KEY=VALUE, not {each!r}")
        table = merged(table, assignment(key.strip(), parse_value(text.strip())))
    return table


def options_from(assignments: Iterable[str], given: dict[str, Any]) -> dict[str, Any]:
    """A game's options, from `--set` and from the command's options that stand for some, where those are given."""
    return parse_assignments(assignments) | {key: value for key, value in given.items() if value is not None}


def budget_options(command: Any) -> Any:
    command = click.option("--minutes", type=float, help="Budget in wall time, from the first step.")(command)
    command = click.option("--episodes", type=Count(), help="Budget in matches.")(command)
    return click.option("--steps", type=Count(), help="Budget in decisions of learning players.")(command)


env_option = click.option("--env", type=click.Choice(list(ENVS)), help="A game or a task.  [default: soccer_twos]")
backend_option = click.option(
    "--backend",
    type=click.Choice(["native", "unity", "server"]),
    help="Our simulator, Unity (with the game option `executable`), or the HFO server in HFO_HOME.  [default: native]",
)
teammate_option = click.option("--teammate", help="Plays the side's agents other than the first.")
opponent_option = click.option(
    "--opponent", help="Plays the other side's agents.  [default: the task's or the run's, or else scripted]"
)
seed_option = click.option("--seed", type=click.IntRange(0), default=0)
game_options = click.option(
    "--set", "assignments", multiple=True, metavar="KEY=VALUE", help="An option of the game, such as kick=centres."
)
