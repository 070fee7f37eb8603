"""python -m benchmarks.hfo_players REFERENCE: our planners and built-in players beside the real ones."""

from pathlib import Path

import click
import numpy as np
import pandas as pd

from tests.hfo.agreement import agreement
from tests.hfo.players import outcomes_like, real_rows


def outcome_table(reference: Path, episodes: int) -> pd.DataFrame:
    rows = {}
    for name, real in real_rows(reference).items():
        outcomes, lengths = outcomes_like(real, episodes)
        rows[name] = {}
        for value, key in enumerate(("goal", "captured", "out_of_bounds"), 1):
            rows[name] |= {key: 100 * np.mean(outcomes == value), f"real {key}": 100 * real[key] / real["episodes"]}
        rows[name] |= {"steps": lengths.mean(), "real steps": real["mean_steps"]}
    return pd.DataFrame(rows).T.round(1)


@click.command()
@click.argument("reference", type=click.Path(exists=True, path_type=Path), envvar="SOCCER_ENVS_REFERENCE")
@click.option("--episodes", default=4000, show_default=True)
def main(reference: Path, episodes: int) -> None:
    """REFERENCE is the folder of recordings."""
    click.echo(agreement(reference).round(3).to_string())
    click.echo(outcome_table(reference, episodes).to_string())


if __name__ == "__main__":
    main()
