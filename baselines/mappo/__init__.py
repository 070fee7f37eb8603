"""MAPPO: PPO with a centralised critic (Yu et al., 2022)."""
