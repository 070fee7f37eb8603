"""Writes `0.1.0/`. It needs release 0.1.0 (commit 3f7f23c) installed, and is run in an empty folder of that name.

Beside each stored thing is what that release made of it: actions for given observations, or the steps that follow.
"""

import shutil
from pathlib import Path

import gymnasium
import numpy as np

import baselines
import soccer_envs
from baselines.training import run
from baselines.training.recipes import resolve_settings

TWOS, HFO = "soccer/soccer_twos-v0", "soccer/hfo-v0"
SMALL = {"policy_kwargs": {"net_arch": [4]}}
SMALL_CRITIC = {"policy_kwargs": {"net_arch": [4], "critic_arch": [4]}}
REPLAY = {"batch_size": 32, "buffer_size": 4000, "learning_starts": 0, "gradient_steps": 2, "target_update_interval": 2}
SMALL_RND = {"rnd": {"net_arch": [4], "features": 2}}
SELF_PLAY = {"opponents": {"pool": 0.5, "pool_size": 2, "snapshot_steps": 500}, "game": {"max_cycles": 20}}
RUNS = {
    "soccer_twos-mpo": {**SELF_PLAY, "milestones": 1, "model": SMALL_CRITIC | REPLAY},
    "soccer_twos-cmpo": {**SELF_PLAY, "critic_state": False, "model": SMALL | REPLAY},
    "soccer_twos-dqn": {**SELF_PLAY, "model": SMALL | REPLAY},
    "soccer_twos-ppo": {**SELF_PLAY, "sharpen": 2, "model": SMALL_CRITIC},
    "soccer_twos-a2c": {**SELF_PLAY, "encode_rays": False, "critic_state": False, "model": SMALL},
    "soccer_twos-poca": {**SELF_PLAY, "model": SMALL_CRITIC},
    "hfo-rnd-comm": {"model": SMALL | REPLAY | SMALL_RND},
    "hfo-rnd-ddpg": {"game": {"messages": 2}, "model": SMALL | REPLAY | SMALL_RND},
    "hfo-1v1": {"model": SMALL},
    "hfo-defense": {"model": SMALL},
}
HIGH = {"defense_npcs": 1, "features": "high", "actions": "high"}
MODELS = {
    "MPO-twos": (TWOS, {}, SMALL | REPLAY),
    "MPO-pendulum": ("Pendulum-v1", {}, SMALL | REPLAY),
    "CMPO-cartpole": ("CartPole-v1", {}, SMALL | REPLAY),
    "DQN-cartpole": ("CartPole-v1", {}, SMALL | REPLAY),
    "RNDDDPG-hfo": (HFO, {}, SMALL | REPLAY | SMALL_RND | {"independent": True, "upper_half": [0]}),
    "PPO-twos": (TWOS, {}, SMALL | {"ent_coef": 0.02}),
    "PPO-hfo": (HFO, {}, SMALL),
    "A2C-cartpole": ("CartPole-v1", {}, SMALL),
    "POCA-twos": (TWOS, {}, SMALL_CRITIC),
    "MaskablePPO-hfo": (HFO, HIGH, SMALL),
}
STATES = {
    "twos": (TWOS, {}),
    "hfo": (HFO, {"defense_agents": 1, "flat_actions": True}),
    "hfo_messages": (HFO, {"messages": 2, "hearing": "hfo", "flat_actions": True}),
}


def make_env(env_id, options):
    return soccer_envs.make_sb3_vec(env_id, 2, seed=0, **options) if "soccer" in env_id else gymnasium.make(env_id)


def features(obs):
    return obs["features"] if isinstance(obs, dict) else obs


def store_run(recipe, changes):
    changes = {"num_envs": 8, "threads": 1, "budget": {"steps": 2000}, "log_seconds": 0.05, **changes}
    learner = run.start(resolve_settings(recipe, changes), folder := Path("runs", recipe), quiet=True)
    (folder / ".lock").unlink(missing_ok=True)
    shutil.rmtree(folder / "tensorboard")
    game = learner.league.batch.game
    rows = features(soccer_envs.Batch(game, 8).reset(seed=0)[0])[:, 0]
    actions = soccer_envs.load_policy(min(folder.glob("*.onnx")), game, deterministic=True)(rows)
    np.savez_compressed(f"{folder}.npz", rows=rows, **(actions if isinstance(actions, dict) else {"actions": actions}))


def store_model(name, env_id, options, keywords):
    model = getattr(baselines, name.split("-")[0])("MlpPolicy", make_env(env_id, options), seed=0, **keywords)
    model.learn(300).save(f"models/{name}")
    rows = model.env.reset()
    np.savez_compressed(f"models/{name}.npz", rows=rows, actions=model.predict(rows, deterministic=True)[0])


def store_state(name, env_id, options):
    batch, rng = soccer_envs.make_batch(env_id, 2, **options), np.random.default_rng(0)
    shape = (20, *batch.zero_actions().shape)
    actions = rng.integers(0, 3, shape) if env_id == TWOS else rng.uniform(-1, 1, shape).astype(np.float32)
    batch.reset(seed=0)
    for each in actions[:10]:
        batch.step(each)
    np.savez_compressed(f"states/{name}.npz", **batch.get_state())
    last = [features(batch.step(each)[0]) for each in actions[10:]][-1]
    np.savez_compressed(f"states/{name}_replay.npz", actions=actions[10:], last=last)


if __name__ == "__main__":
    for kind in ("runs", "models", "states"):
        Path(kind).mkdir()
    for recipe, changes in RUNS.items():
        store_run(recipe, changes)
    for name, case in MODELS.items():
        store_model(name, *case)
    for name, case in STATES.items():
        store_state(name, *case)
