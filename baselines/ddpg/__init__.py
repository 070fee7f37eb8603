"""DDPG for parameterized actions, with a curiosity bonus."""
