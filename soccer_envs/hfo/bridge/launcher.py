"""launcher.py SCRIPT FLAG...: runs HFO's launcher script, and makes its trainer wait until the server listens.

The trainer sends its `init` in one UDP datagram, 0.2 s after it has started the server, and never again. A server that
takes longer to open its ports would miss it.
"""

import runpy
import sys
import time
from pathlib import Path
from typing import Any

import psutil


def wait_for_server(port: int) -> None:
    """Return once a child of this process has bound that UDP port, and exit if all have ended."""
    while True:
        children = psutil.Process().children(recursive=True)
        if all(child.status() == psutil.STATUS_ZOMBIE for child in children):
            sys.exit("HFO's server ended before it opened its ports")
        try:
            if any(socket.laddr.port == port for child in children for socket in child.net_connections("udp")):
                return
        except psutil.Error:
            pass  # A process has just started or ended.
        time.sleep(0.02)


def main(script: str, *flags: str) -> None:
    has_waited = False

    def before_first_datagram(event: str, arguments: tuple[Any, ...]) -> None:
        nonlocal has_waited
        if event == "socket.sendto" and not has_waited:
            has_waited = True
            _, (_, port) = arguments
            wait_for_server(port)

    sys.addaudithook(before_first_datagram)
    sys.argv = [script, *flags]
    sys.path.insert(0, str(Path(script).resolve().parent))
    runpy.run_path(script, run_name="__main__")


if __name__ == "__main__":
    main(*sys.argv[1:])
