"""StrikersVsGoalie under PettingZoo's usual names."""

from functools import partial

from soccer_envs.views.aec import SoccerAECEnv
from soccer_envs.views.parallel import SoccerParallelEnv

parallel_env = partial(SoccerParallelEnv, "soccer/strikers_vs_goalie-v0")
env = raw_env = partial(SoccerAECEnv, "soccer/strikers_vs_goalie-v0")
