"""From a step's events to its rewards."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from soccer_envs.compiled.pipeline import Pipeline
from soccer_envs.compiled.stages import weigh
from soccer_envs.core.checks import numeric_array, one_of, real_number

Terms = Mapping[str, float | Sequence[float] | Mapping[str, float]]
RewardFunction = Callable[[dict[str, np.ndarray]], Any]
Reward = str | Terms | RewardFunction


def named_events(events: np.ndarray, names: Sequence[str]) -> dict[str, np.ndarray]:
    """A (matches, agents) array per event."""
    return dict(zip(names, np.moveaxis(events, -1, 0).copy(), strict=True))


class Rewards:
    """Turns events (matches, agents, events) into rewards (matches, agents), as the option `reward=` asks."""

    def __init__(self, reward: Reward, presets: Mapping[str, Terms], events: Sequence[str], agents: Sequence[str]):
        self._events = events
        self._function = reward if callable(reward) else None
        if isinstance(reward, str):
            reward = presets[one_of("reward", reward, presets)]
        if not callable(reward) and not isinstance(reward, Mapping):
            raise TypeError(f"reward must be a preset, a dict of weighted terms or a function, not {reward!r}")
        weights = np.zeros((len(agents), len(events)), np.float32)
        for term, weight in reward.items() if isinstance(reward, Mapping) else ():
            weights[:, events.index(one_of("reward term", term, events))] = _per_agent(term, weight, agents)
        self._weights = weights
        self.weights = weights

    @property
    def weights(self) -> np.ndarray:
        """A copy of the (agents, events) weights. Assign to it to change the reward as training goes on."""
        return self._weights.copy()

    @weights.setter
    def weights(self, weights: np.ndarray) -> None:
        if np.shape(weights) != self._weights.shape or not np.isfinite(weights).all():
            raise ValueError(f"reward weights must be finite and of shape {self._weights.shape}")
        self._weights = np.array(weights, np.float32, order="C")

    def weighted(self, events: np.ndarray, pipeline: Pipeline) -> np.ndarray | None:
        """None if the reward is a function, which has to wait for the events: see `computed`."""
        if self._function is not None:
            return None
        rewards = np.empty(events.shape[:2], np.float32)
        pipeline.run(weigh, events, self._weights, rewards)
        return rewards

    def computed(self, events: np.ndarray) -> np.ndarray:
        assert self._function is not None
        rewards = numeric_array("the reward function's result", self._function(named_events(events, self._events)))
        if rewards.shape != events.shape[:2]:
            raise ValueError(f"the reward function must return shape {events.shape[:2]}, not {rewards.shape}")
        if not np.isfinite(rewards).all():
            raise ValueError("the reward function returned a reward that is not finite")
        return rewards.astype(np.float32)


def _per_agent(term: str, weight: Any, agents: Sequence[str]) -> list[float]:
    if isinstance(weight, Mapping):
        for agent in weight:
            one_of(f"agent (in reward term {term!r})", agent, agents)
        weights = [weight.get(agent, 0.0) for agent in agents]
    elif isinstance(weight, list | tuple | np.ndarray):
        weights = list(weight)
        if len(weights) != len(agents):
            raise ValueError(f"reward term {term!r} needs one weight for each of {list(agents)}, not {len(weights)}")
    else:
        weights = [weight] * len(agents)
    return [real_number(f"the weight of reward term {term!r}", each, -1e9, 1e9) for each in weights]
