"""Against numbers worked by hand, and against slow, plain formulas."""

import itertools
import math

import pytest
import torch
from gymnasium import spaces
from hypothesis import given
from hypothesis import strategies as st
from torch import tensor
from torch.testing import assert_close

from baselines.cmpo.cmpo import clipped_e_step
from baselines.common import branches
from baselines.common.networks import Layers
from baselines.common.returns import traced_returns
from baselines.ddpg.losses import actor_loss, inverted_gradient
from baselines.ddpg.networks import CRITICS, Design
from baselines.mpo import losses
from baselines.poca.policies import TeamCritic
from baselines.ppo.losses import clipped_policy_loss, clipped_value_loss

seeds = st.integers(0, 2**31)


def one_state(*values):
    return tensor(values)[None, :, None]


def test_the_e_step_by_hand():
    temperature = tensor(2.0, requires_grad=True)
    q_values = one_state(2 * math.log(3), 0.0).requires_grad_()
    improved, loss, kl = losses.e_step(one_state(0.25, 0.75).log(), q_values, temperature, epsilon=0.1)
    # 0.25 * 3 and 0.75 * 1 are equal, and sum to 1.5.
    assert_close(improved, one_state(0.5, 0.5))
    assert loss.item() == pytest.approx(2 * (0.1 + math.log(1.5)))
    assert kl.item() == pytest.approx(0.5 * math.log(4 / 3))
    loss.backward()
    assert temperature.grad.item() == pytest.approx(0.1 - 0.5 * math.log(4 / 3), abs=1e-6)
    assert q_values.grad is None and not improved.requires_grad


@given(seeds)
def test_the_e_step_by_branches_is_the_e_step_over_all_joint_actions(seed):
    torch.manual_seed(seed)
    log_prior, q_values = torch.randn(3, 3, 5).log_softmax(1), torch.randn(3, 3, 5)
    temperatures = [tensor(0.7, requires_grad=True) for _ in range(2)]
    improved, loss, _ = losses.e_step(log_prior, q_values, temperatures[0], 0.1)

    def joint(per_choice):
        return torch.stack(
            [per_choice[[0, 1, 2], list(action)].sum(0) for action in itertools.product(range(3), repeat=3)]
        )

    tempered = joint(log_prior) + joint(q_values) / temperatures[1]
    dual = temperatures[1] * (0.1 + tempered.logsumexp(0).mean())
    assert_close(joint(improved.log()).exp(), tempered.softmax(0))
    assert_close(loss, dual)
    assert_close(*torch.autograd.grad([loss, dual], temperatures), atol=1e-4, rtol=0)


def test_the_m_step_by_hand():
    target, policy = one_state(0.5, 0.5).log(), one_state(0.25, 0.75).log()
    assert losses.fit_loss(one_state(0.1, 0.9), policy).item() == pytest.approx(
        0.1 * math.log(4) + 0.9 * math.log(4 / 3)
    )
    assert losses.categorical_kl(target, policy).item() == pytest.approx(0.5 * math.log(4 / 3))
    kl, alpha = tensor(0.03, requires_grad=True), tensor(2.0, requires_grad=True)
    assert_close(torch.autograd.grad(losses.bound_loss(kl, alpha, 0.01), [kl, alpha]), (tensor(2.0), tensor(-0.02)))


def test_the_residual_loss_by_hand():
    temperature = tensor(0.5, requires_grad=True)
    loss = losses.residual_loss(tensor([0.2, -0.1]), tensor([-1.0, -3.0]), temperature)
    assert loss.item() == pytest.approx((0.2 - 0.3) / 2 / 0.5) and not loss.requires_grad


def test_the_gaussian_parts_by_hand():
    of_mean, of_std = losses.gaussian_kls(*tensor([0.0, 2.0, 1.0, 1.0]).view(4, 1, 1))
    assert (of_mean.item(), of_std.item()) == pytest.approx((1 / 8, math.log(0.5) + 1.5))
    log_prob = losses.gaussian_log_probs(tensor([3.0]), tensor([1.0]), tensor([2.0]))
    assert log_prob.item() == pytest.approx(-0.5 - math.log(2 * math.sqrt(2 * math.pi)))


