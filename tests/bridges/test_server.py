"""The HFO bridge, on a stand-in and, where HFO_HOME is set, on the real server."""

import os
import shutil
import time
from pathlib import Path

import numpy as np
import pettingzoo
import psutil
import pytest
from pettingzoo.test import parallel_api_test

import soccer_envs
from baselines.judging.matches import play
from soccer_envs.hfo import constants as c
from tests.bridges.conftest import engine_processes
from tests.hfo.published import PublishedReward
from tests.hfo.traces import HFO


def acting(batch, obs, name="scripted"):
    return {key: rows[None] for key, rows in soccer_envs.load_policy(name, batch.game)(obs[0]).items()}


def test_pettingzoo_accepts_it(server):
    env = pettingzoo.make("parallel", HFO, messages="observation", hearing="hfo", **server)
    parallel_api_test(env, num_cycles=120)
    env.close()


@pytest.mark.parametrize("features", ["low", "high"])
def test_rewards_follow_from_the_features_and_do_not_jump_at_the_end(server, features):
    with soccer_envs.make_batch(HFO, features=features, **server) as batch:
        obs, _ = batch.reset(seed=0)
        progress = first_kicks = 0
        for _ in range(300):
            before = obs
            obs, rewards, terminated, _, info = batch.step(acting(batch, obs))
            events = batch.events
            assert events["distance"].max() < 1.3 and np.abs(events["progress"]).max() < 3.3
            progress, first_kicks = progress + events["progress"][0, 0], first_kicks + events["first_kick"]
            if terminated[0]:
                break
    assert info["outcome"][0] == c.GOAL and 33 < progress < 60 and first_kicks.max() == 1
    np.testing.assert_array_equal(info["final_obs"], before)
    np.testing.assert_array_equal(rewards, 5)
    assert np.abs(obs - before).max() > 0.3


def test_the_published_task_pays_what_follows_from_the_features(server):
    with soccer_envs.make_batch(soccer_envs.TASKS["hfo_empty_goal"].id, **server) as batch:
        obs, _ = batch.reset(seed=0)
        for _ in range(2):
            published, total = PublishedReward(number=11), 0
            while True:
                obs, rewards, _, _, info = batch.step(acting(batch, obs))
                if info["outcome"][0]:
                    break
                total += rewards[0, 0]
                holder = batch._engine.holder(0)[1]
                assert rewards[0, 0] == pytest.approx(published(obs[0, 0], holder, scored=False), abs=1e-3)
            assert total > 3.5 and rewards[0, 0] == 5


def test_an_assigned_max_cycles_takes_effect(server):
    env = pettingzoo.make("parallel", HFO, offense_agents=1, actions=["noop"], max_cycles=6, **server).unwrapped
    lengths = []
    for limit in (3, 9, 9):
        env.max_cycles = limit
        env.reset()
        steps = 0
        while env.agents:
            *_, truncations, infos = env.step({"offense_0": env.action_space("offense_0").sample()})
            steps += 1
        lengths.append(steps)
        assert truncations["offense_0"] and infos["offense_0"]["outcome"] == c.OUT_OF_TIME
    env.close()
    # The stand-in's first episode is two cycles short, and the higher limit starts a new one.
    assert (lengths[0], lengths[2]) == (3, 9)


def test_roles_sides_and_the_first_observation(server):
    teams = {"offense_agents": 2, "defense_agents": 2, "agent_play_goalie": True, "features": "high"}
    with soccer_envs.make_batch(HFO, **teams, **server) as batch:
        obs, info = batch.reset(seed=0)
    names = batch.game.feature_names()
    assert obs[0, :, names.index("teammate_0_number")].tolist() == [11, 7, 2, 1]
    assert obs[0, 2, 0] == pytest.approx(-0.8333, abs=0.02)
    assert (obs != -2).all() and info["kind_mask"][0, 2:, 4].tolist() == [1, 0]


def test_a_reset_in_mid_episode_begins_a_new_one_and_a_seed_repeats(server):
    with soccer_envs.make_batch(HFO, offense_agents=1, features="high", **server) as batch:
        first = obs = batch.reset(seed=3)[0]
        for _ in range(45):
            obs = batch.step(acting(batch, obs))[0]
        assert obs[0, 0, -1] < 0.9
        obs, _ = batch.reset()
        assert obs[0, 0, -1] == 1 and obs[0, 0, 3] < -0.49
        np.testing.assert_allclose(batch.reset(seed=3)[0][..., 3:5], first[..., 3:5], atol=1e-4)


def test_the_server_is_in_a_network_of_its_own(server):
    with soccer_envs.make_batch(HFO, offense_agents=1, **server) as batch:
        batch.reset()
        children = [each for each in engine_processes() if each.status() != psutil.STATUS_ZOMBIE]
        assert len(children) >= 4
        for child in children:
            with open(f"/proc/{child.pid}/net/dev") as interfaces:  # noqa: PTH123
                names = {line.split(":")[0].strip() for line in interfaces if ":" in line}
            assert not names & (set(psutil.net_if_addrs()) - {"lo"})
            assert Path(f"/proc/{child.pid}/ns/net").readlink() != Path("/proc/self/ns/net").readlink()


