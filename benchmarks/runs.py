"""Training runs that a study can be stopped and started around."""

import subprocess
import sys
from pathlib import Path
from typing import Any

import pandas as pd

from baselines.training.folder import PROGRESS, SETTINGS, read_settings, side_folders
from baselines.training.settings import Budget


def trained(folder: Path, *arguments: Any) -> Path:
    """Train on one thread in a process of its own, or finish a run that is there."""
    if not all(
        any(each.glob("policy*.onnx")) and _is_spent(each) for each in side_folders(folder).values() or [folder]
    ):
        how = ["--resume", folder] if (folder / SETTINGS).exists() else ["--out", folder, "--threads", 1, *arguments]
        subprocess.run([sys.executable, "-m", "baselines.train", *map(str, how)], check=True)
    return folder


def _is_spent(folder: Path) -> bool:
    last = progress(folder).iloc[-1]
    # The log's seconds are rounded.
    return (
        Budget(**read_settings(folder)["budget"]).share_spent(last["steps"], last["episodes"], last["seconds"] + 0.01)
        >= 1
    )


def progress(folder: Path) -> pd.DataFrame:
    return pd.read_csv(folder / PROGRESS)
