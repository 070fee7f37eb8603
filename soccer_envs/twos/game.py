"""SoccerTwos: its options, spaces and built-in players."""

from collections.abc import Collection, Mapping, Sequence
from typing import TYPE_CHECKING

import numpy as np
from gymnasium import spaces

from soccer_envs.checks import one_of, whole_number
from soccer_envs.engine import Engine
from soccer_envs.game import Game, Script
from soccer_envs.rewards import Reward
from soccer_envs.twos import constants, events, scripts
from soccer_envs.twos.simulator import Simulator
from soccer_envs.twos.state import MAX_CYCLES

if TYPE_CHECKING:
    from soccer_envs.canvas import Canvas

BRANCHES = (3, 3, 3)


class SoccerTwos(Game):
    id = "soccer/soccer_twos-v0"
    outcomes = ("running", "blue", "purple", "time")
    time_outcome = constants.OUT_OF_TIME
    wins = {"blue": (constants.BLUE_SCORED,), "purple": (constants.PURPLE_SCORED,)}
    event_names = events.EVENTS
    statistics = ("touch", "pass", "interception", "shot", "possession", "distance")
    reward_presets = events.REWARD_PRESETS
    overlay_names = ("rays",)
    render_fps = 10
    controls = "Up and down run, and running forward kicks. Left and right turn. A and D step sideways."
    matches_per_thread = 128
    symmetric = True

    def __init__(
        self,
        *,
        reward: Reward = "sparse",
        kick: str = "contact",
        max_cycles: int = constants.UNITY_MAX_TICKS // constants.TICKS_PER_DECISION,
        render_mode: str | None = None,
        overlays: Sequence[str] = (),
    ) -> None:
        teams = {"blue": ["blue_0", "blue_1"], "purple": ["purple_0", "purple_1"]}
        super().__init__(teams, reward, render_mode, overlays)
        self.kick = one_of("kick", kick, ("contact", "centres"))
        self.max_cycles = whole_number("max_cycles", max_cycles, 1, MAX_CYCLES)
        self.observation_spaces = {
            agent: spaces.Box(0, 1, (constants.OBSERVATION_SIZE,), np.float32) for agent in self.agents
        }
        self.action_spaces = {agent: spaces.MultiDiscrete(np.array(BRANCHES)) for agent in self.agents}
        self.info_spaces = {agent: spaces.Dict() for agent in self.agents}

    def open(self, num_envs: int, threads: int) -> Engine:
        return Simulator(num_envs, threads, self.max_cycles, self.kick)

    def choice_counts(self, side: str) -> tuple[int, ...]:
        return BRANCHES

    def compose_actions(self, side: str, choices: np.ndarray, params: np.ndarray) -> np.ndarray:
        return choices

    def scripts(self, side: str) -> Mapping[str, Script]:
        return {"still": scripts.still, "scripted": scripts.scripted}

    def steer(self, side: str, keys: Collection[str], obs: np.ndarray) -> np.ndarray:
        branches = (("up", "down"), ("d", "a"), ("left", "right"))
        return np.array([[1 if first in keys else 2 if second in keys else 0 for first, second in branches]])

    def draw(self, state: Mapping[str, np.ndarray], tally: np.ndarray) -> "Canvas":
        from soccer_envs.twos import rendering  # Here, because it loads pygame.

        return rendering.draw(state, tally, self.overlays)
