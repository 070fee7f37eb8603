"""The weighted sum of events. NumPy is slow over short axes, and a matrix product would wake BLAS's threads."""

from typing import Any

from soccer_envs.compiled.jit import kernel


@kernel
def weigh(events: Any, weights: Any, terms: Any, rewards: Any) -> None:
    for agent in range(events.shape[1]):
        for term in terms:
            weight = weights[agent, term]
            for match in range(len(events)):
                rewards[match, agent] += weight * events[match, agent, term]
