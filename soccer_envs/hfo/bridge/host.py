"""host.py HFO_HOME FEATURE_SET MAX_PAUSE SOCKETS FLAG...: starts HFO's launcher, and a process for each agent.

SOCKETS lists a file descriptor per agent, on which that agent talks to the env. The FLAGs go to the launcher.
An agent has a process of its own because HFO's library blocks until all have acted, and exits on any error.
This is a script, so that those processes hold nothing but that library.
"""

import contextlib
import importlib
import importlib.util
import os
import random
import re
import signal
import socket
import subprocess
import sys
from multiprocessing.connection import Connection
from pathlib import Path
from typing import NoReturn, Protocol

import numpy as np

_NOOP, _SERVER_DOWN = 13, 5
_LAUNCHER = Path(__file__).with_name("launcher.py")
_AGENT_REQUEST = re.compile(r"Waiting for player-controlled agent.* team_name=(\w+),.* play_goalie=(\w+)")


class Holder(Protocol):
    """The last player near the ball. The side is 1 or -1, and the number is -1 for nobody."""

    side: int
    unum: int


class Agent(Protocol):
    """What we use of HFO's `HFOEnvironment`, once it is connected."""

    def act(self, action: int, *parameters: float) -> None: ...
    def step(self) -> int: ...
    def getUnum(self) -> int: ...
    def playerOnBall(self) -> Holder: ...
    def getState(self) -> np.ndarray: ...


def find_free_ports() -> int:
    """The first of three free UDP ports in a row, below the range from which the system gives the players theirs."""
    for first in random.sample(range(6000, 30000, 3), 100):
        with contextlib.suppress(OSError), contextlib.ExitStack() as held:
            for port in range(first, first + 3):
                held.enter_context(socket.socket(type=socket.SOCK_DGRAM)).bind(("127.0.0.1", port))
            return first
    sys.exit("found no three free UDP ports in a row")


def run_agent(agent: Agent, env: Connection, max_pause: float) -> NoReturn:
    """Send the env a status, uniform number, last holder and features, play the action that comes back, and repeat."""
    # The first observation is from before the kick-off, and the second may lack the other players.
    for _ in range(2):
        agent.act(_NOOP)
        status = agent.step()
    while status != _SERVER_DOWN:
        holder = agent.playerOnBall()
        env.send((status, agent.getUnum(), (holder.side, holder.unum), agent.getState().tobytes()))
        if not env.poll(max_pause):
            sys.exit(f"no step came for {max_pause:g} s, and the server would now play on without its agents")
        agent.act(*env.recv())
        status = agent.step()
    sys.exit("the server is down")


def main(home: str, feature_set: str, max_pause: str, sockets: str, *flags: str) -> None:
    sys.path.insert(0, home)
    name = next((name for name in ("hfo", "hfo_py") if importlib.util.find_spec(name)), None)
    if name is None:
        sys.exit(f"HFO's Python module, hfo or hfo_py, is neither in {home} nor installed")
    library = importlib.import_module(name)
    formations = str(Path(home, "bin/teams/base/config/formations-dt"))
    port = find_free_ports()

    # When this process exits, the supervisor ends the others.
    signal.signal(signal.SIGCHLD, lambda *_: sys.exit("HFO's launcher or one of its agents has ended"))
    launcher = subprocess.Popen(
        [sys.executable, "-u", "-P", _LAUNCHER, Path(home, "bin", "HFO"), "--port", str(port), *flags],
        stdout=subprocess.PIPE,
        text=True,
        env={**os.environ, "RCSS_CONF_DIR": "."},  # Not the user's ~/.rcssserver, whose settings would apply.
    )
    descriptors = map(int, sockets.split(","))
    for line in launcher.stdout or ():
        # It asks for one agent at a time and waits until that one has joined, so numbers follow this order.
        if request := _AGENT_REQUEST.match(line):
            team, is_goalie = request[1], request[2] == "True"
            descriptor = next(descriptors)
            if os.fork() == 0:
                agent = library.HFOEnvironment()
                agent.connectToServer(int(feature_set), formations, port, "localhost", team, is_goalie)
                run_agent(agent, Connection(descriptor), float(max_pause))
        elif not line.startswith("EndOfTrial"):
            print(line, end="", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
