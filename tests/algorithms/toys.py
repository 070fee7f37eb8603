"""Tasks that take seconds to solve."""

import gymnasium
import numpy as np
from gymnasium import spaces
from stable_baselines3.common.vec_env import DummyVecEnv


def many(make, count=8):
    return DummyVecEnv([make] * count)


class OneStep(gymnasium.Env):
    """Shows a number in [-1, 1], and pays for one action."""

    observation_space = spaces.Box(-1, 1, (1,))

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.cue = self.np_random.uniform(-1, 1, 1).astype(np.float32)
        return self.cue, {}

    def step(self, action):
        assert action in self.action_space
        return self.cue, float(self.pay(self.cue[0], action)), True, False, {}

    def mean_pay(self, model):
        cues = np.linspace(-1, 1, 40, dtype=np.float32)
        actions = model.predict(cues[:, None], deterministic=True)[0]
        return np.mean([self.pay(cue, action) for cue, action in zip(cues, actions, strict=True)])


class Branching(OneStep):
    """Branches of unequal size, whose right choices depend on the cue's sign."""

    action_space = spaces.MultiDiscrete([2, 4])

    def pay(self, cue, action):
        return np.mean(action == ([1, 3] if cue > 0 else [0, 1]))


class Aiming(OneStep):
    """The cue's sign tells the kind, and that kind's parameter must match its size."""

    action_space = spaces.Dict(kind=spaces.Discrete(2), params=spaces.Box(0, 1, (2,)))
    parameter_kinds = (0, 1)

    def pay(self, cue, action):
        kind = action["kind"]
        return (kind == (cue > 0)) * (1 - abs(action["params"][kind] - abs(cue)))


class Pointing(OneStep):
    action_space = spaces.Box(-3, 3, (1,))

    def pay(self, cue, action):
        return 1 - abs(action[0] / 2 - cue)


class Corridor(gymnasium.Env):
    """Pays 1 per step. Observations count the steps; the third ends the episode, by a goal or by time."""

    observation_space = spaces.Box(0, 3, (1,))

    def __init__(self, action_space, times_out):
        self.action_space, self.times_out = action_space, times_out

    def reset(self, *, seed=None, options=None):
        self.steps = 0
        return np.zeros(1, np.float32), {}

    def step(self, action):
        self.steps += 1
        over = self.steps == 3
        return np.full(1, self.steps, np.float32), 1.0, over and not self.times_out, over and self.times_out, {}
