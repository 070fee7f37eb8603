"""A training run: its settings, folder, budget, progress and exported policy."""