def test_an_agent_that_crashes_is_reported_and_its_episode_is_not_scored(stand_in, capsys):
    game = soccer_envs.make_game(HFO, offense_agents=1, actions=["noop", "reorient"], max_cycles=20, **stand_in)
    calls = iter(range(1000))

    def crashes_once(obs):
        return {"kind": np.full(len(obs), next(calls) == 5, int), "params": np.zeros((len(obs), 0))}

    results = play(game, {"offense": [crashes_once]}, 1, seed=0)
    assert results.outcomes.tolist() == [c.OUT_OF_TIME] and results.lengths[0] >= 18
    assert "the HFO server has stopped" in capsys.readouterr().err


def test_a_server_that_is_always_slow_to_listen_starts(stand_in, monkeypatch):
    monkeypatch.setenv("STAND_IN_SERVER_DELAY", "0.7")
    with soccer_envs.make_batch(HFO, offense_agents=1, **stand_in) as batch:
        assert batch.reset()[0].any()


def test_a_real_server_that_is_always_slow_to_listen_starts(real, tmp_path):
    home = Path(os.environ["HFO_HOME"]).resolve()
    (tmp_path / "bin").mkdir()
    for name in ("hfo", "bin/teams"):
        (tmp_path / name).symlink_to(home / name)
    for script in (home / "bin" / "HFO", *home.glob("bin/*.py")):
        shutil.copy(script, tmp_path / "bin")
    slow_server = tmp_path / "bin" / "rcssserver"
    slow_server.write_text(f'#!/bin/sh\nsleep 1\nexec {home}/bin/rcssserver "$@"\n')
    slow_server.chmod(0o755)
    with soccer_envs.make_batch(HFO, offense_agents=1, hfo_home=tmp_path, **real) as batch:
        assert batch.reset()[0].any()


def test_a_server_that_fails_to_start_is_started_again_with_its_seed(stand_in, monkeypatch, tmp_path):
    monkeypatch.setenv("STAND_IN_FAULTS", str(tmp_path))
    with soccer_envs.make_batch(HFO, 2, offense_agents=1, **stand_in) as batch:
        expected, _ = batch.reset(seed=0)
        (tmp_path / "crash").touch()
        np.testing.assert_array_equal(batch.reset(seed=0)[0], expected)
    assert not list(tmp_path.iterdir())


def test_a_server_that_never_starts_is_given_up(stand_in, monkeypatch, tmp_path):
    monkeypatch.setenv("STAND_IN_FAULTS", str(tmp_path))
    for attempt in range(4):
        (tmp_path / f"crash {attempt}").touch()
    with pytest.raises(soccer_envs.EngineError, match="Failed to launch Server"):
        soccer_envs.make_batch(HFO, offense_agents=1, **stand_in).reset()
    assert len(list(tmp_path.iterdir())) == 1


def test_a_pause_that_the_server_would_not_wait_for_is_reported(server, monkeypatch):
    monkeypatch.setattr("soccer_envs.hfo.bridge.server.MAX_PAUSE_SECONDS", 0.5)
    with soccer_envs.make_batch(HFO, offense_agents=1, **server) as batch:
        batch.reset()
        for _ in range(400):
            if all(each.status() == psutil.STATUS_ZOMBIE for each in engine_processes(recursive=False)):
                break
            time.sleep(0.05)
        with pytest.raises(soccer_envs.EngineError, match="no step came for 0.5 s"):
            batch.step(batch.zero_actions())


def test_the_ninth_defender_joins_as_number_eleven(server):
    teams = {"offense_agents": 1, "defense_npcs": 8, "defense_agents": 1, "features": "high"}
    with soccer_envs.make_batch(HFO, **teams, **server) as batch:
        assert batch.reset(seed=0)[0][0, 1].any()


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"hfo_home": "/no/such/HFO"}, "/no/such/HFO"),
        ({"defense_agents": 1}, "defenders see nobody"),
        ({"render_mode": "rgb_array"}, "no render_mode"),
        ({"num_envs": 10_000}, "at most 64"),
        ({"backend": "unity"}, "unknown backend"),
        ({"backend": "native"}, "hfo_home= is for"),
    ],
)
def test_refusals(stand_in, options, words):
    with pytest.raises(ValueError, match=words):
        soccer_envs.make_batch(HFO, **{**stand_in, **options})


def test_a_build_without_its_module_is_named(tmp_path):
    (tmp_path / "bin").mkdir()
    (tmp_path / "bin" / "HFO").touch()
    with pytest.raises(soccer_envs.EngineError, match="neither in"):
        soccer_envs.make_batch(HFO, backend="server", hfo_home=tmp_path).reset()


def test_the_real_server_waits_for_a_slow_agent(real):
    with soccer_envs.make_batch(HFO, offense_agents=1, defense_npcs=1, max_cycles=10, **real) as batch:
        obs, _ = batch.reset(seed=0)
        while not batch.step(acting(batch, obs, "still"))[3][0]:
            pass
        time.sleep(3)
        assert [bool(batch.step(acting(batch, obs, "still"))[3][0]) for _ in range(10)] == [False] * 9 + [True]


def test_the_real_partial_view(real):
    results = play(
        soccer_envs.make_game(HFO, offense_agents=1, fullstate=False, **real), {"offense": ["scripted"]}, 20, 0
    )
    assert np.mean(results.outcomes == c.GOAL) >= 0.8 and results.rewards.max() < 12
