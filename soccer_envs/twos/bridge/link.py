"""One Unity player, which calls our gRPC server with what it saw and gets its next orders in reply."""

import os
import queue
import sys
import threading
import time
from collections.abc import Callable
from concurrent.futures import Executor, Future
from pathlib import Path
from typing import Any

from soccer_envs.bridges.children import Children
from soccer_envs.bridges.engine import START_SECONDS
from soccer_envs.core.engine import EngineError
from soccer_envs.twos.bridge import protocol

EDITOR = "editor"


def find_executable(given: str | os.PathLike[str] | None) -> Path | None:
    """None stands for the editor."""
    if given == EDITOR:
        return None
    if not given:
        raise ValueError(f'backend="unity" needs executable=: the path of a SoccerTwos build, or "{EDITOR}"')
    path = Path(given).expanduser().absolute()
    # ML-Agents takes a Linux build without its suffix, and a macOS bundle.
    candidates = path, Path(f"{path}.x86_64"), *path.glob("Contents/MacOS/*")
    found = next((each for each in candidates if each.is_file()), None)
    if found is None:
        raise ValueError(f"there is no Unity build at {given}")
    if not os.access(found, os.X_OK):
        raise ValueError(f"{found} is not executable: run chmod +x on it")
    return found


class _DaemonThreads(Executor):
    """Python joins a pool's threads on its way out, and one of them would be waiting for the next orders."""

    def submit(self, task: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Future:
        future: Future = Future()
        threading.Thread(target=lambda: future.set_result(task(*args, **kwargs)), daemon=True).start()
        return future


class Link:
    def __init__(self, executable: Path | None) -> None:
        self.new_message = protocol.message_class()
        import grpc  # Here, because it belongs to the extra.

        self._calls: queue.SimpleQueue[tuple[bytes, queue.SimpleQueue[bytes]]] = queue.SimpleQueue()
        self._reply: queue.SimpleQueue[bytes] | None = None
        self._children: Children | None = None
        calls, farewell = self._calls, self.new_message(header={"status": protocol.CLOSING}).SerializeToString()

        def exchange(request: bytes, context: Any) -> bytes:
            reply: queue.SimpleQueue[bytes] = queue.SimpleQueue()
            calls.put((request, reply))
            return reply.get() if context.add_callback(lambda: reply.put(farewell)) else farewell

        self._farewell = farewell
        methods = {"Exchange": grpc.unary_unary_rpc_method_handler(exchange)}
        handlers = [grpc.method_handlers_generic_handler(protocol.SERVICE, methods)]
        self._server = grpc.server(_DaemonThreads(), handlers, options=[("grpc.so_reuseport", 0)])
        try:
            port = self._server.add_insecure_port(f"127.0.0.1:{0 if executable else protocol.EDITOR_PORT}")
        except RuntimeError:
            raise EngineError(f"the Unity editor needs port {protocol.EDITOR_PORT}, which is in use") from None
        self._server.start()
        if executable:
            self._children = Children([str(executable), "-nographics", "-batchmode", "--mlagents-port", str(port)])
        else:
            print("soccer_envs: waiting for the Unity editor. Press Play.", file=sys.stderr)

    def greet(self, seed: int) -> Any:
        """The handshake. Returns the first output with agents in it."""
        since = time.monotonic()
        theirs = self.receive(START_SECONDS, since).rl_initialization_output.communication_version
        if theirs.split(".")[0] != protocol.VERSION.split(".")[0]:
            raise EngineError(f"Unity speaks ML-Agents' protocol {theirs!r}, and we speak {protocol.VERSION}")
        capabilities = dict.fromkeys(("baseRLCapabilities", "hybridActions", "multiAgentGroups"), True)
        ours = {"communication_version": protocol.VERSION, "package_version": "0.28.0", "capabilities": capabilities}
        self.send(self.new_message(unity_input={"rl_initialization_input": {"seed": seed, **ours}}))
        self.receive(START_SECONDS, since)
        first_orders = {"command": protocol.RESET, "side_channel": protocol.UNTHROTTLED}
        self.send(self.new_message(unity_input={"rl_input": first_orders}))
        return self.receive(START_SECONDS, since)

    def send(self, message: Any) -> None:
        assert self._reply is not None
        message.header.status = protocol.OK
        self._reply.put(message.SerializeToString())
        self._reply = None

    def receive(self, seconds: float, since: float | None = None) -> Any:
        deadline = (since or time.monotonic()) + seconds
        while time.monotonic() < deadline:
            try:
                request, self._reply = self._calls.get(timeout=0.1)
            except queue.Empty:
                if self.has_stopped:
                    raise self._failure("has stopped") from None
                continue
            message = self.new_message.FromString(request)
            if message.header.status != protocol.OK:
                raise self._failure("has quit")
            return message.unity_output
        raise self._failure(f"has not answered for {seconds:g} s")

    @property
    def has_stopped(self) -> bool:
        return self._children is not None and self._children.have_ended

    def close(self) -> None:
        if self._reply is not None:
            self._reply.put(self._farewell)
        if self._children is not None:
            self._children.stop()
        self._server.stop(grace=0.2).wait()

    def _failure(self, what: str) -> EngineError:
        last_words = f". Its last output: {self._children.last_words()}" if self._children else ""
        return EngineError(f"Unity {what}{last_words}")
