import pandas as pd
import pytest

from baselines import sweep
from soccer_envs import load_policy
from tests.commands.conftest import run
from tests.isolated import run_isolated

TWO_NODES = """
import os, threading, time
os.environ["RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER"] = "0"
from pathlib import Path
import psutil
from ray.cluster_utils import Cluster
from baselines import sweep, tournament

cluster = Cluster(initialize_head=True, head_node_args={"num_cpus": 0, "include_dashboard": False})
node = cluster.add_node(num_cpus=1)

def lose_the_worker():
    while not Path("out/0-ppo-seed0/progress.csv").exists():
        time.sleep(0.02)
    workers = [each for each in psutil.Process().children(recursive=True) if "ray::Implicit" in str(each.cmdline())]
    Path("first rows").write_bytes(Path("out/0-ppo-seed0/progress.csv").read_bytes())
    workers[0].kill()
    Path("killed").touch()

threading.Thread(target=lose_the_worker, daemon=True).start()
tiny = "--set num_envs=8 --set game.max_cycles=20 --set checkpoint_seconds=0.5 --set log_seconds=0.1 --matches 10"
line = f"--algo ppo --seeds 1 --minutes 0.04 {tiny} --out out --address {cluster.address}"
sweep.main(line.split(), standalone_mode=False)
for where in ([], ["--address", cluster.address]):
    tournament.main(["out/0-ppo-seed0", "--matches", "10", "--set", "max_cycles=50", *where], standalone_mode=False)
"""


def test_a_sweep_on_two_nodes_outlives_a_worker_and_a_tournament_spreads(tmp_path):
    output = run_isolated(TWO_NODES, tmp_path)
    (row,) = pd.read_csv(tmp_path / "out" / "sweep.csv").itertuples()
    assert (tmp_path / "killed").exists() and "wins_mean" in output and row.minutes >= 0.04
    # The run went on from its checkpoint: a new start would have other first rows.
    first, whole = (pd.read_csv(tmp_path / name)["seconds"] for name in ("first rows", "out/0-ppo-seed0/progress.csv"))
    assert whole[0] == first[0] and len(whole) > len(first) and whole.is_monotonic_increasing
    load_policy(tmp_path / "out" / row.run / "policy.onnx", "soccer/soccer_twos-v0")
    here, spread = ((tmp_path / "runs" / f"tournament-{number}" / "results.csv").read_text() for number in (1, 2))
    assert here == spread


def test_a_local_ray_listens_on_loopback_only(tmp_path):
    program = """
import psutil
from baselines.cluster import ray_cluster
with ray_cluster() as ray:
    assert ray.get(ray.remote(lambda: 1).remote()) == 1
    hosts = [each.laddr.ip for each in psutil.net_connections() if each.status == psutil.CONN_LISTEN]
    assert len(hosts) > 3 and all(host.endswith(("127.0.0.1", "::1")) for host in hosts), hosts
"""
    run_isolated(program, tmp_path)


def test_the_grid():
    axes = sweep._axes(("model.gamma=0.9, 0.99", "game.kick=contact,centres"), algo=("ppo", "a2c"), recipe=())
    plans, table = sweep._plans(axes, 2, {"num_envs": 8})
    assert len(plans) == len(table.drop_duplicates()) == 16
    last = plans["7-a2c-seed1"]
    assert (last.seed, last.model["gamma"], last.game["kick"], last.threads) == (1, 0.99, "centres", 1)


@pytest.mark.parametrize(
    ("arguments", "words"),
    [(["--grid", "model.gama=1,2"], "gama"), (["--grid", "gamma"], "--grid takes"), (["--seeds", 10**6], "at most")],
)
def test_refusals(arguments, words):
    assert words in run(sweep, *arguments, fails=True)
