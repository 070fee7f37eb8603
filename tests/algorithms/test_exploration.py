"""What lets DDPG learn from goals alone: held actions, priorities, and curiosity about the ball."""

import numpy as np
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch.testing import assert_close

from baselines import RNDDDPG
from baselines.common.rnd import RND, RNDOptions
from baselines.ddpg.exploration import RandomActions
from baselines.training.recipes import resolve_settings
from baselines.wrappers.ball_position import BallPosition
from soccer_envs import make_sb3_vec
from tests.algorithms.small import small
from tests.algorithms.toys import Pointing, many

CPU, SPARSE = torch.device("cpu"), "soccer/hfo_pair_sparse-v0"


@given(longest=st.integers(1, 6))
def test_a_random_action_is_held_for_up_to_the_longest_time(longest):
    torch.manual_seed(0)
    random, greedy = RandomActions(2000, 1, CPU), torch.full((2000, 1), 9.0)
    played = torch.cat([random.mixed_into(greedy, float(step == 0), longest) for step in range(8)], 1)
    durations = (played != 9).sum(1)
    assert ((played == played[:, :1]) == (torch.arange(8) < durations[:, None])).all()
    odds = torch.arange(1.0, longest + 1) ** -2
    assert_close(durations.bincount()[1:] / 2000, odds / odds.sum(), atol=0.04, rtol=0)


def test_no_action_is_held_into_the_next_episode():
    model = small(RNDDDPG, many(Pointing), exploration=1.0, exploration_steps=50).learn(64)
    assert model.replay_buffer.actions[:8].diff(dim=0).all()


def test_a_step_that_went_better_than_expected_is_drawn_most():
    model = small(RNDDDPG, many(Pointing), priority_share=0.5, sequence_length=1, rnd={"weight": 0}).learn(192)
    replay, slots = model.replay_buffer, torch.arange(8)
    replay.rewards[3, 5] = 100
    model._targets(replay.sample(192, 1, slots, fresh_steps=24), 0)
    assert 0.45 < (replay.sample(200, 1, slots, priority_share=0.5).rewards == 100).float().mean() < 0.55
    assert (replay.sample(200, 1, slots).rewards == 100).float().mean() < 0.05


def test_curiosity_sees_its_columns_only():
    rnd, rows = RND(5, RNDOptions(columns=(1, 3), clip=20)), torch.randn(400, 5)
    rows[0, 3] = 1e3
    rnd.adapt(rows)
    assert_close(rnd.inputs(rows), rnd.inputs(rows * torch.tensor([0, 1, 7, 1, -1])))
    assert 15 < rnd.inputs(rows)[0, 1] <= 20


def test_the_balls_position_is_found_from_each_players_features():
    env = BallPosition(make_sb3_vec(SPARSE, 50, seed=0))
    found, true = env.reset()[:, -2:] * np.hypot(52.5, 68) / 2, env.unwrapped.batch.get_state()["ball_pos"]
    np.testing.assert_allclose(found, true.repeat(2, 0), atol=0.01)


def test_the_recipes_for_goals_alone_differ_only_in_a_bonus_about_the_ball():
    records = [resolve_settings(f"hfo_pair_sparse-{name}", {}).record() for name in ("ddpg", "rnd-ddpg", "rnd-comm")]
    own = make_sb3_vec(SPARSE).batch.game.feature_names("offense")
    names = [*own, "ball_x", "ball_y", "heard", *(f"teammate's {name}" for name in own)]
    watched = ["kickable", "ball_speed", "ball_x", "ball_y", "teammate's kickable", "teammate's ball_speed"]
    assert [names[column] for column in records[2]["model"]["rnd"]["columns"]] == watched
    for record in records:
        del record["algo"], record["model"]["rnd"]
        record["model"].pop("bonus_scale", None), record["game"].pop("messages", None)
    assert records[0] == records[1] == records[2] and list(records[0]["game"]["reward"]) == ["goal"]
