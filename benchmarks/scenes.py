"""python -m benchmarks.scenes: how the cost of a match grows with its players and rays."""

from typing import Any

import click

from benchmarks.speed_rows import batch_timer
from benchmarks.timing import TWOS
from soccer_envs import make_game

SCENES: dict[str, tuple[str, dict[str, Any]]] = {
    **{f"{size}v{size}": (TWOS, {"team_size": size}) for size in (1, 2, 3, 5)},
    "2v2, 101 front rays": (TWOS, {"sensors": {"front": {"rays": 101}, "back": {}}}),
    "StrikersVsGoalie": ("soccer/strikers_vs_goalie-v0", {}),
}

if __name__ == "__main__":
    click.echo("| Scene | Rays in all | µs per match step | ns per ray |\n|---|--:|--:|--:|")
    for name, (env_id, options) in SCENES.items():
        timer = batch_timer(env_id, 256, **options)
        microseconds = 1e6 / max(timer(0.1) for _ in range(7))
        rays = make_game(env_id, **options).scene.frames_shape[1]  # type: ignore[attr-defined]
        click.echo(f"| {name} | {rays} | {microseconds:.1f} | {1e3 * microseconds / rays:.0f} |")
