"""python -m baselines.evaluate"""

import json

import click

from baselines.common.cli import (
    Command,
    Count,
    backend_option,
    env_option,
    game_options,
    parse_assignments,
    seed_option,
)
from baselines.judging.entrants import game_for, opponents_of, team_of
from baselines.judging.matches import play_side
from baselines.judging.report import as_text, summary


@click.command(cls=Command)
@click.argument("policies", nargs=-1, required=True)
@env_option
@backend_option
@click.option("--opponent", default="scripted", help="Plays the other side's agents.")
@click.option("--side", help="The side that POLICIES play, where the sides differ.  [default: the first]")
@click.option("--matches", "--episodes", type=Count(), default=2000)
@click.option("--deterministic", is_flag=True, help="Stochastic policies of both sides play their likeliest action.")
@seed_option
@game_options
@click.option("--json", "as_json", is_flag=True, help="Print the figures as JSON.")
def main(
    policies: tuple[str, ...],
    env: str | None,
    backend: str | None,
    opponent: str,
    side: str | None,
    matches: int,
    deterministic: bool,
    seed: int,
    assignments: tuple[str, ...],
    as_json: bool,
) -> None:
    """Measure a team. POLICIES is a name, an ONNX file, a run's folder, or a file per agent.

    In SoccerTwos the teams swap sides halfway.
    """
    game, own_side = game_for(policies, env, parse_assignments(assignments) | ({"backend": backend} if backend else {}))
    side = game.playing_side(side or own_side)
    results = play_side(game, side, team_of(*policies), opponents_of(game, opponent), matches, seed, deterministic)
    figures = summary(game, results)
    against = f" against {opponent}" if len(game.sides) > 1 else ""
    title = f"{' + '.join(policies)}{against}: {matches:,} matches of {game.id}, seed {seed}"
    click.echo(json.dumps(figures, indent=2) if as_json else f"{title}\n{as_text(figures)}")


if __name__ == "__main__":
    main()
