import importlib.metadata
import json
import os
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import onnxruntime
import pandas as pd
import pytest
import torch
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from baselines import plot, train
from baselines.cli.command import parse_assignments
from baselines.common.files import output_folder
from baselines.training import folder as run_folder
from baselines.training.checkpoint import checkpoint_bytes, load_checkpoint, read_checkpoint
from baselines.training.learner import Learner
from baselines.training.progress import ProgressLog
from baselines.training.recipes import recipe_names, resolve_settings
from baselines.training.saving import Saver
from baselines.training.settings import Settings
from baselines.training.sides import by_side, open_sides
from baselines.wrappers.rays import mirrored_actions
from soccer_envs import load_policy, make_batch
from tests.commands.conftest import TINY, TINY_REPLAY, run
from tests.contract.cases import HFO, TWOS, action_script

ROOT = Path(__file__).parents[2]


def checkpoint(folder):
    return torch.load(folder / "checkpoint.pt", weights_only=True)


def learner_of(folder):
    learner = Learner(Settings(**run_folder.read_settings(folder)))
    load_checkpoint(learner, read_checkpoint(folder))
    return learner


def test_a_run_leaves_its_files_and_says_what_to_do_with_them(twos_run):
    folder, output = twos_run
    record = json.loads((folder / "settings.json").read_text())
    assert record["settings"]["budget"] == {"steps": 4000, "episodes": None, "minutes": None}
    assert record["versions"]["torch"] == importlib.metadata.version("torch")
    progress = pd.read_csv(folder / "progress.csv")
    assert {"selfplay/elo", "train/kl_q_ratio"} <= set(progress) and progress["steps"].iloc[-1] >= 4000
    plotted = EventAccumulator(str(folder / "tensorboard")).Reload().Scalars("episodes")
    assert [(each.step, each.value) for each in plotted] == list(zip(progress.steps, progress.episodes, strict=True))
    assert "shaped" in output and f'baselines.evaluate "{folder}"' in output
    assert str(ROOT).encode() not in (folder / "policy.onnx").read_bytes()


def test_the_exported_policy_plays_as_the_model_does(twos_run):
    learner = learner_of(twos_run[0])
    env, policy = learner.model.env, load_policy(twos_run[0] / "policy.onnx", TWOS, deterministic=True)
    encoded = env.reset()
    for _ in range(10):
        raw = learner.league.seats.set_state({})
        actions = learner.model.predict(encoded, deterministic=True)[0]
        np.testing.assert_array_equal(policy(raw), mirrored_actions(actions, env.mirrored))
        encoded = env.step(actions)[0]


def test_independent_learners_export_a_policy_each_that_needs_no_message(hfo_run):
    learner, batch = learner_of(hfo_run), make_batch(HFO, 6)
    batch.reset(seed=0)
    obs = batch.step(action_script(batch, 1)[0])[0]
    rows = obs.reshape(12, -1)
    expected = learner.model.predict({"features": rows, "messages": 0 * rows[:, None], "heard": np.zeros((12, 1))})[0]
    for column, agent in enumerate(batch.agents):
        actions = load_policy(hfo_run / f"policy_{agent}.onnx", HFO)(obs[:, column])
        assert actions["kind"].tolist() == [each["kind"] for each in expected[column::2]]
        np.testing.assert_allclose(actions["params"], [each["params"] for each in expected[column::2]], atol=1e-5)
    with pytest.raises(ValueError, match="teammates=1"):
        load_policy(hfo_run / "policy_offense_0.onnx", HFO, offense_agents=3)


def test_a_checkpoint_restores_everything(twos_run, tmp_path):
    (tmp_path / "checkpoint.pt").write_bytes(checkpoint_bytes(learner_of(twos_run[0])))
    before = checkpoint(twos_run[0])
    assert len(before["league"]["pool"]["snapshots"]) == 5 and before["model"]["duals.optimizer"]["state"]
    for part in ("seconds", "counters", "league"):
        torch.testing.assert_close(checkpoint(tmp_path)[part], before[part], rtol=0, atol=0)
    for name, state in before["model"].items():
        torch.testing.assert_close(
            checkpoint(tmp_path)["model"][name].get("state", checkpoint(tmp_path)["model"][name]),
            state.get("state", state),
            rtol=0,
            atol=0,
        )


@pytest.mark.skipif(os.name == "nt", reason="needs signals")
@pytest.mark.parametrize("how", ["SIGINT", "SIGKILL"])
def test_a_stopped_run_resumes_and_no_other_run_can_share_its_folder(tmp_path, how):
    folder = tmp_path / "run"
    often = ["--set", "checkpoint_seconds=0.01", "--set", "log_seconds=0.05"]
    command = [sys.executable, "-m", "baselines.train", *TINY, *TINY_REPLAY, *often, "--out", folder]
    with subprocess.Popen(command, cwd=ROOT, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True) as process:
        try:
            while process.poll() is None and not (
                (folder / "progress.csv").exists() and checkpoint(folder)["counters"]["_n_updates"]
            ):
                time.sleep(0.1)
            assert "another run" in run(train, "--resume", folder, fails=True)
            process.send_signal(getattr(signal, how))
            assert ("--resume" in process.communicate(timeout=120)[0]) == (how == "SIGINT")
        finally:
            process.kill()
    stopped = checkpoint(folder)
    run(train, "--resume", folder, "--steps", stopped["league"]["steps"] + 1000)
    resumed = checkpoint(folder)
    assert 1000 <= resumed["league"]["steps"] - stopped["league"]["steps"] < 1040
    assert resumed["seconds"] > stopped["seconds"]
    assert resumed["counters"]["_n_updates"] > stopped["counters"]["_n_updates"]
    assert (pd.read_csv(folder / "progress.csv")["steps"].diff().dropna() > 0).all()


