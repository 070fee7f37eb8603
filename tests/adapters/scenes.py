"""What the tests of all adapters share."""

import numpy as np

from soccer_envs import TASKS, make_game

TEAM_TASK = TASKS["hfo_2v2"].id
GOAL, TIME = (make_game(TEAM_TASK).outcomes.index(name) for name in ("goal", "time"))


def goal_or_time_out(rng, count):
    """Starts of HFO that end within a few steps, whatever the players do: in a goal, or with the ball left alone."""
    scores = rng.random((count, 1)) < 0.5
    return {
        "ball_pos": np.where(scores, [48.0, 5.0], [20.0, 30.0]),
        "ball_vel": np.where(scores, [2.5, 0.0], [0.0, 0.0]),
        "untouched": np.where(scores[:, 0], 0, rng.integers(94, 98, count)),
    }
