"""The low-level features, beside a direct calculation."""

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from soccer_envs import make_batch
from soccer_envs.hfo import constants as c
from soccer_envs.hfo.features import LANDMARKS
from tests.hfo.traces import HFO


def sighting(place, body, target):
    offset = np.subtract(target, place)
    bearing = np.arctan2(offset[1], offset[0]) - body
    return [np.sin(bearing), np.cos(bearing), max(1 - 2 * np.hypot(*offset) / c.DIAGONAL, -1)]


@given(st.integers(1, 10), st.integers(0, 11), st.integers(1, 19), st.sampled_from([2, 50]), st.integers(0, 2**32))
def test_each_match_lists_its_landmarks_and_its_players_from_the_nearest(attackers, defenders, matches, reach, seed):
    batch = make_batch(HFO, matches, offense_agents=attackers, defense_agents=defenders)
    rng, roster = np.random.default_rng(seed), batch.game.roster
    # On a grid, so that some players are equally far, on one spot, or outside the playable half.
    pos = rng.integers(-1, reach, (matches, len(roster), 2)).astype(float)
    body = rng.uniform(-np.pi, np.pi, pos.shape[:2])
    obs = batch.set_state({"pos": pos, "body": body})
    for match in range(matches):
        me = rng.integers(len(roster))
        own, places, pose = obs[match, me], pos[match], (pos[match, me], body[match, me])
        expected = [sighting(*pose, mark) for mark in LANDMARKS.values()]
        np.testing.assert_allclose(own[13:46].reshape(-1, 3), expected, atol=1e-5)

        is_opponent, is_out = roster["side"] != roster["side"][me], places[:, 0] <= 0
        order = np.lexsort((np.square(places - places[me]).sum(1), is_out, is_opponent))
        others = order[order != me]
        blocks, numbers = np.split(own[58:-1], [8 * len(others)])
        np.testing.assert_allclose(numbers, np.where(is_out, -1, roster["number"] / 100)[others], atol=1e-6)
        for block, other in zip(blocks.reshape(-1, 8), others, strict=True):
            expected = [*sighting(*pose, places[other]), np.sin(body[match, other]), np.cos(body[match, other])]
            np.testing.assert_allclose(block[:5], np.multiply(expected, not is_out[other]), atol=1e-5)
