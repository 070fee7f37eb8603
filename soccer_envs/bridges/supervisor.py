"""supervisor.py OWNER_PID private|shared COMMAND...: runs a command, in a private network or in the shared one.

When the command ends, or the process OWNER_PID that started this one, it kills its whole process group.
It is a script that imports nothing of ours: a process must have one thread to enter a user namespace.
"""

import ctypes
import fcntl
import os
import shutil
import signal
import socket
import struct
import subprocess
import sys
import time
from pathlib import Path

_NEW_USER, _NEW_NETWORK = 0x10000000, 0x40000000
_SET_INTERFACE_FLAGS, _UP = 0x8914, 0x1


def enter_private_network() -> None:
    """Move this process into a network that has only loopback. A user namespace allows that without root."""
    user, group = os.getuid(), os.getgid()
    if ctypes.CDLL(None, use_errno=True).unshare(_NEW_USER | _NEW_NETWORK):
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
    for name, text in (("setgroups", "deny"), ("uid_map", f"{user} {user} 1"), ("gid_map", f"{group} {group} 1")):
        Path("/proc/self", name).write_text(text)
    with socket.socket() as any_socket:
        fcntl.ioctl(any_socket, _SET_INTERFACE_FLAGS, struct.pack("16sH22x", b"lo", _UP))


def main(owner: str, network: str, *command: str) -> None:
    if network == "private":
        try:
            enter_private_network()
        except (OSError, AttributeError) as error:
            sys.exit(
                f"this system gives no private network namespace ({error}). private_network=False does without, "
                "and other machines can then reach the server unless a firewall stops them"
            )
    try:
        child = subprocess.Popen(command, close_fds=False)
        # Polled, since a pipe would stay open in the owner's forks, and a death signal follows the owner's thread.
        while child.poll() is None and os.getppid() == int(owner):
            time.sleep(0.05)
        if child.returncode is not None:
            print(f"it exited with code {child.returncode}", flush=True)
            time.sleep(0.05)  # If the owner's death ended the command, our parent id may not have changed yet.
        if os.getppid() != int(owner):
            shutil.rmtree(Path.cwd(), ignore_errors=True)
    except OSError as error:
        print(error, flush=True)
    finally:
        os.killpg(0, signal.SIGKILL)


if __name__ == "__main__":
    main(*sys.argv[1:])
