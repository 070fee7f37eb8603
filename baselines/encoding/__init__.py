"""What the networks of the SoccerTwos recipes are fed."""
