"""A scene's true state as a player faces it, for a critic that values that player's actions.

Actions are left and right of the player, and `EncodeRays` swaps the two in half of all views. `CriticState` mirrors by
another rule, which serves V, and would leave Q to guess which way a turn goes.
"""

import numpy as np
from stable_baselines3.common.vec_env import VecEnv

from baselines.wrappers.critic_state import CriticState, egocentric_state, egocentric_vectors
from soccer_envs.twos import GOAL_FLOOR


class CriticView(CriticState):
    """As `CriticState`, but mirrored whenever the player's view is, and with more in the player's own frame."""

    def __init__(self, venv: VecEnv) -> None:
        super().__init__(venv)
        if not self._is_egocentric:
            raise ValueError(f"critic_view is for Unity's scenes: in {self._seats.game.id}, use critic_state")

    @property
    def critic_inputs(self) -> int:
        # Six vectors, and one to each other player.
        return super().critic_inputs + 2 * (5 + len(self._seats.game.agents))

    def _columns(self, states: np.ndarray, matches: np.ndarray, players: np.ndarray, are_newest: bool) -> np.ndarray:
        game = self._seats.game
        mirrored = np.zeros((len(states), len(game.agents)), bool)
        # No action follows an episode's last observation, and its value is the same in a mirror.
        mirrored[matches, players] = are_newest and getattr(self.venv, "mirrored", False)
        rows = egocentric_state(game, states, mirrored)[matches, players]
        pos, vel, heading, ball, ball_vel = egocentric_vectors(rows)
        own = pos[:, 0]
        vectors = [vel[:, 0] / 6, ball_vel / 10, _bounded(GOAL_FLOOR - own, 4), _bounded(-GOAL_FLOOR - own, 4)]
        vectors += [_bounded(GOAL_FLOOR - ball, 4), _bounded(ball - own, 0.5), *_bounded(pos[:, 1:].T - own, 3)]
        in_own_frame = np.stack(vectors, 1) * heading[:, :1].conj()
        return np.hstack([rows, in_own_frame.real, in_own_frame.imag])


def _bounded(vectors: np.ndarray, distance: float) -> np.ndarray:
    """In the same directions, with lengths that are 1 at `distance` and never reach 2."""
    return 2 * vectors / (abs(vectors) + distance)
