"""python -m baselines.evaluate"""

import json

import click

from baselines.cli.command import (
    Command,
    Count,
    backend_option,
    env_option,
    game_options,
    opponent_option,
    options_from,
    seed_option,
    teammate_option,
)
from baselines.judging.entrants import lineup_for
from baselines.judging.report import as_text
from baselines.judging.score import score_lineup


@click.command(cls=Command)
@click.argument("policies", nargs=-1)
@env_option
@backend_option
@opponent_option
@teammate_option
@click.option("--side", help="The side that POLICIES play, where the sides differ.  [default: the first]")
@click.option("--matches", "--episodes", type=Count(), default=2000)
@click.option("--deterministic", is_flag=True, help="Stochastic policies of both sides play their likeliest action.")
@seed_option
@game_options
@click.option("--json", "as_json", is_flag=True, help="Print the metrics as JSON.")
def main(
    policies: tuple[str, ...],
    env: str | None,
    side: str | None,
    matches: int,
    deterministic: bool,
    seed: int,
    assignments: tuple[str, ...],
    as_json: bool,
    **given: str | None,
) -> None:
    """Measure a team. POLICIES is a name, an ONNX file, a run's folder, a module:name, or one policy per agent.

    In SoccerTwos the teams swap sides halfway. A game of built-in players only needs no POLICIES.
    """
    lineup = lineup_for(policies, env, options_from(assignments, given), side)
    for note in lineup.notes:
        click.echo(note, err=as_json)
    metrics, game = score_lineup(lineup, matches, seed, deterministic).metrics, lineup.game
    team = " + ".join(policies) if game.agents else "built-in players"
    against = f" against {lineup.opponent_name}" if len(game.sides) > 1 else ""
    title = f"{team}{against}: {matches:,} matches of {game.id}, seed {seed}"
    click.echo(json.dumps(metrics, indent=2) if as_json else f"{title}\n{as_text(metrics)}")


if __name__ == "__main__":
    main()
