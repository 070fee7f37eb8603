"""A rollout buffer that moves its steps to the device once per rollout, and copies no more than a minibatch."""

from collections.abc import Generator

import torch
from stable_baselines3.common.buffers import RolloutBuffer
from stable_baselines3.common.type_aliases import RolloutBufferSamples


class TensorRolloutBuffer(RolloutBuffer):
    def reset(self) -> None:
        if hasattr(self, "observations"):
            self.pos, self.full = 0, False
        else:
            super().reset()
        self._tensors: list[torch.Tensor] = []

    def get(self, batch_size: int | None = None) -> Generator[RolloutBufferSamples, None, None]:
        if not self._tensors:
            arrays = self.observations, self.actions, self.values, self.log_probs, self.advantages, self.returns
            self._tensors = [torch.as_tensor(array, device=self.device).flatten(0, 1) for array in arrays]
        # The steps that are left over are shared out, since a small last minibatch would be a noisy one.
        steps = self.buffer_size * self.n_envs
        for rows in torch.randperm(steps, device=self.device).tensor_split(max(steps // (batch_size or steps), 1)):
            yield RolloutBufferSamples(*(tensor.index_select(0, rows) for tensor in self._tensors))
