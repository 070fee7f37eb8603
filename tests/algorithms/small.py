"""Every algorithm, small enough that a round of updates takes milliseconds."""

import copy

from gymnasium import spaces

from baselines import A2C, CMPO, DQN, MAPPO, MPO, POCA, PPO, QMIX, RNDDDPG, VDN, MaskablePPO, Muesli
from tests.algorithms.toys import Noise, many

VECTOR, CHOICE, BOX = spaces.Box(-1, 1, (6,)), spaces.Discrete(3), spaces.Box(-1, 1, (2,))
OFF_POLICY = (MPO, CMPO, Muesli, DQN, RNDDDPG, QMIX, VDN)
ALL = (*OFF_POLICY, PPO, A2C, POCA, MaskablePPO, MAPPO)
REPLAY = {"buffer_size": 200, "learning_starts": 0, "batch_size": 8, "sequence_length": 4, "target_update_interval": 2}


def env_for(algorithm, observations=VECTOR, actions=None, count=2):
    actions = actions or (BOX if algorithm is RNDDDPG else CHOICE)
    return many(lambda: Noise(copy.deepcopy(observations), actions), count)


def small(algorithm, env=None, policy="MlpPolicy", **keywords):
    sizes = REPLAY if issubclass(algorithm, OFF_POLICY) else {"n_steps": 8}
    defaults = {"policy_kwargs": {"net_arch": [8]}, "seed": 0, **sizes}
    return algorithm(policy, env or env_for(algorithm), **defaults | keywords)


def weights(model):
    return model.policy.parameters_to_vector().tolist()
