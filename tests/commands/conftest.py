import pytest
from click.testing import CliRunner

from baselines import train

TINY = ["--threads", "1", "--set", "num_envs=8", "--set", "model.policy_kwargs.net_arch=[16]"]
TINY_REPLAY = ["--set", "model.batch_size=32", "--set", "model.buffer_size=5000", "--set", "model.learning_starts=0"]
TINY_REPLAY += ["--set", "model.gradient_steps=2", "--set", "model.target_update_interval=2"]


def run(command, *arguments, fails=False):
    result = CliRunner().invoke(command.main, [str(each) for each in arguments], catch_exceptions=False)
    assert (result.exit_code != 0) == fails, result.output
    return result.output if fails else result.stdout


@pytest.fixture(autouse=True)
def in_a_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="session")
def twos_run(tmp_path_factory):
    folder = tmp_path_factory.mktemp("runs") / "première équipe"
    pool = ["--set", "opponents.snapshot_steps=1000", "--set", "opponents.pool=0.5", "--set", "game.max_cycles=20"]
    return folder, run(
        train, *TINY, *TINY_REPLAY, *pool, "--steps", "4e3", "--set", "log_seconds=0.05", "--out", folder
    )


@pytest.fixture(scope="session")
def hfo_run(tmp_path_factory):
    folder = tmp_path_factory.mktemp("runs") / "hfo"
    run(train, "--env", "hfo", *TINY, *TINY_REPLAY, "--episodes", 10, "--out", folder)
    return folder
