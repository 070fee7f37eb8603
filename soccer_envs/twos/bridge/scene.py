"""Turns one Unity process's messages into arrays by field and player, and actions into messages."""

from collections import defaultdict

import numpy as np

from soccer_envs.core.engine import EngineError
from soccer_envs.twos import constants as c
from soccer_envs.twos.bridge import protocol
from soccer_envs.twos.bridge.link import Link
from soccer_envs.twos.bridge.protocol import Message
from soccer_envs.twos.sensors import RayLayout

BEHAVIOURS = ("SoccerTwos?team=0", "SoccerTwos?team=1")

_ACTION_BRANCHES = (3, 3, 3)
TEAM_SIZE, PLAYERS, OBSERVATION_SIZE = 2, 4, RayLayout().size
_RAY_SENSORS = RayLayout().sensor_sizes
# The build of the package soccer-twos adds the player's position, heading and velocity, and the ball's position and
# velocity. That package's own observations leave them out, and so do ours.
_KNOWN_SENSORS = (_RAY_SENSORS, (*_RAY_SENSORS, 9))

# A field, and one of its four players.
Seat = tuple[int, int]


def _find_seats(rl_output: Message) -> dict[int, Seat]:
    """Each agent's seat, by its id.

    No message names a field. But each field makes its blue group and then its purple one, from one counter.
    """
    groups = defaultdict(set)
    for team, behaviour in enumerate(BEHAVIOURS):
        for agent in rl_output.agentInfos[behaviour].value:
            groups[agent.group_id, team].add(agent.id)
    blue_groups = sorted(group for group, team in groups if team == 0)
    fields = [sorted(groups[group, 0]) + sorted(groups[group + 1, 1]) for group in blue_groups]
    if not fields or len(groups) != 2 * len(fields) or any(len(each) != TEAM_SIZE for each in groups.values()):
        found = {name: len(agents.value) for name, agents in rl_output.agentInfos.items() if agents.value}
        raise EngineError(
            f"this is not SoccerTwos with a blue and a purple group of two on each field (ML-Agents' Release 15 or "
            f"later): its agents are {found}"
        )
    return {agent: (field, player) for field, agents in enumerate(fields) for player, agent in enumerate(agents)}


def _check_actions(initialization_output: Message) -> None:
    for behaviour in initialization_output.brain_parameters:
        branches = tuple(behaviour.action_spec.discrete_branch_sizes)
        continuous = behaviour.action_spec.num_continuous_actions
        if branches != _ACTION_BRANCHES or continuous:
            raise EngineError(
                f"this is not SoccerTwos: {behaviour.brain_name} has action branches of {branches} and {continuous} "
                f"continuous actions, and not just branches of {_ACTION_BRANCHES}"
            )


def _read_rays(agent: Message) -> list[float]:
    """An agent's observation: the front rays, then the back rays."""
    sensors = [sensor.float_data.data for sensor in agent.observations]
    sizes = tuple(map(len, sensors))
    if sizes not in _KNOWN_SENSORS:
        raise EngineError(f"this is not SoccerTwos: its agents have sensors of {sizes} floats, and not {_RAY_SENSORS}")
    return [*sensors[0], *sensors[1]]


class Scene:
    """The fields of one Unity process. Making it shakes hands with Unity, and reads the first observations.

    After each `receive`, with the field on the first axis:
    `obs` is for the next decision. If an episode has just ended, it belongs to the next one.
    `final_obs` is the last observation of the episode that ended most recently.
    `rewards`, `ended` and `timed_out` are those of the decision just played.
    """

    def __init__(self, link: Link, seed: int, timeout: float) -> None:
        self._link, self._timeout = link, timeout
        first = link.handshake(seed)
        self._seats = _find_seats(first.rl_output)
        _check_actions(first.rl_initialization_output)
        self.num_fields = len(self._seats) // PLAYERS
        self.obs, self.final_obs = np.zeros((2, self.num_fields, PLAYERS, OBSERVATION_SIZE), np.float32)
        self.rewards = np.zeros((self.num_fields, PLAYERS), np.float32)
        self.ended, self.timed_out = np.zeros((2, self.num_fields), bool)
        # By behaviour, the seats that wait for an action, in the order in which Unity wants them.
        self._deciding: dict[str, list[Seat]] = {}
        self._read(first.rl_output)

    def send(self, actions: np.ndarray) -> None:
        """Answer Unity's last message. Of the (fields, players, 3) actions, it gets those that it asked for."""
        message, rows = self._link.new_message(), actions.tolist()
        message.unity_input.rl_input.command = protocol.STEP
        for behaviour, seats in self._deciding.items():
            agent_actions = message.unity_input.rl_input.agent_actions[behaviour].value
            for field, player in seats:
                agent_actions.add(discrete_actions=rows[field][player])
        self._link.send(message)

    def receive(self) -> None:
        """Read messages until Unity asks for the next decision. An episode's end can come in a message of its own."""
        self.rewards[...] = self.ended[...] = self.timed_out[...] = 0
        for _ in range(c.TICKS_PER_DECISION):
            self._read(self._link.receive(self._timeout).rl_output)
            if self._deciding:
                return
            self.send(np.empty(0))
        raise EngineError(f"Unity asked for no decision in {c.TICKS_PER_DECISION} messages")

    def _read(self, rl_output: Message) -> None:
        self._deciding = {}
        for behaviour in BEHAVIOURS:
            for agent in rl_output.agentInfos[behaviour].value:
                if agent.id not in self._seats:
                    raise EngineError(f"this is not SoccerTwos: agent {agent.id} was not there at the start")
                seat = self._seats[agent.id]
                field = seat[0]
                # If the ball touches two parts of a goal in one tick, Unity pays for the goal twice. The second
                # reward comes with the next episode's first observation, and is dropped.
                if agent.done or not self.ended[field]:
                    self.rewards[seat] += agent.reward + agent.group_reward
                if agent.done:
                    self.final_obs[seat] = _read_rays(agent)
                    self.ended[field], self.timed_out[field] = True, agent.max_step_reached
                else:
                    self.obs[seat] = _read_rays(agent)
                    self._deciding.setdefault(behaviour, []).append(seat)
        if sum(map(len, self._deciding.values())) not in (0, len(self._seats)):
            raise EngineError("this is not SoccerTwos: its agents do not all decide together")
