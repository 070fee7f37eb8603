"""The true state of a match, after each observation. Only a critic or a mixer is ever shown this.

Observations hide much of what decides a match, such as the ball's speed. A critic that knows it can tell a good move
from luck at once, which takes most of the noise out of the advantages.
"""

import math
from typing import Any

import numpy as np
from stable_baselines3.common.vec_env import VecEnv

from baselines.common.actors import Actor
from baselines.wrappers.base import FeatureWrapper, feature_width, seats_of
from soccer_envs import Game
from soccer_envs.compiled import kernel
from soccer_envs.twos import SceneGame

_PER_PLAYER = 11
_POS_UNIT, _VEL_UNIT, _BALL_UNIT, _BALL_VEL_UNIT = 7, 12, 6, 10


class CriticState(FeatureWrapper):
    """Ends the features with the true state, and tells the policy to show that to its critic only.

    The state is the env's `state()`. In Unity's scenes, where either side may learn, it is `egocentric_state`.
    """

    def __init__(self, venv: VecEnv) -> None:
        self._seats = seats_of(venv, type(self).__name__)
        self._seats.batch.keep_final_state()
        self._is_egocentric = isinstance(self._seats.game, SceneGame)
        super().__init__(venv, feature_width(venv) + self.critic_inputs)

    @property
    def critic_inputs(self) -> int:
        game = self._seats.game
        return _PER_PLAYER * len(game.agents) + 4 if self._is_egocentric else game.state_layout.size

    def policy_kwargs(self) -> dict[str, Any]:
        return {"critic_inputs": self.critic_inputs}

    def wrap_actor(self, actor: Actor) -> Actor:
        return actor

    def changed(self, rows: np.ndarray, finished: np.ndarray | None) -> np.ndarray:
        seats = self._seats
        if finished is None:
            states, matches, players = seats.batch.state(), seats.matches, seats.columns
        else:
            states = seats.batch.final_state()[seats.matches[finished]]
            matches, players = np.arange(len(finished)), seats.columns[finished]
        columns = self._columns(states, matches, players, are_newest=finished is None)
        return np.concatenate([rows, columns], axis=1, dtype=np.float32)

    def _columns(self, states: np.ndarray, matches: np.ndarray, players: np.ndarray, are_newest: bool) -> np.ndarray:
        """What the critic is shown, for these players of these rows of `states`."""
        return egocentric_state(self._seats.game, states)[matches, players] if self._is_egocentric else states[matches]


def egocentric_state(game: Game, states: np.ndarray, mirrored: np.ndarray | None = None) -> np.ndarray:
    """From a scene's `batch.state()` to (matches, players, floats).

    A row has the player, its teammates and then its opponents from the nearest to the ball, and the ball. The pitch
    is turned so that the player attacks +x, and mirrored where `mirrored` (matches, players) says: by default,
    so that the ball has z ≥ 0.
    """
    layout = game.state_layout
    parts = layout.split(states.astype(np.float64))
    names = "pos", "vel", "heading", "ball_pos", "ball_vel"
    pos, vel, heading, ball, ball_vel = (
        (parts[name] * layout.parts[name].unit).view(complex)[..., 0] for name in names
    )
    players, first_purple = len(game.agents), len(game.teams[game.sides[0]])
    if mirrored is None:
        mirrored = np.outer(ball.imag, np.where(np.arange(players) < first_purple, 1, -1)) < 0
    rows = np.empty((*pos.shape, _PER_PLAYER * players + 4), np.float32)
    scratch = np.empty((players, 5), complex), np.empty(players), np.empty(players, np.int64)
    _describe(first_purple, pos, vel, heading, ball, ball_vel, mirrored, scratch, rows)
    return rows


def egocentric_vectors(rows: np.ndarray) -> tuple[np.ndarray, ...]:
    """From rows of `egocentric_state`, as complex numbers: the players' positions, velocities and headings, and the
    ball's position and velocity."""
    of_players = rows[:, :-4].reshape(len(rows), -1, _PER_PLAYER)
    pos, vel, heading = (of_players[..., at] + 1j * of_players[..., at + 1] for at in (0, 2, 4))
    ball, ball_vel = (rows[:, at] + 1j * rows[:, at + 1] for at in (-4, -2))
    return _POS_UNIT * pos, _VEL_UNIT * vel, heading, _BALL_UNIT * ball, _BALL_VEL_UNIT * ball_vel


@kernel
def _describe(
    first_purple: int,
    pos: Any,
    vel: Any,
    headings: Any,
    ball: Any,
    ball_vel: Any,
    mirrored: Any,
    scratch: Any,
    rows: Any,
) -> None:
    """Vectors are complex numbers. The divisors bring them to a spread of about one.

    `scratch` has room for the vectors of one match's players, their distances to the ball, and their ranks by that.
    """
    (vectors, distance, ranks), players = scratch, pos.shape[1]
    for match in range(len(rows)):
        for player in range(players):
            heading, to_ball = headings[match, player], ball[match] - pos[match, player]
            distance[player] = math.sqrt(to_ball.real**2 + to_ball.imag**2)
            # Three in the pitch's frame, and two in the player's own.
            vectors[player, 0] = pos[match, player] * (1 / _POS_UNIT)
            vectors[player, 1] = vel[match, player] * (1 / _VEL_UNIT)
            vectors[player, 2] = heading
            vectors[player, 3] = to_ball * heading.conjugate() * (2 / (distance[player] + 2))
            vectors[player, 4] = (ball_vel[match] - vel[match, player]) * heading.conjugate() * (1 / 15)
        for player in range(players):
            ranks[player] = 0
            for other in range(first_purple) if player < first_purple else range(first_purple, players):
                ranks[player] += (distance[other], other) < (distance[player], player)
        for player in range(players):
            attack, team_size = (1, first_purple) if player < first_purple else (-1, players - first_purple)
            mirror, row = -1 if mirrored[match, player] else 1, rows[match, player]
            for other in range(players):
                if (other < first_purple) != (player < first_purple):
                    first = (team_size + ranks[other]) * _PER_PLAYER
                else:
                    first = (other != player) * (ranks[other] + (ranks[other] < ranks[player])) * _PER_PLAYER
                for index in range(5):
                    turn = attack if index < 3 else 1
                    row[first + 2 * index] = turn * vectors[other, index].real
                    row[first + 2 * index + 1] = turn * mirror * vectors[other, index].imag
                row[first + _PER_PLAYER - 1] = distance[other] / 5 - 1
            of_ball = ball[match] * (attack / _BALL_UNIT), ball_vel[match] * (attack / _BALL_VEL_UNIT)
            for index, vector in enumerate(of_ball):
                row[players * _PER_PLAYER + 2 * index] = vector.real
                row[players * _PER_PLAYER + 2 * index + 1] = mirror * vector.imag
