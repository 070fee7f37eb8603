"""Maximum a Posteriori Policy Optimisation (Abdolmaleki et al., 2018)."""
