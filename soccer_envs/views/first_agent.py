"""What Gymnasium's two views share: the caller is the first agent of its side, and policies play the rest."""

from collections.abc import Mapping
from typing import Any

from soccer_envs.make import make_seating
from soccer_envs.seating.seating import ROLES
from soccer_envs.seating.seats import Seats
from soccer_envs.seating.view import SeatedView


class FirstAgent(SeatedView):
    _seating: Seats

    def _open(self, env_id: str, options: Mapping[str, Any], num_envs: int, **batch_options: Any) -> None:
        seats = make_seating(Seats, env_id, options, num_envs, scripted=ROLES, **batch_options)
        seats.players = dict.fromkeys(ROLES, "scripted") | seats.players
        self._attach(seats)
        self.parameter_kinds = seats.game.parameter_kinds(seats.side)
        self.choice_counts = seats.game.choice_counts(seats.side)
