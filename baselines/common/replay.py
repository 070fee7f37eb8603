"""A replay buffer of sequences, on the learner's device, that stores each observation once."""

import functools
from typing import NamedTuple

import torch
from torch import Tensor

from baselines.common.free_memory import require_memory

# Of pickled buffers. Those of release 0.1.0 have no version.
REPLAY_FORMAT = 1


class Sequences(NamedTuple):
    """`count` sequences of `length` steps.

    `observations` is (rows, size): one row per step, time first; then each sequence's next observation; then the last
    observations of time-outs. `actions` is (length * count, size). The other fields are (length, count).
    """

    observations: Tensor
    # For each step, the row of `observations` that it led to.
    following: Tensor
    actions: Tensor
    log_probs: Tensor
    rewards: Tensor
    terminated: Tensor
    ended: Tensor
    # The action masks of each row of `observations`. It has no columns if the policy learns without them.
    masks: Tensor = torch.empty(0, 0, dtype=torch.bool)
    # Where each step stands in the buffer, as an index into its rows × slots.
    cells: Tensor = torch.empty(0, 0, dtype=torch.long)

    def at_steps(self, per_row: Tensor) -> Tensor:
        """From a value per row of `observations` to the value where each step began."""
        return per_row[: self.rewards.numel()].view(self.rewards.shape)


class SequenceReplay:
    """A ring of steps. Tensors are (rows, slots, ...): a row per step in time, and a slot per team.

    A team is one env of the VecEnv, unless the algorithm joins several. The observations that are passed in end with
    `mask_size` columns of action masks, which `sample` sets apart.
    """

    mask_size = 0

    def __init__(
        self, capacity: int, slots: int, obs_size: int, action_size: int, device: torch.device, mask_size: int = 0
    ) -> None:
        self.format_version = REPLAY_FORMAT
        self.slots, self.mask_size = slots, mask_size
        obs_size += mask_size
        # One more row, for the observations that the next step starts from.
        self.rows = capacity // slots + 1
        require_memory(f"buffer_size={capacity:,}", self.rows * slots * (obs_size + action_size + 3), device)
        shape = (self.rows, slots)
        self.observations = torch.empty(*shape, obs_size, device=device)
        self.actions = torch.empty(*shape, action_size, device=device)
        self.log_probs = torch.empty(shape, device=device)
        self.rewards = torch.empty(shape, device=device)
        self.terminated = torch.zeros(shape, dtype=torch.bool, device=device)
        self.ended = torch.zeros(shape, dtype=torch.bool, device=device)
        # By row and slot, the last observations of episodes that were cut short.
        self.cut_short: dict[int, dict[int, Tensor]] = {}
        self.added = 0

    def __len__(self) -> int:
        """The steps held per slot."""
        return min(self.added, self.rows - 1)

    @property
    def sizes(self) -> tuple[int, int, int]:
        """The number of slots, and the widths of an observation and of an action."""
        return self.slots, self.observations.shape[-1], self.actions.shape[-1]

    def to(self, device: torch.device) -> SequenceReplay:
        vars(self).update({name: value.to(device) for name, value in vars(self).items() if isinstance(value, Tensor)})
        self.cut_short = {
            row: {slot: obs.to(device) for slot, obs in cut.items()} for row, cut in self.cut_short.items()
        }
        return self

    @functools.cached_property
    def priorities(self) -> Tensor:
        """Per step, for the algorithm to write whenever it has drawn that step."""
        return torch.zeros_like(self.rewards)

    @property
    def latest(self) -> Tensor:
        """The observations that the next step starts from."""
        return self.observations[self.added % self.rows]

    def begin(self, observations: Tensor) -> None:
        """Store the observations after a reset of the env. Episodes that were running end like time-outs."""
        if self.added:
            row = (self.added - 1) % self.rows
            running = (~self.ended[row]).nonzero()[:, 0].tolist()
            self.cut_short.setdefault(row, {}).update({slot: self.latest[slot].clone() for slot in running})
            self.ended[row] = True
        self.latest.copy_(observations)

    def add(
        self,
        actions: Tensor,
        log_probs: Tensor,
        rewards: Tensor,
        ended: Tensor,
        timeouts: dict[int, Tensor],
        next_observations: Tensor,
    ) -> None:
        """One step of every slot. `timeouts` has the last observation of each slot that ran out of time."""
        row = self.added % self.rows
        self.actions[row], self.log_probs[row], self.rewards[row] = actions, log_probs, rewards
        self.ended[row] = self.terminated[row] = ended
        self.cut_short.pop(row, None)
        if timeouts:
            self.cut_short[row] = timeouts
            self.terminated[row, list(timeouts)] = False
        self.added += 1
        self.latest.copy_(next_observations)

    def sample(
        self, count: int, length: int, slots: Tensor, fresh_steps: int = 0, priority_share: float = 0.0
    ) -> Sequences:
        """`count` sequences of these slots, which may run across episodes.

        Sequences are aligned to the newest step, so all steps are equally likely. The newest `fresh_steps`
        steps are taken first, as far as `count` allows. Before those come `priority_share` of the sequences, each
        with a chance in proportion to the sum of its steps' `priorities`.
        """
        device = self.rewards.device
        blocks = len(self) // length
        picks = torch.randperm(min(fresh_steps // length, blocks) * len(slots), device=device)
        if favoured := int(priority_share * count):
            newest_first = (self.added - 1 - torch.arange(blocks * length, device=device)) % self.rows
            odds = self.priorities[newest_first].view(blocks, length, -1).sum(1)[:, slots].flatten()
            picks = torch.cat([(odds + 1e-12).multinomial(favoured, replacement=True), picks])
        picks = picks[:count]
        picks = torch.cat([picks, torch.randint(blocks * len(slots), (count - len(picks),), device=device)])
        first = self.added - length * (picks // len(slots) + 1)
        rows = (first + torch.arange(length + 1, device=device)[:, None]) % self.rows
        cells = rows * self.slots + slots[picks % len(slots)]
        steps = cells[:-1]

        terminated, ended = self.terminated.take(steps), self.ended.take(steps)
        cut = (ended & ~terminated).flatten().nonzero()[:, 0]
        observations = self.observations.new_empty(cells.numel() + len(cut), self.observations.shape[-1])
        torch.index_select(self.observations.flatten(0, 1), 0, cells.flatten(), out=observations[: cells.numel()])
        following = torch.arange(count, cells.numel(), device=device)
        if len(cut):
            places = (divmod(cell, self.slots) for cell in steps.take(cut).tolist())
            observations[cells.numel() :] = torch.stack([self.cut_short[row][slot] for row, slot in places])
            following[cut] = torch.arange(cells.numel(), len(observations), device=device)
        actions = self.actions.flatten(0, 1).index_select(0, steps.flatten())
        log_probs, rewards = self.log_probs.take(steps), self.rewards.take(steps)
        observations, masks = observations.tensor_split([observations.shape[1] - self.mask_size], 1)
        following = following.view_as(steps)
        return Sequences(observations, following, actions, log_probs, rewards, terminated, ended, masks.bool(), steps)
