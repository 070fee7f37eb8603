"""One learner's actor and critic. An action is a row of scores, one per kind, and then the parameters."""

import itertools
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import torch
from torch import Tensor, nn
from torch.nn.functional import one_hot, pad

from baselines.common.branches import ABSENT
from baselines.common.networks import Layers

# An action changes Q much less than the state does, so its terms are made less sensitive to Adam's jitter.
_ACTION_TERM_SCALE = 0.2
# A rare kind is played in few states, so its gradient is scaled up to compete in the actor's shared layers.
_RARE_WEIGHT = 5.0


@dataclass
class Design:
    """What one learner's networks are built from."""

    # Makes a network from rows of inputs to features, and gives their number.
    make_extractor: Callable[[], tuple[nn.Module, int]]
    params: int
    # Per kind, whether it may be played.
    usable: Sequence[bool]
    # Per parameter, the kind that reads it.
    parameter_kinds: Sequence[int]
    # Per kind, whether it has an effect in few states only.
    rare: Sequence[bool]
    actor_widths: Sequence[int]
    critic_widths: Sequence[int]
    layers: Layers


class ActorCritic(nn.Module):
    """An actor and a critic, each with a features extractor of its own."""

    # Added to the scores, so that an excluded kind is never the best.
    barred: Tensor
    actor: nn.Module
    critic: nn.Module

    def __init__(self, design: Design) -> None:
        super().__init__()
        self.kinds = len(design.usable)
        self.register_buffer("barred", ABSENT * ~torch.tensor(design.usable, dtype=torch.bool), persistent=False)
        self.actor_features, self.features_dim = design.make_extractor()
        self.critic_features, _ = design.make_extractor()

    def propose(self, inputs: Tensor) -> Tensor:
        """The actor's output, not yet clipped."""
        return self.actor(self.actor_features(inputs))

    def actor_parameters(self) -> list[nn.Parameter]:
        return [*self.actor.parameters(), *self.actor_features.parameters()]

    def critic_parameters(self) -> list[nn.Parameter]:
        return [*self.critic.parameters(), *self.critic_features.parameters()]


class SinglePass(ActorCritic):
    """The actor gives the whole row and the critic reads all of it. With no kinds, this is plain DDPG."""

    def __init__(self, design: Design) -> None:
        super().__init__(design)
        self.actor = design.layers.mlp(self.features_dim, design.actor_widths, self.kinds + design.params)
        self.critic = design.layers.mlp(self.features_dim + self.kinds + design.params, design.critic_widths, 1)

    def forward(self, inputs: Tensor) -> tuple[Tensor, Tensor]:
        """Scores and parameters."""
        row = self.greedy(inputs)
        return row[:, : self.kinds] + self.barred, row[:, self.kinds :]

    def greedy(self, inputs: Tensor) -> Tensor:
        return self.propose(inputs).clamp(-1, 1)

    def value(self, inputs: Tensor) -> Tensor:
        return self.critic(torch.cat([self.critic_features(inputs), self.greedy(inputs)], 1))[:, 0]

    def evaluate(self, inputs: Tensor, actions: Tensor, proposal: Tensor) -> tuple[Tensor, Tensor]:
        """Q of the actions taken, and what the actor's `proposal` is to raise."""
        features = self.critic_features(inputs)
        q_taken = self.critic(torch.cat([features, actions], 1))[:, 0]
        return q_taken, self.critic(torch.cat([features.detach(), proposal], 1))


class PerKind(ActorCritic):
    """The critic values each kind with that kind's parameters only, and the best kind is played.

    A kind that is seldom the best thus keeps a gradient for its parameters.
    """

    actor_weights: Tensor

    def __init__(self, design: Design) -> None:
        super().__init__(design)
        self.actor = design.layers.mlp(self.features_dim, design.actor_widths, design.params)
        # Row k weighs each kind's Q in the actor's objective, for states in which kind k was played.
        actor_weights = torch.where(torch.tensor(design.rare), _RARE_WEIGHT * torch.eye(self.kinds), 1.0)
        self.register_buffer("actor_weights", actor_weights * torch.tensor(design.usable), persistent=False)

    def state_part(self, inputs: Tensor) -> Tensor:
        """The part of the critic's work that does not depend on the action."""
        raise NotImplementedError

    def q_values(self, state_part: Tensor, params: Tensor) -> Tensor:
        """(batch, kinds)."""
        raise NotImplementedError

    def forward(self, inputs: Tensor) -> tuple[Tensor, Tensor]:
        params = self.propose(inputs).clamp(-1, 1)
        return self.q_values(self.state_part(inputs), params) + self.barred, params

    def greedy(self, inputs: Tensor) -> Tensor:
        return torch.cat(self(inputs), 1)

    def value(self, inputs: Tensor) -> Tensor:
        return self(inputs)[0].amax(1)

    def evaluate(self, inputs: Tensor, actions: Tensor, proposal: Tensor) -> tuple[Tensor, Tensor]:
        state_part = self.state_part(inputs)
        taken = (actions[:, : self.kinds] + self.barred).argmax(1, keepdim=True)
        q_taken = self.q_values(state_part, actions[:, self.kinds :]).gather(1, taken)[:, 0]
        return q_taken, self.q_values(state_part.detach(), proposal) * self.actor_weights[taken[:, 0]]


