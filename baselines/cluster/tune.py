"""Trials on Ray Tune. Their folders travel through Ray, so the nodes need no shared disk."""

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

from baselines.cluster.trial import Metrics, Trial, last_line
from baselines.training.folder import pack, unpack

MAX_FAILURES = 3


class _Archive:
    """The folders of the runs, on the node that started the sweep."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder

    def fetch(self, name: str) -> dict[str, bytes]:
        return pack(self._folder / name)

    def keep(self, name: str, files: dict[str, bytes]) -> None:
        unpack(files, self._folder / name)


def _trial(config: dict[str, str], trials: dict[str, Trial], archive: Any) -> Metrics:
    name = config["run"]
    # Paths and modules in the settings are relative to where the sweep began, on the nodes that have that folder.
    with contextlib.suppress(OSError):
        os.chdir(config["cwd"])
        sys.path.append(config["cwd"])
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)

        def send_to_archive() -> None:
            ray.get(archive.keep.remote(name, pack(folder)))

        unpack(ray.get(archive.fetch.remote(name)), folder)
        metrics = trials[name].finish(folder, on_save=send_to_archive)
        send_to_archive()
    return metrics


def run_on_ray(trials: dict[str, Trial], folder: Path, can_grow: bool) -> dict[str, Metrics]:
    """Each trial's metrics, by name. Its run is in `folder / name`, and goes on from its checkpoint if it has one."""
    cpus = max(trial.settings.threads or 1 for trial in trials.values())
    present = ray.cluster_resources()
    on_gpu = ("cuda", "auto") if present.get("GPU") else ("cuda",)
    gpus = int(any(trial.settings.device.startswith(on_gpu) for trial in trials.values()))
    if not can_grow and (cpus > present.get("CPU", 0) or gpus > present.get("GPU", 0)):
        raise ValueError(f"a run needs {cpus} cores and {gpus} GPUs, which this machine has not")
    here = NodeAffinitySchedulingStrategy(ray.get_runtime_context().get_node_id(), soft=False)
    archive = ray.remote(_Archive).options(num_cpus=0, max_restarts=-1, scheduling_strategy=here)
    trial = tune.with_parameters(_trial, trials=trials, archive=archive.remote(folder.absolute()))
    # Tune would print where its own results are, which is a folder that is about to go.
    with tempfile.TemporaryDirectory() as scratch, contextlib.redirect_stdout(io.StringIO()):
        results = tune.Tuner(
            tune.with_resources(trial, {"cpu": cpus, "gpu": gpus}),
            param_space={"run": tune.grid_search(list(trials)), "cwd": str(Path.cwd())},
            run_config=tune.RunConfig(storage_path=scratch, verbose=0, failure_config=tune.FailureConfig(MAX_FAILURES)),
        ).fit()
        metrics: dict[str, Metrics] = {name: {"error": "not finished"} for name in trials}
        for result in map(results.__getitem__, range(len(results))):
            if result.config and result.error:
                metrics[result.config["run"]] = {"error": last_line(result.error)}
            elif result.config and result.metrics and "wins" in result.metrics:
                metrics[result.config["run"]] = {key: result.metrics[key] for key in ("steps", "minutes", "wins")}
    return metrics
