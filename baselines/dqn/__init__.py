"""DQN with a head per action branch."""
