"""The label that marks an ONNX file as a policy of ours, and says what it can play."""

import json

from soccer_envs.core.game import Game

METADATA_KEY = "soccer_envs"
POLICY_FORMAT = 1


def policy_metadata(game: Game, side: str, stochastic: bool, masked: bool = False) -> dict[str, str]:
    """The ONNX metadata for a network from `observation` to `scores` and, if the game has any, `params`.

    The scores of a stochastic policy are logits. Any other plays its best score. A `masked` one chooses only among
    the kinds that apply, with or without `mask=`.
    """
    label = {"format": POLICY_FORMAT, "game": game.id, "stochastic": stochastic, "masked": masked}
    return {METADATA_KEY: json.dumps({**label, "interface": game.policy_interface(side)})}
