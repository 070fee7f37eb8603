"""Everything that describes a run."""

import json
from typing import Annotated, Any, Self

from pydantic import Field, PositiveInt, field_validator, model_validator

from baselines.common.options import Positive, Table, Weight
from baselines.league.opponents import Opponents
from baselines.training.names import ALGORITHMS, ENVS, WRAPPERS
from baselines.training.references import is_reference, recorded

# Game options that the views take, and `make_game` does not.
PLAYER_OPTIONS = ("teammate", "opponent")
# As `side`: each side has a model of its own, and they learn against each other.
BOTH = "both"


class Budget(Table):
    """The first limit that is reached ends the run."""

    steps: PositiveInt | None = None
    episodes: PositiveInt | None = None
    minutes: Positive | None = None

    def share_spent(self, steps: int, episodes: int, seconds: float) -> float:
        limits = ((steps, self.steps), (episodes, self.episodes), (seconds / 60, self.minutes))
        return max(spent / limit for spent, limit in limits if limit)

    @model_validator(mode="after")
    def _has_a_limit(self) -> Self:
        if not (self.steps or self.episodes or self.minutes):
            raise ValueError("the budget needs steps, episodes or minutes")
        return self


class Settings(Table):
    """A recipe's keys. Where a class or a function goes, there is either the object or its `module:name`."""

    env: str
    algo: Any
    seed: Annotated[int, Field(ge=0, lt=2**32)] = 0
    budget: Budget
    num_envs: PositiveInt
    side: str | None = None
    # The folder of the run whose weights this one starts from.
    init: str | None = None
    # Whether the policy is recurrent. It then also gets the wrapper `last_action`, unless that is set to false.
    memory: bool = False
    # By a name of any choice, a `PolicyWrapper` class, True for ours of that name, or False for none.
    # The first is next to the game.
    wrappers: dict[str, Any] = {}
    callbacks: list[Any] = []
    # The share of the budget over which the reward fades into the sparse one, whose optimum is the true one.
    # 0 keeps the reward as it is.
    fade_shaping: Weight = 0
    threads: Annotated[int, Field(ge=1, le=256)] | None = None
    device: str = "cpu"
    # Layers compute in bfloat16 if the CPU has instructions for it.
    bfloat16: bool = False
    log_seconds: Positive = 5
    checkpoint_seconds: Annotated[float, Field(gt=0, le=60)] = 30
    # How many earlier policies to export as well, evenly spread over the budget.
    milestones: Annotated[int, Field(ge=0, le=100)] = 0
    # Multiplies the logits of the exported policy. Above 1, it explores less than the policy that was trained.
    sharpen: Positive = 1
    game: dict[str, Any] = {}
    opponents: Opponents = Opponents()
    model: dict[str, Any] = {}

    @field_validator("callbacks", mode="before")
    @classmethod
    def _one_callback_is_a_list(cls, given: Any) -> Any:
        return given if isinstance(given, list | tuple) else [given]

    @field_validator("wrappers")
    @classmethod
    def _true_is_our_wrapper_of_that_name(cls, given: dict[str, Any]) -> dict[str, Any]:
        return {name: WRAPPERS.get(name, value) if value is True else value for name, value in given.items()}

    @model_validator(mode="after")
    def _last_action_is_next_to_the_game(self) -> Self:
        if self.memory or "last_action" in self.wrappers:
            self.wrappers = {"last_action": WRAPPERS["last_action"], **self.wrappers}
        return self

    @model_validator(mode="after")
    def _names_are_known(self) -> Self:
        require_env(self.env)
        require_algorithm(self.algo)
        if misplaced := sorted(self.model.keys() & type(self).model_fields.keys()):
            raise ValueError(f"{misplaced[0]} is not a setting of the model: in a recipe, put it above the first table")
        if not isinstance(self.model.get("policy_kwargs", {}), dict):
            raise ValueError("model.policy_kwargs must be a table, such as { net_arch = [128, 128] }")
        return self

    def record(self) -> dict[str, Any]:
        """These settings as `settings.json` holds them."""
        tables = {"budget": self.budget.model_dump(), "opponents": self.opponents.model_dump()}
        return json.loads(json.dumps(recorded({**dict(self), **tables})))

    @property
    def algo_name(self) -> str:
        """The algorithm's name without its module, for folders and labels."""
        return short_name(self.algo)


def short_name(named: Any) -> str:
    """Of a class, or of its `module:name`: the last part of the name."""
    return recorded(named).rpartition(":")[2].rpartition(".")[2]


def require_env(env: Any) -> None:
    if not isinstance(env, str) or env not in ENVS:
        raise ValueError(f"unknown env {env!r}: choose from {', '.join(ENVS)}")


def require_algorithm(algo: Any) -> None:
    if not (isinstance(algo, type) or is_reference(algo) or (isinstance(algo, str) and algo in ALGORITHMS)):
        raise ValueError(f"unknown algo {algo!r}: choose from {', '.join(ALGORITHMS)}, or give a class as module:name")


def backend_of(settings: dict[str, Any]) -> Any:
    game = settings.get("game")
    return game.get("backend", "native") if isinstance(game, dict) else "native"
