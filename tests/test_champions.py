import numpy as np
import pytest

from baselines import score
from baselines.judging.matches import play_both_sides, wins_draws_losses
from soccer_envs import make_game
from tests.contract.cases import TWOS
from tests.hfo.players import outcomes_of


@pytest.mark.parametrize("kick", ["contact", "centres"])
def test_the_soccer_twos_champion_beats_the_scripted_team(kick):
    game = make_game(TWOS, kick=kick)
    assert wins_draws_losses(game, play_both_sides(game, ["champion"], ["scripted"], 500, seed=0))[0] > 0.62 * 500


@pytest.mark.parametrize("kick", ["contact", "centres"])
def test_the_veteran_beats_the_champion(kick):
    game = make_game(TWOS, kick=kick)
    assert wins_draws_losses(game, play_both_sides(game, ["veteran"], ["champion"], 500, seed=0))[0] > 0.53 * 500


def test_the_hfo_champion_scores_quickly():
    outcomes, lengths = outcomes_of("champion", 1000)
    assert np.mean(outcomes == 1) >= 0.99 and lengths.mean() <= 80


def test_the_striker_beats_the_goalie():
    options = {"defense_npcs": 1, "features": "high", "actions": ["kick_to", "intercept", "shoot"]}
    assert np.mean(outcomes_of("striker", 500, offense_agents=1, **options)[0] == 1) >= 0.9


def test_the_finisher_beats_the_goalie_with_low_level_actions():
    assert score("finisher", env="hfo_keeper", matches=300).win_rate >= 0.85


def test_each_side_of_strikers_vs_goalie_has_a_champion_that_beats_scripted():
    def goals(strikers, goalie):
        return score(
            strikers, env="strikers_vs_goalie", opponent=goalie, matches=300, game={"max_cycles": 100}
        ).win_rate

    assert goals("scripted", "champion") + 0.05 < goals("champion", "champion") < goals("champion", "scripted") - 0.1
