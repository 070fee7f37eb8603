"""Unity ML-Agents' StrikersVsGoalie."""
