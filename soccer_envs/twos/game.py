"""SoccerTwos: its options, and the scene that they describe."""

import os
import re
from collections.abc import Mapping, Sequence
from typing import Any

from soccer_envs.compiled.pipeline import Pipeline
from soccer_envs.core.checks import whole_number
from soccer_envs.core.engine import Engine
from soccer_envs.core.game import NATIVE
from soccer_envs.core.rewards import Reward, Rewards
from soccer_envs.core.starts import StartFunction
from soccer_envs.twos import constants, events
from soccer_envs.twos.scene import Scene, Side
from soccer_envs.twos.scene_game import UNITY_CYCLES, SceneGame
from soccer_envs.twos.sensors import UNITY_SENSORS, RayLayout, SensorsOption, checked_sensors, sensors_option

UNITY_SCENE = Scene(Side(players=2), Side(players=2))


class SoccerTwos(SceneGame):
    id = "soccer/soccer_twos-v0"
    title = "SoccerTwos"
    goal_captions = "Blue scores", "Purple scores"
    outcomes = ("running", "blue", "purple", "time")
    wins = {"blue": (constants.BLUE_SCORED,), "purple": (constants.PURPLE_SCORED,)}
    reward_presets = {"sparse": {"goal": 1.0}, "shaped": {"goal": 1.0, "progress": 1 / 30, "approach": 1 / 60}}
    real_backends = ("unity",)

    def __init__(
        self,
        *,
        reward: Reward = "sparse",
        start: StartFunction | None = None,
        team_size: int | Sequence[int] = 2,
        sensors: SensorsOption = "front+back",
        kick: str = "contact",
        flat_actions: bool = False,
        messages: int | str | None = None,
        hearing: str = "all",
        max_cycles: int = UNITY_CYCLES,
        render_mode: str | None = None,
        overlays: Sequence[str] = (),
        backend: str = NATIVE,
        executable: str | os.PathLike[str] | None = None,
        engine_timeout: float = 10.0,
    ) -> None:
        self.team_size, self.sensors = _team_sizes(team_size), checked_sensors(sensors)
        sizes = zip(self.wins, self.team_size, strict=True)
        teams = {side: [f"{side}_{number}" for number in range(size)] for side, size in sizes}
        super().__init__(teams, reward, start, render_mode, overlays, backend, engine_timeout)
        blue, purple = (Side(size, RayLayout(tuple(self.sensors.values()))) for size in self.team_size)
        self._set_scene(Scene(blue, purple), kick, flat_actions, messages, hearing, max_cycles)
        self.executable = executable
        if backend != NATIVE:
            self._keep_to_unity(reward)
        elif executable is not None:
            raise ValueError('executable= is for backend="unity"')

    def _keep_to_unity(self, reward: Reward) -> None:
        if self.scene != UNITY_SCENE:
            raise ValueError("Unity's scene fixes team_size and sensors")
        # "random" stands for a build whose kick is unknown, so any build fits it.
        if self.kick not in ("contact", "random") or self.max_cycles != UNITY_CYCLES:
            raise ValueError(f"Unity's scene fixes the kick, and max_cycles at {UNITY_CYCLES:,}")
        self.event_names, self.statistics, self.evaluation_matches = events.EVENTS[: events.RESULT + 1], (), 8
        if self.rewards.weights[:, len(self.event_names) :].any():
            raise ValueError(
                f'Unity sends rays and goals only, so the reward must be "sparse" or of {self.event_names}'
            )
        self.rewards = Rewards(reward, self.reward_presets, self.event_names, self.agents)

    def _open_backend(self, pipeline: Pipeline) -> Engine:
        if self.backend == NATIVE:
            return super()._open_backend(pipeline)
        from soccer_envs.twos.bridge import engine, link  # Here, because few need them.

        return engine.UnityEngine(pipeline.matches, link.find_executable(self.executable), self.engine_timeout)

    def policy_interface(self, side: str) -> dict[str, Any]:
        return {} if self.sensors == UNITY_SENSORS else {"sensors": sensors_option(self.sensors)}

    def policy_team(self, side: str) -> dict[str, Any]:
        return super().policy_team(side) | ({} if self.team_size == (2, 2) else {"team_size": list(self.team_size)})

    @classmethod
    def options_for(cls, interface: Mapping[str, Any], team: Mapping[str, Any]) -> dict[str, Any]:
        of_scene = {key: value for key, value in {**team, **interface}.items() if key in ("team_size", "sensors")}
        return super().options_for(interface, team) | of_scene


def _team_sizes(option: Any) -> tuple[int, ...]:
    if isinstance(option, str) and re.fullmatch(r"\d\+\d", option):  # A pair as a word that needs no quotes in a shell.
        option = list(map(int, option.split("+")))
    sizes = option if isinstance(option, list | tuple) else (option, option)
    if len(sizes) != 2:
        raise ValueError(f"team_size must be one number, or a pair for blue and purple, not {option!r}")
    return tuple(whole_number("team_size", size, 1, constants.MAX_TEAM_SIZE) for size in sizes)
