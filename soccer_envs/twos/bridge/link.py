"""The connection to one Unity process. Unity calls our gRPC server with observations, and the reply has the actions."""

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
from soccer_envs.twos.bridge.protocol import Message

EDITOR = "editor"


def find_executable(given: str | os.PathLike[str] | None) -> Path | None:
    """The program of the build at that path, or None for "editor"."""
    if given == EDITOR:
        return None
    if not given:
        raise ValueError(f'backend="unity" needs executable=: the path of a SoccerTwos build, or "{EDITOR}"')
    path = Path(given).expanduser().absolute()
    # As in ML-Agents, the suffix may be left out. A macOS build is a folder, with the program inside.
    builds = [Path(f"{path}{suffix}") for suffix in ("", ".x86_64", ".x86", ".app")]
    candidates = [each for build in builds for each in (build, *build.glob("Contents/MacOS/*"))]
    found = next((each for each in candidates if each.is_file()), None)
    if found is None:
        raise ValueError(f"there is no Unity build at {given}")
    if not os.access(found, os.X_OK):
        raise ValueError(f"{found} is not executable: run chmod +x on it")
    return found


def _start_build(executable: Path, port: int) -> Children:
    # Without "-logFile -", Unity logs to a file in the user's home, and our errors could not quote it.
    command = [str(executable), "-nographics", "-batchmode", "-logFile", "-", "--mlagents-port", str(port)]
    # Unity's gRPC client would send even its calls to localhost through a proxy.
    without_proxies = {name: value for name, value in os.environ.items() if not name.lower().endswith("_proxy")}
    return Children(command, env=without_proxies)


class _DaemonThreads(Executor):
    """Runs each task in a daemon thread. At exit Python would wait for a pool's thread, which waits for our reply."""

    def submit(self, task: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Future:
        future: Future = Future()
        threading.Thread(target=lambda: future.set_result(task(*args, **kwargs)), daemon=True).start()
        return future


class Link:
    """Listens on loopback, and starts the build unless `executable` is None. Each `send` answers one `receive`."""

    def __init__(self, executable: Path | None) -> None:
        self.new_message = protocol.message_class()
        import grpc  # Here, because it belongs to the extra.

        self._calls: queue.SimpleQueue[tuple[bytes, queue.SimpleQueue[bytes]]] = queue.SimpleQueue()
        self._reply: queue.SimpleQueue[bytes] | None = None
        self._children: Children | None = None
        self._quit_message = self.new_message(header={"status": protocol.CLOSING}).SerializeToString()
        # The handler must not hold `self`, or an env that is dropped would never be collected.
        calls, quit_message = self._calls, self._quit_message

        def exchange(request: bytes, context: grpc.ServicerContext) -> bytes:
            reply: queue.SimpleQueue[bytes] = queue.SimpleQueue()
            calls.put((request, reply))
            # The callback frees this thread if the call is cancelled.
            is_active = context.add_callback(lambda: reply.put(quit_message))
            return reply.get() if is_active else quit_message

        methods = {"Exchange": grpc.unary_unary_rpc_method_handler(exchange)}
        handlers = [grpc.method_handlers_generic_handler(protocol.SERVICE, methods)]
        self._server = grpc.server(_DaemonThreads(), handlers, options=[("grpc.so_reuseport", 0)])
        try:
            port = self._server.add_insecure_port(f"127.0.0.1:{0 if executable else protocol.EDITOR_PORT}")
        except RuntimeError:
            raise EngineError(f"the Unity editor needs port {protocol.EDITOR_PORT}, which is in use") from None
        self._server.start()
        if executable:
            self._children = _start_build(executable, port)
        else:
            print("soccer_envs: waiting for the Unity editor. Press Play.", file=sys.stderr)

    def handshake(self, seed: int) -> Message:
        """Compare versions, then send the seed and a reset. Returns Unity's first output that has agents in it."""
        since = time.monotonic()
        theirs = self.receive(START_SECONDS, since).rl_initialization_output.communication_version
        if theirs.split(".")[0] != protocol.VERSION.split(".")[0]:
            raise EngineError(f"Unity speaks ML-Agents' protocol {theirs!r}, and we speak {protocol.VERSION}")
        capabilities = dict.fromkeys(("baseRLCapabilities", "hybridActions", "multiAgentGroups"), True)
        ours = {"communication_version": protocol.VERSION, "package_version": "0.28.0", "capabilities": capabilities}
        self.send(self.new_message(unity_input={"rl_initialization_input": {"seed": seed, **ours}}))
        self.receive(START_SECONDS, since)
        reset = {"command": protocol.RESET, "side_channel": protocol.FULL_SPEED}
        self.send(self.new_message(unity_input={"rl_input": reset}))
        return self.receive(START_SECONDS, since)

    def send(self, message: Message) -> None:
        assert self._reply is not None
        message.header.status = protocol.OK
        self._reply.put(message.SerializeToString())
        self._reply = None

    def receive(self, seconds: float, since: float | None = None) -> Message:
        """Unity's next output. It must come within `seconds` of the monotonic time `since`, or of now."""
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
            self._reply.put(self._quit_message)
        if self._children is not None:
            self._children.stop()
        self._server.stop(grace=0.2).wait()

    def _failure(self, what: str) -> EngineError:
        output = f". Its last output: {self._children.last_lines()}" if self._children else ""
        return EngineError(f"Unity {what}{output}")
