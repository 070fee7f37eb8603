"""The files of a run's folder."""

import csv
import importlib.metadata
import json
import platform
import re
from pathlib import Path
from typing import Any

from baselines.common.files import LOCK, UNFINISHED, write_atomically

RUN_FORMAT = 1
SETTINGS, CHECKPOINT, PROGRESS = "settings.json", "checkpoint.pt", "progress.csv"
PROGRAM_OPTIONS = ("executable", "hfo_home", "private_network")
PROGRESS_COLUMNS = ("steps", "episodes", "seconds")
_LIBRARIES = ("soccer-envs", "torch", "stable-baselines3", "numba", "numpy", "gymnasium", "pettingzoo")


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


def read_progress(folder: Path) -> list[dict[str, str]]:
    if not (path := folder / PROGRESS).exists():
        return []
    # A last line without its end was cut short.
    rows = csv.DictReader(path.read_text(encoding="utf-8-sig").split("\n")[:-1])
    if not set(PROGRESS_COLUMNS) <= set(rows.fieldnames or ()):
        raise ValueError(f"{path} must begin with {','.join(PROGRESS_COLUMNS)}: save it with commas, or remove it")
    return [row for row in rows if row["steps"]]


def pack(folder: Path) -> dict[str, bytes]:
    """The files of a run, to be unpacked elsewhere. The checkpoint is first, since the others are no use without it."""
    paths = [path for path in folder.rglob("*") if path.is_file() and path.name != LOCK and path.suffix != UNFINISHED]
    paths.sort(key=lambda path: path.name != CHECKPOINT)
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in paths}


def unpack(files: dict[str, bytes], folder: Path) -> None:
    for name, content in files.items():
        write_atomically(folder / name, content)


def without_programs(settings: dict[str, Any]) -> dict[str, Any]:
    """A run's folder may be someone else's, so it never decides which program is started, or how."""
    game = {key: value for key, value in settings.get("game", {}).items() if key not in PROGRAM_OPTIONS}
    return {**settings, "game": game}


def policy_files(folder: Path) -> list[Path]:
    """The team's one policy, or one per agent in their order."""
    if (folder / "policy.onnx").is_file():
        return [folder / "policy.onnx"]
    named = [match for path in folder.iterdir() if (match := re.fullmatch(r"(policy_[a-z]+)_\d+\.onnx", path.name))]
    if not named:
        raise FileNotFoundError(f"{folder} has no policy yet: finish the run with --resume")
    files = [folder / f"{named[0][1]}_{number}.onnx" for number in range(max(len(named), 2))]
    if missing := [path.name for path in files if not path.is_file()]:
        raise FileNotFoundError(f"{folder} has a policy per agent, but lacks {missing[0]}")
    return files
