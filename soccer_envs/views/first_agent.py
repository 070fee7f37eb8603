"""What Gymnasium's two views share: the caller is the first agent, among players of its choice."""

import numpy as np

from soccer_envs.core.batch import Batch
from soccer_envs.core.seats import Seats
from soccer_envs.policies import Player


class FirstAgent:
    def _take_seats(self, batch: Batch, teammate: Player, opponent: Player) -> None:
        batch.game.require_agents()
        self.batch = batch
        learning = np.zeros((batch.num_envs, len(batch.agents)), bool)
        learning[:, 0] = True
        self._seats = Seats(batch, learning)
        self.parameter_kinds = batch.game.parameter_kinds(batch.game.sides[0])
        self.choice_counts = batch.game.choice_counts(batch.game.sides[0])
        self.set_players(teammate=teammate, opponent=opponent)

    def set_players(self, *, teammate: Player | None = None, opponent: Player | None = None) -> None:
        """Replace the teammates, the opponents or both, from the next step on."""
        if opponent not in (None, "scripted"):
            self.batch.game.require_opponents()
        for player, side in zip((teammate, opponent), self.batch.game.sides, strict=False):
            if player is not None:
                self._seats.seat(player, side)

    def get_state(self) -> dict[str, np.ndarray]:
        return self.batch.get_state()
