"""A batch whose matches are the fields of one or more Unity processes."""

from collections.abc import Iterable
from pathlib import Path

import numpy as np

from soccer_envs.bridges.engine import RealEngine
from soccer_envs.core.engine import EngineError
from soccer_envs.twos import constants as c
from soccer_envs.twos.bridge import protocol
from soccer_envs.twos.bridge.link import Link
from soccer_envs.twos.bridge.scene import OBSERVATION_SIZE, PLAYERS, TEAM_SIZE, Scene
from soccer_envs.twos.events import GOAL, RESULT


class UnityEngine(RealEngine):
    """`executable` is a build, or None for the editor. `timeout` is the seconds allowed for each message."""

    name, max_matches = "Unity", 256

    def __init__(self, num_envs: int, executable: Path | None, timeout: float) -> None:
        super().__init__(num_envs)
        protocol.message_class()  # Refuses now if the extra is not installed.
        self._executable, self._timeout = executable, timeout
        self._links: list[Link] = []
        self._scenes: list[Scene] = []
        self._obs = np.zeros((num_envs, PLAYERS, OBSERVATION_SIZE), np.float32)

    def reset(self, streams: np.ndarray | None, obs: np.ndarray) -> None:
        """Unity's reset moves no body in this scene, so a build starts again. The editor can only play on."""
        if streams is not None:
            self._rng = np.random.default_rng(streams)
        has_stopped = any(link.has_stopped for link in self._links)
        if self._executable and (streams is not None or self._mid_episode.any() or has_stopped):
            self.close()
        with self._closing_on_failure():
            while (fields := sum(scene.num_fields for scene in self._scenes)) < len(obs):
                if fields and not self._executable:
                    raise ValueError(f"num_envs is {len(obs)}, but the editor's scene has {fields} fields")
                self._links.append(Link(self._executable))
                self._scenes.append(Scene(self._links[-1], int(self._rng.integers(2**31)), self._timeout))
        self._mid_episode[:] = False
        self.restart(np.ones(len(obs), np.int64), obs)

    def step(self, actions: np.ndarray, obs: np.ndarray, events: np.ndarray, outcome: np.ndarray) -> None:
        with self._closing_on_failure():
            if not self._scenes:
                raise EngineError("Unity is not running")
            self._play_decision(actions)
        running = ~self._finished
        rewards = self._per_match(scene.rewards for scene in self._scenes)
        ended = self._per_match(scene.ended for scene in self._scenes) & running
        timed_out = self._per_match(scene.timed_out for scene in self._scenes)
        scorer = np.where(rewards[:, 0] > rewards[:, -1], c.BLUE_SCORED, c.PURPLE_SCORED)
        outcome[...] = np.where(ended, np.where(timed_out, c.OUT_OF_TIME, scorer), c.RUNNING)
        blue_result = (outcome == c.BLUE_SCORED).astype(int) - (outcome == c.PURPLE_SCORED)
        events[..., GOAL] = rewards * running[:, None]
        events[..., RESULT] = blue_result[:, None] * np.repeat([1, -1], TEAM_SIZE)
        self._obs[running] = self._per_match(scene.obs for scene in self._scenes)[running]
        self._obs[ended] = self._per_match(scene.final_obs for scene in self._scenes)[ended]
        self._finished |= ended
        self._mid_episode = running & ~ended
        obs[...] = self._obs

    def _play_decision(self, actions: np.ndarray) -> None:
        """Step every field. Players stand still on spare fields, and in matches that wait for their restart."""
        scene_ends = np.cumsum([scene.num_fields for scene in self._scenes])
        field_actions = np.zeros((scene_ends[-1], *actions.shape[1:]), np.int64)
        field_actions[: len(actions)] = np.where(self._finished[:, None, None], 0, actions)
        for scene, scene_actions in zip(self._scenes, np.split(field_actions, scene_ends[:-1]), strict=True):
            scene.send(scene_actions)
        for scene in self._scenes:
            scene.receive()

    def _per_match(self, per_scene: Iterable[np.ndarray]) -> np.ndarray:
        """Join an array of each scene, and drop the spare fields."""
        return np.concatenate(list(per_scene))[: len(self._obs)]

    def restart(self, chosen: np.ndarray, obs: np.ndarray) -> None:
        matches = chosen.nonzero()[0]
        obs[matches] = self._obs[matches] = self._per_match(scene.obs for scene in self._scenes)[matches]
        self._finished[matches] = False

    def close(self) -> None:
        self._scenes.clear()
        while self._links:
            self._links.pop().close()
