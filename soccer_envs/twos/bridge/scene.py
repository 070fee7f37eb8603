"""The fields of one Unity player, from its messages."""

from collections import defaultdict
from typing import Any

import numpy as np

from soccer_envs.core.engine import EngineError
from soccer_envs.twos import constants as c
from soccer_envs.twos.bridge import protocol
from soccer_envs.twos.bridge.link import Link

BEHAVIOURS = ("SoccerTwos?team=0", "SoccerTwos?team=1")


def _seats(output: Any) -> dict[int, tuple[int, int]]:
    """By agent id, its field and column.

    No message names a field. But each field makes its blue group and then its purple one, from one counter.
    """
    groups = defaultdict(set)
    for team, behaviour in enumerate(BEHAVIOURS):
        for agent in output.agentInfos[behaviour].value:
            groups[agent.group_id, team].add(agent.id)
    blue = sorted(group for group, team in groups if team == 0)
    fields = [sorted(groups[group, 0]) + sorted(groups[group + 1, 1]) for group in blue]
    if not fields or len(groups) != 2 * len(fields) or any(len(each) != c.TEAM_SIZE for each in groups.values()):
        found = {name: len(agents.value) for name, agents in output.agentInfos.items() if agents.value}
        raise EngineError(
            f"this is not SoccerTwos with a blue and a purple group of two on each field (ML-Agents' Release 15 or "
            f"later): its agents are {found}"
        )
    return {agent: (field, column) for field, agents in enumerate(fields) for column, agent in enumerate(agents)}


class Scene:
    """Arrays are by field. `latest` is what the agents are to decide on, and `final` how an episode just ended."""

    def __init__(self, link: Link, seed: int, timeout: float) -> None:
        self._link, self._timeout = link, timeout
        output = link.greet(seed).rl_output
        self._seats = _seats(output)
        self.fields = len(self._seats) // c.PLAYERS
        self.latest, self.final = np.zeros((2, self.fields, c.PLAYERS, c.OBSERVATION_SIZE), np.float32)
        self.rewards = np.zeros((self.fields, c.PLAYERS), np.float32)
        self.ended, self.timed_out = np.zeros((2, self.fields), bool)
        self._deciding: dict[str, list[tuple[int, int]]] = {}
        self._read(output)

    def send(self, actions: np.ndarray) -> None:
        message, listed = self._link.new_message(), actions.tolist()
        message.unity_input.rl_input.command = protocol.STEP
        for behaviour, seats in self._deciding.items():
            orders = message.unity_input.rl_input.agent_actions[behaviour].value
            for field, column in seats:
                orders.add(discrete_actions=listed[field][column])
        self._link.send(message)

    def receive(self) -> None:
        """Up to the next decision. A goal between two decisions comes in a message of its own."""
        self.rewards[...] = self.ended[...] = self.timed_out[...] = 0
        for _ in range(c.TICKS_PER_DECISION):
            self._read(self._link.receive(self._timeout).rl_output)
            if self._deciding:
                return
            self.send(np.empty(0))
        raise EngineError(f"Unity asked for no decision in {c.TICKS_PER_DECISION} messages")

    def _read(self, output: Any) -> None:
        self._deciding = {}
        for behaviour in BEHAVIOURS:
            for agent in output.agentInfos[behaviour].value:
                rays = [value for sensor in agent.observations for value in sensor.float_data.data]
                if agent.id not in self._seats or len(rays) != c.OBSERVATION_SIZE:
                    raise EngineError(f"this is not SoccerTwos: agent {agent.id} is new, or sees {len(rays)} floats")
                seat = self._seats[agent.id]
                self.rewards[seat] += agent.reward + agent.group_reward
                if agent.done:
                    self.final[seat], self.ended[seat[0]], self.timed_out[seat[0]] = rays, True, agent.max_step_reached
                else:
                    self.latest[seat] = rays
                    self._deciding.setdefault(behaviour, []).append(seat)
        if sum(map(len, self._deciding.values())) not in (0, len(self._seats)):
            raise EngineError("this is not SoccerTwos: its agents do not all decide together")
