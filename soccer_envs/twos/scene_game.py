"""What the games of Unity's soccer scenes share: actions, spaces, built-in players and the picture."""

from collections.abc import Collection, Mapping
from typing import TYPE_CHECKING, ClassVar

import numpy as np
from gymnasium import spaces

from soccer_envs.compiled.pipeline import Pipeline
from soccer_envs.core.checks import flag, one_of, whole_number
from soccer_envs.core.engine import Engine
from soccer_envs.core.game import Game, Script
from soccer_envs.core.trees import Tree, is_branch
from soccer_envs.twos import constants, events, scripts
from soccer_envs.twos.scene import Scene
from soccer_envs.twos.sensors import RayLayout
from soccer_envs.twos.simulator import KICKS, Simulator
from soccer_envs.twos.state import MAX_CYCLES
from soccer_envs.twos.state_vector import state_layout

if TYPE_CHECKING:
    from soccer_envs.core.canvas import Canvas

BRANCHES = (3, 3, 3)
# The branches' choices for each flat action.
_CHOICES = np.array(list(np.ndindex(BRANCHES)), np.int64)
UNITY_CYCLES = constants.UNITY_MAX_TICKS // constants.TICKS_PER_DECISION


class SceneGame(Game):
    """A subclass names the agents, and then calls `_set_scene`. Its first side is the scene's blue."""

    time_outcome = constants.OUT_OF_TIME
    event_names: tuple[str, ...] = events.EVENTS
    statistics: tuple[str, ...] = ("touch", "pass", "interception", "shot", "possession", "distance")
    overlay_names = ("rays",)
    render_fps = 10
    controls = "Up and down run, and running forward kicks. Left and right turn. A and D step sideways."
    max_cycles: int
    matches_per_30us = 16
    # Unity's name for the scene, and what the picture says of a goal by each side.
    title: ClassVar[str]
    goal_captions: ClassVar[tuple[str, str]]

    def _set_scene(
        self, scene: Scene, kick: str, flat_actions: bool, messages: int | str | None, hearing: str, max_cycles: int
    ) -> None:
        self.scene = scene
        self.symmetric = scene.blue == scene.purple
        self.state_layout = state_layout(len(self.agents))
        self.kick = one_of("kick", kick, KICKS)
        self.max_cycles = whole_number("max_cycles", max_cycles, 1, MAX_CYCLES)
        self._set_messages(messages, hearing)
        self.observation_spaces = {agent: self._observation_space(self.side_of(agent)) for agent in self.agents}
        self.flat_actions = flag("flat_actions", flat_actions)
        self.action_spaces = {agent: self._action_space() for agent in self.agents}
        self.info_spaces = {agent: spaces.Dict() for agent in self.agents}

    def ray_layout(self, side: str) -> RayLayout:
        """The rays of this side's players, and where each stands in their observations."""
        return self.scene.sides[self.sides.index(self.playing_side(side))].rays

    def sensor_sizes(self, side: str) -> tuple[int, ...]:
        return self.ray_layout(side).sensor_sizes

    def _observation_space(self, side: str) -> spaces.Space:
        return self._with_messages(spaces.Box(0, 1, (self.ray_layout(side).size,), np.float32), side)

    def _action_space(self) -> spaces.Space:
        move = spaces.Discrete(len(_CHOICES)) if self.flat_actions else spaces.MultiDiscrete(np.array(BRANCHES))
        if not self.message_size:
            return move
        return spaces.Dict(move=move, message=spaces.Box(-1, 1, (self.message_size,), np.float32))

    def open(self, pipeline: Pipeline) -> Engine:
        return self._with_channel(self._open_backend(pipeline), pipeline, _action_parts)

    def _open_backend(self, pipeline: Pipeline) -> Engine:
        return Simulator(pipeline, self.scene, self.max_cycles, self.kick)

    def choice_counts(self, side: str) -> tuple[int, ...]:
        return BRANCHES

    def compose_actions(
        self, side: str, choices: np.ndarray, params: np.ndarray, message: np.ndarray | None = None
    ) -> Tree:
        moves = np.ravel_multi_index(tuple(choices.T), BRANCHES) if self.flat_actions else choices
        if not self.message_size:
            return moves
        silence = np.zeros((len(choices), self.message_size), np.float32)
        return {"move": moves, "message": silence if message is None else message}

    def split_actions(self, side: str, actions: Tree) -> tuple[np.ndarray, np.ndarray, np.ndarray | None]:
        moves, message = (actions["move"], actions.get("message")) if is_branch(actions) else (actions, None)
        return _CHOICES[moves] if moves.ndim == 1 else moves, np.zeros((len(moves), 0), np.float32), message

    def engine_actions(self, actions: Tree) -> Tree:
        if not self.flat_actions:
            return actions
        if self.message_size:
            return {**actions, "move": _CHOICES.take(actions["move"], axis=0)}
        return _CHOICES.take(actions, axis=0)

    def converted_actions(self, side: str, actions: Tree) -> Tree:
        moves = actions.get("move") if is_branch(actions) else actions
        if not isinstance(moves, np.ndarray) or moves.dtype.kind not in "iu" or (moves < 0).any():
            return actions
        counts = {(): len(_CHOICES), (len(BRANCHES),): BRANCHES}.get(moves.shape[1:])
        is_valid = moves.ndim and counts and (moves < counts).all()
        return self.compose_actions(side, *self.split_actions(side, actions)) if is_valid else actions

    def scripts(self, side: str) -> Mapping[str, Script]:
        return {"still": scripts.still, "scripted": scripts.Scripted(self.ray_layout(side))}

    def steer(self, side: str, keys: Collection[str], obs: Tree) -> Tree:
        branches = (("up", "down"), ("d", "a"), ("left", "right"))
        choices = np.array([[1 if first in keys else 2 if second in keys else 0 for first, second in branches]])
        return self.compose_actions(side, choices, np.zeros((1, 0)))

    def draw(self, state: Mapping[str, np.ndarray], tally: np.ndarray) -> Canvas:
        from soccer_envs.twos import rendering  # Here, because it loads pygame.

        canvas = rendering.draw(self.scene, state, self.overlays, self.highlighted)
        if state["outcome"]:
            canvas.caption((*self.goal_captions, "Time")[int(state["outcome"]) - 1])
        blue, purple = map(str.capitalize, self.sides)
        score = f"{blue}  {tally[constants.BLUE_SCORED]} : {tally[constants.PURPLE_SCORED]}  {purple}"
        canvas.banner(score, f"{state['tick'] * constants.TICK:.1f} s", self.title)
        return canvas


def _action_parts(actions: Tree) -> tuple[Tree, np.ndarray, np.ndarray]:
    return actions["move"], actions["message"], np.zeros(actions["message"].shape[1], np.int64)
