"""From TOML recipes, and the changes that a user makes to them, to the settings of a run."""

import functools
import itertools
import tomllib
from pathlib import Path
from typing import Any, NamedTuple

from baselines.common.keywords import keywords_of, own_parameters
from baselines.training.changes import overridden, require_known_keys
from baselines.training.compatibility import NETWORK_SETTINGS, inherited_settings
from baselines.training.names import ALGORITHMS, CRITIC_WRAPPERS, DEFAULT_ALGORITHMS, game_of
from baselines.training.references import imported, is_reference
from baselines.training.settings import Budget, Settings, backend_of, require_algorithm, require_env
from baselines.training.tables import merged, parse_toml, without

RECIPES = Path(__file__).parent.parent / "recipes"
MAX_RECIPE_DEPTH = 8


def recipe_names() -> list[str]:
    return sorted(path.stem for path in RECIPES.glob("*.toml") if not path.stem.startswith("_"))


def _is_shipped(name: str) -> bool:
    return Path(name).name == name and (RECIPES / f"{name}.toml").is_file()


class RecipeChain(NamedTuple):
    """A recipe after those that it extends: first any of ours, and then the user's files."""

    shipped: list[dict[str, Any]]
    own: list[dict[str, Any]]


def read_recipe(name: str, beside: Path = Path(), depth: int = 0) -> RecipeChain:
    """A recipe of ours by name, or a file."""
    path = RECIPES / f"{name}.toml" if _is_shipped(name) else beside / Path(name).expanduser()
    if not path.is_file():
        raise ValueError(f"no recipe {name!r}: it is neither a file nor one of {', '.join(recipe_names())}")
    if depth > MAX_RECIPE_DEPTH:
        raise ValueError(f"{path} extends itself, or more than {MAX_RECIPE_DEPTH} other recipes")
    recipe = _parse_recipe(path)
    layers = (
        read_recipe(str(recipe.pop("extends")), path.parent, depth + 1) if "extends" in recipe else RecipeChain([], [])
    )
    (layers.shipped if _is_shipped(name) else layers.own).append(recipe)
    return layers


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
    require_known_keys(recipe, "extends")
    if "budget" in recipe:  # A misspelt limit is a fault even where another budget replaces it.
        Budget.model_validate(recipe["budget"])
    return recipe


def _layered(layers: list[dict[str, Any]]) -> dict[str, Any]:
    return functools.reduce(overridden, layers, {})


def _default_recipe(env: str, algo: Any) -> dict[str, Any]:
    """`ENV-ALGO`, or for a task that has none, its game's.

    A subclass of one of our algorithms gets its parent's recipe, and any other class only the game's settings.
    """
    algo = imported(algo) if is_reference(algo) else algo
    ours, own_classes = algo, []
    if isinstance(algo, type):
        names = {path: name for name, path in reversed(ALGORITHMS.items())}
        ancestors = {each: names.get(f"{each.__module__}:{each.__name__}") for each in algo.__mro__}
        ours = next(filter(None, ancestors.values()), None)
        own_classes = list(itertools.takewhile(lambda each: not ancestors[each], ancestors))
    name = next(filter(_is_shipped, [f"{env}-{ours}", f"{game_of(env)}-{ours}", f"_{game_of(env)}"]))
    recipe = _layered(read_recipe(name).shipped)
    return _for_subclass(recipe, own_classes) if ours and own_classes else recipe


def _for_subclass(recipe: dict[str, Any], own_classes: list[type]) -> dict[str, Any]:
    """Without the keywords that a user's classes do not take, or have defaults of their own for."""
    known = keywords_of(own_classes[0])
    named = {parameter.name for each in own_classes for parameter in own_parameters(each)}
    model = {key: value for key, value in recipe["model"].items() if key in known - named}
    wrappers = recipe.get("wrappers", {})
    return {
        **recipe,
        "model": model,
        "wrappers": wrappers if "policy_kwargs" in known else without(wrappers, *CRITIC_WRAPPERS),
    }


def resolve_settings(recipe: str | None, changes: dict[str, Any]) -> Settings:
    """`changes`, over `recipe`, over the default recipe of the env and algorithm unless `recipe` builds on ours.

    A real backend has settings of its own, which replace those of a recipe for the simulator. With `init`, the
    networks are those of that run.
    """
    shipped, own = read_recipe(recipe) if recipe else RecipeChain([], [])
    written = _layered([*shipped, *own])
    given = merged(written, changes)
    inherited = inherited_settings(Path(given["init"]), given) if given.get("init") else {}
    chosen = {"env": "soccer_twos", **inherited, **given}
    env = chosen["env"]
    require_env(env)
    algo = chosen.get("algo", DEFAULT_ALGORITHMS[env])
    require_algorithm(algo)
    # One of our recipes for a game serves its tasks too.
    if written.get("env", env) not in (env, game_of(env)) or _layered(own).get("env", env) != env:
        raise ValueError(f"the recipe {recipe} is for env {written['env']}, not {env}")
    if written.get("algo", algo) != algo and algo in ALGORITHMS:
        raise ValueError(f"the recipe {recipe} is for algo {written['algo']}, not {algo}")

    base = _layered([*(shipped or [_default_recipe(env, algo)]), {"env": env}])
    if inherited and shipped:  # What a named recipe says holds, and is refused later if the weights do not fit it.
        base = merged(without(inherited, "game", "side"), base)
    elif inherited:
        base |= {"model": without(base["model"], *NETWORK_SETTINGS), "wrappers": {}}
        base = overridden(base, without(inherited, "env"))
    layers = [base, *own]
    if _is_shipped(backend := f"_backend_{backend_of(chosen)}"):
        # A recipe that names the backend itself was written for it.
        written_for_it = [index for index, layer in enumerate(layers) if backend_of(layer) == backend_of(chosen)]
        layers.insert(min(written_for_it, default=len(layers)), _layered(read_recipe(backend).shipped))
    return Settings(**{**_layered([*layers, changes]), "env": env, "algo": algo})
