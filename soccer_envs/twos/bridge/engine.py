"""A batch whose matches are the fields of Unity players."""

from pathlib import Path

import numpy as np

from soccer_envs.bridges.engine import RealEngine
from soccer_envs.core.engine import EngineError
from soccer_envs.twos import constants as c
from soccer_envs.twos.bridge import protocol
from soccer_envs.twos.bridge.link import Link
from soccer_envs.twos.bridge.scene import Scene
from soccer_envs.twos.events import GOAL, RESULT


class UnityEngine(RealEngine):
    name, max_matches = "Unity", 256

    def __init__(self, num_envs: int, executable: Path | None, timeout: float) -> None:
        super().__init__(num_envs)
        protocol.message_class()
        self._executable, self._timeout = executable, timeout
        self._links: list[Link] = []
        self._scenes: list[Scene] = []
        self._shown = np.zeros((num_envs, c.PLAYERS, c.OBSERVATION_SIZE), np.float32)

    def reset(self, streams: np.ndarray | None, obs: np.ndarray) -> None:
        """Unity's reset moves no body in this scene, so a build starts again. The editor can only play on."""
        if streams is not None:
            self._rng = np.random.default_rng(streams)
        is_stale = streams is not None or self._under_way.any() or any(link.has_stopped for link in self._links)
        if self._executable and is_stale:
            self.close()
        with self._closing_on_failure():
            while (fields := sum(scene.fields for scene in self._scenes)) < len(obs):
                if fields and not self._executable:
                    raise ValueError(f"num_envs is {len(obs)}, but the editor's scene has {fields} fields")
                self._links.append(Link(self._executable))
                self._scenes.append(Scene(self._links[-1], int(self._rng.integers(2**31)), self._timeout))
        self._under_way[:] = False
        self.restart(np.ones(len(obs), np.int64), obs)

    def step(self, actions: np.ndarray, obs: np.ndarray, events: np.ndarray, outcome: np.ndarray) -> None:
        with self._closing_on_failure():
            if not self._scenes:
                raise EngineError("Unity is not running")
            # Spare fields stand still, and so do those whose end we still show.
            edges = np.cumsum([scene.fields for scene in self._scenes])
            orders = np.zeros((edges[-1], *actions.shape[1:]), np.int64)
            orders[: len(actions)] = np.where(self._over[:, None, None], 0, actions)
            for scene, own in zip(self._scenes, np.split(orders, edges[:-1]), strict=True):
                scene.send(own)
            for scene in self._scenes:
                scene.receive()
        running, rewards = ~self._over, self._joined("rewards")
        ended = self._joined("ended") & running
        scorer = np.where(rewards[:, 0] > rewards[:, -1], c.BLUE_SCORED, c.PURPLE_SCORED)
        outcome[...] = np.where(ended, np.where(self._joined("timed_out"), c.OUT_OF_TIME, scorer), c.RUNNING)
        blue_lead = (outcome == c.BLUE_SCORED) * 1 - (outcome == c.PURPLE_SCORED)
        events[..., GOAL] = rewards * running[:, None]
        events[..., RESULT] = blue_lead[:, None] * np.repeat([1, -1], c.TEAM_SIZE)
        self._shown[running], self._shown[ended] = self._joined("latest")[running], self._joined("final")[ended]
        self._over |= ended
        self._under_way = running & ~ended
        obs[...] = self._shown

    def _joined(self, name: str) -> np.ndarray:
        return np.concatenate([getattr(scene, name) for scene in self._scenes])[: len(self._shown)]

    def restart(self, chosen: np.ndarray, obs: np.ndarray) -> None:
        matches = chosen.nonzero()[0]
        obs[matches] = self._shown[matches] = self._joined("latest")[matches]
        self._over[matches] = False

    def close(self) -> None:
        self._scenes.clear()
        while self._links:
            self._links.pop().close()
