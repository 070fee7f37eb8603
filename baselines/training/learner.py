"""The env, the model and the callbacks that a run's settings describe."""

import contextlib
import copy
import inspect
import re
from collections.abc import Iterator
from typing import Any

import torch
from gymnasium import spaces
from stable_baselines3.common.base_class import BaseAlgorithm
from stable_baselines3.common.callbacks import BaseCallback
from stable_baselines3.common.utils import set_random_seed
from stable_baselines3.common.vec_env import VecEnv

from baselines.common.actors import Actor, Weights, actors_of
from baselines.common.keywords import declared_keywords
from baselines.common.networks import has_bfloat16, set_bfloat16
from baselines.common.options import require_known
from baselines.common.workers import own_share, workers
from baselines.league.league import League
from baselines.training.model_state import ModelState
from baselines.training.names import ALGORITHMS, ENVS
from baselines.training.references import imported, recorded
from baselines.training.schedules import FADE, Schedules
from baselines.training.settings import PLAYER_OPTIONS, Settings
from baselines.training.tables import is_ramp, without
from baselines.wrappers.base import PolicyWrapper
from soccer_envs import TASKS, Batch, available_cores, make_game

# The run itself decides these.
_RESERVED_KEYWORDS = {"tensorboard_log", "seed", "device", "memory"}


