"""The true state of a SoccerTwos match, as each player would like to know it. Only a critic is ever shown this.

Rays hide most of what decides a match, such as the ball's speed. A critic that knows it can tell a good move
from luck at once, which takes most of the noise out of the advantages.
"""

import contextlib
import math
from collections.abc import Mapping
from typing import Any

import numba
import numpy as np
from gymnasium import spaces
from stable_baselines3.common.vec_env import VecEnv
from stable_baselines3.common.vec_env.base_vec_env import VecEnvStepReturn

from baselines.training.actors import Actor
from baselines.wrappers.base import PolicyWrapper

_PER_PLAYER = 11
OVERVIEW_SIZE = 4 * _PER_PLAYER + 4


class CriticState(PolicyWrapper):
    """Ends each observation with the true state, and tells the policy to show that to its critic only."""

    def __init__(self, venv: VecEnv) -> None:
        self._seats = venv.get_attr("seats", 0)[0]
        if self._seats.batch.game.id != "soccer/soccer_twos-v0":
            raise ValueError("CriticState is for SoccerTwos only")
        width = spaces.flatdim(venv.observation_space) + OVERVIEW_SIZE
        super().__init__(venv, spaces.Box(-np.inf, np.inf, (width,), np.float32))

    def policy_kwargs(self) -> dict[str, Any]:
        return {"critic_inputs": OVERVIEW_SIZE}

    def wrap_actor(self, actor: Actor) -> Actor:
        return actor

    def _with_state(self, obs: Any) -> np.ndarray:
        seats = self._seats
        self._states = overview(seats.batch.get_state())[seats.matches, seats.columns]
        rows = np.empty((self.num_envs, obs.shape[1] + OVERVIEW_SIZE), np.float32)
        return np.concatenate([obs, self._states], axis=1, out=rows)

    def reset(self) -> np.ndarray:
        return self._with_state(self.venv.reset())

    def step_wait(self) -> VecEnvStepReturn:
        obs, rewards, dones, infos = self.venv.step_wait()
        # The last state of a match is gone once it has restarted, so the one before it stands in.
        for slot in dones.nonzero()[0].tolist():
            last = infos[slot]["terminal_observation"]
            infos[slot]["terminal_observation"] = np.concatenate([last, self._states[slot]])
        return self._with_state(obs), rewards, dones, infos


def overview(state: Mapping[str, np.ndarray]) -> np.ndarray:
    """(matches, players, OVERVIEW_SIZE): the player, its teammate, the opponents from the nearer to the ball, the ball.

    The pitch is turned so that the player attacks +x, and mirrored so that the ball has z ≥ 0.
    """
    vectors = state["pos"], state["vel"], state["ball_pos"], state["ball_vel"] + state["pending_kick"]
    rows = np.empty((*state["yaw"].shape, OVERVIEW_SIZE), np.float32)
    pos, vel, ball, ball_vel = (each.view(complex)[..., 0] for each in vectors)
    _describe(pos, vel, ball, ball_vel, state["yaw"], rows)
    return rows


@numba.njit(error_model="numpy", fastmath=True)
def _describe(pos: Any, vel: Any, ball: Any, ball_vel: Any, yaw: Any, rows: Any) -> None:
    """Vectors are complex numbers. The divisors bring them to a spread of about one."""
    vectors, distance = np.empty((4, 5), np.complex128), np.empty(4)
    for match in range(len(rows)):
        for player in range(4):
            heading, to_ball = (
                complex(math.sin(yaw[match, player]), math.cos(yaw[match, player])),
                ball[match] - pos[match, player],
            )
            distance[player] = math.sqrt(to_ball.real**2 + to_ball.imag**2)
            # Three in the pitch's frame, and two in the player's own.
            vectors[player, 0], vectors[player, 1], vectors[player, 2] = (
                pos[match, player] * (1 / 7),
                vel[match, player] * (1 / 12),
                heading,
            )
            vectors[player, 3] = to_ball * heading.conjugate() * (2 / (distance[player] + 2))
            vectors[player, 4] = (ball_vel[match] - vel[match, player]) * heading.conjugate() * (1 / 15)
        for player in range(4):
            attack, first = (1, 2) if player < 2 else (-1, 0)
            mirror = -1 if attack * ball[match].imag < 0 else 1
            nearer = first + (distance[first + 1] < distance[first])
            for rank, other in enumerate((player, player ^ 1, nearer, nearer ^ 1)):
                for index in range(5):
                    turn, at = attack if index < 3 else 1, rank * _PER_PLAYER + 2 * index
                    rows[match, player, at] = turn * vectors[other, index].real
                    rows[match, player, at + 1] = turn * mirror * vectors[other, index].imag
                rows[match, player, (rank + 1) * _PER_PLAYER - 1] = distance[other] / 5 - 1
            for index, vector in enumerate((ball[match] * (attack / 6), ball_vel[match] * (attack / 10))):
                rows[match, player, 4 * _PER_PLAYER + 2 * index] = vector.real
                rows[match, player, 4 * _PER_PLAYER + 2 * index + 1] = mirror * vector.imag


with contextlib.suppress(RuntimeError):  # No folder is writable.
    _describe.enable_caching()
