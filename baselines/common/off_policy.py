"""The updates that the off-policy algorithms share.

A "round" is the `gradient_steps` updates after each collection. A "period" is `target_update_interval` updates,
and may span rounds. The targets of a period's updates are computed ahead, in one pass of the network over whole
sequences. That is what a target network frozen for the period would give, in fewer passes.
"""

import copy
import functools
from abc import abstractmethod
from collections import deque
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Annotated, Any, Self

import torch
from pydantic import Field, NonNegativeInt, PositiveInt
from stable_baselines3.common.policies import BasePolicy
from stable_baselines3.common.type_aliases import GymEnv, TrainFreq, TrainFrequencyUnit
from stable_baselines3.common.utils import update_learning_rate
from torch import Tensor, nn

from baselines.common.algorithm import checked
from baselines.common.collecting import SequenceCollector
from baselines.common.free_memory import require_memory
from baselines.common.memory import piece_rows
from baselines.common.networks import in_pieces
from baselines.common.options import Positive, Scheduled, Share, current
from baselines.common.policies import FlatPolicy, check_policy_kwargs, default_policy_kwargs
from baselines.common.replay import SequenceReplay, Sequences
from baselines.common.rnd import RND, RNDOptions
from baselines.common.saving import update_lock
from baselines.common.workers import own_share, workers

GradientSteps = Annotated[int, Field(ge=-1)]
Statistics = dict[str, Tensor]
# Tensors with the steps on the first axis, or on the last if their name ends with "_by_choice".
Targets = dict[str, Tensor]


