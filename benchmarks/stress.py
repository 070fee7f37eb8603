"""python -m benchmarks.stress: very many steps, and training that is killed again and again."""

import subprocess
import sys
import tempfile
import time
from pathlib import Path

import click
import numpy as np
import torch

from baselines.judging.matches import seated
from benchmarks.timing import HFO, TWOS, random_actions
from soccer_envs import make_batch


def outside_the_arena(state: dict[str, np.ndarray]) -> int:
    """Bodies whose centre is past the middle of a wall or a net."""
    x, z = np.abs(np.concatenate([state["pos"], state["ball_pos"][:, None]], 1)).T
    return int(
        np.count_nonzero(~(((z < 7.74) & (0.866 * x + 0.5 * z < 15.73) & (x < 15.8)) | ((z < 4.2) & (x < 17.44))))
    )


@click.group()
def main() -> None:
    """Each command ends with an error at the first fault."""


@main.command()
@click.option("--steps", default=100e6, show_default=True, help="Match steps per game.")
@click.option("--player", type=click.Choice(["random", "champion"]), default="random", show_default=True)
def soak(steps: float, player: str) -> None:
    """Every observation must be finite and inside its space, and every body of SoccerTwos inside the arena."""
    for env_id, size in ((TWOS, 256), (HFO, 2048)):
        batch, rng = make_batch(env_id, size, threads=1, copy=False), np.random.default_rng(0)
        seats = seated(batch, dict.fromkeys(batch.game.sides, [player]), deterministic=False)
        seats.reset(seed=0)
        space, drawn = batch.game.observation_spaces[batch.agents[0]], [random_actions(batch, rng) for _ in range(997)]
        obs, start = batch.set_state({}), time.perf_counter()
        for step in range(int(steps // size)):
            # With copy=False, `obs` is written over by every step.
            batch.step(drawn[rng.integers(len(drawn))]) if player == "random" else seats.step()
            if not (obs.min() >= space.low.min() and obs.max() <= space.high.max()):
                raise click.ClickException(f"{env_id}: an observation left its space at step {step}")
            # Nothing brings a body back in, and an episode is longer than this.
            if env_id == TWOS and step % 10 == 0 and outside_the_arena(batch.get_state()):
                raise click.ClickException(f"{env_id}: a body left the arena by step {step}")
        click.echo(
            f"{env_id}: {int(steps):,} steps of {player} play without a fault, in {time.perf_counter() - start:.0f} s"
        )


@main.command()
@click.option("--kills", default=20, show_default=True)
def kill(kills: int) -> None:
    """Kill a run at random moments while it saves after every step. Each resume must get further."""
    rng, reached = np.random.default_rng(0), 0
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch, "run")
        checkpoint = folder / "checkpoint.pt"
        for attempt in range(kills):
            how = (
                ["--resume", folder]
                if attempt
                else ["--out", folder, "--threads", "1", "--set", "checkpoint_seconds=1e-6"]
            )
            with subprocess.Popen(
                [sys.executable, "-m", "baselines.train", *how], stdout=subprocess.DEVNULL, stderr=subprocess.PIPE
            ) as run:
                while not checkpoint.exists() or torch.load(checkpoint)["league"]["steps"] <= reached:
                    if run.poll() is not None:
                        raise click.ClickException(f"the run did not resume: {run.communicate()[1].decode()}")
                    time.sleep(0.2)
                time.sleep(rng.uniform(0, 0.6))
                run.kill()
            reached = torch.load(checkpoint)["league"]["steps"]
            click.echo(
                f"kill {attempt + 1}: at step {reached:,}{', while saving' if any(folder.glob('*.partial')) else ''}"
            )


if __name__ == "__main__":
    main()
