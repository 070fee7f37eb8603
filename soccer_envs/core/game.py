"""What a game tells the code that all games share."""

import functools
import inspect
from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Mapping, Sequence
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np
from gymnasium import spaces

from soccer_envs.compiled.pipeline import Pipeline
from soccer_envs.core.channel import MAX_MESSAGE_SIZE, ActionParts, Channel, listening_space
from soccer_envs.core.checks import one_of, real_number, whole_number
from soccer_envs.core.engine import Engine
from soccer_envs.core.rewards import Reward, Rewards, Terms
from soccer_envs.core.starts import StartFunction
from soccer_envs.core.state_vector import StateLayout
from soccer_envs.core.trees import Tree, is_branch

if TYPE_CHECKING:
    from soccer_envs.core.canvas import Canvas

NATIVE = "native"
RENDER_MODES = ("human", "rgb_array")

# Rows of features, and a mask or None, to `choices` (rows, branches) and `params` (rows, parameters).
Script = Callable[[np.ndarray, np.ndarray | None], tuple[np.ndarray, np.ndarray]]


class Game(ABC):
    """A game under fixed options: its players, spaces, events and backend. It holds no match."""

    id: ClassVar[str]
    # Names by value. 0 is a running match.
    outcomes: ClassVar[tuple[str, ...]]
    time_outcome: ClassVar[int]
    # Per side, the outcomes that count as its win.
    wins: ClassVar[Mapping[str, tuple[int, ...]]]
    event_names: tuple[str, ...]
    # The events that an evaluation reports.
    statistics: tuple[str, ...]
    reward_presets: ClassVar[Mapping[str, Terms]]
    overlay_names: ClassVar[tuple[str, ...]]
    render_fps: ClassVar[int]
    # What the keys do in `steer`.
    controls: ClassVar[str]
    # About as many matches as our simulator steps in 30 µs. It sets only the default number of threads.
    matches_per_30us: int
    # Whether the sides are alike, so that both can learn in one VecEnv.
    symmetric: bool
    # Options that `make_sb3_vec` sets unless the user does.
    sb3_options: ClassVar[Mapping[str, Any]] = {}

    # The backend's name for the real engine, if there is a bridge to it.
    real_backends: ClassVar[tuple[str, ...]]
    # How many matches an evaluation plays at once.
    evaluation_matches = 256

    # The most decisions in an episode, or None if there is no limit.
    max_cycles: int | None
    # The options `messages` and `hearing`, the choices for the second, and how many floats an action says.
    messages: int | str | None = None
    hearing = "all"
    hearing_names: ClassVar[tuple[str, ...]] = ("all", "none")
    message_size = 0
    # The agents whose actions have no effect, apart from what they say.
    immobile: Sequence[str] = ()
    # The keys of the info that mask a policy's choices, and flat actions without parameters. None without masks.
    choice_mask_key: str | None = None
    action_mask_key: str | None = None

    observation_spaces: dict[str, spaces.Space]
    action_spaces: dict[str, spaces.Space]
    # Per agent, the arrays that come with an observation besides `outcome`.
    info_spaces: dict[str, spaces.Dict]
    # The parts of a row of `Batch.state()`.
    state_layout: StateLayout

    def __init__(
        self,
        teams: Mapping[str, Sequence[str]],
        reward: Reward,
        start: StartFunction | None,
        render_mode: str | None,
        overlays: Sequence[str],
        backend: str,
        engine_timeout: float = 10.0,
    ) -> None:
        """`teams` has the agents of both sides, in column order. A side may have none."""
        self.teams = {side: list(agents) for side, agents in teams.items()}
        self.agents = [agent for agents in teams.values() for agent in agents]
        self.reward = reward
        self.rewards = Rewards(reward, self.reward_presets, self.event_names, self.agents)
        self.backend = one_of("backend", backend, (NATIVE, *self.real_backends))
        self.engine_timeout = real_number("engine_timeout", engine_timeout, 0.1, 3600)
        self.set_render_mode(render_mode)
        if start is not None and not callable(start):
            raise TypeError(f"start must be a function of (rng, count) that returns state fields, not {start!r:.80}")
        if start is not None and backend != NATIVE:
            raise ValueError(f"backend={backend!r} cannot be given a state, so it takes no start")
        self.start = start
        listed = [overlays] if isinstance(overlays, str) else overlays
        self.overlays = [one_of("overlay", name, (*self.overlay_names, *self.agents)) for name in listed]
        # The columns of the agents that get a ring in the picture.
        self.highlighted = [column for column, agent in enumerate(self.agents) if agent in self.overlays]

    def _set_messages(self, messages: int | str | None, hearing: str) -> None:
        """Check and keep these two options."""
        self.messages, self.hearing = messages, one_of("hearing", hearing, self.hearing_names)
        if isinstance(messages, str):
            one_of("messages", messages, ("observation",))
        elif messages is not None:
            self.message_size = whole_number("messages", messages, 0, MAX_MESSAGE_SIZE)
        if hearing != "all" and not messages:
            raise ValueError("hearing= needs messages=")
        if messages and not self.agents:
            raise ValueError("messages need agents to send them")

    def _with_messages(self, features: spaces.Box, side: str) -> spaces.Space:
        """The observation space of an agent of this side that has these features."""
        return listening_space(features, self.message_size, len(self.teams[side]) - 1) if self.messages else features

    def _with_channel(self, backend: Engine, pipeline: Pipeline, action_parts: ActionParts) -> Engine:
        """`backend`, inside the message channel if there is one."""
        if not self.messages:
            return backend
        teams = [self.columns(side) for side in self.sides]
        return Channel(backend, pipeline, teams, self.message_size, self.hearing, action_parts)

    @classmethod
    def option_names(cls) -> list[str]:
        return list(inspect.signature(cls).parameters)

    def set_render_mode(self, render_mode: str | None) -> None:
        if one_of("render_mode", render_mode, (None, *RENDER_MODES)) and self.backend != NATIVE:
            raise ValueError(f"backend={self.backend!r} does not show its state, so it has no render_mode")
        self.render_mode = render_mode

    @property
    def sides(self) -> list[str]:
        """The sides that have agents."""
        return [side for side, agents in self.teams.items() if agents]

    @functools.cached_property
    def state_space(self) -> spaces.Box:
        """The space of one row of `Batch.state()`."""
        return self.state_layout.space()

    def column_spaces(self) -> tuple[Mapping[str, spaces.Space], Mapping[str, spaces.Space]]:
        """The observation and action spaces that size a batch's arrays. A game without agents still needs some."""
        return self.observation_spaces, self.action_spaces

    def require_agents(self) -> None:
        if not self.agents:
            raise ValueError("this match has no agents, so only make_batch can play it")

    def require_opponents(self) -> None:
        if len(self.sides) < 2:
            raise ValueError("the opponent has nobody to play: the other side has no agents")

    def playing_side(self, side: str | None = None) -> str:
        """This side, checked, or else the first that has agents."""
        self.require_agents()
        if side and side not in self.sides:
            raise ValueError(f"side must be one that has agents ({', '.join(self.sides)}), not {side!r}")
        return side or self.sides[0]

    def side_of(self, agent: str) -> str:
        return next(side for side, agents in self.teams.items() if agent in agents)

    def other_side(self, side: str) -> str:
        return next(other for other in self.teams if other != side)

    def columns(self, side: str) -> list[int]:
        """Where the agents of this side are on a batch's agent axis."""
        return [self.agents.index(agent) for agent in self.teams[side]]

    def role_columns(self, role: str, side: str) -> list[int]:
        """The columns that the "teammate" or the "opponent" of `side` plays."""
        return self.columns(side)[1:] if role == "teammate" else self.columns(self.other_side(side))

    @abstractmethod
    def open(self, pipeline: Pipeline) -> Engine:
        """Start the backend, for the matches of this pipeline."""

    @abstractmethod
    def choice_counts(self, side: str) -> tuple[int, ...]:
        """How many choices each discrete branch of an action has."""

    def parameter_kinds(self, side: str) -> tuple[int, ...]:
        """For each real parameter of an action, the choice of the first branch that reads it."""
        return ()

    @abstractmethod
    def compose_actions(
        self, side: str, choices: np.ndarray, params: np.ndarray, message: np.ndarray | None = None
    ) -> Tree:
        """Rows of this side's own actions, from rows of choices, and of parameters and messages in [-1, 1]."""

    @abstractmethod
    def split_actions(self, side: str, actions: Tree) -> tuple[np.ndarray, np.ndarray, np.ndarray | None]:
        """The inverse of `compose_actions`: rows of choices, of parameters, and of messages if there are any."""

    def action_width(self, side: str) -> int:
        """The width of `action_features`."""
        return sum(self.choice_counts(side)) + len(self.parameter_kinds(side))

    def action_features(self, side: str, choices: np.ndarray, params: np.ndarray) -> np.ndarray:
        """Actions as a network's inputs: each branch's choice as one-hot, then the parameters, 0 where not read."""
        counts = np.array(self.choice_counts(side))
        features = np.zeros((len(choices), self.action_width(side)), np.float32)
        np.put_along_axis(features, choices + (counts.cumsum() - counts), 1, axis=1)
        features[:, counts.sum() :] = params.clip(-1, 1) * features[:, list(self.parameter_kinds(side))]
        return features

    def engine_actions(self, actions: Tree) -> Tree:
        """A batch's checked actions, in the form that the game's engines take."""
        return actions

    def converted_actions(self, side: str, actions: Tree) -> Tree:
        """Rows of actions in this game's format, if they come in another that the game has. Others are unchanged."""
        return actions

    def policy_inputs(self, obs: Tree) -> Mapping[str, Any]:
        """An observation under the names of a policy's inputs: `observation`, and any `messages` and `heard`."""
        if not is_branch(obs):
            return {"observation": obs}
        if "features" not in obs.keys():  # noqa: SIM118 (`in` on a Dict space tests for a sample)
            raise ValueError(f"a Dict observation must have the key 'features', not only {list(obs)}")
        return {"observation" if key == "features" else key: value for key, value in obs.items()}

    def input_shapes(self, side: str) -> dict[str, tuple[int, ...]]:
        """The shape of one row of each of `policy_inputs`."""
        inputs = self.policy_inputs(self.observation_spaces[self.teams[side][0]])
        return {name: space.shape for name, space in inputs.items()}

    def sensor_sizes(self, side: str) -> tuple[int, ...]:
        """The floats of each sensor. Together they are the features."""
        return self.input_shapes(side)["observation"]

    def applicable(self, side: str, features: np.ndarray) -> np.ndarray | None:
        """A mask of the choices that would have an effect, for rows of features. None if all always would."""
        return None

    def policy_interface(self, side: str) -> dict[str, Any]:
        """The options, as JSON values, on which the meaning of a policy's inputs and outputs depends."""
        return {}

    def interface_differences(self, side: str, interface: Mapping[str, Any]) -> list[str]:
        """In words, each value in which a policy's `interface` differs from that of this side."""
        here = self.policy_interface(side)
        return [
            f"{key}={interface.get(key)!r} (here {here.get(key)!r})"
            for key in {**interface, **here}
            if interface.get(key) != here.get(key)
        ]

    def policy_team(self, side: str) -> dict[str, Any]:
        """The team in which a policy learns, as JSON values: `agents`, their roles, and what they see and hear."""
        return {"messages": self.message_size or self.messages, "hearing": self.hearing} if self.messages else {}

    @classmethod
    def options_for(cls, interface: Mapping[str, Any], team: Mapping[str, Any]) -> dict[str, Any]:
        """Options under which a policy with this interface can play, in its own role. `team` may lack any key."""
        return {key: team[key] for key in ("messages", "hearing") if key in team and team.get("messages")}

    @abstractmethod
    def scripts(self, side: str) -> Mapping[str, Script]:
        """The built-in players, among them `still` and `scripted`."""

    @abstractmethod
    def steer(self, side: str, keys: Collection[str], obs: Tree) -> Tree:
        """One row of actions, from the keys that a person holds down and one row of observations."""

    @abstractmethod
    def draw(self, state: Mapping[str, np.ndarray], tally: np.ndarray) -> Canvas:
        """Picture one match, from its row of the state and how often it has had each outcome."""
