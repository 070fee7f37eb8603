"""What every game and view shares: the batch, games and engines, seats, rewards and states."""
