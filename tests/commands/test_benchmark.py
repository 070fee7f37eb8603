import json
import subprocess
import sys
import time
from pathlib import Path

import imageio.v3 as imageio
import numpy as np
import pandas as pd
import psutil
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

import baselines
from baselines import benchmark
from baselines.cli.command import parse_assignments
from baselines.cluster.trial import write_score
from baselines.judging.entrants import lineup_for
from baselines.suite.protocol import departures
from baselines.suite.report import write_reports
from baselines.suite.statistics import interquartile_mean, mean_over_seeds
from baselines.training.recipes import resolve_settings
from soccer_envs import TASKS
from tests.commands.conftest import run

ROOT = Path(__file__).parents[2]
SMALL = "--set num_envs=8 --set model.policy_kwargs.net_arch=[8] --matches 20 --out results"


def test_students_interval_by_hand():
    assert mean_over_seeds(np.array([0.4, 0.5, 0.6])) == pytest.approx((0.5, 0.2516, 0.7484), abs=1e-4)
    assert np.isnan(mean_over_seeds(np.array([0.4])).low)


def test_the_interquartile_mean_ignores_the_tails_and_resamples_within_tasks():
    assert interquartile_mean(np.array([[0, 0.3, 0.4, 1], [0.1, 0.2, 0.7, 0.9]])).value == pytest.approx(0.4)
    # Tasks differ widely, and seeds not at all, so there is no uncertainty.
    assert interquartile_mean(np.tile([0, 0.2, 0.6, 1], (3, 1))) == pytest.approx((0.4, 0.4, 0.4))


@settings(max_examples=5)
@given(arrays(float, st.tuples(st.integers(2, 5), st.integers(1, 4)), elements=st.floats(0, 1)))
def test_the_suites_interval_lies_among_the_scores(scores):
    _, low, high = interquartile_mean(scores)
    assert scores.min() - 1e-9 <= low <= high <= scores.max() + 1e-9


@pytest.mark.parametrize(
    ("task", "assignments", "expected"),
    [
        ("hfo_2v2", "algo=maskable-ppo", []),
        ("hfo_2v2", "algo=stable_baselines3:PPO", []),
        ("hfo_2v2", "algo=mappo", ["true_state"]),
        ("twos_champion", "algo=ppo", ["true_state"]),
        ("twos_champion", "algo=ppo wrappers.critic_state=false opponents.latest=1", ["other_setup"]),
        ("hfo_pair_sparse", "algo=ppo game.reward=shaped budget.minutes=1", ["other_reward", "other_budget"]),
        ("hfo_pair", "algo=ppo fade_shaping=0.5 game.teammate=still", ["other_reward", "other_setup"]),
    ],
)
def test_a_run_says_how_it_departs_from_the_protocol(task, assignments, expected):
    assert departures(resolve_settings(None, {"env": task, **parse_assignments(assignments.split())})) == expected


def test_a_task_keeps_how_a_recipe_learns_and_nothing_of_what_it_plays():
    Path("mine.toml").write_text('extends = "hfo-maskable-ppo"\n[budget]\nsteps = 7')
    ours, mine = (resolve_settings(recipe, {"env": "hfo_3v3"}) for recipe in ("hfo-maskable-ppo", "mine.toml"))
    assert (ours.budget.steps, mine.budget.steps) == (TASKS["hfo_3v3"].steps, 7)
    assert ours.game == mine.game == {"flat_actions": True}
    assert ours.model == resolve_settings("hfo-maskable-ppo", {}).model


def test_a_task_is_trained_and_judged_against_its_own_opponent():
    small = {"env": "twos_champion", "algo": "ppo", "num_envs": 4, "steps": 100}
    trained = baselines.fit(**{**small, "steps": None, "episodes": 1})
    assert list(pd.read_csv(trained.folder / "progress.csv").filter(like="win_rate")) == ["win_rate/champion"]
    assert lineup_for([baselines.fit(opponent="still", **small)], None, {}).opponents == ["champion"]


def test_reports(tmp_path):
    scores = {("hfo_2v2", "a"): [0.4, 0.6], ("hfo_3v3", "a"): [0.1, 0.1], ("hfo_2v2", "my_lab:B"): [0.7, 0.9]}
    for (task, algo), wins in scores.items():
        for seed, each in enumerate(wins):
            labels = {"task": task, "algo": algo, "seed": seed, "departures": ["true_state"] * (algo != "a")}
            figures = {"wins": each, "steps": 10, "minutes": 1, "matches": 2000}
            write_score(tmp_path / task / algo[-1] / str(seed), labels | figures)
    assert "80.0 (0.0 to 100.0) [s]" in (text := write_reports(tmp_path)) and "[s] used the true state" in text
    suite = pd.read_csv("summary.csv").query("task == 'IQM'")
    assert suite["score"].tolist() == pytest.approx([0.5, 0.8]) and imageio.imread("scores.png").std() > 0
    data = json.loads(Path("marl_eval.json").read_text())
    final = data["soccer"]["hfo_2v2"]["my_lab:B"]["seed_1"]["absolute_metrics"]
    assert (final["win_rate"], final["true_state"], list(data)) == ([0.9], [1], ["soccer", "soccer_hfo_3v3"])


@pytest.mark.skipif(sys.platform == "win32", reason="needs signals")
def test_a_killed_benchmark_goes_on_and_later_ones_add_to_it(tmp_path, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(ROOT))
    line = f"--algo maskable-ppo --env hfo_2v2 --env hfo_pair --seeds 1 --minutes 0.03 {SMALL}".split()
    line += ["--set", "checkpoint_seconds=0.3", "--set", "log_seconds=0.1"]
    log = Path("results/hfo_2v2/maskable-ppo/seed0/progress.csv")
    with subprocess.Popen([sys.executable, "-m", "baselines.benchmark", *line], stdout=subprocess.DEVNULL) as command:
        while command.poll() is None and not (log.exists() and log.read_text().count("\n") > 6):
            time.sleep(0.02)
        workers = psutil.Process(command.pid).children()
        command.kill()
    assert all(worker.status() == psutil.STATUS_ZOMBIE for worker in psutil.wait_procs(workers, timeout=5)[1])
    first_row = pd.read_csv(log)["seconds"][0]

    assert "Skipping maskable-ppo on hfo_pair" in (output := run(benchmark, *line)) and "[b] had another" in output
    assert pd.read_csv(log)["seconds"][0] == first_row
    assert "Training 0 of 1 runs" in run(benchmark, *line, "--algo", "scripted")
    table = pd.read_csv("results/scores.csv")
    assert list(table) == ["task", "algo", "seed", "score"] and len(table) == 3
    assert table["score"][0] == baselines.score(log.parent, matches=20, seed=2**32).win_rate
    assert table.query("task == 'hfo_pair'")["score"].item() > 0.8
    assert "other settings" in run(benchmark, *line, "--set", "model.gamma=0.5", fails=True)


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ("--algo ppo --set model.gama=1", "did you mean 'gamma'"),
        ("--algo nobody:Home", "cannot import"),
        ("--algo ppo --set seed=3", "--seeds"),
        ("--algo ppo --seeds 1e5", "at most"),
        ("--algo ppo --env hfo_2v2 --set game.defense_npcs=1", "defense_npcs"),
    ],
)
def test_refusals(arguments, words, tmp_path):
    assert words in run(benchmark, *arguments.split(), fails=True) and not any(tmp_path.iterdir())