def test_a_folder_is_never_overwritten(tmp_path):
    (tmp_path / "notes.txt").write_text("mine")
    assert "exists already" in run(train, "--out", tmp_path, fails=True)
    assert [path.name for path in tmp_path.iterdir()] == ["notes.txt"]


def test_a_run_that_lost_its_checkpoint_is_not_started_over(twos_run, tmp_path):
    folder = Path(shutil.copytree(twos_run[0], tmp_path / "run", ignore=shutil.ignore_patterns("*.pt")))
    assert "lost its checkpoint" in run(train, "--resume", folder, fails=True)


@pytest.mark.parametrize("share", [0, 0.001, 0.5, 0.999])
def test_a_truncated_checkpoint_is_named(twos_run, tmp_path, share):
    path = Path(shutil.copytree(twos_run[0], tmp_path / "run")) / "checkpoint.pt"
    os.truncate(path, int(share * path.stat().st_size))
    assert run(train, "--resume", path.parent, fails=True).endswith("is cut short, or is not the checkpoint of a run\n")


def test_a_resumed_run_keeps_its_networks(twos_run):
    before = (twos_run[0] / "settings.json").read_bytes()
    assert "other networks" in run(
        train, "--resume", twos_run[0], "--set", "model.policy_kwargs.net_arch=[8]", fails=True
    )
    assert (twos_run[0] / "settings.json").read_bytes() == before


def test_divergence_keeps_the_last_good_checkpoint(twos_run, tmp_path):
    folder = Path(shutil.copytree(twos_run[0], tmp_path / "run"))
    before = (folder / "checkpoint.pt").read_bytes()
    output = run(train, "--resume", folder, "--steps", 10**6, "--set", "model.learning_rate=1e30", fails=True)
    assert "diverged" in output and (folder / "checkpoint.pt").read_bytes() == before


def test_figures_of_work_that_was_lost_are_dropped_from_both_logs(tmp_path):
    for resumed_at, logged in ((0, (10, 20, 30)), (20, (25, 40))):
        log = ProgressLog(tmp_path, resumed_at)
        for steps in logged:
            log.write({"steps": steps, "episodes": 1, "seconds": 0.5})
    plotted = EventAccumulator(str(tmp_path / "tensorboard")).Reload().Scalars("episodes")
    assert [each.step for each in plotted] == list(pd.read_csv("progress.csv")["steps"]) == [10, 20, 25, 40]


def test_progress_that_was_saved_with_semicolons_is_named_and_kept(twos_run):
    path = shutil.copytree(twos_run[0], Path("run")) / "progress.csv"
    path.write_text(text := path.read_text().replace(",", ";"))
    for command, *arguments in ((train, "--resume", "run", "--steps", 10**6), (plot, "run")):
        assert "save it with commas" in run(command, *arguments, fails=True)
    assert path.read_text() == text


def test_a_full_disk_keeps_the_last_checkpoint(twos_run, tmp_path, monkeypatch):
    def full(descriptor):
        raise OSError(28, "No space left on device")

    learner = learner_of(twos_run[0])
    (saver := Saver(learner, tmp_path)).save()
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    learner.seconds += 1
    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(OSError, match="No space left"):
        saver.save()
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before and len(before) == 2


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["--set", "model.lerning_rate=1e-3"], "'lerning_rate': did you mean 'learning_rate'?"),
        (["--set", "model.n_epochs=3"], "unknown model setting 'n_epochs': choose from "),
        (["--set", "opponents.pool-size=3"], "'pool-size': did you mean 'pool_size'?"),
        (["--set", "num_env=4"], "unknown setting 'num_env'"),
        (["--set", "game.kik=centres"], "unknown option 'kik': choose from"),
        (["--set", "model.policy_kwargs=3"], "policy_kwargs must be a table"),
        (["--set", "model.policy_kwargs.activation_fn=tanh"], "activation_fn must be a class"),
        (["--set", "model.tensorboard_log=logs"], "unknown model setting 'tensorboard_log'"),
        (["--env", "hfo", "--set", "opponents.fixed.scriptd=1"], "nobody to play"),
        (["--set", "model.gamma=high"], "gamma"),
        (["--set", "model.buffer_size=1e12"], "GiB"),
        (["--set", "opponents.fixed.nobody=1"], "nobody"),
        (["--env", "hfo", "--algo", "poca"], "Discrete"),
        (["--recipe", "nowhere.toml"], "nowhere.toml"),
        (["--set", "game.reward.pass=0.1"], "give goal a weight"),
        (["--minutes", "0"], "minutes"),
        (["--device", "cuda:99"], "not available"),
        (["--resume", "nowhere"], "not the folder of a run"),
    ],
)
def test_bad_settings_get_one_line_and_leave_no_folder(tmp_path, arguments, words):
    assert words in run(train, *arguments, fails=True).splitlines()[-1]
    assert not any(tmp_path.iterdir())


