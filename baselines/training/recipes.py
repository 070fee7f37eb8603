"""From TOML recipes, and the changes that a user makes to them, to the settings of a run."""

import functools
import os
import tomllib
from pathlib import Path
from typing import Any

from baselines.common.options import require_known
from baselines.training.names import ALGORITHMS, DEFAULT_ALGORITHMS, WRAPPERS
from baselines.training.references import imported, is_reference, recorded
from baselines.training.settings import PLAYER_OPTIONS, Budget, Settings, backend_of, require_algorithm, require_env
from baselines.training.tables import Edit, merged, parse_toml, without
from baselines.training.weights import BY_ACTION_INDEX, inherited_settings

RECIPES = Path(__file__).parent.parent / "recipes"
MAX_RECIPE_DEPTH = 8


def recipe_names() -> list[str]:
    return sorted(path.stem for path in RECIPES.glob("*.toml") if not path.stem.startswith("_"))


def _is_shipped(name: str) -> bool:
    return Path(name).name == name and (RECIPES / f"{name}.toml").is_file()


def read_recipe(name: str, beside: Path = Path(), depth: int = 0) -> list[dict[str, Any]]:
    """A recipe of ours by name, or a file, after those that it extends.

    The first of the list is empty unless it is one of ours: the default recipe goes there.
    """
    path = RECIPES / f"{name}.toml" if _is_shipped(name) else beside / Path(name).expanduser()
    if not path.is_file():
        raise ValueError(f"no recipe {name!r}: it is neither a file nor one of {', '.join(recipe_names())}")
    if depth > MAX_RECIPE_DEPTH:
        raise ValueError(f"{path} extends itself, or more than {MAX_RECIPE_DEPTH} other recipes")
    recipe = _parse_recipe(path)
    if "extends" in recipe:
        return [*read_recipe(str(recipe.pop("extends")), path.parent, depth + 1), recipe]
    return [recipe] if _is_shipped(name) else [{}, recipe]


def _parse_recipe(path: Path) -> dict[str, Any]:
    try:
        recipe = parse_toml(text := path.read_text(encoding="utf-8-sig"))
    except UnicodeDecodeError:
        raise ValueError(f"{path} is not UTF-8 text: save it as UTF-8") from None
    except tomllib.TOMLDecodeError as error:
        advice = ". Write paths with /, or in single quotes" if "\\" in text else ""
        raise ValueError(f"{path} is not valid TOML: {error}{advice}") from None
    if not recipe:
        raise ValueError(f"{path} has no settings in it")
    _require_known_keys(recipe, "extends")
    if "budget" in recipe:  # A misspelt limit is a fault even where another budget replaces it.
        Budget.model_validate(recipe["budget"])
    return recipe


def _require_known_keys(settings: dict[str, Any], *others: str) -> None:
    if misplaced := settings.keys() & WRAPPERS:
        raise ValueError(f"{min(misplaced)} is a wrapper: write wrappers.{min(misplaced)}")
    require_known(settings, [*Settings.model_fields, *others])


def overridden(recipe: dict[str, Any], changes: dict[str, Any]) -> dict[str, Any]:
    """`recipe` with `changes`, and without those of its settings that were written for what has changed."""
    _require_known_keys(changes)
    for name in ("game", "model", "opponents", "wrappers", "budget"):
        if not isinstance(changes.get(name, {}), dict):
            raise ValueError(f"{name} must be a table, not {changes[name]!r}")
    game, old_game = changes.get("game", {}), recipe.get("game", {})
    kept, model = dict(recipe), dict(recipe.get("model", {}))
    if "budget" in changes:  # A forgotten limit would end the run early.
        kept.pop("budget", None)
    if _differs(game, old_game, "opponent"):
        kept.pop("opponents", None)
    if _replaces_reward(game, old_game):
        kept.pop("fade_shaping", None)

    own_actions = "defense_actions" if changes.get("side", recipe.get("side")) == "defense" else "actions"
    if _differs(game, old_game, own_actions):
        model = without(model, *BY_ACTION_INDEX)
        if "initial_std" in model.get("policy_kwargs", {}):
            model["policy_kwargs"] = without(model["policy_kwargs"], "initial_std")
    if changes.get("model", {}).get("policy", "MlpPolicy") not in ("MlpPolicy", model.get("policy")):
        model.pop("policy_kwargs", None)
        kept["wrappers"] = without(recipe.get("wrappers", {}), "critic_state")
    return merged({**kept, "model": model}, changes)


