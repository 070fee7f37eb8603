"""The Unity bridge, over gRPC, against a stand-in player."""

import socket
import subprocess
import sys

import numpy as np
import onnx
import onnxruntime
import pettingzoo
import psutil
import pytest
from pettingzoo.test import parallel_api_test

import soccer_envs
from baselines import export
from baselines.judging.matches import play
from baselines.training import run
from baselines.training.recipes import resolve_settings
from soccer_envs.twos.bridge.link import find_executable
from tests.bridges.conftest import HERE, engine_processes

TWOS = "soccer/soccer_twos-v0"


@pytest.mark.parametrize(
    ("build", "steps", "all_outcomes"),
    [
        ({}, 1010, {0, 1, 2, 3}),
        ({"STAND_IN_SENSORS": "front,back,state", "STAND_IN_GOAL_CONTACTS": "2"}, 200, {0, 1, 2}),
    ],
    ids=["plain", "345 floats, and two contacts a goal"],
)
def test_every_step_is_the_simulators(unity, monkeypatch, build, steps, all_outcomes):
    """The stand-in runs our simulator, so a twin with its seed must see, earn and end alike."""
    for name, value in build.items():
        monkeypatch.setenv(name, value)
    policy = soccer_envs.load_policy("champion", TWOS, seed=0)
    with soccer_envs.make_batch(TWOS, 8, **unity) as bridged:
        obs, _ = bridged.reset(seed=0)
        streams = np.random.SeedSequence(0).generate_state(8, np.uint64)
        native = soccer_envs.make_batch(TWOS, 8)
        np.testing.assert_array_equal(obs, native.reset(int(np.random.default_rng(streams).integers(2**31)))[0])
        (listening,) = (each for each in psutil.Process().net_connections() if each.status == psutil.CONN_LISTEN)
        assert listening.laddr.ip.endswith("127.0.0.1")
        outcomes = []
        for _ in range(steps):
            actions = policy(obs.reshape(32, -1)).reshape(8, 4, 3)
            actions[0] = 0
            obs, *results, info = bridged.step(actions)
            *expected, expected_info = native.step(actions)
            np.testing.assert_equal([obs, *results, info], [*expected, expected_info])
            np.testing.assert_array_equal(bridged.events["result"], native.events["result"])
            outcomes += info["outcome"].tolist()
    assert set(outcomes) == all_outcomes


def test_the_official_policy_plays_as_it_does_natively(unity, reference, monkeypatch):
    monkeypatch.setenv("STAND_IN_SEED", "0")
    teams = dict.fromkeys(("blue", "purple"), [str(reference / "soccer_twos" / "SoccerTwos.onnx")])
    games = [soccer_envs.make_game(TWOS, **options) for options in (unity, {})]
    games[1].evaluation_matches = games[0].evaluation_matches
    bridged, native = (play(game, teams, 24, seed=0) for game in games)
    np.testing.assert_equal(
        [bridged.outcomes, bridged.lengths, bridged.rewards], [native.outcomes, native.lengths, native.rewards]
    )


def test_pettingzoo_accepts_it(unity):
    env = pettingzoo.make("parallel", TWOS, **unity)
    parallel_api_test(env, num_cycles=30)
    env.close()


def test_an_assigned_max_cycles_ends_the_episode_or_is_refused(unity):
    env = pettingzoo.make("parallel", TWOS, **unity).unwrapped
    with pytest.raises(ValueError, match="max_cycles at 1,000"):
        env.max_cycles = 2000
    env.max_cycles = 3
    env.reset(seed=0)
    ends = [env.step(dict.fromkeys(env.agents, (0, 0, 0)))[3]["blue_0"] for _ in range(3)]
    env.close()
    assert ends == [False, False, True] and not env.agents


def test_a_task_with_flat_actions(unity):
    task, seen = soccer_envs.TASKS["twos_scripted"], []
    for flat, action in ((True, 11), (False, (1, 0, 2))):
        with soccer_envs.make_batch(task.id, reward="sparse", flat_actions=flat, **unity) as batch:
            batch.reset(seed=0)
            seen.append(batch.step([[action, action]])[0])
    np.testing.assert_array_equal(*seen)


def test_more_matches_than_fields_take_more_builds(unity, monkeypatch):
    monkeypatch.setenv("STAND_IN_FIELDS", "2")
    with soccer_envs.make_batch(TWOS, 3, **unity) as batch:
        obs, _ = batch.reset(seed=0)
        actions = batch.zero_actions()
        actions[2, :, 2] = 1
        moved = np.abs(batch.step(actions)[0] - obs)[..., 176:264].max((1, 2))
        assert len(engine_processes(recursive=False)) == 2 and (moved > 0.1).tolist() == [False, False, True]


def test_the_build_of_the_package_soccer_twos(unity, monkeypatch):
    monkeypatch.setenv("STAND_IN_FIELDS", "1")
    monkeypatch.setenv("STAND_IN_SENSORS", "front,back,state")
    with soccer_envs.make_batch(TWOS, 2, **unity) as batch:
        batch.reset(seed=0)
        obs = batch.step(batch.zero_actions())[0]
    assert obs.shape == (2, 4, 336) and obs.min() == 0 and obs.max() == 1 and (obs[0] != obs[1]).any()


