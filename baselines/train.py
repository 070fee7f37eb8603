"""python -m baselines.train"""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from baselines.cli.command import (
    ALGO_HELP,
    Command,
    backend_option,
    budget_options,
    env_option,
    parse_assignments,
    teammate_option,
)
from baselines.common.shell import command_line
from baselines.training.changes import changes_from
from baselines.training.compatibility import options_giving
from baselines.training.folder import ENGINE_LAUNCH_OPTIONS
from baselines.training.names import ENVS
from baselines.training.references import user_code_in
from baselines.training.settings import PLAYER_OPTIONS, Settings
from baselines.training.tables import without
from soccer_envs import policy_files

if TYPE_CHECKING:
    from baselines.training.learner import Learner


@click.command(cls=Command)
@env_option
@backend_option
@click.option(
    "--algo",
    help=f"{ALGO_HELP}  [default: mpo; on strikers_vs_goalie, ppo; on hfo, rnd-comm; on a task, mappo or dial]",
)
@click.option("--recipe", help="A recipe's name, or a TOML file.  [default: the one named ENV-ALGO]")
@click.option("--set", "assignments", multiple=True, metavar="KEY=VALUE", help="Such as model.learning_rate=1e-3.")
@teammate_option
@click.option("--opponent", help="Plays the other side in every match, in place of the recipe's opponents.")
@click.option("--seed", type=int, help="[default: 0]")
@budget_options
@click.option("--threads", type=int, help="Cores to train on.  [default: up to four, where the run can be shared out]")
@click.option("--device", help="cpu, cuda or auto.  [default: cpu]")
@click.option("--out", type=click.Path(path_type=Path), help="A new folder.  [default: runs/ENV-ALGO-N]")
@click.option("--init", type=click.Path(path_type=Path), help="The folder of a run whose weights to start from.")
@click.option("--resume", type=click.Path(path_type=Path), help="The folder of a run to continue.")
@click.option("--restart-schedules", is_flag=True, help="With --resume: ramps and fade_shaping begin again.")
def main(
    recipe: str | None,
    assignments: tuple[str, ...],
    out: Path | None,
    resume: Path | None,
    restart_schedules: bool,
    **given: Any,
) -> None:
    """Train a team. With no arguments: MPO on SoccerTwos, for five minutes.

    A budget given here replaces the recipe's. The first of its limits that is reached ends the run.
    """
    from baselines.training.fit import start_or_resume  # Here, so that --help does not wait for torch.

    changes = changes_from(parse_assignments(assignments), given)
    folder, (learner, *rivals) = start_or_resume(recipe, changes, out, resume, restart_schedules, on_start=_announce)
    _print_next_steps(folder, learner, folder / learner.league.side if rivals else folder)
    if learner.interrupted and learner.share_spent < 1:
        raise SystemExit(130)


def _announce(settings: Settings, folder: Path) -> None:
    reward = settings.game.get("reward", "default")
    paid = f"the {reward} reward" if isinstance(reward, str) else f"a shaped reward: {reward}"
    click.echo(f"Training {settings.algo} on {settings.env} in {folder}, with {paid}.")


def _print_next_steps(folder: Path, learner: Learner, policy_folder: Path) -> None:
    league, record, is_done = learner.league, learner.settings.record(), learner.share_spent >= 1
    spent = f"{league.steps:,} steps, {league.episodes:,} episodes and {learner.seconds / 60:.1f} minutes"
    click.echo(f"{'Done' if is_done else 'Stopped'} after {spent}.")
    if is_done and not learner.model._n_updates:
        click.echo("The model has made no update yet: the budget is smaller than what it collects for the first.")

    programs = {f"game.{key}": value for key, value in record["game"].items() if key in ENGINE_LAUNCH_OPTIONS}
    resume = ["python", "-m", "baselines.train", "--resume", folder, *options_giving(user_code_in(record) | programs)]
    commands = {"go on": [*resume, "--steps", 2 * league.steps]} if is_done else {"continue": resume}
    commands |= {name: ["python", "-m", f"baselines.{name}", folder] for name in ("evaluate", "watch")}
    commands["curves"] = ["tensorboard", "--logdir", folder]
    for label, words in commands.items():
        click.echo(f"  {label + ':':<11}{command_line(*words)}")

    options = without(record["game"], "reward", "start", "backend", *ENGINE_LAUNCH_OPTIONS, *PLAYER_OPTIONS)
    arguments = [repr(str(policy_files(policy_folder)[0])), repr(ENVS[record["env"]])]
    arguments += [f"{key}={value!r}" for key, value in options.items()]
    click.echo(f"  in Python: soccer_envs.load_policy({', '.join(arguments)})")


if __name__ == "__main__":
    main()
