"""HFO's mid- and high-level actions and its built-in players. Each cycle, a planner picks one low-level action."""
