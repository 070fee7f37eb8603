"""Half Field Offense: its options, spaces and built-in players."""

import os
from collections.abc import Collection, Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from gymnasium import spaces

from soccer_envs.compiled.pipeline import Pipeline
from soccer_envs.core.checks import flag, one_of, real_number
from soccer_envs.core.engine import Engine
from soccer_envs.core.game import NATIVE, Game, Script
from soccer_envs.core.rewards import Reward
from soccer_envs.core.starts import StartFunction
from soccer_envs.core.trees import Tree
from soccer_envs.hfo import constants as c
from soccer_envs.hfo import events
from soccer_envs.hfo.actions import ACTION_MASK, KIND_MASK, ActionFormat
from soccer_envs.hfo.blindness import Blindness
from soccer_envs.hfo.features import feature_names, feature_space
from soccer_envs.hfo.menu import ACTIONS, MIN_DASH_POWER, PRESETS, Menu
from soccer_envs.hfo.rules import NO_AGENT, UNLIMITED, make_roster, make_rules
from soccer_envs.hfo.scripts import PriorityScript, scripted, steered, still
from soccer_envs.hfo.simulator import Simulator, estimate_matches_per_30us
from soccer_envs.hfo.state_vector import state_layout
from soccer_envs.policies.policy import ScriptedPolicy

if TYPE_CHECKING:
    from soccer_envs.core.canvas import Canvas

SIDES = {"offense": c.OFFENSE, "defense": c.DEFENSE}


