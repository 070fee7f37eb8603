"""The policies with which the real server's outcomes were recorded."""

import numpy as np

import soccer_envs
from baselines.judging.matches import play
from tests.hfo.traces import HFO


def _bearing(f, index):
    return np.degrees(np.arctan2(f[:, index], f[:, index + 1]))


def _run_and_kick(f, power, direction):
    params = np.zeros((len(f), 6))
    params[:, 0], params[:, 2], params[:, 4] = 1, _bearing(f, 51) / 180, power / 50 - 1
    params[:, 5] = ((direction + 180) % 360 - 180) / 180
    return {"kind": np.where(f[:, 12] > 0, 3, np.abs(_bearing(f, 51)) > 10), "params": params}


def chase(f):
    return _run_and_kick(f, np.where(f[:, 15] > 0.4, 100, 40), _bearing(f, 13))


def corner(f):
    post = np.where(f[:, 18] > f[:, 21], _bearing(f, 16), _bearing(f, 19))
    aside = 0.8 * ((post - _bearing(f, 13) + 180) % 360 - 180)
    near = f[:, 15] > 0.65
    return _run_and_kick(f, np.where(near, 100, 25), _bearing(f, 13) + near * aside)


def outcomes_of(policy, episodes, seed=0, **options):
    results = play(soccer_envs.make_game(HFO, **options), {"offense": [policy]}, episodes, seed)
    return results.outcomes, results.lengths
