"""Plays both games with few packages, as docs/install.md promises: `python envs_alone.py [policies] [pictures]`."""

import sys

import gymnasium
import pettingzoo

import soccer_envs

STRIKER_OPTIONS = {
    "offense_agents": 1,
    "defense_npcs": 1,
    "features": "high",
    "actions": ["kick_to", "intercept", "shoot"],
}
# For each game, a network that ships and the options that it was trained with.
GAMES = {
    "soccer/soccer_twos-v0": ("champion", {}),
    "soccer/hfo-v0": ("striker", STRIKER_OPTIONS),
}


def play(env_id, player, options):
    """One episode through PettingZoo, and one through Gymnasium."""
    policy = soccer_envs.load_policy(player, env_id, seed=0, **options)
    env = pettingzoo.make("parallel", env_id, **options)
    observations, _ = env.reset(seed=0)
    while env.agents:
        observations, *_ = env.step({agent: policy(observations[agent]) for agent in env.agents})
        assert all(env.observation_space(agent).contains(observations[agent]) for agent in env.agents)

    env = gymnasium.make(env_id, **options)
    observation, _ = env.reset(seed=0)
    terminated = truncated = False
    while not (terminated or truncated):
        observation, _, terminated, truncated, _ = env.step(policy(observation))
        assert env.observation_space.contains(observation)


def draw(env_id):
    env = gymnasium.make(env_id, render_mode="rgb_array")
    env.reset(seed=0)
    assert env.render().std() > 0


if __name__ == "__main__":
    for env_id, (network, options) in GAMES.items():
        play(env_id, "random", {})
        play(env_id, "scripted", {})
        if "policies" in sys.argv:
            play(env_id, network, options)
        if "pictures" in sys.argv:
            draw(env_id)
