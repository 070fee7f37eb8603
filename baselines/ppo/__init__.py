"""Stable-Baselines3's PPO and A2C, with a policy that is quick on action branches."""
