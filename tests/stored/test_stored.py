"""What users stored with a released version opens whole. The files are never made again."""

import json
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch

import baselines
import soccer_envs
from baselines import evaluate, train
from baselines.judging.entrants import lineup_for
from tests.commands.conftest import run
from tests.stored.make_0_1_0 import MODELS, RUNS, STATES, features, make_env

STORED = Path(__file__).parent / "0.1.0"


def assert_plays_as_stored(folder, name):
    expected = dict(np.load(STORED / "runs" / f"{name}.npz"))
    game = lineup_for([folder], None, {}).game
    actions = soccer_envs.load_policy(min(folder.glob("*.onnx")), game, deterministic=True)(expected.pop("rows"))
    for key, values in expected.items():
        np.testing.assert_allclose(actions[key] if isinstance(actions, dict) else actions, values, atol=1e-5)


@pytest.mark.parametrize("name", RUNS)
def test_a_run_plays_and_resumes_with_its_networks(name, tmp_path):
    folder = shutil.copytree(STORED / "runs" / name, tmp_path / name)
    assert_plays_as_stored(folder, name)
    assert json.loads(run(evaluate, folder, "--matches", 4, "--json"))["matches"] == 4

    before, log = torch.load(folder / "checkpoint.pt"), pd.read_csv(folder / "progress.csv")
    run(train, "--resume", folder, "--steps", before["league"]["steps"] + 1)
    after = torch.load(folder / "checkpoint.pt")
    # One step is too few for an update, so the new policy files come from the stored weights.
    assert after["league"]["steps"] > before["league"]["steps"]
    torch.testing.assert_close(after["model"]["policy"], before["model"]["policy"], rtol=0, atol=0)
    pd.testing.assert_frame_equal(pd.read_csv(folder / "progress.csv")[: len(log)][log.columns], log, check_dtype=False)
    assert_plays_as_stored(folder, name)


@pytest.mark.parametrize("name", MODELS)
def test_a_saved_model_predicts_and_learns_on(name):
    env_id, options, _ = MODELS[name]
    expected = np.load(STORED / "models" / f"{name}.npz")
    model = getattr(baselines, name.split("-")[0]).load(STORED / "models" / name, make_env(env_id, options))
    np.testing.assert_allclose(model.predict(expected["rows"], deterministic=True)[0], expected["actions"], atol=1e-5)
    before = model.policy.parameters_to_vector()
    assert (model.learn(300).policy.parameters_to_vector() != before).any()


@pytest.mark.parametrize("name", STATES)
def test_a_saved_state_replays(name):
    env_id, options = STATES[name]
    batch, replay = soccer_envs.make_batch(env_id, 2, **options), np.load(STORED / "states" / f"{name}_replay.npz")
    batch.set_state(dict(np.load(STORED / "states" / f"{name}.npz")))
    last = [features(batch.step(actions)[0]) for actions in replay["actions"]][-1]
    np.testing.assert_allclose(last, replay["last"], atol=1e-4)


def test_a_finished_run_goes_on_without_raising_its_learning_rate(tmp_path):
    folder = shutil.copytree(STORED / "runs" / "soccer_twos-a2c", tmp_path / "run")
    run(train, "--resume", folder, "--steps", 4000)
    assert pd.read_csv(folder / "progress.csv")["train/learning_rate"].iloc[-1] == pytest.approx(2e-5)
    assert_plays_as_stored(next(folder.glob("finished/*")), "soccer_twos-a2c")


def test_a_policy_that_a_killed_run_left_behind_its_checkpoint_is_noticed_and_kept(tmp_path):
    folder = shutil.copytree(STORED / "runs" / "soccer_twos-a2c", tmp_path / "run")
    checkpoint = torch.load(folder / "checkpoint.pt")
    for weights in checkpoint["model"]["policy"].values():
        weights *= -1
    checkpoint["league"]["pool"]["snapshots"].pop()
    torch.save(checkpoint, folder / "checkpoint.pt")
    assert "older than its checkpoint" in run(evaluate, folder, fails=True)
    run(train, "--resume", folder)
    run(evaluate, folder, "--matches", 2)
    (kept,) = folder.glob("finished/*/policy.onnx")
    assert kept.read_bytes() == (STORED / "runs" / "soccer_twos-a2c" / "policy.onnx").read_bytes()
