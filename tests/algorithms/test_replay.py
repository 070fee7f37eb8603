import pytest
import torch
from gymnasium import spaces
from hypothesis import given
from hypothesis import strategies as st

from baselines import DQN, MPO, RNDDDPG
from baselines.common.replay import SequenceReplay
from tests.algorithms.toys import Corridor

CPU = torch.device("cpu")


@given(endings=st.lists(st.sampled_from(["none", "none", "goal", "time", "reset"]), min_size=4, max_size=40))
def test_every_sampled_step_leads_to_the_observation_that_followed_it(endings):
    replay = SequenceReplay(2 * 9, slots=2, obs_size=1, action_size=1, device=CPU)
    replay.begin(torch.zeros(2, 1))
    followed = {}
    for step, ending in enumerate(endings):
        last = step + (0.5 if ending in ("time", "reset") else 1)
        following = torch.full((2, 1), last if ending == "reset" else step + 1)
        timeouts = dict.fromkeys((0, 1), torch.tensor([last])) if ending == "time" else {}
        ended = torch.tensor([ending in ("goal", "time")] * 2)
        replay.add(torch.full((2, 1), step), torch.zeros(2), torch.full((2,), step), ended, timeouts, following)
        if ending == "reset":
            replay.begin(torch.full((2, 1), step + 1))
        followed[step] = (last, ending == "goal", ending != "none")

    sequences = replay.sample(30, 3, torch.arange(2), fresh_steps=3)
    steps = sequences.rewards
    assert (sequences.at_steps(sequences.observations[:, 0]) == steps).all() and (steps.diff(dim=0) == 1).all()
    assert steps.max() == len(endings) - 1 and steps.min() >= len(endings) - 9
    facts = sequences.observations[sequences.following], sequences.terminated, sequences.ended
    assert list(zip(*(each.flatten().tolist() for each in facts), strict=True)) == [
        followed[step] for step in steps.flatten().tolist()
    ]


def test_a_buffer_beyond_the_memory_is_refused():
    with pytest.raises(ValueError, match="buffer_size"):
        SequenceReplay(10**12, 1, 336, 3, CPU)


@pytest.mark.parametrize(("times_out", "last_return"), [(False, 1), (True, 1 + 0.5 * 30)])
@pytest.mark.parametrize(
    ("algorithm", "space"),
    [(MPO, spaces.Discrete(2)), (MPO, spaces.Box(-1, 1)), (DQN, spaces.Discrete(2)), (RNDDDPG, spaces.Box(-1, 1))],
)
def test_a_time_out_bootstraps_and_a_goal_does_not(algorithm, space, times_out, last_return):
    model = algorithm(
        "MlpPolicy", Corridor(space, times_out), gamma=0.5, trace_decay=0, train_freq=6, sequence_length=6
    )
    model.learn(6)
    # Every network now values an observation at ten times its number.
    policy = model.policy
    if algorithm is RNDDDPG:
        policy.targets[0].value = lambda inputs: 10 * inputs[:, 0]
    elif algorithm is DQN:
        policy.best_value = lambda inputs: 10 * inputs[:, 0]
    elif isinstance(space, spaces.Box):
        policy.q_values = lambda inputs, actions: 10 * (inputs if actions.ndim == 3 else inputs[:, 0])
    else:
        policy.value.forward = lambda inputs, hidden: 10 * inputs
    with torch.no_grad():
        targets = model._targets(model.replay_buffer.sample(1, 6, torch.arange(1)), 0)
    assert targets["returns"].tolist() == pytest.approx([6, 11, last_return] * 2)


def test_a_saved_replay_is_loaded_and_added_to(tmp_path):
    def learner():
        return DQN("MlpPolicy", "CartPole-v1", learning_starts=10**6, buffer_size=1000, train_freq=4, seed=0)

    def stored(model):
        sequences = model.replay_buffer.sample(500, 1, torch.arange(1), fresh_steps=0)
        return set(sequences.at_steps(sequences.observations[:, 0]).flatten().tolist())

    first, second = learner().learn(12), learner().learn(4)
    first.save_replay_buffer(tmp_path / "replay")
    second.load_replay_buffer(tmp_path / "replay")
    assert stored(second) == stored(first) and len(stored(first)) == 12
    assert stored(second.learn(8, reset_num_timesteps=False)) > stored(first)
