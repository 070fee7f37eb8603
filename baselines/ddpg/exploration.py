"""Random actions that are held for several steps (Dabney et al., 2020, https://arxiv.org/abs/2006.01782)."""

import torch
from torch import Tensor


class RandomActions:
    """Replaces some of each env's actions with uniformly random ones.

    One random dash moves a player less than a metre, and the next undoes it. A held one crosses the pitch.
    """

    def __init__(self, envs: int, action_size: int, device: torch.device) -> None:
        self._held = torch.zeros(envs, action_size, device=device)
        self._steps_left = torch.zeros(envs, 1, device=device)

    def mixed_into(self, actions: Tensor, chance: float, longest: int) -> Tensor:
        """`actions`, with those that are still held, and each other one drawn anew with this chance.

        A new one is held for n steps, up to `longest`, with a probability in proportion to 1 / n².
        """
        begins = torch.rand_like(actions[:, :1]) < chance
        drawn = torch.empty_like(actions).uniform_(-1, 1)
        if longest == 1:
            return torch.where(begins, drawn, actions)
        begins &= self._steps_left <= 0
        odds = torch.arange(1.0, longest + 1, device=actions.device) ** -2
        durations = 1 + odds.multinomial(len(actions), replacement=True)[:, None]
        self._held = torch.where(begins, drawn, self._held)
        self._steps_left = torch.where(begins, durations, self._steps_left) - 1
        return torch.where(self._steps_left >= 0, self._held, actions)

    def release(self, envs: list[int]) -> None:
        self._steps_left[envs] = 0
