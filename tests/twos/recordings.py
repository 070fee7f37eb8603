"""Replays of the recordings of real Unity."""

import numpy as np
import pandas as pd

import soccer_envs
from soccer_envs.twos import RAY_SLOTS
from soccer_envs.twos.constants import BOXES

TWOS = "soccer/soccer_twos-v0"
AGENTS = ["blue0", "blue1", "purple0", "purple1"]


def per_player(table, *suffixes):
    return np.stack([table[[f"{agent}_{suffix}" for suffix in suffixes]].to_numpy() for agent in AGENTS], axis=1)


def newest_rays(obs):
    """The tag and the fraction of each ray of the newest frame."""
    rays = obs.reshape(*obs.shape[:-1], -1, 8)[..., RAY_SLOTS[-1], :]
    return rays[..., :7].argmax(-1), rays[..., 7]


def distance_to_boxes(points):
    offset = points[..., None, :] - np.stack([BOXES["x"], BOXES["z"]], -1)
    along = np.abs(offset[..., 0] * BOXES["axis_x"] + offset[..., 1] * BOXES["axis_z"]) - BOXES["half_length"]
    across = np.abs(offset[..., 1] * BOXES["axis_x"] - offset[..., 0] * BOXES["axis_z"]) - BOXES["half_width"]
    return np.hypot(along.clip(0), across.clip(0)).min(-1)


def ray_agreement(folder):
    """For each ray of a player clear of the walls, whether it has Unity's tag and, to 0.01, its distance."""
    table = pd.read_csv(folder / "unity_rays.csv")
    states = table[::4]
    pos = per_player(states, "x", "z")
    yaw = np.radians(table["yaw"].to_numpy().reshape(-1, 4))
    batch = soccer_envs.make_batch(TWOS, len(states))
    tags, fractions = newest_rays(
        batch.set_state({"ball_pos": states[["ball_x", "ball_z"]].to_numpy(), "pos": pos, "yaw": yaw})
    )
    real_tags = table[[f"tag{ray}" for ray in range(14)]].to_numpy().reshape(tags.shape)
    real_fractions = table[[f"frac{ray}" for ray in range(14)]].to_numpy().reshape(tags.shape)
    agrees = (tags == real_tags) & (20 * np.abs(fractions - real_fractions) < 0.01)
    return agrees[distance_to_boxes(pos) > 0.5001]


def replay_trajectory(folder, **options):
    """One decision from each row. Spin, contacts and pending kicks were not logged, so they carry over."""
    table = pd.read_csv(folder / "unity_trajectory.csv")
    real = {
        "ball_pos": table[["ball_x", "ball_z"]].to_numpy(),
        "ball_vel": table[["ball_vx", "ball_vz"]].to_numpy(),
        "pos": per_player(table, "x", "z"),
        "vel": per_player(table, "vx", "vz"),
        "yaw": np.radians(per_player(table, "yaw")[..., 0]),
    }
    actions = per_player(table, "a0", "a1", "a2")
    batch = soccer_envs.make_batch(TWOS, 1, autoreset="next_step", max_cycles=10_000, **options)
    errors = {name: [] for name in ("ball_pos", "ball_vel", "pos", "vel")}
    outcomes, real_outcomes, touched = [], [], []
    for row in range(len(table) - 1):
        if table["first"][row]:
            batch.reset(seed=0)
        if table["first"][row + 1]:
            continue
        batch.set_state({"outcome": 0, **{name: values[row] for name, values in real.items()}})
        # The actions of a decision that ends in a goal could not be fitted.
        info = batch.step(np.nan_to_num(actions[row + 1])[None])[-1]
        outcomes.append(info["outcome"][0])
        real_outcomes.append(table["done"][row + 1] * (1 if table["reward_blue"][row + 1] > 0 else 2))
        if not table["done"][row + 1]:
            state = batch.get_state()
            touched.append(batch.events["touch"].any())
            for name, values in errors.items():
                values.append(np.linalg.norm(state[name][0] - real[name][row + 1], axis=-1))
    errors = {name: np.array(values) for name, values in errors.items()}
    return errors, np.array(touched), np.array(outcomes), np.array(real_outcomes)
