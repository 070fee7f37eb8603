"""Laying changes over settings, and dropping the settings that they outdate."""

import os
from typing import Any

from baselines.common.options import require_known
from baselines.training.compatibility import BY_ACTION_INDEX
from baselines.training.names import CRITIC_WRAPPERS, WRAPPERS
from baselines.training.references import recorded
from baselines.training.settings import BOTH, PLAYER_OPTIONS, Budget, Settings, short_name
from baselines.training.tables import Edit, merged, without
from soccer_envs import TASKS


def changes_from(assigned: dict[str, Any], options: dict[str, Any]) -> dict[str, Any]:
    """What `--set`, and the options that stand for settings, change in a recipe. An option of None is not given."""
    given = {key: value for key, value in options.items() if value is not None}
    budget = {key: given.pop(key) for key in Budget.model_fields if key in given}
    game = {key: given.pop(key) for key in ("backend", *PLAYER_OPTIONS) if key in given}
    if "init" in given:
        given["init"] = os.fspath(given["init"])
    tables = {name: Edit(table) for name, table in (("budget", budget), ("game", game)) if table}
    return merged(merged(assigned, given), tables)


def require_known_keys(settings: dict[str, Any], *others: str) -> None:
    if misplaced := settings.keys() & WRAPPERS:
        raise ValueError(f"{min(misplaced)} is a wrapper: write wrappers.{min(misplaced)}")
    require_known(settings, [*Settings.model_fields, *others])


def overridden(recipe: dict[str, Any], changes: dict[str, Any]) -> dict[str, Any]:
    """`recipe` with `changes`, and without those of its settings that were written for what has changed."""
    require_known_keys(changes)
    for name in ("game", "model", "opponents", "wrappers", "budget"):
        if not isinstance(changes.get(name, {}), dict):
            raise ValueError(f"{name} must be a table, not {changes[name]!r}")
    if _differs(changes, recipe, "env") and changes["env"] in TASKS:
        recipe = _for_task(recipe, changes["env"])
    game, old_game = changes.get("game", {}), recipe.get("game", {})
    own_actions = "defense_actions" if changes.get("side", recipe.get("side")) == "defense" else "actions"
    kept = _for_other_actions(recipe) if _differs(game, old_game, own_actions) else dict(recipe)
    model = dict(kept.get("model", {}))
    if "budget" in changes:  # A forgotten limit would end the run early.
        kept.pop("budget", None)
    if _differs(game, old_game, "opponent"):
        kept.pop("opponents", None)
        if kept.get("side") == BOTH:
            del kept["side"]
    if _replaces_reward(game, old_game):
        kept.pop("fade_shaping", None)

    new_policy = changes.get("model", {}).get("policy")
    if new_policy and short_name(new_policy) != short_name(model.get("policy", "MlpPolicy")):
        model.pop("policy_kwargs", None)
        kept["wrappers"] = without(recipe.get("wrappers", {}), *CRITIC_WRAPPERS)
    return merged({**kept, "model": model}, changes)


def _for_task(recipe: dict[str, Any], name: str) -> dict[str, Any]:
    """How a recipe learns, without what it plays: the task has its own options, reward, opponents and budget."""
    task, game = TASKS[name], recipe.get("game", {})
    if task.options.get("actions", "low") != game.get("actions", "low"):
        recipe = _for_other_actions(recipe)
    # Keep the options that only change the form of actions and observations, which the algorithm may need.
    form = {key: game[key] for key in ("flat_actions", "messages") if key in game}
    return {**without(recipe, "opponents", "fade_shaping", "side"), "game": form, "budget": {"steps": task.steps}}


def _for_other_actions(recipe: dict[str, Any]) -> dict[str, Any]:
    model = without(recipe.get("model", {}), *BY_ACTION_INDEX)
    if "initial_std" in model.get("policy_kwargs", {}):
        model["policy_kwargs"] = without(model["policy_kwargs"], "initial_std")
    # Actions with parameters have no logits to sharpen.
    return {**without(recipe, "sharpen"), "model": model}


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
