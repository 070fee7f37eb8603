"""MPO with the clipped advantages of Muesli (Hessel et al., 2021)."""