class HalfFieldOffense(Game):
    id = "soccer/hfo-v0"
    outcomes = ("running", "goal", "captured", "out", "time")
    time_outcome = c.OUT_OF_TIME
    wins = {"offense": (c.GOAL,), "defense": (c.CAPTURED, c.OUT_OF_BOUNDS, c.OUT_OF_TIME)}
    event_names = events.EVENTS
    statistics = ("touch", "distance")
    reward_presets = events.REWARD_PRESETS
    overlay_names = ("stamina", "messages", "view")
    render_fps = 10
    controls = (
        "Up and down run. Left and right turn. Space shoots at the goal, and S taps the ball ahead. "
        "Where only planners are listed, up goes for the ball."
    )
    symmetric = False
    real_backends = ("server",)
    sb3_options = {"flat_actions": True}
    choice_mask_key = KIND_MASK
    hearing_names = (*Game.hearing_names, "hfo")

    def __init__(
        self,
        *,
        offense_agents: int = 2,
        offense_npcs: int = 0,
        defense_agents: int = 0,
        defense_npcs: int = 0,
        agent_play_goalie: bool = False,
        features: str = "low",
        actions: str | Sequence[str] = "low",
        defense_actions: str | Sequence[str] = "low",
        min_dash_power: float = MIN_DASH_POWER,
        flat_actions: bool = False,
        messages: int | str | None = None,
        hearing: str = "all",
        blind: str | Sequence[str] | None = None,
        immobile: str | Sequence[str] | None = None,
        reward: Reward = "shaped",
        start: StartFunction | None = None,
        max_cycles: int | None = None,
        frames_per_trial: int | None = None,
        untouched_time: int = 100,
        offense_on_ball: int = 0,
        ball_x_min: float = 0.0,
        ball_x_max: float = 0.2,
        ball_y_min: float = -0.8,
        ball_y_max: float = 0.8,
        deterministic: bool = False,
        fullstate: bool = True,
        render_mode: str | None = None,
        overlays: Sequence[str] = (),
        backend: str = NATIVE,
        hfo_home: str | os.PathLike[str] | None = None,
        private_network: bool = True,
        engine_timeout: float = 10.0,
    ) -> None:
        self.roster = roster = make_roster(
            offense_agents, offense_npcs, defense_agents, defense_npcs, agent_play_goalie
        )
        ball = (ball_x_min, ball_x_max), (ball_y_min, ball_y_max)
        self.rules = make_rules(
            roster, max_cycles, frames_per_trial, untouched_time, offense_on_ball, *ball, deterministic, fullstate
        )
        frames = int(self.rules["frames_per_trial"][0])
        self.max_cycles = None if frames == UNLIMITED else frames - c.HIDDEN_CYCLES + 1
        teams = {
            side: [
                f"{side}_{index}" for index in range(np.sum((roster["side"] == sign) & (roster["agent"] != NO_AGENT)))
            ]
            for side, sign in SIDES.items()
        }
        super().__init__(teams, reward, start, render_mode, overlays, backend, engine_timeout)
        self.features = one_of("features", features, ("low", "high"))
        self.fullstate, self.hfo_home = bool(self.rules["fullstate"][0]), hfo_home
        if "view" in self.overlays and (self.fullstate or not self.agents):
            raise ValueError('the overlay "view" shows the view cone of an agent, so it needs one and fullstate=False')
        self.private_network = flag("private_network", private_network)
        self._check_backend()
        self._set_messages(messages, hearing)
        self.blind, self.immobile = self._named_agents("blind", blind), self._named_agents("immobile", immobile)
        self.min_dash_power = real_number("min_dash_power", min_dash_power, MIN_DASH_POWER, 0)
        menus = {
            c.OFFENSE: Menu("actions", _listed(actions), c.OFFENSE, roster, self.min_dash_power),
            c.DEFENSE: Menu("defense_actions", _listed(defense_actions), c.DEFENSE, roster, self.min_dash_power),
        }
        self.action_format = ActionFormat(
            menus,
            roster,
            self.features,
            flag("flat_actions", flat_actions),
            self.message_size,
            blind=[self.agents.index(agent) for agent in self.blind],
            immobile=[self.agents.index(agent) for agent in self.immobile],
        )
        self.action_mask_key = ACTION_MASK if ACTION_MASK in self.action_format.mask_keys else None
        self.matches_per_30us = estimate_matches_per_30us(roster, self.action_format)
        self.state_layout = state_layout(len(roster))

        sides = {agent: side for side, agents in teams.items() for agent in agents}
        self.observation_spaces = {agent: self._observation_space(side) for agent, side in sides.items()}
        self.action_spaces = {agent: self.action_format.space(SIDES[side]) for agent, side in sides.items()}
        masks = self.action_format.mask_keys
        self.info_spaces = {
            agent: spaces.Dict({key: spaces.MultiBinary(self.choice_counts(side)[0]) for key in masks})
            for agent, side in sides.items()
        }

    def _named_agents(self, option: str, names: str | Sequence[str] | None) -> list[str]:
        """The agents that an option lists, or joins by "+"."""
        listed = names.split("+") if isinstance(names, str) else [] if names is None else names
        if not isinstance(listed, list | tuple):
            raise TypeError(f"{option} must be an agent's name or a list of them, not {names!r:.80}")
        return [one_of(f"agent (in {option})", name, self.agents) for name in listed]

    def _check_backend(self) -> None:
        if self.backend == NATIVE:
            if self.hfo_home is not None:
                raise ValueError('hfo_home= is for backend="server"')
            return
        if not self.agents:
            raise ValueError("the HFO server tells only agents what happens, so it needs one")
        if self.teams["defense"] and self.features == "low":
            raise ValueError('on the HFO server, defenders see nobody in the low-level features: use features="high"')
        self.evaluation_matches = 2

    def menu(self, side: str = "offense") -> Menu:
        """Its `kinds` and `parameter_names` name the entries of a side's actions."""
        return self.action_format.menus[SIDES[side]]

    def feature_names(self, side: str = "offense") -> list[str]:
        return feature_names(self.features, *self._other_players(side))

    def _other_players(self, side: str) -> tuple[int, int]:
        """How many teammates and opponents a player of this side has."""
        own = int(np.sum(self.roster["side"] == SIDES[side]))
        return own - 1, len(self.roster) - own

    def _observation_space(self, side: str) -> spaces.Space:
        return self._with_messages(feature_space(self.features, *self._other_players(side)), side)

    def column_spaces(self) -> tuple[Mapping[str, spaces.Space], Mapping[str, spaces.Space]]:
        if self.agents:
            return super().column_spaces()
        return {"nobody": self._observation_space("offense")}, {"nobody": self.action_format.space(c.OFFENSE)}

    def open(self, pipeline: Pipeline) -> Engine:
        backend: Engine
        if self.backend == NATIVE:
            backend = Simulator(pipeline, self.roster, self.rules, self.action_format, self.features)
        else:
            from soccer_envs.hfo.bridge import engine, server  # Here, because few need them.

            launch = server.find_home(self.hfo_home), server.launcher_flags(self.roster, self.rules[0], self.fullstate)
            match = self.roster, self.action_format, self.features
            backend = engine.ServerEngine(pipeline, *match, *launch, self.private_network, self.engine_timeout)
        if self.blind:
            backend = Blindness(backend, pipeline, [self.agents.index(agent) for agent in self.blind])
        return self._with_channel(backend, pipeline, self.action_format.parts)

    def choice_counts(self, side: str) -> tuple[int, ...]:
        return (len(self.menu(side).kinds),)

    def parameter_kinds(self, side: str) -> tuple[int, ...]:
        return self.menu(side).parameter_kinds

    def compose_actions(
        self, side: str, choices: np.ndarray, params: np.ndarray, message: np.ndarray | None = None
    ) -> Tree:
        return self.action_format.compose(SIDES[side], choices[:, 0], params, message)

    def split_actions(self, side: str, actions: Tree) -> tuple[np.ndarray, np.ndarray, np.ndarray | None]:
        kinds, params, message = self.action_format.split(SIDES[side], actions)
        return kinds[:, None], params, message

    def converted_actions(self, side: str, actions: Tree) -> Tree:
        return self.action_format.converted(SIDES[side], actions)

    def applicable(self, side: str, features: np.ndarray) -> np.ndarray:
        (width,) = self.input_shapes(side)["observation"]
        if features.shape[1:] != (width,):
            raise ValueError(f"features must have shape (rows, {width}), not {features.shape}")
        return self.action_format.applicable(SIDES[side], features)

    def policy_interface(self, side: str) -> dict[str, Any]:
        teammates, opponents = self._other_players(side)
        # The usual range is left out, as in files that are older than the option.
        other_dash = "dash" in self.menu(side).kinds and self.min_dash_power != MIN_DASH_POWER
        return {
            "side": side,
            "features": self.features,
            "teammates": teammates,
            "opponents": opponents,
            "actions": self.menu(side).kinds,
            **({"min_dash_power": self.min_dash_power} if other_dash else {}),
        }

    def policy_team(self, side: str) -> dict[str, Any]:
        agents = self.roster[(self.roster["side"] == SIDES[side]) & (self.roster["agent"] != NO_AGENT)]
        team = {"agents": len(agents), "goalie": bool(agents["goalie"].any()), **super().policy_team(side)}
        for option, named in (("blind", self.blind), ("immobile", self.immobile)):
            if own := [agent for agent in named if agent in self.teams[side]]:
                team[option] = own
        return team if self.fullstate else {**team, "fullstate": False}

    @classmethod
    def options_for(cls, interface: Mapping[str, Any], team: Mapping[str, Any]) -> dict[str, Any]:
        side, players = interface["side"], interface["teammates"] + 1
        # Unless a defender is known to keep goal, it plays in the field beside the built-in goalie.
        built_in_goalie = side == "defense" and players > 1 and not team.get("goalie")
        agents = team.get("agents", players - built_in_goalie)
        options: dict[str, Any] = {}
        for each in SIDES:
            options[f"{each}_agents"] = agents if each == side else 0
            options[f"{each}_npcs"] = players - agents if each == side else interface["opponents"]
        if side == "defense":
            options["agent_play_goalie"] = not built_in_goalie
        # A kind such as pass_0 comes from the action pass.
        actions = tuple(dict.fromkeys(str(kind).rstrip("_0123456789") for kind in interface["actions"]))
        presets = {listed: name for name, listed in PRESETS[SIDES[side]].items()}
        options["features"] = interface["features"]
        options["actions" if side == "offense" else "defense_actions"] = presets.get(actions, list(actions))
        if "min_dash_power" in interface:
            options["min_dash_power"] = interface["min_dash_power"]
        options |= {key: team[key] for key in ("fullstate", "blind", "immobile") if key in team}
        return options | super().options_for(interface, team)

    def scripts(self, side: str) -> Mapping[str, Script]:
        setting = self.menu(side), self.features
        # Keeping to the mask could force a still player to move.
        return {
            "still": PriorityScript(*setting, still(), wants_mask=False),
            "scripted": PriorityScript(*setting, scripted(SIDES[side])),
        }

    def steer(self, side: str, keys: Collection[str], obs: Tree) -> Tree:
        script = PriorityScript(self.menu(side), self.features, steered(keys))
        return ScriptedPolicy(script, self, side, None, True)(obs)

    def draw(self, state: Mapping[str, np.ndarray], tally: np.ndarray) -> Canvas:
        from soccer_envs.hfo import rendering  # Here, because it loads pygame.

        return rendering.draw(state, tally, self.roster, self.overlays, self.highlighted)


def _listed(actions: str | Sequence[str]) -> str | Sequence[str]:
    """Names joined by "+" stand for their list, since a shell needs no quotes for them. Presets are unchanged."""
    return actions.split("+") if isinstance(actions, str) and ("+" in actions or actions in ACTIONS) else actions