@pytest.mark.parametrize(
    ("variable", "value", "words"),
    [
        ("STAND_IN_SENSORS", "back,front", r"sensors of \(72, 264\) floats"),
        ("STAND_IN_BRANCHES", "3,3,2", r"branches of \(3, 3, 2\)"),
        ("STAND_IN_CRASH", "DllNotFoundException: grpc_csharp_ext", "has stopped.*DllNotFoundException"),
    ],
)
def test_a_wrong_or_broken_build_is_refused_with_the_cause(unity, monkeypatch, variable, value, words):
    monkeypatch.setenv(variable, value)
    with soccer_envs.make_batch(TWOS, **unity) as batch, pytest.raises(soccer_envs.EngineError, match=words):
        batch.reset()


@pytest.mark.parametrize("program", ["Soccer.x86_64", "Soccer.x86", "Soccer.app/Contents/MacOS/UnityEnvironment"])
def test_a_build_is_found_with_or_without_its_suffix(tmp_path, program):
    (tmp_path / program).parent.mkdir(parents=True, exist_ok=True)
    (tmp_path / program).touch(0o755)
    for given in ("Soccer", program.split("/")[0]):
        assert find_executable(tmp_path / given) == tmp_path / program


def test_a_build_starts_behind_a_proxy(unity, monkeypatch):
    # A port of our own that is not listening, so that this proxy refuses whatever is sent to it.
    with socket.socket() as proxy:
        proxy.bind(("127.0.0.1", 0))
        for name in ("http_proxy", "https_proxy", "grpc_proxy"):
            monkeypatch.setenv(name, f"http://127.0.0.1:{proxy.getsockname()[1]}")
        for name in ("no_proxy", "no_grpc_proxy"):
            monkeypatch.delenv(name, raising=False)
        with soccer_envs.make_batch(TWOS, **unity) as batch:
            assert batch.reset()[0].any()


def test_the_editor(monkeypatch):
    monkeypatch.setenv("no_grpc_proxy", "localhost")
    script = f"import time, runpy; time.sleep(0.5); runpy.run_path({str(HERE / 'unity_player.py')!r}, {{}}, '__main__')"
    with (
        subprocess.Popen([sys.executable, "-c", script]) as editor,
        soccer_envs.make_batch(TWOS, 8, backend="unity", executable="editor") as batch,
    ):
        batch.reset()
        assert batch.step(batch.zero_actions())[0].any()
    assert editor.returncode == 0


def test_a_recipe_trains_on_it_with_the_sparse_reward(unity, tmp_path):
    game = {"backend": "unity", "executable": str(unity["executable"])}
    settings = resolve_settings(None, {"algo": "ppo", "game": game, "budget": {"steps": 2000}, "threads": 1})
    assert settings.game["reward"] == "sparse" and not settings.fade_shaping
    assert run.start(settings, tmp_path, quiet=True)[0].model._n_updates > 0


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"executable": "/no/such/build"}, "/no/such/build"),
        ({"executable": None}, "needs executable="),
        ({"executable": __file__}, "not executable"),
        ({"reward": "shaped"}, "rays and goals only"),
        ({"max_cycles": 10}, "fixes"),
    ],
)
def test_refusals(unity, options, words):
    with pytest.raises(ValueError, match=words):
        soccer_envs.make_batch(TWOS, **{**unity, **options})


def test_a_team_exported_for_unity(tmp_path):
    path = tmp_path / "team.onnx"
    export.main(["champion", str(path)], standalone_mode=False)
    onnx.checker.check_model(path, full_check=True)
    assert onnx.load(path).opset_import[0].version <= 15
    batch = soccer_envs.make_batch(TWOS, 500)
    obs = batch.reset(seed=0)[0].reshape(-1, 336)
    masks = np.ones((len(obs), 9), np.float32)
    masks[0, :2] = 0
    session = onnxruntime.InferenceSession(path)
    results = session.run(None, {"obs_0": obs[:, :264], "obs_1": obs[:, 264:], "action_masks": masks})
    named = {output.name: value for output, value in zip(session.get_outputs(), results, strict=True)}
    assert named["version_number"].tolist() == [3] and named["memory_size"].tolist() == [0]
    assert named["discrete_action_output_shape"].tolist() == [[3, 3, 3]]
    champion = soccer_envs.load_policy("champion", TWOS, seed=0)
    greedy = champion(obs, deterministic=True)
    np.testing.assert_array_equal(named["deterministic_discrete_actions"][1:], greedy[1:])
    assert named["discrete_actions"][0, 0] == named["deterministic_discrete_actions"][0, 0] == 2
    assert np.mean(named["discrete_actions"] == greedy) == pytest.approx(np.mean(champion(obs) == greedy), abs=0.02)
    np.testing.assert_array_equal(soccer_envs.load_policy(path, TWOS, deterministic=True)(obs), greedy)
