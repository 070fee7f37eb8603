"""host.py HFO_HOME FEATURE_SET SOCKETS FLAG...: starts HFO's launcher, and a process for each agent that it asks for.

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
from typing import Any

_NOOP, _SERVER_DOWN = 13, 5
_ASKED_FOR = re.compile(r"Waiting for player-controlled agent.* team_name=(\w+),.* play_goalie=(\w+)")


def free_ports() -> int:
    """The first of three in a row. They lie below those that the system hands out, which players may get."""
    for first in random.sample(range(6000, 30000, 3), 100):
        with contextlib.suppress(OSError), contextlib.ExitStack() as held:
            for port in range(first, first + 3):
                held.enter_context(socket.socket(type=socket.SOCK_DGRAM)).bind(("127.0.0.1", port))
            return first
    sys.exit("found no three free UDP ports in a row")


def play(agent: Any, owner: Connection) -> None:
    """Answer each action with its status and the features that follow."""
    # The first observation is from before the kick-off, and the second may lack the other players.
    for _ in range(2):
        agent.act(_NOOP)
        status = agent.step()
    while status != _SERVER_DOWN:
        owner.send((status, agent.getUnum(), agent.getState().tobytes()))
        agent.act(*owner.recv())
        status = agent.step()
    sys.exit("the server is down")


def main(home: str, feature_set: str, sockets: str, *flags: str) -> None:
    sys.path.insert(0, home)
    name = next((name for name in ("hfo", "hfo_py") if importlib.util.find_spec(name)), None)
    if name is None:
        sys.exit(f"HFO's Python module, hfo or hfo_py, is neither in {home} nor installed")
    library, port = importlib.import_module(name), free_ports()

    # The keeper ends the others.
    signal.signal(signal.SIGCHLD, lambda *_: sys.exit("HFO's launcher or one of its agents has ended"))
    launcher = subprocess.Popen(
        [sys.executable, "-u", Path(home, "bin", "HFO"), "--port", str(port), *flags],
        stdout=subprocess.PIPE,
        text=True,
        env={**os.environ, "RCSS_CONF_DIR": "."},
    )
    owners = iter(sockets.split(","))
    for line in launcher.stdout or ():
        # It asks for one agent at a time and waits until that one has joined, so numbers follow this order.
        if asked := _ASKED_FOR.match(line):
            owner = int(next(owners))
            if os.fork() == 0:
                agent, formations = library.HFOEnvironment(), str(Path(home, "bin/teams/base/config/formations-dt"))
                agent.connectToServer(int(feature_set), formations, port, "localhost", asked[1], asked[2] == "True")
                play(agent, Connection(owner))
        elif not line.startswith("EndOfTrial"):
            print(line, end="", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
