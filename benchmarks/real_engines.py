"""python -m benchmarks.real_engines: policies on the real HFO server, and a check that closed envs leave nothing."""

import shlex
import sys
import tempfile
from pathlib import Path
from typing import Any

import click
import numpy as np
import psutil

from baselines.judging.matches import play
from baselines.judging.report import rate
from benchmarks.timing import HFO, TWOS
from soccer_envs import make_batch, make_game

STRIKER = {"offense_agents": 1, "defense_npcs": 1, "features": "high", "actions": ["kick_to", "intercept", "shoot"]}
UNITY_STAND_IN = Path(__file__).parent.parent / "tests" / "bridges" / "unity_player.py"


def compare(env_id: str, policy: str, episodes: int, options: dict[str, Any], real: dict[str, Any]) -> None:
    """Print a policy's share of goals and mean episode length, on our simulator and with the options `real`."""
    for backend in ({}, real):
        game = make_game(env_id, **options, **backend)
        results = play(game, dict.fromkeys(game.sides, [policy]), episodes, seed=0)
        share = "{rate:.1%} ({low:.1%} to {high:.1%})".format(**rate(int(np.sum(results.outcomes == 1)), episodes))
        click.echo(
            f"{Path(policy).name}, {game.backend}: {game.outcomes[1]} {share}, {results.lengths.mean():.1f} steps"
        )


def open_and_close(env_id: str, real: dict[str, Any]) -> None:
    """Open eight envs at once and then twenty in turn, and fail if a process or a port is left."""
    me = psutil.Process()
    started = []
    for count in (8, *[1] * 20):
        batches = [make_batch(env_id, **real) for _ in range(count)]
        for batch in batches:
            batch.reset()
        started += me.children(recursive=True)
        for batch in batches:
            batch.step(batch.zero_actions())
            batch.close()
    left = [each for each in started if each.is_running() and each.status() != psutil.STATUS_ZOMBIE]
    ports = [each for each in me.net_connections() if each.status == psutil.CONN_LISTEN]
    click.echo(f"{real['backend']}: of {len(started)} processes, {len(left)} are left, and {len(ports)} ports")
    if left or ports:
        raise click.ClickException(f"left behind: {left} {ports}")


@click.command()
@click.option("--episodes", default=500, show_default=True)
@click.option("--official", type=click.Path(exists=True), help="SoccerTwos.onnx, to play through the Unity stand-in.")
def main(episodes: int, official: str | None) -> None:
    """HFO_HOME must name a build of HFO."""
    server = {"backend": "server"}
    compare(HFO, "champion", episodes, {}, server)
    compare(HFO, "striker", episodes, STRIKER, server)
    open_and_close(HFO, server)
    with tempfile.TemporaryDirectory() as scratch:
        build = Path(scratch, "SoccerTwos")
        build.write_text(f'#!/bin/sh\nexec {shlex.join([sys.executable, str(UNITY_STAND_IN)])} "$@"\n')
        build.chmod(0o755)
        unity = {"backend": "unity", "executable": build}
        if official:
            compare(TWOS, official, 2 * episodes, {}, unity)
        open_and_close(TWOS, unity)


if __name__ == "__main__":
    main()
