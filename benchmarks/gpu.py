"""python -m benchmarks.gpu: how fast every recipe trains with `--device cuda`, at several numbers of matches."""

import time
from pathlib import Path

import click

from baselines.training.process import ENDLESS, keep_freed_memory
from baselines.training.recipes import recipe_names, resolve_settings
from baselines.training.sides import by_side, open_sides

SCALES, MOST_MATCHES = (1, 4, 16), 8192


def steps_per_second(recipe: str, scale: int, device: str, seconds: float) -> float:
    """With the recipe's matches and batches multiplied by `scale`, which keeps its updates per sample."""
    settings = resolve_settings(recipe, {})
    model = {key: settings.model[key] * scale for key in ("batch_size", "buffer_size") if key in settings.model}
    changes = {"num_envs": settings.num_envs * scale, "model": model, "device": device, "threads": 1}
    with open_sides(by_side(resolve_settings(recipe, changes), Path())) as learners:
        learner, *_ = learners.values()
        league, learn = learner.league, learner.model.learn
        while not learner.model._n_updates:
            learn(1, log_interval=ENDLESS, reset_num_timesteps=False)
        before, start = league.steps, time.perf_counter()
        while time.perf_counter() - start < seconds:
            learn(1, log_interval=ENDLESS, reset_num_timesteps=False)
        return (league.steps - before) / (time.perf_counter() - start)


@click.command()
@click.argument("recipes", nargs=-1)
@click.option("--device", default="cuda", show_default=True)
@click.option("--seconds", default=0.5, show_default=True, help="Per figure.")
def main(recipes: tuple[str, ...], device: str, seconds: float) -> None:
    """Print a Markdown table of agent steps per second, in one process, each with its `num_envs`."""
    keep_freed_memory()
    click.echo(f"| Recipe | {' | '.join(f'{scale} times its matches' for scale in SCALES)} |\n|---|--:|--:|--:|")
    for recipe in recipes or recipe_names():
        matches = resolve_settings(recipe, {}).num_envs
        figures = [
            f"{round(steps_per_second(recipe, scale, device, seconds), -2):,.0f} ({matches * scale:,})"
            for scale in SCALES
            if matches * scale <= MOST_MATCHES
        ]
        click.echo(f"| `{recipe}` | {' | '.join(figures)} |")


if __name__ == "__main__":
    main()
