"""Runs as trials of Ray Tune. Their folders travel through Ray, so the nodes need no shared disk."""

import contextlib
import io
import os
import sys
import tempfile
from pathlib import Path
from typing import Any

import ray
from ray import tune
from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

from baselines.judging.score import score
from baselines.training import run
from baselines.training.folder import SETTINGS, pack, unpack
from baselines.training.settings import Settings

MAX_FAILURES = 3


class _Archive:
    """The folders of the runs, on the node that started the sweep."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder

    def fetch(self, name: str) -> dict[str, bytes]:
        return pack(self._folder / name)

    def keep(self, name: str, files: dict[str, bytes]) -> None:
        unpack(files, self._folder / name)


def _trial(config: dict[str, str], plans: dict[str, Settings], archive: Any, matches: int) -> dict[str, float]:
    name = config["run"]
    # Paths and modules in the settings are relative to where the sweep began, on the nodes that have that folder.
    with contextlib.suppress(OSError):
        os.chdir(config["cwd"])
        sys.path.append(config["cwd"])
    with tempfile.TemporaryDirectory() as scratch:
        folder, files = Path(scratch), ray.get(archive.fetch.remote(name))

        def hand_in() -> None:
            ray.get(archive.keep.remote(name, pack(folder)))

        if SETTINGS in files:
            unpack(files, folder)
            learner = run.resume(folder, plans[name].record(), quiet=True, on_save=hand_in)
        else:
            learner = run.start(plans[name], folder, quiet=True, on_save=hand_in)
        hand_in()
        wins = score(folder, matches=matches).win_rate
    return {"steps": learner.league.steps, "minutes": learner.seconds / 60, "wins": wins}


def run_trials(plans: dict[str, Settings], folder: Path, matches: int, can_grow: bool) -> dict[str, dict[str, Any]]:
    """By name, a run's figures or its `error`. Runs that are in `folder` go on from their checkpoints."""
    cpus = max(each.threads or 1 for each in plans.values())
    present = ray.cluster_resources()
    on_gpu = ("cuda", "auto") if present.get("GPU") else ("cuda",)
    gpus = int(any(each.device.startswith(on_gpu) for each in plans.values()))
    if not can_grow and (cpus > present.get("CPU", 0) or gpus > present.get("GPU", 0)):
        raise ValueError(f"a run needs {cpus} cores and {gpus} GPUs, which this machine has not")
    here = NodeAffinitySchedulingStrategy(ray.get_runtime_context().get_node_id(), soft=False)
    archive = ray.remote(_Archive).options(num_cpus=0, max_restarts=-1, scheduling_strategy=here)
    trial = tune.with_parameters(_trial, plans=plans, archive=archive.remote(folder.absolute()), matches=matches)
    # Tune would print where its own results are, which is a folder that is about to go.
    with tempfile.TemporaryDirectory() as scratch, contextlib.redirect_stdout(io.StringIO()):
        results = tune.Tuner(
            tune.with_resources(trial, {"cpu": cpus, "gpu": gpus}),
            param_space={"run": tune.grid_search(list(plans)), "cwd": str(Path.cwd())},
            run_config=tune.RunConfig(storage_path=scratch, verbose=0, failure_config=tune.FailureConfig(MAX_FAILURES)),
        ).fit()
        figures: dict[str, dict[str, Any]] = {name: {"error": "not finished"} for name in plans}
        for result in map(results.__getitem__, range(len(results))):
            if result.config and result.error:
                figures[result.config["run"]] = {"error": str(result.error).strip().splitlines()[-1]}
            elif result.config and result.metrics and "wins" in result.metrics:
                figures[result.config["run"]] = {key: result.metrics[key] for key in ("steps", "minutes", "wins")}
    return figures
