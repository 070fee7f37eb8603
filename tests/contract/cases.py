"""The games and options that every test of the contract runs over."""

import numpy as np
import pytest
from gymnasium import spaces

from soccer_envs.core.trees import put, tree_map, unpadding_slices

TWOS, STRIKERS, HFO = "soccer/soccer_twos-v0", "soccer/strikers_vs_goalie-v0", "soccer/hfo-v0"
CASES = {
    "twos": (TWOS, {}),
    "twos-flat": (TWOS, {"flat_actions": True, "kick": "random"}),
    "twos-messages": (TWOS, {"messages": 2}),
    "twos-1v1": (TWOS, {"team_size": 1, "sensors": "front"}),
    "twos-3v3": (TWOS, {"team_size": 3, "sensors": {"front": {"rays": 5, "frames": 4}, "back": {"frames": 1}}}),
    "twos-2v1": (TWOS, {"team_size": (2, 1)}),
    "strikers": (STRIKERS, {}),
    "hfo": (HFO, {}),
    "hfo-uneven": (
        HFO,
        {"offense_agents": 3, "defense_agents": 2, "features": "high", "messages": 3, "hearing": "hfo"},
    ),
    "hfo-npcs": (HFO, {"offense_npcs": 1, "defense_npcs": 2, "actions": "high", "flat_actions": True}),
    "hfo-flat": (
        HFO,
        {
            "defense_agents": 1,
            "flat_actions": True,
            "messages": "observation",
            "blind": "offense_0",
            "immobile": "offense_1",
        },
    ),
    "hfo-cone": (
        HFO,
        {
            "defense_agents": 1,
            "defense_npcs": 1,
            "features": "high",
            "actions": "high",
            "messages": 2,
            "fullstate": False,
        },
    ),
}
every_case = pytest.mark.parametrize(("env_id", "options"), CASES.values(), ids=CASES)
both_games = pytest.mark.parametrize("env_id", [TWOS, HFO])


def random_actions(batch, rng):
    def draw(space):
        shape = (batch.num_envs, *space.shape)
        if isinstance(space, spaces.Box):
            return rng.uniform(-1, 1, shape)
        return rng.integers(0, space.n if isinstance(space, spaces.Discrete) else space.nvec, shape)

    actions = batch.zero_actions()
    for column, space in enumerate(batch.game.action_spaces.values()):
        put(actions, (slice(None), column), unpadding_slices(space), tree_map(draw, space))
    return actions


def action_script(batch, steps, seed=0):
    rng = np.random.default_rng(seed)
    return [random_actions(batch, rng) for _ in range(steps)]


def leaves(tree):
    if isinstance(tree, dict):
        return [leaf for key in sorted(tree) for leaf in leaves(tree[key])]
    if isinstance(tree, list | tuple):
        return [leaf for each in tree for leaf in leaves(each)]
    return [np.asarray(tree)]


def same(a, b):
    return all(np.array_equal(x, y) for x, y in zip(leaves(a), leaves(b), strict=True))


def rows(tree, index):
    return tree_map(lambda leaf: leaf[index], tree)
