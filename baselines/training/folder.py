"""A run's folder. Every file in it is replaced whole, so a kill or a full disk leaves the version before."""

import contextlib
import importlib.metadata
import json
import os
import platform
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import filelock

RUN_FORMAT = 1
SETTINGS, CHECKPOINT, PROGRESS = "settings.json", "checkpoint.pt", "progress.csv"
PROGRAM_OPTIONS = ("executable", "hfo_home", "private_network")
_LOCK, _UNFINISHED = ".lock", ".partial"
_LIBRARIES = ("soccer-envs", "torch", "stable-baselines3", "numba", "numpy", "gymnasium", "pettingzoo")


def write_atomically(path: Path, content: bytes) -> None:
    partial = path.with_name(path.name + _UNFINISHED)
    try:
        with partial.open("wb") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)
    except OSError as error:
        partial.unlink(missing_ok=True)
        raise OSError(f"cannot write {path}: {error.strerror}. What it held before is intact") from None


def require_unused(folder: Path) -> None:
    # A run that was killed before it had written anything leaves only these.
    if folder.exists() and (
        folder.is_file() or {path.name for path in folder.iterdir()} - {_LOCK, SETTINGS + _UNFINISHED}
    ):
        raise FileExistsError(f"{folder} exists already: continue it with --resume, or choose another --out")


@contextlib.contextmanager
def locked(folder: Path) -> Iterator[None]:
    """The operating system drops the lock with the process, so a killed run leaves none behind."""
    folder.mkdir(parents=True, exist_ok=True)
    try:
        lock = filelock.FileLock(folder / _LOCK).acquire(blocking=False)
    except filelock.Timeout:
        raise FileExistsError(f"another run is using {folder}") from None
    with lock:
        yield


def write_settings(folder: Path, settings: dict[str, Any]) -> None:
    versions = {"python": platform.python_version(), **{name: importlib.metadata.version(name) for name in _LIBRARIES}}
    record = {"format": RUN_FORMAT, "settings": settings, "versions": versions}
    write_atomically(folder / SETTINGS, json.dumps(record, indent=2).encode() + b"\n")


def read_settings(folder: Path) -> dict[str, Any]:
    path = folder / SETTINGS
    if not path.is_file():
        raise FileNotFoundError(f"{folder} is not the folder of a run: it has no {SETTINGS}")
    try:
        record = json.loads(path.read_bytes())
        version, settings = record["format"], record["settings"]
    except (ValueError, KeyError, TypeError) as error:
        raise ValueError(f"{path} is damaged: {error!r}") from None
    if version != RUN_FORMAT:
        raise ValueError(f"{folder} has run format {version}, and this release reads format {RUN_FORMAT}")
    return settings


def pack(folder: Path) -> dict[str, bytes]:
    """The files of a run, to be unpacked elsewhere. The checkpoint is first, since the others are no use without it."""
    paths = [path for path in folder.rglob("*") if path.is_file() and path.name != _LOCK and path.suffix != _UNFINISHED]
    paths.sort(key=lambda path: path.name != CHECKPOINT)
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in paths}


def unpack(files: dict[str, bytes], folder: Path) -> None:
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        write_atomically(folder / name, content)


def without_programs(settings: dict[str, Any]) -> dict[str, Any]:
    """A run's folder may be someone else's, so it never decides which program is started, or how."""
    game = {key: value for key, value in settings.get("game", {}).items() if key not in PROGRAM_OPTIONS}
    return {**settings, "game": game}


def policy_files(folder: Path) -> list[Path]:
    """The team's one policy, or one per agent in their order."""
    files = sorted(folder.glob("policy*.onnx"), key=lambda path: (len(path.name), path.name))
    if not files:
        raise FileNotFoundError(f"{folder} has no policy yet: finish the run with --resume")
    return files
