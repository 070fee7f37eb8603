"""python -m baselines.train"""

import shlex
from pathlib import Path
from typing import Any

import click

from baselines.common.cli import Command, backend_option, budget_options, changes_from, env_option
from baselines.common.files import output_folder
from baselines.training.names import ALGORITHMS
from baselines.training.tables import merged


@click.command(cls=Command)
@env_option
@backend_option
@click.option("--algo", type=click.Choice(list(ALGORITHMS)), help="[default: mpo; on hfo, rnd-comm]")
@click.option("--recipe", help="A recipe's name, or a TOML file.  [default: the one named ENV-ALGO]")
@click.option("--set", "assignments", multiple=True, metavar="KEY=VALUE", help="Such as model.learning_rate=1e-3.")
@click.option("--seed", type=int, help="[default: 0]")
@budget_options
@click.option("--threads", type=int, help="[default: every core]")
@click.option("--device", help="cpu, cuda or auto.  [default: cpu]")
@click.option("--out", type=click.Path(path_type=Path), help="A new folder.  [default: runs/ENV-ALGO-N]")
@click.option("--resume", type=click.Path(path_type=Path), help="The folder of a run to continue.")
def main(recipe: str | None, assignments: tuple[str, ...], out: Path | None, resume: Path | None, **given: Any) -> None:
    """Train a team. With no arguments: MPO on SoccerTwos, for five minutes.

    A budget given here replaces the recipe's. The first of its limits that is reached ends the run.
    """
    from baselines.training import run  # Here, so that --help does not wait for torch.
    from baselines.training.folder import read_settings
    from baselines.training.recipes import backend_of, resolve_settings

    changes = changes_from(assignments, given)

    if resume:
        stored = read_settings(resume)
        if recipe or out or any(changes.get(key, stored[key]) != stored[key] for key in ("env", "algo", "seed")):
            raise ValueError("a resumed run keeps its env, algo, seed, recipe and folder")
        if backend_of(merged(stored, changes)) != backend_of(stored):
            raise ValueError(f"a resumed run keeps its backend, which is {backend_of(stored)}")
        folder, learner = resume, run.resume(resume, changes)
    else:
        settings = resolve_settings(recipe, changes)
        folder = click.get_current_context().with_resource(output_folder(out, f"{settings.env}-{settings.algo}"))
        click.echo(f"Training {settings.algo} on {settings.env} in {folder}, {_reward_note(settings.game)}.")
        learner = run.start(settings, folder)
    _print_next_steps(folder, learner)
    if learner.share_spent < 1:
        raise SystemExit(130)


def _reward_note(game: dict[str, Any]) -> str:
    reward = game.get("reward", "default")
    return f"with the {reward} reward" if isinstance(reward, str) else f"with a shaped reward: {reward}"


def _print_next_steps(folder: Path, learner: Any) -> None:
    from baselines.training.folder import PROGRAM_OPTIONS, policy_files

    league, quoted = learner.league, shlex.quote(str(folder))
    state = "Done" if learner.share_spent >= 1 else "Stopped"
    click.echo(
        f"{state} after {league.steps:,} steps, {league.episodes:,} episodes and {learner.seconds / 60:.1f} minutes."
    )
    if learner.share_spent < 1:
        click.echo(f"  continue:  python -m baselines.train --resume {quoted}")
    else:
        click.echo(f"  go on:     python -m baselines.train --resume {quoted} --steps {2 * league.steps}")
    options = "".join(
        f", {key}={value!r}"
        for key, value in learner.settings.game.items()
        if key not in ("reward", "backend", *PROGRAM_OPTIONS)
    )
    click.echo(f"  evaluate:  python -m baselines.evaluate {quoted}")
    click.echo(f"  watch:     python -m baselines.watch {quoted}")
    click.echo(f"  curves:    tensorboard --logdir {quoted}")
    click.echo(
        f"  in Python: soccer_envs.load_policy({str(policy_files(folder)[0])!r}, {league.batch.game.id!r}{options})"
    )


if __name__ == "__main__":
    main()
