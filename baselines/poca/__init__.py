"""MA-POCA, the multi-agent trainer of ML-Agents (Cohen et al., 2022)."""
