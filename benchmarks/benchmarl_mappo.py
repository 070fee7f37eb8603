"""python -m benchmarks.benchmarl_mappo: BenchMARL's own MAPPO on a task, and how fast it collects."""

import tempfile
import time
from collections.abc import Callable

import click
import numpy as np
import pettingzoo
import torch
from benchmarl.algorithms import MappoConfig
from benchmarl.environments import PettingZooClass, TaskClass
from benchmarl.experiment import Experiment, ExperimentConfig
from benchmarl.models import MlpConfig
from torchrl.envs import EnvBase, ExplorationType, PettingZooWrapper, set_exploration_type

from baselines.judging.report import rate
from soccer_envs import TASKS, load_policy
from soccer_envs.adapters.benchmarl import SoccerTask
from soccer_envs.adapters.torchrl import BatchEnv

TASK = "hfo_2v2"
EPISODES, EVALUATION_SEED = 2000, 1_000_000


class ThroughPettingZoo(PettingZooClass):
    """The task as BenchMARL runs any PettingZoo env: TorchRL's wrapper around each match, and a loop over them."""

    def get_env_fun(self, num_envs: int, continuous_actions: bool, seed: int | None, device: str) -> Callable:
        return lambda: PettingZooWrapper(
            pettingzoo.make("parallel", TASKS[TASK].id), categorical_actions=True, return_state=True, seed=seed
        )

    def supports_discrete_actions(self) -> bool:
        return True

    def max_steps(self, env: EnvBase) -> int:
        return env.max_cycles


def mappo(task: TaskClass, folder: str, num_envs: int, frames_per_batch: int, frames: int, seed: int) -> Experiment:
    """BenchMARL's defaults, but for a smaller network, and fewer and larger updates. A frame is a step of one match."""
    config = ExperimentConfig.get_from_yaml()
    config.on_policy_n_envs_per_worker, config.on_policy_collected_frames_per_batch = num_envs, frames_per_batch
    config.max_n_frames, config.on_policy_n_minibatch_iters, config.on_policy_minibatch_size = frames, 4, 2000
    config.lr = 1e-3
    config.evaluation, config.loggers, config.create_json, config.save_folder = False, [], False, folder
    model = MlpConfig.get_from_yaml()
    model.num_cells = [64, 64]
    return Experiment(task, MappoConfig.get_from_yaml(), model, seed, config)


@torch.no_grad()
def wins(policy: Callable, env: BatchEnv) -> int:
    """In how many of its matches the learners win the first episode."""
    step, outcomes = env.reset(), np.zeros(env.batch.num_envs, np.int64)
    while not outcomes.all():
        played, step = env.step_and_maybe_reset(policy(step))
        outcomes = np.where(outcomes, outcomes, played["next", "outcome"][:, 0])
    return int(np.isin(outcomes, env.game.wins["offense"]).sum())


def scripted(env: BatchEnv) -> Callable:
    player = load_policy("scripted", env.game)

    def act(step):
        obs = step["offense", "observation"].numpy()
        actions = player(obs.reshape(-1, obs.shape[-1]))
        return step.set(("offense", "action"), torch.as_tensor(actions).reshape(obs.shape[:2]))

    return act


@click.group()
def main() -> None:
    torch.set_num_threads(1)


@main.command()
@click.option("--frames", default=480_000, show_default=True, help="Steps of a match to train for.")
@click.option("--seed", default=0, show_default=True)
def learn(frames: int, seed: int) -> None:
    """Train on hfo_2v2, and score the final policy and `scripted` on the same 2,000 starts."""
    with tempfile.TemporaryDirectory() as folder:
        start = time.process_time()
        experiment = mappo(SoccerTask(TASK, {"threads": 1}), folder, 250, 16_000, frames, seed)
        experiment.run()
        print(f"{experiment.total_frames:,} frames in {time.process_time() - start:.0f} s of CPU")
    env = BatchEnv(TASKS[TASK].id, EPISODES, threads=1)
    for name, policy, exploration in (
        ("scripted", scripted(env), ExplorationType.RANDOM),
        ("MAPPO, sampling", experiment.policy, ExplorationType.RANDOM),
        ("MAPPO, greedy", experiment.policy, ExplorationType.DETERMINISTIC),
    ):
        env.set_seed(EVALUATION_SEED)
        with set_exploration_type(exploration):
            score = rate(wins(policy, env), EPISODES)
        print("{:<16} {rate:.1%} (95% interval {low:.1%} to {high:.1%})".format(name, **score))


@main.command()
@click.option("--num-envs", default=[10, 50, 250], multiple=True, show_default=True)
def collect(num_envs: tuple[int, ...]) -> None:
    """Time BenchMARL's collector, with MAPPO's untrained policy, through our adapter and through PettingZoo."""
    routes = {"adapter": SoccerTask(TASK, {"threads": 1}), "PettingZoo": ThroughPettingZoo(TASK, {})}
    for count in num_envs:
        rates = {}
        for name, task in routes.items():
            with tempfile.TemporaryDirectory() as folder:
                experiment = mappo(task, folder, count, 1000, 10**9, seed=0)
                batches = iter(experiment.collector)
                next(batches)
                start, frames = time.perf_counter(), 0
                while time.perf_counter() - start < 3:
                    frames += next(batches).numel()
                rates[name] = frames / (time.perf_counter() - start)
                experiment.close()
        figures = ", ".join(f"{name} {value:,.0f}" for name, value in rates.items())
        print(f"{count} matches, frames a second: {figures}; {rates['adapter'] / rates['PettingZoo']:.1f}x")


if __name__ == "__main__":
    main()