def _differs(changes: dict[str, Any], old: dict[str, Any], key: str) -> bool:
    return key in changes and recorded(changes[key]) != recorded(old.get(key))


def _replaces_reward(game: dict[str, Any], old_game: dict[str, Any]) -> bool:
    """A dotted key changes one weight of a table. It cannot do that to a preset, whose other terms would be lost."""
    reward, old = game.get("reward"), old_game.get("reward")
    if isinstance(reward, Edit) and isinstance(old, dict):
        return False
    if isinstance(reward, dict) and isinstance(old, str) and not {"goal", "result"} & set(reward):
        raise ValueError(f"the reward {reward} would replace all of {old!r}: give goal a weight too, even 0")
    return "reward" in game


def _layered(layers: list[dict[str, Any]]) -> dict[str, Any]:
    return functools.reduce(overridden, layers, {})


def _default_recipe(env: str, algo: Any) -> str:
    """`ENV-ALGO`. A subclass of one of our algorithms gets its parent's, and any other only the game's settings."""
    algo = imported(algo) if is_reference(algo) else algo
    names = [algo]
    if isinstance(algo, type):
        ancestors = [f"{each.__module__}:{each.__name__}" for each in algo.__mro__]
        names = [name for ancestor in ancestors for name, path in ALGORITHMS.items() if path == ancestor][:1]
    return next((f"{env}-{name}" for name in names if _is_shipped(f"{env}-{name}")), f"_{env}")


def resolve_settings(recipe: str | None, changes: dict[str, Any]) -> Settings:
    """`changes`, over `recipe`, over the default recipe of the game and algorithm unless `recipe` builds on ours.

    A real backend has settings of its own, which replace those of a recipe for the simulator. With `init`, the
    networks are those of that run.
    """
    layers = read_recipe(recipe) if recipe else [{}]
    own = _layered(layers)
    if "env" in own and changes.get("env", own["env"]) != own["env"]:
        raise ValueError(f"the recipe {recipe} is for env {own['env']}, not {changes['env']}")
    if "algo" in own and changes.get("algo") in set(ALGORITHMS) - {own["algo"]}:
        raise ValueError(f"the recipe {recipe} is for algo {own['algo']}, not {changes['algo']}")
    given = merged(own, changes)
    inherited = inherited_settings(Path(given["init"]), given) if given.get("init") else {}

    chosen = {"env": "soccer_twos", **inherited, **given}
    require_env(env := chosen["env"])
    require_algorithm(algo := chosen.get("algo", DEFAULT_ALGORITHMS[env]))
    if not layers[0]:
        layers[:1] = read_recipe(_default_recipe(env, algo))
    if _is_shipped(backend := f"_backend_{backend_of(chosen)}"):
        # A recipe that names the backend itself was written for it.
        written_for_it = [index for index, layer in enumerate(layers) if backend_of(layer) == backend_of(chosen)]
        layers.insert(min(written_for_it, default=len(layers)), _layered(read_recipe(backend)))
    return Settings(**{**_layered([*layers, inherited, changes]), "env": env, "algo": algo})


def changes_from(assigned: dict[str, Any], options: dict[str, Any]) -> dict[str, Any]:
    """What `--set`, and the options that stand for settings, change in a recipe. An option of None is not given."""
    given = {key: value for key, value in options.items() if value is not None}
    budget = {key: given.pop(key) for key in Budget.model_fields if key in given}
    game = {key: given.pop(key) for key in ("backend", *PLAYER_OPTIONS) if key in given}
    if "init" in given:
        given["init"] = os.fspath(given["init"])
    tables = {name: Edit(table) for name, table in (("budget", budget), ("game", game)) if table}
    return merged(merged(assigned, given), tables)
