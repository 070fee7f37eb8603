"""The published 1v0 task: its reward against the calculation from the features, its dash, and its state."""

from pathlib import Path

import numpy as np
import pytest

from soccer_envs import TASKS, load_policy, make_batch, make_game, policy_metadata
from soccer_envs.hfo.game import HalfFieldOffense
from tests.contract.cases import HFO
from tests.hfo.published import PublishedReward

EMPTY_GOAL = TASKS["hfo_empty_goal"]


@pytest.mark.parametrize(
    ("options", "paid_terms"),
    [
        (EMPTY_GOAL.options, {"goal", "first_reach", "free_approach", "held_progress"}),
        (TASKS["hfo_keeper"].options, {"first_reach", "free_approach", "held_progress"}),
        ({**EMPTY_GOAL.options, "offense_agents": 2}, {"goal", "first_reach", "held_progress", "lost_progress"}),
    ],
)
def test_each_steps_reward_is_the_one_that_follows_from_the_features(options, paid_terms):
    batch = make_batch(HFO, 24, autoreset="next_step", **options)
    script, noise = load_policy("scripted", batch.game), load_policy("random", batch.game, seed=0)
    numbers, rng = batch.game.roster["number"][: len(batch.agents)], np.random.default_rng(0)
    published = [[PublishedReward(number) for number in numbers] for _ in range(batch.num_envs)]
    (obs, _), seen = batch.reset(seed=0), set()
    for _ in range(200):
        rows, restarting = obs.reshape(-1, obs.shape[-1]), batch.waiting
        actions, at_random = script(rows), rng.random(len(rows)) < 0.15
        for key, values in noise(rows).items():
            actions[key][at_random] = values[at_random]
        actions = {key: values.reshape(obs.shape[:2] + values.shape[1:]) for key, values in actions.items()}
        obs, rewards, _, _, info = batch.step(actions)
        holders, expected = batch.get_state()["holder"][:, 1], np.zeros(rewards.shape)
        for match, agent in np.ndindex(rewards.shape):
            if match in restarting:
                published[match][agent] = PublishedReward(numbers[agent])
            else:
                scored = info["outcome"][match] == 1
                expected[match, agent] = published[match][agent](obs[match, agent], holders[match], scored)
        np.testing.assert_allclose(rewards, expected, atol=1e-4)
        seen |= {name for name, values in batch.events.items() if values.any()}
    assert seen >= paid_terms


@pytest.mark.parametrize(("parameter", "power"), [(-1, 0), (0, 50), (1, 100)])
def test_the_dash_power_runs_from_0_to_100(parameter, power):
    batch = make_batch(HFO, deterministic=True, **EMPTY_GOAL.options)
    batch.reset(seed=0, options={"state": {"pos": [[30, 0]], "body": [0]}})
    batch.step({"kind": [[0]], "params": [[[parameter, 0, 0, 0, 0]]]})
    assert batch.get_state()["pos"][0, 0] == pytest.approx([30 + 0.006 * power, 0])


def test_a_policy_file_records_a_dash_range_that_is_not_the_usual_one():
    game = make_game(EMPTY_GOAL.id)
    options = HalfFieldOffense.options_for(game.policy_interface("offense"), game.policy_team("offense"))
    assert options["min_dash_power"] == 0
    assert "min_dash_power" not in str(policy_metadata(make_game(HFO), "offense", True))
    with pytest.raises(ValueError, match="min_dash_power"):
        load_policy("champion", HFO, min_dash_power=0)
    with pytest.raises(ValueError, match="min_dash_power must be from -100 to 0"):
        make_game(HFO, min_dash_power=100)


def test_in_a_state_of_format_1_whoever_has_kicked_has_reached_the_ball():
    old = dict(np.load(Path(__file__).parent.parent / "stored" / "0.1.0" / "states" / "hfo.npz"))
    assert (old["format"] == 1).all() and "has_reached" not in old
    players = old["has_kicked"].shape[1]
    old["has_kicked"] = np.arange(2 * players).reshape(2, players) % 2
    batch = make_batch(HFO, 2, offense_agents=players)
    batch.reset(seed=0, options={"state": {"has_reached": 1 - old["has_kicked"]}})
    batch.set_state(old)
    new = batch.get_state()
    assert (new["format"] == 2).all() and (new["has_reached"] == old["has_kicked"]).all()
    assert all((new[name] == old[name]).all() for name in old.keys() - {"format"})