def test_a_recipe_saved_on_windows_reads_as_meant(tmp_path):
    text = '# Réglages\nalgo = "ppo"\n[budget]\nsteps = 5_000_000\nepisodes = 1e4\n[model]\nlearning_rate = 1e-3\n'
    text += "[game]\nmax_cycles = 1e3\n"
    (tmp_path / "mine.toml").write_bytes(text.replace("\n", "\r\n").encode("utf-8-sig"))
    settings = resolve_settings("mine.toml", {})
    assert settings.budget.model_dump() == {"steps": 5_000_000, "episodes": 10_000, "minutes": None}
    assert settings.model == {**resolve_settings("soccer_twos-ppo", {}).model, "learning_rate": 0.001}
    assert make_batch(TWOS, **settings.game).game.max_cycles == 1000


@pytest.mark.parametrize("name", recipe_names())
def test_every_recipe_trains(name, tmp_path):
    changes = {"num_envs": 4, "threads": 1, "model": {"policy_kwargs": {"net_arch": [16]}}}
    if "learning_starts" in resolve_settings(name, {}).model:
        changes["model"] |= {"learning_starts": 0, "batch_size": 16, "buffer_size": 5000}
    with open_sides(by_side(resolve_settings(name, changes), tmp_path)) as learners:
        for model in (learner.model for learner in learners.values()):
            before = model.policy.parameters_to_vector()
            after = model.learn(600).policy.parameters_to_vector()
            assert np.isfinite(after).all() and (after != before).mean() > 0.1


def test_the_three_ddpg_recipes_differ_only_in_the_bonus():
    plain, curious, talking = (
        resolve_settings(f"hfo-{name}", {}).model_dump() for name in ("ddpg", "rnd-ddpg", "rnd-comm")
    )
    assert talking["game"].pop("messages") == "observation" and talking == {**curious, "algo": "rnd-comm"}
    assert curious["model"].pop("rnd")["weight"] > plain["model"].pop("rnd")["weight"] == 0
    assert curious["model"].pop("bonus_scale")["start"] == 1
    assert curious == {**plain, "algo": "rnd-ddpg"}


@pytest.mark.parametrize("algo", ["mpo", "ppo"])
def test_bfloat16_is_used_only_where_the_cpu_has_it_and_is_never_exported(algo, monkeypatch, tmp_path):
    rows, scores = make_batch(TWOS, 64).reset(seed=0)[0].reshape(256, -1), {}
    for present in (False, True):
        monkeypatch.setattr(torch.cpu, "get_capabilities", lambda present=present: {"avx512_bf16": present})
        learner = Learner(resolve_settings(None, {"algo": algo, "num_envs": 8, "threads": 1, "sharpen": 1}))
        scores[present] = learner.actors[0]({"observation": torch.from_numpy(rows)})["scores"].detach()
    assert 0 < (scores[True] - scores[False]).abs().max() < 0.03 * scores[False].abs().max()
    Saver(learner, tmp_path).save()
    (exported,) = onnxruntime.InferenceSession(tmp_path / "policy.onnx").run(None, {"observation": rows})
    np.testing.assert_allclose(exported, scores[False], atol=1e-6)


def test_commands_started_together_get_a_folder_each_and_leave_no_empty_one():
    with output_folder(None, "run") as first, output_folder(None, "run") as second:
        assert first != second
        (first / "kept").touch()
    assert list(Path("runs").iterdir()) == [first]


def test_a_quoted_key_keeps_its_dots():
    assert parse_assignments(['opponents.fixed."a/policy.onnx"=0.1']) == {
        "opponents": {"fixed": {"a/policy.onnx": 0.1}}
    }


@pytest.mark.parametrize(("algo", "key"), [("ppo", "n_steps"), ("mpo", "batch_size"), ("mpo", "buffer_size")])
def test_sizes_beyond_the_memory_are_refused(algo, key):
    output = run(train, "--algo", algo, "--set", f"model.{key}=10_000_000_000", fails=True)
    assert key in output and "GiB" in output and not Path("runs").exists()


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("", "no settings"),
        ("[model]\nseed = 3", "above the first table"),
        ('[opponents.fixed]\n"C:\\Users\\me.onnx" = 1', "single quotes"),
        ('extend = "hfo-ppo"', "did you mean 'extends'"),
        ('evn = "hfo"\nalgo = "rnd-comm"', "did you mean 'env'"),
        ("[budget]\nstep = 5", "unknown setting 'step'"),
    ],
)
def test_slips_in_a_recipe_are_named(text, words):
    Path("recipe.toml").write_text(text)
    assert words in run(train, "--recipe", "recipe.toml", "--steps", 10, fails=True)
