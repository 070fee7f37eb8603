"""The files of a run's folder."""

import csv
import importlib.metadata
import json
import platform
import zipfile
import zlib
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from baselines.common.files import LOCK, UNFINISHED, write_atomically
from baselines.common.options import describe_fault
from baselines.training.names import WRAPPERS
from baselines.training.settings import BOTH, Settings
from baselines.training.tables import without

RUN_FORMAT = 2
SETTINGS, CHECKPOINT, PROGRESS = "settings.json", "checkpoint.pt", "progress.csv"
ENGINE_LAUNCH_OPTIONS = ("executable", "hfo_home", "private_network")
PROGRESS_COLUMNS = ("steps", "episodes", "seconds")
_LIBRARIES = ("soccer-envs", "torch", "stable-baselines3", "numba", "numpy", "gymnasium", "pettingzoo")


def is_run(folder: Path) -> bool:
    return (folder / SETTINGS).is_file()


def side_folders(folder: Path) -> dict[str, Path]:
    """Of a run in which both sides learn, the run of each side. Empty for any other folder."""
    if not is_run(folder) or read_settings(folder)["side"] != BOTH:
        return {}
    return {path.name: path for path in sorted(folder.iterdir()) if is_run(path)}


def write_settings(folder: Path, settings: Settings) -> None:
    versions = {"python": platform.python_version(), **{name: importlib.metadata.version(name) for name in _LIBRARIES}}
    record = {"format": RUN_FORMAT, "settings": settings.record(), "versions": versions}
    write_atomically(folder / SETTINGS, json.dumps(record, indent=2).encode() + b"\n")


def read_settings(folder: Path) -> dict[str, Any]:
    """The run's settings, checked and in the present format. Nothing that they name is imported."""
    version, settings = _read_record(folder)
    path = folder / SETTINGS
    try:
        settings = _from_format_1(settings) if version == 1 else settings
        # Every key is required: a default would silently stand in for a value that the run may not have had.
        return Settings(**{key: settings[key] for key in Settings.model_fields} | settings).record()
    except KeyError as error:
        raise ValueError(f"{path} is damaged: it lacks the setting {error}") from None
    except ValidationError as error:
        raise ValueError(f"{path} is damaged: {describe_fault(error)}") from None


def _read_record(folder: Path) -> tuple[int, dict[str, Any]]:
    path = folder / SETTINGS
    if not path.is_file():
        raise FileNotFoundError(f"{folder} is not the folder of a run: it has no {SETTINGS}")
    try:
        record = json.loads(path.read_bytes())
        version, settings = record["format"], dict(record["settings"])
    except KeyError as error:
        raise ValueError(f"{path} is damaged: it lacks the key {error}") from None
    except (ValueError, TypeError) as error:
        raise ValueError(f"{path} is damaged: {error}") from None
    if version not in range(1, RUN_FORMAT + 1):
        raise ValueError(f"{folder} has run format {version}, and this release reads formats up to {RUN_FORMAT}")
    return version, settings


def _from_format_1(settings: dict[str, Any]) -> dict[str, Any]:
    wrappers = {name: WRAPPERS[name] for name in ("encode_rays", "critic_state") if settings.pop(name)}
    # Keywords that were accepted and had no effect are refused now.
    model = without(settings["model"], *(("epsilon", "initial_temperature") if settings["algo"] == "cmpo" else ()))
    if "critic_arch" in (networks := model.get("policy_kwargs", {})):
        if settings["algo"] == "poca":
            model["policy_kwargs"] = {**networks, "critic_arch": networks["critic_arch"][:1]}
        elif "critic_state" not in wrappers:
            model["policy_kwargs"] = without(networks, "critic_arch")
    if settings["algo"] in ("mpo", "cmpo"):
        model = without(model, "epsilon_std", "action_samples")
    if settings["game"].get("messages") not in (None, 0, "observation"):  # Only DDPG took these, and it sent zeros.
        model["silent"] = True
    return {**settings, "model": model, "wrappers": wrappers, "callbacks": [], "init": None, "memory": False}


def has_stale_policy(folder: Path) -> bool:
    """Whether the policy files are older than the checkpoint. Only a killed run of format 1 leaves them so.

    A checkpoint is a zip file with a checksum for each tensor, and a current policy has some of those tensors.
    """
    policies = list(folder.glob("policy*.onnx"))
    if _read_record(folder)[0] > 1 or not policies or not zipfile.is_zipfile(folder / CHECKPOINT):
        return False
    import onnx  # Here, because it is slow to import.
    from google.protobuf.message import DecodeError

    with zipfile.ZipFile(folder / CHECKPOINT) as checkpoint:
        checksums = {entry.CRC for entry in checkpoint.infolist()}
    try:
        tensors = [tensor for path in policies for tensor in onnx.load_from_string(path.read_bytes()).graph.initializer]
    except DecodeError:  # Whoever loads the file names that fault.
        return False
    weights = [tensor.raw_data for tensor in tensors if tensor.name.endswith(("weight", "bias"))]
    return bool(weights) and not any(zlib.crc32(each) in checksums for each in weights if any(each))


def read_progress(folder: Path) -> list[dict[str, str]]:
    if not (path := folder / PROGRESS).exists():
        return []
    # A last line without its end was cut short.
    rows = csv.DictReader(path.read_text(encoding="utf-8-sig").split("\n")[:-1])
    if not set(PROGRESS_COLUMNS) <= set(rows.fieldnames or ()):
        raise ValueError(f"{path} must begin with {','.join(PROGRESS_COLUMNS)}: save it with commas, or remove it")
    return [row for row in rows if row["steps"]]


def pack(folder: Path) -> dict[str, bytes]:
    """The files of a run by their relative paths, in the order in which a run writes them."""
    paths = [path for path in folder.rglob("*") if path.is_file() and path.name != LOCK and path.suffix != UNFINISHED]
    paths.sort(key=lambda path: (path.name != SETTINGS, path.suffix != ".onnx", path.name != CHECKPOINT))
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in paths}


def unpack(files: dict[str, bytes], folder: Path) -> None:
    for name, content in files.items():
        write_atomically(folder / name, content)


def without_launch_options(settings: dict[str, Any]) -> dict[str, Any]:
    """The settings without the options that say which real engine to start, and how.

    A run's folder may be someone else's, so these are never read from it.
    """
    return {**settings, "game": without(settings["game"], *ENGINE_LAUNCH_OPTIONS)}
