"""Muesli (Hessel et al., 2021)."""
