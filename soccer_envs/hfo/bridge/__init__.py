"""`backend="server"`: the user's own build of HFO."""