def test_the_clipped_e_step_by_hand():
    # The advantages are 3 and -1, with a mean square of 3. The residual adds 1, so the spread is 2.
    improved, *_ = clipped_e_step(one_state(0.25, 0.75).log(), one_state(14.0, 10.0), tensor([-1.0]), clip=1.0)
    weights = one_state(0.25 * math.e, 0.75 * math.exp(-0.5))
    assert_close(improved, weights / weights.sum())


def test_the_inverted_gradient_by_hand():
    gradient, actions = tensor([2.0, -2.0, 2.0, -2.0]), tensor([0.5, 0.5, 1.5, -1.0])
    assert_close(inverted_gradient(gradient, actions), tensor([0.5, -1.5, -0.5, 0.0]))
    row = actions[None].requires_grad_()
    actor_loss((row * gradient).sum(1), row).backward()
    assert_close(row.grad, -tensor([[0.5, -1.5, -0.5, 0.0]]))


@pytest.mark.parametrize("critic", ["multi_pass", "basis"])
def test_a_kinds_value_depends_on_its_own_parameters_only(critic):
    sizes = 3, [True, True], (0, 0, 1), [False, False], [16, 16], [16, 16]
    networks = CRITICS[critic](Design(lambda: (torch.nn.Identity(), 3), *sizes, Layers(torch.nn.Tanh)))
    state_part = networks.state_part(torch.randn(1, 3))
    jacobian = torch.autograd.functional.jacobian(
        lambda params: networks.q_values(state_part, params), torch.rand(1, 3)
    )
    assert (jacobian.view(2, 3) != 0).tolist() == [[True, True, False], [False, False, True]]


def test_traced_returns_by_hand():
    def column(*values):
        return tensor(values)[:, None]

    returns = traced_returns(
        column(1.0, 2, 3), column(0.5, 0.5, 0), column(10.0, 20, 99), column(0.0, 8, 7), column(0.5, 1, 0)
    )
    # The last is 3; then 2 + 0.5 (20 + 3 - 7) = 10; then 1 + 0.5 (10 + 0.5 (10 - 8)) = 6.5.
    assert_close(returns, column(6.5, 10, 3))


def test_clipping_by_hand():
    ratios = tensor([[1.5, 0.5], [1.5, 0.5]])
    loss = clipped_policy_loss(ratios.log(), torch.zeros(2, 2), tensor([[1.0], [-1.0]]), clip=0.2)
    assert loss.item() == pytest.approx(-(1.2 + 0.5 - 1.5 - 0.8) / 4)
    assert clipped_value_loss(tensor([0.9]), tensor([0.0]), tensor([1.0]), clip=0.2).item() == pytest.approx(0.64)


def test_a_counterfactual_baseline_sees_the_teammates_action_and_not_its_own():
    torch.manual_seed(0)
    critic, obs = TeamCritic(5, 1, 3, [16], Layers()), torch.randn(1, 2, 5)
    value, baselines = critic(obs, tensor([[[0], [0]]]))
    same_value, changed = critic(obs, tensor([[[2], [0]]]))
    assert value == same_value and baselines[0, 0] == changed[0, 0] and baselines[0, 1] != changed[0, 1]
    assert_close(critic(obs.flip(1), tensor([[[0], [2]]]))[1], changed.flip(1))


def test_branches_of_unequal_size_sample_their_own_choices():
    torch.manual_seed(0)
    log_probs = branches.Branches(spaces.MultiDiscrete([2, 3])).log_probs(
        tensor([[1.0, 3, 2, 1, 1]]).log().expand(20_000, -1)
    )
    shares = [column.bincount(minlength=3) / 20_000 for column in branches.sample(log_probs).T]
    assert_close(torch.stack(shares), tensor([[0.25, 0.75, 0], [0.5, 0.25, 0.25]]), atol=0.015, rtol=0)
