"""python -m benchmarks.speed: every interface and its peers, in one run. It needs the extra `benchmark`."""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import click
import gymnasium
import numba
import numpy as np
import pettingzoo
import stable_baselines3
import supersuit
import torch
import vmas
from mpe2 import simple_tag_v4

from baselines.judging.matches import seated
from baselines.training.learner import Learner
from baselines.training.recipes import resolve_settings
from benchmarks.timing import HFO, TWOS, calls_per_second, cycling, random_actions, speed_up
from soccer_envs import make_batch, make_sb3_vec

# What was timed, the figure, and its unit.
Rows = Iterator[tuple[str, float, str]]


def stepper(env_id: str, size: int, threads: int = 1, **options: Any) -> Callable[[], Any]:
    batch, rng = make_batch(env_id, size, threads=threads, **options), np.random.default_rng(0)
    batch.reset(seed=0)
    step = cycling(batch.step, [random_actions(batch, rng) for _ in range(min(101, max(7, 2**20 // size)))])
    # Random players take a while to reach the walls, where the physics is slower.
    for _ in range(max(20, min(300, 2**20 // size))):
        step()
    return step


def batch_rate(seconds: float, env_id: str, size: int, **options: Any) -> float:
    return size * calls_per_second(stepper(env_id, size, **options), seconds)


def trained_rate(seconds: float, env_id: str, size: int) -> float:
    """The champion's matches are recorded, and then played again without its network."""
    batch, recorded = make_batch(env_id, size, threads=1), []
    seats, step = seated(batch, dict.fromkeys(batch.game.sides, ["champion"]), deterministic=False), batch.step
    batch.step = lambda actions: recorded.append(actions) or step(actions)
    seats.reset(seed=0)
    for _ in range(200):
        seats.step()

    def replay() -> None:
        batch.reset(seed=0)
        for actions in recorded:
            step(actions)

    return size * len(recorded) * calls_per_second(replay, seconds, warm_up=1)


def vmas_rate(seconds: float, size: int) -> float:
    teams = {"n_blue_agents": 2, "n_red_agents": 2, "ai_blue_agents": False, "ai_red_agents": False}
    env = vmas.make_env("football", num_envs=size, seed=0, continuous_actions=False, **teams)
    with torch.no_grad():
        return size * calls_per_second(cycling(env.step, [env.get_random_actions() for _ in range(7)]), seconds, 1)


def twos_batch(seconds: float) -> Rows:
    for size in (1024, 4096, 16384, 65536):
        yield f"*VMAS football 2v2*, {size:,} matches", vmas_rate(seconds, size), "match steps/s"
    for size in (1, 256, 4096, 65536):
        yield f"SoccerTwos, a batch of {size:,}", batch_rate(seconds, TWOS, size), "match steps/s"
    yield "SoccerTwos, 4,096 matches, `copy=False`", batch_rate(seconds, TWOS, 4096, copy=False), "match steps/s"
    yield "SoccerTwos, 256 matches of the champion", trained_rate(seconds, TWOS, 256), "match steps/s"


def hfo_batch(seconds: float) -> Rows:
    for size in (1, 256, 4096, 65536):
        yield f"HFO 2v0, a batch of {size:,}", batch_rate(seconds, HFO, size), "match steps/s"
    variants: dict[str, dict[str, Any]] = {
        "2v0, `copy=False`": {"copy": False},
        "2v0, high-level features": {"features": "high"},
        '2v0, `messages="observation"`': {"messages": "observation"},
        "1v0": {"offense_agents": 1},
        "2v2 with built-in defenders": {"defense_npcs": 2},
        "2v2 with built-in defenders, high-level features and actions": {
            "defense_npcs": 2,
            "features": "high",
            "actions": "high",
        },
        "3v3": {"offense_agents": 3, "defense_agents": 3},
    }
    for name, options in variants.items():
        yield f"HFO {name}, 4,096 matches", batch_rate(seconds, HFO, 4096, **options), "match steps/s"
    if os.environ.get("HFO_HOME"):
        for name, defenders in (("2v0", 0), ("2v2", 2)):
            rate = batch_rate(seconds, HFO, 1, backend="server", defense_npcs=defenders)
            yield f"*The HFO server* through our bridge, {name}, on both cores", rate, "match steps/s"
    yield "HFO 10v11, 256 matches", batch_rate(seconds, HFO, 256, offense_agents=10, defense_agents=11), "match steps/s"
    yield "HFO 2v0, 4,096 matches of the champion", trained_rate(seconds, HFO, 4096), "match steps/s"


@numba.njit(nogil=True)
def _arithmetic(_: int) -> float:
    values = np.ones(1024)
    for _ in range(500_000):
        values *= 0.999999
    return values[0]


def threads(seconds: float) -> Rows:
    with ThreadPoolExecutor(2) as pool:
        gain = speed_up(
            lambda: list(map(_arithmetic, range(2))), lambda: list(pool.map(_arithmetic, range(2))), seconds
        )
    yield "*Two loops of plain arithmetic*, on two threads", gain, "times one thread"
    for name, env_id, sizes, options in (
        ("SoccerTwos", TWOS, (256, 4096, 65536), {}),
        ("HFO 2v0", HFO, (2048, 4096, 65536), {}),
        ('HFO 2v0, `messages="observation"`', HFO, (4096,), {"messages": "observation"}),
        ("HFO 2v2 with built-in defenders", HFO, (4096,), {"defense_npcs": 2}),
    ):
        for size in sizes:
            gain = speed_up(*(stepper(env_id, size, count, **options) for count in (1, 2)), seconds)
            yield f"{name}, {size:,} matches on two threads", gain, "times one thread"


def parallel_rate(seconds: float, env: Any) -> float:
    env.reset(seed=0)
    actions = [{agent: env.action_space(agent).sample() for agent in env.agents} for _ in range(101)]
    return calls_per_second(cycling(lambda each: env.step(each) if env.agents else env.reset(), actions), seconds)


def aec_rate(seconds: float, env: Any) -> float:
    def turn(action: Any) -> None:
        _, _, terminated, truncated, _ = env.last()
        env.reset() if terminated or truncated else env.step(action)

    env.reset(seed=0)
    return calls_per_second(cycling(turn, _samples(env.action_space(env.agents[0]))), seconds) / len(
        env.possible_agents
    )


def single_rate(seconds: float, env: Any) -> float:
    env.reset(seed=0)
    return calls_per_second(
        cycling(lambda each: any(env.step(each)[2:4]) and env.reset(), _samples(env.action_space)), seconds
    )


def _samples(space: Any, count: int = 101) -> list[Any]:
    space.seed(0)
    return [space.sample() for _ in range(count)]


def through_supersuit(matches: int) -> Any:
    one = supersuit.pettingzoo_env_to_vec_env_v1(pettingzoo.make("parallel", TWOS, reward="shaped"))
    return supersuit.concat_vec_envs_v1(one, matches, base_class="stable_baselines3")


def vec_rate(seconds: float, vec: Any) -> float:
    vec.reset()
    actions = list(np.random.default_rng(0).integers(0, 3, (101, vec.num_envs, 3)))
    return vec.num_envs * calls_per_second(cycling(vec.step, actions), seconds)


def views(seconds: float) -> Rows:
    yield "*mpe2 simple_tag*, PettingZoo parallel", parallel_rate(seconds, simple_tag_v4.parallel_env()), "steps/s"
    for name, env_id in (("SoccerTwos", TWOS), ("HFO", HFO)):
        yield f"{name}, PettingZoo parallel", parallel_rate(seconds, pettingzoo.make("parallel", env_id)), "steps/s"
        yield f"{name}, PettingZoo AEC", aec_rate(seconds, pettingzoo.make("aec", env_id)), "rounds/s"
        yield f"{name}, Gymnasium, scripted others", single_rate(seconds, gymnasium.make(env_id)), "steps/s"
        envs = gymnasium.make_vec(env_id, 256, threads=1)
        envs.reset(seed=0)
        rate = 256 * calls_per_second(cycling(envs.step, _samples(envs.action_space, 11)), seconds)
        yield f"{name}, Gymnasium vector of 256, scripted others", rate, "match steps/s"
        yield f"{name}, pictures", calls_per_second(envs.unwrapped.batch.picture, seconds), "frames/s"
    talking = pettingzoo.make("parallel", HFO, messages="observation")
    yield 'HFO, PettingZoo parallel, `messages="observation"`', parallel_rate(seconds, talking), "steps/s"
    yield "*SuperSuit's VecEnv* over 64 SoccerTwos envs", vec_rate(seconds, through_supersuit(64)), "agent steps/s"
    yield "`make_sb3_vec`, 64 SoccerTwos matches", vec_rate(seconds, make_sb3_vec(TWOS, 64, threads=1)), "agent steps/s"


def commands(seconds: float) -> Rows:
    with tempfile.TemporaryDirectory() as scratch:
        for line in (
            "evaluate champion",
            "evaluate --env hfo champion",
            "tournament champion scripted random",
            "watch --video match.mp4",
        ):
            start = time.perf_counter()
            subprocess.run(
                [sys.executable, "-m", *f"baselines.{line}".split()], cwd=scratch, check=True, capture_output=True
            )
            yield f"`python -m baselines.{line}`", time.perf_counter() - start, "s"


def learning_rate(model: Any, steps: int) -> float:
    if not model.num_timesteps:
        model.learn(1)
    before, start = model.num_timesteps, time.perf_counter()
    model.learn(steps, reset_num_timesteps=False)
    return (model.num_timesteps - before) / (time.perf_counter() - start)


def training(seconds: float) -> Rows:
    recipe = resolve_settings("soccer_twos-ppo", {})
    same = {key: recipe.model[key] for key in ("n_steps", "batch_size", "n_epochs", "policy_kwargs")}
    stock = stable_baselines3.PPO("MlpPolicy", through_supersuit(recipe.num_envs), **same)
    names = "soccer_twos-ppo", "soccer_twos-mpo", "hfo-rnd-comm"
    models = [Learner(resolve_settings(name, {"threads": 1})).model for name in names]
    # They take turns, since a shared host's speed drifts by the second.
    turns = [[learning_rate(model, int(30_000 * seconds)) for model in (stock, *models)] for _ in range(7)]
    stock_rate, *rates = np.median(turns, axis=0)
    yield "*Stock PPO through SuperSuit*, same layers, batch and epochs", stock_rate, "agent steps/s"
    for name, model, rate in zip(names, models, rates, strict=True):
        yield f"Recipe {name}", rate, "agent steps/s"
        with torch.profiler.profile() as profile:
            start = time.perf_counter()
            model.learn(30_000, reset_num_timesteps=False)
            elapsed = time.perf_counter() - start
        products = sum(each.self_cpu_time_total for each in profile.key_averages() if each.key.endswith("mm"))
        yield f"Recipe {name}, time in matrix products", 100 * products / 1e6 / elapsed, "%"


def start_up(seconds: float) -> Rows:
    for name, env_id, goalies in (("SoccerTwos", TWOS, 0), ("HFO", HFO, 0), ("HFO with a goalie", HFO, 1)):
        with tempfile.TemporaryDirectory() as cache:
            made = f"s.make_batch({env_id!r}{', defense_npcs=1' * goalies})"
            program = f"import soccer_envs as s; b = {made}; b.reset(); b.step(b.zero_actions())"
            for when in ("the first time", "once compiled"):
                start = time.perf_counter()
                subprocess.run(
                    [sys.executable, "-c", program],
                    env={**os.environ, "NUMBA_CACHE_DIR": cache},
                    check=True,
                    capture_output=True,
                )
                yield f"{name}, from starting Python to a step, {when}", time.perf_counter() - start, "s"


SECTIONS: dict[str, Callable[[float], Rows]] = {
    each.__name__: each for each in (twos_batch, hfo_batch, threads, views, commands, training, start_up)
}


@click.command()
@click.argument("sections", nargs=-1, type=click.Choice(list(SECTIONS)))
@click.option("--seconds", default=1.5, show_default=True, help="Per row.")
def main(sections: tuple[str, ...], seconds: float) -> None:
    """Print a Markdown table. Peers are in italics. Everything runs on one thread unless its row says otherwise."""
    torch.set_num_threads(1)
    click.echo("| | | |\n|---|--:|---|")
    for section in sections or SECTIONS:
        for name, figure, unit in SECTIONS[section](seconds):
            click.echo(f"| {name} | {float(f'{figure:.3g}'):,.10g} | {unit} |")


if __name__ == "__main__":
    main()
