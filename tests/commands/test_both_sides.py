"""Runs in which two unequal sides learn against each other, and tournaments of such sides."""

import pytest
import torch

from baselines import fit, score
from baselines.judging.round_robin import anchor_of, ratings, round_robin
from baselines.training.checkpoint import read_checkpoint
from baselines.training.recipes import resolve_settings
from baselines.training.sides import by_side, open_sides
from soccer_envs import load_policy, make_game
from tests.contract.cases import STRIKERS

SMALL = {
    "num_envs": 8,
    "threads": 1,
    "game": {"max_cycles": 20},
    "opponents": {"snapshot_steps": 200, "swap_steps": 100},
    "model": {"batch_size": 32, "n_steps": 4, "policy_kwargs": {"net_arch": [8]}},
}


def same_weights(a, b):
    return all(map(torch.equal, a.values(), b.values(), strict=True))


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return fit(env="strikers_vs_goalie", steps=500, out=tmp_path_factory.mktemp("both"), quiet=True, **SMALL).folder


@pytest.mark.parametrize("recipe", ["strikers_vs_goalie-ppo", "hfo-both"])
def test_each_side_meets_the_other_as_it_is_now_and_as_it_was(recipe, tmp_path):
    with open_sides(by_side(resolve_settings(recipe, SMALL), tmp_path)) as learners:
        first, second = learners.values()
        second.model.learn(64)
        first.model.learn(250)
        now, (earliest, *_, newest) = second.actors[0].state_dict(), first.league.pool.snapshots
        assert same_weights(newest.actor.state_dict(), now) and not same_weights(earliest.actor.state_dict(), now)
        assert newest.side == second.league.side != first.league.side
        seated = [getattr(group.player.player, "actor", None) for group in first.league.seats._groups.groups]
        assert any(actor is second.actors[0] for actor in seated)


def test_both_sides_take_turns_and_resume(folder):
    before = {side: read_checkpoint(folder / side) for side in ("strikers", "goalie")}
    fit(resume=folder, steps=900, quiet=True)
    for side, earlier in before.items():
        later = read_checkpoint(folder / side)
        assert 500 <= earlier["league"]["steps"] < 600 and 900 <= later["league"]["steps"] < 1000
        assert not same_weights(earlier["model"]["policy"], later["model"]["policy"])
        pool = [each["weights"] for each in later["league"]["pool"]["snapshots"]]
        assert same_weights(pool[1], earlier["league"]["pool"]["snapshots"][1]["weights"])
        assert not same_weights(pool[1], pool[2])
    with pytest.raises(ValueError, match='side = "both"'):
        fit(resume=folder / "goalie", steps=2000, quiet=True)


def test_the_run_plays_itself_and_each_side_plays_alone(folder):
    whole = score(folder, matches=6)
    assert whole.metrics == score(folder / "strikers", opponent=folder / "goalie", matches=6).metrics
    assert load_policy(folder, STRIKERS, side="goalie").feature_count == 738
    assert score(folder, side="goalie", matches=6).win_rate == pytest.approx(1 - whole.win_rate)


def test_a_tournament_rates_each_entrant_on_the_sides_that_it_can_play(folder):
    game = make_game(STRIKERS, max_cycles=80)
    results = round_robin(game, [str(folder), str(folder / "goalie"), "still"], matches=12, seed=0)
    elo = ratings(results, anchor_of(game))["elo"]
    assert sorted(label.partition(" ")[2] for label in elo.index) == ["(goalie)"] * 4 + ["(strikers)"] * 3
    assert len(results) == 2 * 4 * 3 and elo["scripted (strikers)"] == 1200 > elo["still (strikers)"]


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({"env": "hfo_2v2"}, "needs the game"),
        ({"env": "hfo", "opponents": {"latest": 1}}, "only offense has"),
        ({"env": "hfo", "game": {"defense_agents": 1}}, "never meet"),
    ],
)
def test_both_sides_need_agents_who_meet(settings, words, tmp_path):
    with pytest.raises(ValueError, match=words):
        fit(side="both", out=tmp_path / "run", **settings)


def test_with_a_fixed_opponent_one_side_learns():
    settings = resolve_settings(None, {"env": "strikers_vs_goalie", "game": {"opponent": "champion"}})
    assert settings.side is None and not settings.opponents.has_any
