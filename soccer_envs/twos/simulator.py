"""The default backend: our own simulation of a Unity scene."""

import math
from dataclasses import replace
from typing import Any

import numpy as np

from soccer_envs.compiled.jit import kernel, on_stack
from soccer_envs.compiled.pipeline import Pipeline
from soccer_envs.compiled.stages import span
from soccer_envs.core.simulation import Simulation
from soccer_envs.core.state import StateTable
from soccer_envs.twos.constants import RUNNING, TICKS_PER_DECISION
from soccer_envs.twos.dynamics import BODIES_IN_PLAY, most_contacts
from soccer_envs.twos.events import EVENTS
from soccer_envs.twos.observation import observe, shift_frames
from soccer_envs.twos.referee import kick_off, play_decision
from soccer_envs.twos.scene import Scene
from soccer_envs.twos.solver import CONTACT
from soccer_envs.twos.state import BY_PLAYER, LIMITS, MATCH, NOBODY, STATE_FORMAT
from soccer_envs.twos.state_vector import write_state

# For even and odd matches, whether a kick goes along the line of centres. With "random", each episode draws it.
KICKS = {"contact": (False, False), "centres": (True, True), "both": (False, True), "random": (False, False)}
# Matches are stepped in groups this small, so that the observations that play prefetches stay cached for `observe`.
_GROUP = 16
_EVENT_COUNT = len(EVENTS)


class Simulator(Simulation):
    state_format, limits = STATE_FORMAT, LIMITS

    def __init__(self, pipeline: Pipeline, scene: Scene, max_cycles: int, kick: str) -> None:
        super().__init__(pipeline, np.zeros(pipeline.matches, MATCH))
        self._players, self._frames_shape = len(scene.players), scene.frames_shape
        frames = (
            np.zeros((pipeline.matches, math.prod(self._frames_shape)), dtype) for dtype in (np.uint8, np.float32)
        )
        # The scene's tables, the matches, and their rays' tags and fractions.
        self._arrays = (scene.tables(), self._matches, *frames)
        self._draws_kick = kick == "random"
        self._centres = np.resize(KICKS[kick], pipeline.matches)
        self._rules = (max_cycles * TICKS_PER_DECISION, self._centres)

    def reset_matches(self, chosen: np.ndarray, streams: np.ndarray | None, obs: np.ndarray) -> None:
        self._matches["tick"][chosen != 0] = 0
        super().reset_matches(chosen, streams, obs)

    def step(self, actions: np.ndarray, obs: np.ndarray, events: np.ndarray, outcome: np.ndarray) -> None:
        self._pipeline.run(_step, self._every_match, *self._arrays, actions, events, outcome, *self._rules, obs)

    def restart(self, chosen: np.ndarray, obs: np.ndarray) -> None:
        self._pipeline.run(kick_off, chosen, *self._arrays, self._draws_kick, self._centres)
        self.observe(chosen, obs)

    def observe(self, chosen: np.ndarray, obs: np.ndarray) -> None:
        self._pipeline.run(observe, chosen, *self._arrays, obs)

    def write_state_vectors(self, states: np.ndarray) -> None:
        self._pipeline.run(write_state, self._players, self._matches, *self._rules, states)

    def state_table(self) -> StateTable:
        """The kick is part of the state only where it is drawn. Elsewhere the option decides it."""
        table, (_, _, tags, fractions) = super().state_table(), self._arrays
        columns = {
            name: column[:, : self._players] if name in BY_PLAYER else column for name, column in table.columns.items()
        }
        columns["ray_fraction"], columns["ray_tag"] = (
            each.reshape(-1, *self._frames_shape) for each in (fractions, tags)
        )
        if self._draws_kick:
            columns["kick_along_centres"] = self._centres
        return replace(table, columns=columns, limits={**LIMITS, "last_touch": (NOBODY, self._players - 1)})


@kernel
def _step(
    start: int,
    stop: int,
    every_match: Any,
    tables: Any,
    matches: Any,
    tags: Any,
    fractions: Any,
    actions: Any,
    events: Any,
    outcome: Any,
    max_ticks: int,
    centres: Any,
    obs: Any,
) -> None:
    """Play one decision of each running match. `centres` says per match whether kicks follow the line of centres."""
    scene = tables[0]
    bodies, contacts = on_stack(1, BODIES_IN_PLAY)[0], on_stack(most_contacts(scene), CONTACT)
    for first in range(start, stop, _GROUP):
        last = min(first + _GROUP, stop)
        for index in span(first, last):
            match = matches[index]
            for player in span(0, scene.players):
                for event in range(_EVENT_COUNT):
                    events[index, player, event] = 0
            outcome[index] = RUNNING
            if match.outcome == RUNNING:
                play_decision(
                    scene, match, bodies, contacts, actions[index], events[index], max_ticks, centres[index], obs[index]
                )
                shift_frames(scene, tags[index])
                shift_frames(scene, fractions[index])
                outcome[index] = match.outcome
        observe(first, last, every_match, tables, matches, tags, fractions, obs)