class Learner:
    """The live parts of a run: its league, wrappers, model, callbacks, schedules and the time spent.

    Building it imports every `module:name` in the settings. With `has_rival`, call `meet` before it trains.
    """

    def __init__(self, settings: Settings, has_rival: bool = False) -> None:
        self.settings = settings
        self.seconds = 0.0
        self.interrupted = False
        self.milestones: list[dict[str, Any]] = []
        self.schedules = Schedules(settings)
        self.league = _make_league(settings, has_rival)
        self.wrappers = _wrap(self.league, imported(settings.wrappers))
        self.model = self._make_model(self.wrappers[-1] if self.wrappers else self.league)
        self.model_state = ModelState(self.model)
        self.callbacks = [_make_callback(each) for each in imported(settings.callbacks)]
        self.actors = self._make_actors()
        if not has_rival:
            self.meet(self)

    def meet(self, learner: Learner) -> None:
        """Take this learner, itself or a rival, as the one whose present and past play the other side."""
        self._opposing_actor = learner.actors[0]
        self.restart_pool()

    def restart_pool(self) -> None:
        self.league.start_pool(self._opposing_actor)

    def _make_model(self, env: VecEnv) -> BaseAlgorithm:
        settings = self.settings
        algorithm = algorithm_of(settings)
        keywords, known = imported(settings.model), declared_keywords(algorithm)
        policy = keywords.pop("policy", None) or _default_policy(algorithm, env)
        require_known(keywords, {*known, "policy"} - _RESERVED_KEYWORDS, "model setting")
        for key, value in keywords.items():
            if is_ramp(value):
                if not _may_be(known[key], "Callable", "Schedule"):
                    raise ValueError(f"{algorithm.__name__} takes no schedule for {key}, so it cannot be a ramp")
                keywords[key] = self.schedules.values[key]
            elif isinstance(value, list) and "tuple[" in str(known[key]).lower():  # TOML and JSON have no tuples.
                keywords[key] = tuple(value)
        for wrapper in self.wrappers:
            if extra := wrapper.policy_kwargs():
                keywords["policy_kwargs"] = {**keywords.get("policy_kwargs", {}), **extra}

        if settings.memory:
            if "memory" not in known:
                raise ValueError(f"{algorithm.__name__} has no keyword memory: PPO, MAPPO, DIAL, MPO and QMIX do")
            keywords["memory"] = True
        if "overlap" in known:
            keywords.setdefault("overlap", workers().count == 1 and (settings.threads or available_cores()) > 1)
        # Torch's threads wait for each other at every operation, which is very slow when other work takes a core.
        threads = own_share(settings.threads) if settings.threads else 1
        torch.set_num_threads(max(threads // 2, 1) if keywords.get("overlap") else threads)
        return _construct(algorithm, policy, env, keywords, settings)

    def _make_actors(self) -> list[Actor]:
        """Per independent learner, the live network from the game's own observations to its actions' scores."""
        acting_policy = getattr(self.model, "acting_policy", self.model.policy)
        for network in (acting_policy, *self.model_state.networks().values()):
            set_bfloat16(network, self.settings.bfloat16 and has_bfloat16(self.model.device))
        actors = actors_of(acting_policy, self.league.batch.game, self.league.side)
        for wrapper in reversed(self.wrappers):
            actors = [wrapper.wrap_actor(actor).to(self.model.device) for actor in actors]
        return actors

    @property
    def share_spent(self) -> float:
        return self.settings.budget.share_spent(self.league.steps, self.league.episodes, self.seconds)

    def actor_weights(self) -> list[Weights]:
        return [actor.state_dict() for actor in self.actors]

    def keep_milestone(self) -> None:
        self.milestones.append({"steps": self.league.steps, "weights": copy.deepcopy(self.actor_weights())})

    def fade_shaping(self) -> None:
        if self.settings.fade_shaping:
            self.league.fade_reward(self.schedules.values[FADE].val)

    def require_finite(self) -> None:
        if not all(weights.isfinite().all() for weights in self.model.policy.parameters()):
            raise FloatingPointError("the loss was not finite, and nor are the weights")


@contextlib.contextmanager
def open_learner(settings: Settings, has_rival: bool = False) -> Iterator[Learner]:
    """A learner whose env is closed afterwards. Torch gets back the number of threads that it had."""
    threads = torch.get_num_threads()
    try:
        learner = Learner(settings, has_rival)
        with contextlib.closing(learner.league):
            yield learner
    finally:
        torch.set_num_threads(threads)


def algorithm_of(settings: Settings) -> type[BaseAlgorithm]:
    algorithm = imported(ALGORITHMS.get(settings.algo, settings.algo))
    if not (isinstance(algorithm, type) and issubclass(algorithm, BaseAlgorithm)):
        raise TypeError(f"{recorded(settings.algo)} is not a subclass of Stable-Baselines3's BaseAlgorithm")
    return algorithm


def _make_league(settings: Settings, has_rival: bool) -> League:
    options = imported(settings.game)
    if settings.fade_shaping and callable(options.get("reward")):
        raise ValueError("fade_shaping moves the weights of a reward's terms, and a reward function has none")
    players = {name: options.get(name) for name in PLAYER_OPTIONS}
    if settings.env in TASKS and players["opponent"] is None and not settings.opponents.has_any:
        players["opponent"] = TASKS[settings.env].opponent
    # One thread, since the other cores are for the networks.
    batch = Batch(
        make_game(ENVS[settings.env], **without(options, *PLAYER_OPTIONS)), own_share(settings.num_envs), threads=1
    )
    return League(batch, settings.opponents, settings.side, settings.seed, has_rival=has_rival, **players)


def _wrap(env: VecEnv, classes: dict[str, Any]) -> list[PolicyWrapper]:
    """The wrappers, each around the one before it."""
    wrappers: list[PolicyWrapper] = []
    for name, wrapper_class in classes.items():
        if wrapper_class is False:
            continue
        if not (isinstance(wrapper_class, type) and issubclass(wrapper_class, PolicyWrapper)):
            raise TypeError(
                f"wrappers.{name} must be false, or a subclass of baselines.wrappers.base.PolicyWrapper, so that the "
                f"exported policy can do its work: not {recorded(wrapper_class)}"
            )
        env = wrapper_class(env)
        wrappers.append(env)
    return wrappers


def _default_policy(algorithm: type[BaseAlgorithm], env: VecEnv) -> str:
    """Such as "MlpPolicy", "MlpLstmPolicy" or, for observations with messages, "MultiInputPolicy"."""
    kind = "MultiInput" if isinstance(env.observation_space, spaces.Dict) else "Mlp"
    return next((alias for alias in algorithm.policy_aliases if alias.startswith(kind)), "MlpPolicy")


def _may_be(annotation: object, *type_names: str) -> bool:
    """Whether a keyword's annotation names one of these types, or says nothing."""
    return annotation in (inspect.Parameter.empty, Any) or any(name in str(annotation) for name in type_names)


def _construct(
    algorithm: type[BaseAlgorithm], policy: Any, env: VecEnv, keywords: dict[str, Any], settings: Settings
) -> BaseAlgorithm:
    """The model, with the run's seed and device also if its class has no keyword for them."""
    known, name = declared_keywords(algorithm), algorithm.__name__
    if "device" not in known and settings.device != "cpu":
        raise ValueError(f"{name} has no keyword device, so it cannot train on {settings.device}")
    of_run: dict[str, Any] = {"seed": settings.seed, "device": _device(settings.device)}
    set_random_seed(settings.seed)
    try:
        model = algorithm(policy, env, **keywords, **{key: value for key, value in of_run.items() if key in known})
    except (AssertionError, NotImplementedError) as error:  # Stable-Baselines3's ways of refusing a space.
        advice = "" if settings.game.get("flat_actions") else ". game.flat_actions=true gives other actions"
        raise ValueError(f"{name} refuses this game or these settings: {error}{advice}") from None
    except TypeError as error:
        if twice := re.search(r"multiple values for keyword argument '(\w+)'", str(error)):
            raise TypeError(
                f"{name} sets {twice[1]}, and so do the settings: make it a keyword of {name}, with your default"
            ) from None
        raise
    if "seed" not in known:
        model.set_random_seed(settings.seed)
    return model


def _make_callback(given: Any) -> BaseCallback:
    callback = given() if callable(given) and not isinstance(given, BaseCallback) else given
    if not isinstance(callback, BaseCallback):
        raise TypeError(f"a callback must be a BaseCallback, or make one without arguments: not {recorded(given)}")
    return callback


def _device(name: str) -> torch.device | str:
    """The torch device of this name. Refuses a missing one, where Stable-Baselines3 would quietly use the CPU."""
    if name == "auto":
        return name
    try:
        return torch.empty(0, device=name).device
    except (RuntimeError, AssertionError) as error:
        raise ValueError(f"device {name!r} is not available: {str(error).splitlines()[0]:.100}") from None
