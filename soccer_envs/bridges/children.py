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
from collections.abc import Sequence
from pathlib import Path

import psutil

_KEEPER = Path(__file__).with_name("keeper.py")
_LOG = "output.log"


class Children:
    """A command and whatever it starts, in a process group and a temporary folder of their own."""

    def __init__(self, command: Sequence[str], private_network: bool = False, sockets: Sequence[int] = ()) -> None:
        if os.name != "posix":
            raise ValueError('a real engine can be started on Linux and macOS only. Elsewhere, use executable="editor"')
        self._folder = Path(tempfile.mkdtemp(prefix="soccer-envs-"))
        network = "private" if private_network else "shared"
        with (self._folder / _LOG).open("ab") as log:
            self._keeper = subprocess.Popen(
                [sys.executable, "-I", _KEEPER, str(os.getpid()), network, *command],
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                cwd=self._folder,
                pass_fds=sockets,
                start_new_session=True,
            )
        self.stop = weakref.finalize(self, _stop, os.getpid(), self._keeper, self._folder)

    @property
    def have_ended(self) -> bool:
        # The keeper is not reaped before `stop`, so that no other group can get its number.
        return not self.stop.alive or _is_dead(psutil.Process(self._keeper.pid))

    def output(self, last_bytes: int) -> str:
        with (self._folder / _LOG).open("rb") as log:
            log.seek(max(os.fstat(log.fileno()).st_size - last_bytes, 0))
            return log.read().decode(errors="replace")

    def last_words(self) -> str:
        lines = [line.strip() for line in self.output(1000).splitlines() if line.strip()]
        return " | ".join(lines[-4:]) or "none"


def _is_dead(process: psutil.Process) -> bool:
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def _stop(owner: int, keeper: subprocess.Popen, folder: Path) -> None:
    if os.getpid() != owner:  # A fork of the owner.
        return
    descendants = []
    with contextlib.suppress(psutil.NoSuchProcess, ProcessLookupError, PermissionError):
        descendants = psutil.Process(keeper.pid).children(recursive=True)
        os.killpg(keeper.pid, signal.SIGKILL)
    keeper.wait()
    deadline = time.monotonic() + 2
    while not all(map(_is_dead, descendants)) and time.monotonic() < deadline:
        time.sleep(0.005)
    shutil.rmtree(folder, ignore_errors=True)
