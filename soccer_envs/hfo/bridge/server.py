"""One HFO server and its agents, from the outside."""

import multiprocessing
import os
import sys
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from soccer_envs.bridges.children import Children
from soccer_envs.core.engine import EngineError
from soccer_envs.hfo import constants as c
from soccer_envs.hfo.rules import NO_AGENT, UNLIMITED


def find_home(given: str | os.PathLike[str] | None) -> Path:
    named = given or os.environ.get("HFO_HOME")
    if not named:
        raise ValueError('backend="server" needs your build of HFO: give its folder as hfo_home= or in HFO_HOME')
    home = Path(named).expanduser().resolve()
    if not (home / "bin" / "HFO").is_file():
        raise ValueError(f"{named} is not a folder of HFO: it has no bin/HFO")
    if " " in str(home):
        raise ValueError(f"HFO's launcher cannot run from {home}, since it splits its commands at spaces")
    return home


def launcher_flags(roster: np.ndarray, rules: Any, fullstate: bool) -> list[str]:
    values: dict[str, Any] = {}
    for name, side in (("offense", c.OFFENSE), ("defense", c.DEFENSE)):
        columns = roster["agent"][roster["side"] == side]
        values |= {f"{name}-agents": np.sum(columns != NO_AGENT), f"{name}-npcs": np.sum(columns == NO_AGENT)}
    for name in ("frames_per_trial", "untouched_time", "offense_on_ball"):
        values[name.replace("_", "-")] = -1 if rules[name] == UNLIMITED else rules[name]
    for axis, scale in (("x", c.HALF_LENGTH), ("y", c.HALF_WIDTH)):
        values[f"ball-{axis}-min"], values[f"ball-{axis}-max"] = (f"{end / scale:f}" for end in rules[f"ball_{axis}"])
    switches = {
        "headless": True,
        "no-logging": True,
        "fullstate": fullstate,
        "deterministic": not rules["noisy"],
        "agent-play-goalie": np.any(roster["agent"][roster["goalie"] > 0] != NO_AGENT),
    }
    flags = [word for name, value in values.items() for word in (f"--{name}", str(value))]
    return flags + [f"--{name}" for name, is_on in switches.items() if is_on]


class Server:
    """`features` has a row for each agent, as last received."""

    def __init__(
        self, home: Path, flags: Sequence[str], feature_set: str, numbers: Sequence[int], private_network: bool
    ) -> None:
        self._numbers = numbers
        self._agents, theirs = zip(*(multiprocessing.Pipe() for _ in numbers), strict=True)
        sockets = [end.fileno() for end in theirs]
        host = [sys.executable, "-P", str(Path(__file__).with_name("host.py")), str(home)]
        host += [str(int(feature_set == "high")), ",".join(map(str, sockets)), *flags]
        self._children = Children(host, private_network, sockets)
        for end in theirs:
            end.close()
        self.features: list[np.ndarray] = []

    def send(self, actions: Sequence[tuple[Any, ...]]) -> None:
        """For each agent, HFO's number for its action, and then the parameters."""
        try:
            for agent, action in zip(self._agents, actions, strict=True):
                agent.send(action)
        except OSError:
            raise self._failure("has stopped") from None

    def receive(self, seconds: float) -> int:
        """The status. If it ends an episode, the features are those of the next one."""
        deadline, answers = time.monotonic() + seconds, []
        try:
            for agent in self._agents:
                if not agent.poll(max(deadline - time.monotonic(), 0)):
                    raise self._failure(f"has not answered for {seconds:g} s")
                answers.append(agent.recv())
        except (EOFError, OSError):
            raise self._failure("has stopped") from None
        statuses, numbers, features = zip(*answers, strict=True)
        if list(numbers) != list(self._numbers) or len(set(statuses)) > 1:
            raise self._failure(f"is out of step: agents {self._numbers} answered as {numbers}, with {statuses}")
        self.features = [np.frombuffer(each, np.float32) for each in features]
        return statuses[0]

    @property
    def has_stopped(self) -> bool:
        return self._children.have_ended

    def close(self) -> None:
        self._children.stop()
        for agent in self._agents:
            agent.close()

    def _failure(self, what: str) -> EngineError:
        return EngineError(f"the HFO server {what}. Its last output: {self._children.last_words()}")
