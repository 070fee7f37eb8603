"""A keyword takes effect, whichever way it is given, or is refused by name."""

import sb3_contrib
import stable_baselines3

from baselines import MPO
from baselines.common.options import keywords_of


def test_the_keywords_of_any_class_are_found():
    class PassesOn(stable_baselines3.SAC):
        def __init__(self, *args, bonus=0.0, **kwargs): ...

    class Closed(MPO):
        def __init__(self, policy, env, needed, seed=None): ...

    assert keywords_of(PassesOn) == keywords_of(stable_baselines3.SAC) | {"bonus"}
    assert keywords_of(Closed) == {"needed", "seed"}
    assert {"target_kl", "seed", "policy_kwargs"} < keywords_of(sb3_contrib.RecurrentPPO)
    assert {"epsilon", "overlap", "device"} < keywords_of(MPO)
    assert not {"policy", "env", "_init_setup_model", "support_multi_env", "use_sde"} & keywords_of(MPO)
