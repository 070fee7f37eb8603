"""A real engine's processes, which end together: on request, when one of them dies, or when this process does."""

import contextlib
import os
import shutil
import signal
import subprocess
import sys
import tempfile
import time
import weakref
from collections.abc import Mapping, Sequence
from pathlib import Path

import psutil

_SUPERVISOR = Path(__file__).with_name("supervisor.py")
_LOG = "output.log"


class Children:
    """A command and whatever it starts, in a process group and a temporary folder of their own.

    `sockets` are file descriptors for the command to inherit, and `env` replaces its environment variables.
    `stop()` kills them all and removes the folder. It also runs when this object is collected, and at exit.
    """

    def __init__(
        self,
        command: Sequence[str],
        private_network: bool = False,
        sockets: Sequence[int] = (),
        env: Mapping[str, str] | None = None,
    ) -> None:
        if os.name != "posix":
            raise ValueError('a real engine can be started on Linux and macOS only. Elsewhere, use executable="editor"')
        self._folder = Path(tempfile.mkdtemp(prefix="soccer-envs-"))
        network = "private" if private_network else "shared"
        with (self._folder / _LOG).open("ab") as log:
            self._supervisor = subprocess.Popen(
                [sys.executable, "-I", _SUPERVISOR, str(os.getpid()), network, *command],
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                cwd=self._folder,
                env=env,
                pass_fds=sockets,
                start_new_session=True,
            )
        self.stop = weakref.finalize(self, _stop, os.getpid(), self._supervisor, self._folder)

    @property
    def have_ended(self) -> bool:
        # The supervisor is not reaped before `stop`, so that no other group can get its id.
        return not self.stop.alive or _is_dead(psutil.Process(self._supervisor.pid))

    def output(self, last_bytes: int) -> str:
        """The end of what they have written to stdout and stderr."""
        with (self._folder / _LOG).open("rb") as log:
            log.seek(max(os.fstat(log.fileno()).st_size - last_bytes, 0))
            return log.read().decode(errors="replace")

    def last_lines(self) -> str:
        """Their last few distinct lines of output, joined into one for an error message."""
        lines = dict.fromkeys(line.strip() for line in self.output(1000).splitlines() if line.strip())
        return " | ".join(list(lines)[-4:]) or "none"


def _is_dead(process: psutil.Process) -> bool:
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def _stop(owner: int, supervisor: subprocess.Popen, folder: Path) -> None:
    if os.getpid() != owner:  # A fork must not end its parent's engine.
        return
    descendants = []
    with contextlib.suppress(psutil.NoSuchProcess, ProcessLookupError, PermissionError):
        descendants = psutil.Process(supervisor.pid).children(recursive=True)
        os.killpg(supervisor.pid, signal.SIGKILL)
    supervisor.wait()
    deadline = time.monotonic() + 2
    while not all(map(_is_dead, descendants)) and time.monotonic() < deadline:
        time.sleep(0.005)
    shutil.rmtree(folder, ignore_errors=True)