class MultiPass(PerKind):
    """A pass of the critic per kind, with the other kinds' parameters zeroed (Bester et al., 2019)."""

    reads: Tensor

    def __init__(self, design: Design) -> None:
        super().__init__(design)
        reads = one_hot(torch.tensor(design.parameter_kinds), self.kinds).T
        self.register_buffer("reads", reads.float(), persistent=False)
        if not design.critic_widths:
            raise ValueError("the critic 'multi_pass' needs a hidden layer, and net_arch gives it none")
        first, *others = design.critic_widths
        # The first layer is split, so that its larger part is computed once for all passes.
        self.from_state = design.layers.linear(self.features_dim, first, gain=2**0.5)
        self.from_params = nn.Linear(design.params, first, bias=False)
        self.rest = nn.Sequential(design.layers.activation(), *design.layers.mlp(first, others, self.kinds))
        self.critic = nn.ModuleList([self.from_state, self.from_params, self.rest])

    def state_part(self, inputs: Tensor) -> Tensor:
        return self.from_state(self.critic_features(inputs))

    def q_values(self, state_part: Tensor, params: Tensor) -> Tensor:
        passes = self.rest(state_part[:, None] + self.from_params(params[:, None] * self.reads))
        return passes.diagonal(dim1=1, dim2=2)


class Basis(PerKind):
    """Q is linear in fixed functions of the parameters, and the critic gives their weights from the state.

    Per kind these are 1; p, sin πp and cos πp of each parameter; and the products of those of two parameters.
    The value of an aimed action is mostly of this form, which ReLU layers take very long to find.
    """

    left: Tensor
    right: Tensor
    members: Tensor

    def __init__(self, design: Design) -> None:
        super().__init__(design)
        count, one = design.params, 3 * design.params
        # Each term is the product of two columns of [p, sin πp, cos πp, 1], and counts for some kinds.
        terms: list[tuple[int, int, Sequence[int]]] = [(one, one, range(self.kinds))]
        for kind in itertools.compress(range(self.kinds), design.usable):
            own = [column for column in range(one) if design.parameter_kinds[column % count] == kind]
            pairs = itertools.combinations([*own, one], 2)
            terms.append((one, one, [kind]))  # The kind's bias.
            for a, b in pairs:
                of_same_parameter = b != one and a % count == b % count
                if not of_same_parameter:
                    terms.append((a, b, [kind]))
        left, right, kinds = zip(*terms, strict=True)
        self.register_buffer("left", one_hot(torch.tensor(left), one + 1).T.float(), persistent=False)
        self.register_buffer("right", one_hot(torch.tensor(right), one + 1).T.float(), persistent=False)
        members = [[kind in some for kind in range(self.kinds)] for some in kinds]
        scale = torch.tensor(members).float() * _ACTION_TERM_SCALE
        scale[0] = 1
        self.register_buffer("members", scale, persistent=False)
        self.critic = design.layers.mlp(self.features_dim, design.critic_widths, len(terms))

    def state_part(self, inputs: Tensor) -> Tensor:
        return self.critic(self.critic_features(inputs))

    def q_values(self, state_part: Tensor, params: Tensor) -> Tensor:
        angles = math.pi * params
        columns = pad(torch.cat([params, angles.sin(), angles.cos()], 1), (0, 1), value=1.0)
        return (state_part * (columns @ self.left) * (columns @ self.right)) @ self.members


CRITICS: dict[str, type[SinglePass | PerKind]] = {"single": SinglePass, "multi_pass": MultiPass, "basis": Basis}
