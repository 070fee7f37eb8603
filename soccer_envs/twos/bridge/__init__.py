"""`backend="unity"`: a SoccerTwos build, or the Unity editor."""