class SequenceAlgorithm(SequenceCollector):
    """The base of MPO, DQN and DDPG. It also takes the keywords that all Stable-Baselines3 algorithms share.

    :param train_freq: Steps of every env between two rounds of updates, or `(count, "episode")` with one env.
    :param gradient_steps: Updates per round. -1 is one for each step of each env since the last round.
    :param sequence_length: Steps per replayed sequence, and so the longest return.
    :param trace_decay: The λ of the returns. 0 gives one-step targets.
    :param target_update_interval: Updates for which the targets stay fixed.
    :param newest_first: Draw the steps that no update has seen before any others. Otherwise all are equally likely.
    :param rnd: The `weight` and networks of a curiosity bonus.
    :param bonus_scale: Multiplies that bonus. A schedule can fade it out. While it is 0, RND's networks rest.
    :param overlap: Run each round of updates in a thread, while the next steps are collected with the policy from
        before it. For small networks, that uses a second core far better than torch's own threads do.
    """

    # Env i of the VecEnv belongs to learner i % n_learners, and each learner has its own networks.
    n_learners = 1
    # Of the replayed sequences. It is a keyword of the algorithms that write the buffer's priorities.
    priority_share = 0.0
    refused_keywords = {
        **dict.fromkeys(("use_sde", "sde_sample_freq", "use_sde_at_warmup"), "it has no state-dependent exploration"),
        **dict.fromkeys(("replay_buffer_class", "replay_buffer_kwargs"), "it needs its own buffer of sequences"),
        "optimize_memory_usage": "its buffer already stores each observation once",
        "n_steps": "sequence_length and trace_decay set the length of its returns",
        "tau": "its targets are fixed for target_update_interval updates, and then replaced",
        "action_noise": "only RNDDDPG explores by adding noise to its actions",
    }
    setup_keywords = SequenceCollector.setup_keywords | {"buffer_size", "overlap"}
    fixed_keywords = frozenset({"rnd", "monitor_wrapper", "memory"})

    @checked
    def __init__(
        self,
        policy: str | type[BasePolicy],
        env: GymEnv | str,
        learning_rate: Scheduled = 1e-3,
        buffer_size: PositiveInt = 200_000,
        learning_starts: NonNegativeInt = 500,
        batch_size: PositiveInt = 128,
        gamma: Share = 0.99,
        train_freq: PositiveInt | tuple[PositiveInt, TrainFrequencyUnit] = 8,
        gradient_steps: GradientSteps = 4,
        sequence_length: PositiveInt = 16,
        trace_decay: Share = 0.9,
        target_update_interval: PositiveInt = 25,
        max_grad_norm: Positive = 40.0,
        newest_first: bool = True,
        rnd: RNDOptions | None = None,
        bonus_scale: Scheduled = 1.0,
        overlap: bool = False,
        _init_setup_model: bool = True,
        **options: Any,
    ) -> None:
        super().__init__(
            # Stable-Baselines3 refuses the name "MlpPolicy" on Dict observations, which our policies take.
            self._get_policy_from_name(policy) if isinstance(policy, str) else policy,
            env,
            learning_rate,
            buffer_size,
            learning_starts,
            batch_size,
            gamma=gamma,
            train_freq=train_freq,  # type: ignore[arg-type]
            gradient_steps=gradient_steps,
            support_multi_env=True,
            sde_support=False,
            **options,
        )
        if not issubclass(self.policy_class, FlatPolicy):
            ours = self.policy_aliases["MlpPolicy"].__name__
            raise TypeError(f"{type(self).__name__} needs a policy class like {ours}, not {self.policy_class.__name__}")
        if self.env is not None:
            self.policy_kwargs = default_policy_kwargs(policy, self.observation_space) | self.policy_kwargs
        self.sequence_length, self.trace_decay = sequence_length, trace_decay
        self.target_update_interval, self.max_grad_norm = target_update_interval, max_grad_norm
        self.rnd, self.bonus_scale = rnd or RNDOptions(), bonus_scale
        self.overlap, self.newest_first = overlap, newest_first
        self._periods: deque[Iterator[tuple[Targets, ...]]] = deque()
        self._updater = ThreadPoolExecutor(1, thread_name_prefix="updates")
        self._pending: Future[list[Statistics]] | None = None
        self._updates_drawn = 0
        self._bonus_scale_now = 1.0
        if _init_setup_model:
            self._require_supported_spaces()
            self._setup_model()

    @abstractmethod
    def _targets(self, sequences: Sequences, learner: int) -> Targets:
        """What the updates of one period need, from the networks as they are now. No gradient is kept."""

    @abstractmethod
    def _update(self, batch: Targets, learner: int) -> Statistics:
        """One gradient step."""

    def _apply_schedules(self) -> None:
        """Read the schedules before a round of updates, which may run while the progress moves on."""
        self.rnd.require_switched(on=bool(self.curiosity))
        self._update_learning_rate(self.policy.optimizer)
        self._bonus_scale_now = current(self.bonus_scale, self._current_progress_remaining)
        for curiosity in self.curiosity:
            curiosity.options = self.rnd
            update_learning_rate(curiosity.optimizer, self.rnd.learning_rate)

    def _attributes_for(self, name: str, value: Any) -> dict[str, Any]:
        if name == "rnd":
            return {name: self.rnd.updated(value or RNDOptions(weight=0))}
        if name == "train_freq":
            value = TrainFreq(*value) if isinstance(value, tuple) else TrainFreq(value, TrainFrequencyUnit.STEP)
        if name in ("train_freq", "sequence_length") and "policy" in vars(self):
            self._require_fit_to_envs(**{name: value})
        return super()._attributes_for(name, value)

    def _upgraded_from_0_1_0(self) -> dict[str, Any]:
        """Its `rnd` lacks the newer fields, and may hold a list for a tuple."""
        return {**super()._upgraded_from_0_1_0(), "rnd": RNDOptions(**vars(self.rnd))}

    def _require_fit_to_envs(self, train_freq: TrainFreq | None = None, sequence_length: int = 0) -> None:
        if train_freq and train_freq.unit is TrainFrequencyUnit.EPISODE and self.n_envs > 1:
            raise ValueError(f"train_freq in episodes needs a single env, not {self.n_envs}: count steps instead")
        if self.buffer_size < (least := sequence_length * self.n_teams * workers().count):
            raise ValueError(
                f"buffer_size must hold sequence_length steps per env: at least {least:,}, not {self.buffer_size:,}"
            )

    def _setup_model(self) -> None:
        self._setup_lr_schedule()
        self.set_random_seed(self.seed)
        self._convert_train_freq()
        if self.n_envs % self.n_learners:
            raise ValueError(f"{self.n_envs} envs cannot be shared out among {self.n_learners} learners")
        self._require_fit_to_envs(self.train_freq, self.sequence_length)  # type: ignore[arg-type]
        if self.memory and self.rnd.weight:
            raise ValueError("RND's bonus does not work with memory: keep one of rnd and memory")
        self._describe_memory()
        check_policy_kwargs(self.policy_class, self.policy_kwargs, self.observation_space)
        policy = self.policy_class(self.observation_space, self.action_space, self.lr_schedule, **self.policy_kwargs)
        self.policy = policy.to(self.device).eval()  # type: ignore[assignment]
        self.acting_policy = copy.deepcopy(self.policy).requires_grad_(False) if self.overlap else self.policy
        per_member = self.policy.obs_size + self.policy.memory_size, self.policy.action_size, self.policy.mask_size
        obs_size, action_size, mask_size = (self.team_size * size for size in per_member)
        period = self.batch_size * self.target_update_interval
        floats = 2 * period * (obs_size + action_size + mask_size)
        require_memory(f"batch_size × target_update_interval = {period:,}", floats, self.device)
        self.replay_buffer = SequenceReplay(
            own_share(self.buffer_size), self.n_teams, obs_size, action_size, self.device, mask_size
        )
        with torch.random.fork_rng(devices=[]):  # Runs with and without the bonus then start alike.
            curious = range(self.n_learners if self.rnd.weight else 0)
            self.curiosity: Any = nn.ModuleList(RND(obs_size, self.rnd, self.device) for _ in curious)

    def train(self, gradient_steps: int, batch_size: int) -> None:
        # Counted in the buffer, which is empty again after a load.
        held = len(self.replay_buffer)
        needed = min(own_share(self.learning_starts), own_share(self.buffer_size) - self.n_teams)
        if held < self.sequence_length or held * self.n_teams < needed:
            return
        while self._updates_drawn < gradient_steps:
            periods = [self._period(learner, own_share(batch_size)) for learner in range(self.n_learners)]
            self._periods.append(zip(*periods, strict=True))
            self._updates_drawn += self.target_update_interval
            self._fresh_steps = 0
        self._updates_drawn -= gradient_steps
        self.finish_updates()
        self._apply_schedules()
        if self.overlap:
            self._pending = self._updater.submit(self._run_updates, gradient_steps)
        else:
            self._record(self._run_updates(gradient_steps))

    def finish_updates(self) -> None:
        """Wait for the updates that `overlap` runs, and collect with the updated policy from now on."""
        if self._pending is not None:
            pending, self._pending = self._pending, None
            self._record(pending.result())
            self._sync_acting_policy()

    def _sync_acting_policy(self) -> None:
        if self.overlap:
            self.acting_policy.load_state_dict(self.policy.state_dict())

    def _run_updates(self, count: int) -> list[Statistics]:
        statistics: list[Statistics] = []
        with update_lock(self.policy):
            for _ in range(count):
                while (batches := next(self._periods[0], None)) is None:
                    self._periods.popleft()
                with self.policy.updating():
                    statistics += [self._learn_from(batch, learner) for learner, batch in enumerate(batches)]
        return statistics

    def _record(self, statistics: list[Statistics]) -> None:
        self._n_updates += len(statistics) // self.n_learners
        self.logger.record("train/n_updates", self._n_updates)
        for name in statistics[-1]:
            self.logger.record(
                f"train/{name}", torch.stack([each[name] for each in statistics if name in each]).mean().item()
            )

    def _period(self, learner: int, batch_size: int) -> Iterator[Targets]:
        """The minibatches of one period. Their steps are drawn now, and their targets computed at the first use."""
        length, updates = self.sequence_length, self.target_update_interval
        slots = torch.arange(learner, self.n_teams, self.n_learners, device=self.device)
        count = -(-batch_size // length) * updates if self.memory else -(-batch_size * updates // length)
        fresh_steps = self._fresh_steps * self.newest_first
        sequences = self._normalized(self.replay_buffer.sample(count, length, slots, fresh_steps, self.priority_share))
        parts: Any
        if self.memory:
            parts = torch.randperm(count, device=self.device).chunk(updates)
            select = functools.partial(self._whole_sequences, length=length, count=count)
        else:
            first = int(torch.randint(count * length - batch_size * updates + 1, ()))
            parts = (first + batch_size * torch.randperm(updates)).tolist()
            select = functools.partial(_slice, size=batch_size)

        def minibatches() -> Iterator[Targets]:
            with torch.no_grad():
                is_curious = self.curiosity and self._bonus_scale_now
                targets = (self._curious_targets if is_curious else self._targets)(sequences, learner)
            for part in parts:
                yield select(targets, part)

        return minibatches()

    def _whole_sequences(self, targets: Targets, chosen: Tensor, length: int, count: int) -> Targets:
        """A minibatch of the chosen sequences, whose "inputs" have been through the policy's `recall`."""
        rows = piece_rows(chosen, length, count)
        batch = {name: each.index_select(_steps_axis(name), rows) for name, each in targets.items()}
        with self.policy.updating():
            return {**batch, "inputs": self.policy.recall(batch["inputs"], length)[0]}

    def _curious_targets(self, sequences: Sequences, learner: int) -> Targets:
        """Targets with RND's bonus for the observation that each step led to. A stored bonus would go stale."""
        curiosity = self.curiosity[learner]
        curiosity.adapt(sequences.observations)
        inputs = curiosity.inputs(sequences.observations)
        features = in_pieces(curiosity.target, inputs)
        errors = in_pieces(curiosity.errors, inputs, features)[sequences.following]
        # After a goal, the observation that follows belongs to another episode.
        bonus = self._bonus_scale_now * curiosity.bonus(errors) * ~sequences.terminated
        targets = self._targets(sequences._replace(rewards=sequences.rewards + bonus), learner)
        sizes = torch.stack([bonus.flatten(), sequences.rewards.flatten()], 1).abs()
        return {**targets, "rnd_inputs": inputs, "rnd_features": features, "sizes": sizes}

    def _learn_from(self, batch: Targets, learner: int) -> Statistics:
        statistics = self._update(batch, learner)
        if "rnd_inputs" in batch:
            statistics["rnd_loss"] = self.curiosity[learner].fit(batch["rnd_inputs"], batch["rnd_features"])
            statistics["bonus_size"], statistics["reward_size"] = batch["sizes"].mean(0)
        elif self.curiosity:
            statistics["bonus_size"] = torch.zeros((), device=self.device)
        return statistics

    def learn(self, *args: Any, **kwargs: Any) -> Self:
        try:
            super().learn(*args, **kwargs)
            self.finish_updates()
        except BaseException:
            # After Ctrl-C in a notebook, say, the period that was under way cannot be taken up again.
            if self._pending is not None:
                self._pending.exception()
            self._periods.clear()
            self._pending, self._updates_drawn = None, 0
            raise
        return self

    def predict(self, *args: Any, **kwargs: Any) -> Any:
        self.finish_updates()
        return super().predict(*args, **kwargs)

    def get_parameters(self) -> dict[str, dict]:
        if self._pending is not None:
            self._pending.result()
        return super().get_parameters()

    def set_parameters(self, *args: Any, **kwargs: Any) -> None:
        self.finish_updates()
        super().set_parameters(*args, **kwargs)
        self._sync_acting_policy()

    def _excluded_save_params(self) -> list[str]:
        of_updates = ["_periods", "_updates_drawn", "_updater", "_pending"]
        return [*super()._excluded_save_params(), *of_updates, "acting_policy", "_obs_in_replay", "_last_masks"]

    def _get_torch_save_params(self) -> tuple[list[str], list[str]]:
        predictors = [f"curiosity.{learner}.optimizer" for learner in range(len(self.curiosity))]
        return ["policy", "policy.optimizer", "curiosity", *predictors], []


def _slice(targets: Targets, start: int, size: int) -> Targets:
    """Rows go by time step and then by sequence, so a slice of them is as mixed as a shuffle, and needs no copy."""
    return {name: each.narrow(_steps_axis(name), start, size) for name, each in targets.items()}


def _steps_axis(name: str) -> int:
    return -1 if name.endswith("_by_choice") else 0
