"""StrikersVsGoalie: two fast strikers, and a goalie who sees all around and whose opponents have no goal to defend."""

from collections.abc import Sequence
from typing import Any

from soccer_envs.core.game import NATIVE
from soccer_envs.core.rewards import Reward
from soccer_envs.core.starts import StartFunction
from soccer_envs.twos import constants
from soccer_envs.twos.scene import Scene, Side
from soccer_envs.twos.scene_game import UNITY_CYCLES, SceneGame
from soccer_envs.twos.sensors import RayLayout, Sensor

_STRIKER_RAYS = RayLayout(tags=("ball", "other_goal", "wall", "teammate", "opponent"))
_GOALIE_RAYS = RayLayout((Sensor(rays=41, spread=180),), tags=("ball", "own_goal", "wall", "opponent"))
SCENE = Scene(
    Side(2, _STRIKER_RAYS, forward_push=2.6, time_reward=-1),
    Side(1, _GOALIE_RAYS, sideways_push=2.0, always_kicks=True, time_reward=1, start_depth=9.0),
    extra_boxes=(constants.GOAL_BLOCKER,),
)
_SPARSE = {"goal": 1.0, "time": 1.0}
# A goalie that is paid to run at the ball leaves its goal.
_APPROACH = {"striker_0": 1 / 60, "striker_1": 1 / 60}


class StrikersVsGoalie(SceneGame):
    id = "soccer/strikers_vs_goalie-v0"
    title = "StrikersVsGoalie"
    goal_captions = "The strikers score", "The goalie scores"
    outcomes = ("running", "strikers", "goalie", "time")
    wins = {"strikers": (constants.BLUE_SCORED,), "goalie": (constants.PURPLE_SCORED, constants.OUT_OF_TIME)}
    reward_presets = {"sparse": _SPARSE, "shaped": {**_SPARSE, "progress": 1 / 30, "approach": _APPROACH}}
    real_backends = ()

    def __init__(
        self,
        *,
        reward: Reward = "sparse",
        start: StartFunction | None = None,
        kick: str = "contact",
        flat_actions: bool = False,
        messages: int | str | None = None,
        hearing: str = "all",
        max_cycles: int = UNITY_CYCLES,
        render_mode: str | None = None,
        overlays: Sequence[str] = (),
        backend: str = NATIVE,
    ) -> None:
        teams = {"strikers": ["striker_0", "striker_1"], "goalie": ["goalie_0"]}
        super().__init__(teams, reward, start, render_mode, overlays, backend)
        self._set_scene(SCENE, kick, flat_actions, messages, hearing, max_cycles)

    def policy_interface(self, side: str) -> dict[str, Any]:
        return {"side": side}
