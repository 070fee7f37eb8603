"""The settings of a run, and the TOML recipes that they come from."""

import functools
import tomllib
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import Field, PositiveInt, model_validator

from baselines.common.options import Positive, Table, Weight, require_known
from baselines.league.league import Opponents
from baselines.training.names import ALGORITHMS, DEFAULT_ALGORITHMS, ENVS
from baselines.training.tables import merged, parse_toml

RECIPES = Path(__file__).parent.parent / "recipes"
MAX_RECIPE_DEPTH = 8
_BY_ACTION_INDEX = ("excluded_kinds", "rare_kinds", "upper_half")


class Budget(Table):
    """The first limit that is reached ends the run."""

    steps: PositiveInt | None = None
    episodes: PositiveInt | None = None
    minutes: Positive | None = None

    def share_spent(self, steps: int, episodes: int, seconds: float) -> float:
        limits = ((steps, self.steps), (episodes, self.episodes), (seconds / 60, self.minutes))
        return max(spent / limit for spent, limit in limits if limit)

    @model_validator(mode="after")
    def _has_a_limit(self) -> Self:
        if not (self.steps or self.episodes or self.minutes):
            raise ValueError("the budget needs steps, episodes or minutes")
        return self


class Settings(Table):
    env: str
    algo: str
    seed: Annotated[int, Field(ge=0, lt=2**32)] = 0
    budget: Budget
    num_envs: PositiveInt
    side: str | None = None
    # SoccerTwos only: encode the rays, and show the critic the true state.
    encode_rays: bool = False
    critic_state: bool = False
    # The share of the budget over which the reward fades into the sparse one, whose optimum is the true one.
    # 0 keeps the reward as it is.
    fade_shaping: Weight = 0
    threads: Annotated[int, Field(ge=1, le=256)] | None = None
    device: str = "cpu"
    # Hidden layers compute in bfloat16 if the CPU has instructions for it.
    bfloat16: bool = False
    log_seconds: Positive = 5
    checkpoint_seconds: Annotated[float, Field(gt=0, le=60)] = 30
    # How many earlier policies to export as well, evenly spread over the budget.
    milestones: Annotated[int, Field(ge=0, le=100)] = 0
    # Multiplies the logits of the exported policy. Above 1, it explores less than the policy that was trained.
    sharpen: Positive = 1
    game: dict[str, Any] = {}
    opponents: Opponents = Opponents()
    model: dict[str, Any] = {}

    @model_validator(mode="after")
    def _names_are_known(self) -> Self:
        for key, choices in (("env", ENVS), ("algo", ALGORITHMS)):
            name = getattr(self, key)
            if name not in choices:
                raise ValueError(f"unknown {key} {name!r}: choose from {', '.join(choices)}")
        if misplaced := sorted(self.model.keys() & type(self).model_fields.keys()):
            raise ValueError(f"{misplaced[0]} is not a setting of the model: in a recipe, put it above the first table")
        if not isinstance(self.model.get("policy_kwargs", {}), dict):
            raise ValueError("model.policy_kwargs must be a table, such as { net_arch = [128, 128] }")
        if self.encode_rays and self.env != "soccer_twos":
            raise ValueError("encode_rays is for soccer_twos only")
        if self.critic_state and (not self.encode_rays or self.algo in ("dqn", "poca")):
            raise ValueError("critic_state needs encode_rays, and is not for dqn or poca")
        return self


def recipe_names() -> list[str]:
    return sorted(path.stem for path in RECIPES.glob("*.toml") if not path.stem.startswith("_"))


def read_recipe(name: str, beside: Path = Path(), depth: int = 0) -> dict[str, Any]:
    """A recipe of ours by name, or a file, on top of the one that it `extends`."""
    path = RECIPES / f"{name}.toml" if (RECIPES / f"{name}.toml").is_file() else beside / Path(name).expanduser()
    if not path.is_file():
        raise ValueError(f"no recipe {name!r}: it is neither a file nor one of {', '.join(recipe_names())}")
    if depth > MAX_RECIPE_DEPTH:
        raise ValueError(f"{path} extends itself, or more than {MAX_RECIPE_DEPTH} other recipes")
    try:
        recipe = parse_toml(text := path.read_text(encoding="utf-8-sig"))
    except UnicodeDecodeError:
        raise ValueError(f"{path} is not UTF-8 text: save it as UTF-8") from None
    except tomllib.TOMLDecodeError as error:
        advice = ". Write paths with /, or in single quotes" if "\\" in text else ""
        raise ValueError(f"{path} is not valid TOML: {error}{advice}") from None
    if not recipe:
        raise ValueError(f"{path} has no settings in it")
    require_known(recipe, [*Settings.model_fields, "extends"])
    if "budget" in recipe:  # A misspelt limit is a fault even where another budget replaces it.
        Budget.model_validate(recipe["budget"])
    if "extends" not in recipe:
        return recipe
    return overridden(read_recipe(str(recipe.pop("extends")), path.parent, depth + 1), recipe)


def overridden(recipe: dict[str, Any], changes: dict[str, Any]) -> dict[str, Any]:
    """A new budget replaces the old one whole, or a forgotten limit would end the run early.

    A new reward is kept throughout, unless it comes with its own `fade_shaping`. New actions drop the settings
    that point into the old ones.
    """
    kept = {key: value for key, value in recipe.items() if key != "budget" or key not in changes}
    game = changes.get("game")
    own_actions = "defense_actions" if changes.get("side", recipe.get("side")) == "defense" else "actions"
    if isinstance(game, dict) and "model" in kept and own_actions in game:
        kept["model"] = {key: value for key, value in kept["model"].items() if key not in _BY_ACTION_INDEX}
    if isinstance(game, dict) and "reward" in game:
        kept.pop("fade_shaping", None)
        preset = recipe.get("game", {}).get("reward")
        if (
            isinstance(preset, str)
            and isinstance(terms := game["reward"], dict)
            and not {"goal", "result"} & set(terms)
        ):
            raise ValueError(f"the reward {terms} would replace all of {preset!r}: give goal a weight too, even 0")
    return merged(kept, changes)


def resolve_settings(recipe: str | None, changes: dict[str, Any]) -> Settings:
    """The default recipe of the game and algorithm, under `recipe`, under `changes`.

    A real backend has settings of its own, which replace those of a recipe for the simulator.
    """
    own = read_recipe(recipe) if recipe else {}
    for key in ("env", "algo"):
        if key in own and changes.get(key, own[key]) != own[key]:
            raise ValueError(f"the recipe {recipe} is for {key} {own[key]}, not {changes[key]}")
    chosen = overridden(own, changes)
    env = str(chosen.setdefault("env", "soccer_twos"))
    default = f"{env}-{chosen.setdefault('algo', DEFAULT_ALGORITHMS.get(env))}"
    base = {}
    if recipe not in recipe_names():
        if default not in recipe_names():
            raise ValueError(f"no recipe for {chosen['algo']} on {env}: there are {', '.join(recipe_names())}")
        base = read_recipe(default)
    backend = f"_backend_{backend_of(chosen)}"
    for_backend = read_recipe(backend) if (RECIPES / f"{backend}.toml").is_file() else {}
    # A recipe that names the backend itself was written for it.
    layers = (base, for_backend, own) if backend_of(own) == backend_of(chosen) else (base, own, for_backend)
    return Settings(**functools.reduce(overridden, (*layers, changes)))


def backend_of(settings: dict[str, Any]) -> Any:
    game = settings.get("game")
    return game.get("backend", "native") if isinstance(game, dict) else "native"
