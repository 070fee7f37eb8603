"""The games, tasks, algorithms and wrappers that ship, as settings name them."""

from soccer_envs import GAMES, TASKS

ENVS = {env_id.split("/")[1].split("-v")[0]: env_id for env_id in GAMES}
GAME_NAMES = {env_id: name for name, env_id in ENVS.items()}
ENVS |= {name: task.id for name, task in TASKS.items()}

ALGORITHMS = {
    "mpo": "baselines.mpo.mpo:MPO",
    "cmpo": "baselines.cmpo.cmpo:CMPO",
    "muesli": "baselines.muesli.muesli:Muesli",
    "ppo": "baselines.ppo.ppo:PPO",
    "maskable-ppo": "baselines.ppo.maskable:MaskablePPO",
    "a2c": "baselines.ppo.ppo:A2C",
    "dqn": "baselines.dqn.dqn:DQN",
    "poca": "baselines.poca.poca:POCA",
    "mappo": "baselines.mappo.mappo:MAPPO",
    "dial": "baselines.dial.dial:DIAL",
    "qmix": "baselines.qmix.qmix:QMIX",
    "vdn": "baselines.qmix.qmix:VDN",
    "ddpg": "baselines.ddpg.ddpg:RNDDDPG",
    "rnd-ddpg": "baselines.ddpg.ddpg:RNDDDPG",
    "rnd-comm": "baselines.ddpg.ddpg:RNDDDPG",
}
DEFAULT_ALGORITHMS = {
    "soccer_twos": "mpo",
    "strikers_vs_goalie": "ppo",
    "hfo": "rnd-comm",
    **dict.fromkeys(TASKS, "mappo"),
    "hfo_guide": "dial",
}

WRAPPERS = {
    "last_action": "baselines.wrappers.last_action:LastAction",
    "ball_position": "baselines.wrappers.ball_position:BallPosition",
    "teammate_view": "baselines.wrappers.teammate_view:TeammateView",
    "encode_rays": "baselines.wrappers.rays:EncodeRays",
    "critic_state": "baselines.wrappers.critic_state:CriticState",
    "critic_view": "baselines.wrappers.critic_view:CriticView",
    "sort_teammates": "baselines.wrappers.teammates:SortTeammates",
}
# Those that add inputs for a critic alone, and so need a policy that keeps them from its actor.
CRITIC_WRAPPERS = ("critic_state", "critic_view")


def game_of(env: str) -> str:
    """The name of a task's game. A game's name stands for itself."""
    return GAME_NAMES[TASKS[env].game] if env in TASKS else env
