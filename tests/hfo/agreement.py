"""How often our planners and built-in players give the command that the real ones gave in a recorded state."""

import numpy as np
import pandas as pd

from soccer_envs.hfo import constants as c
from soccer_envs.hfo.menu import ACTIONS
from tests.hfo import traces

PLANNER_TRACES = ["det_high_1v0", "det_high_2v0", "det_high_2v2", "det_high_3v3", "noise_high_2v2_npc"]
NPC_TRACES = ["noise_high_1v1_npc", "noise_low_1v1_npc"]
_NAMES = {action.id: name for name, action in ACTIONS.items()}


def our_commands(trace, rows):
    """What the server would get from each player, had the agents taken the recorded actions."""
    batch, _ = traces.staged(trace, rows, **{"offense_agents": 0, **traces.options_of(trace)})
    engine, chosen, agents = batch._engine, batch._engine._every_match, trace["agent_player"]
    if len(agents):
        engine._orders["action"][:, agents] = trace["action"][rows]
        engine._orders["params"][:, agents] = trace["action_params"][rows]
    engine._plan(chosen)
    engine._cycle(chosen, batch.event_array, np.zeros(len(rows), np.int64))
    return engine._orders["action"], engine._orders["params"][..., :2]


def _plain(command, params):
    """A turn of under a degree and a dash of no power are no command."""
    idle = np.isin(command, (c.DASH, c.TURN)) & (np.abs(params[..., 0]) < 1)
    return np.where(idle, c.NOOP, command)


def compared(trace):
    """A row per decision: who decided, whether the `command` was the same, and whether its arguments were `close`."""
    rows = np.flatnonzero(trace["decision"] & (trace["status"] == 0))
    ours, our_params = our_commands(trace, rows)
    real_params = trace["cmd_params"][rows]
    ours, real = _plain(ours, our_params), _plain(trace["cmd"][rows], real_params)
    first, second = np.moveaxis(np.abs((our_params - real_params + 180) % 360 - 180), -1, 0)
    powered = np.isin(real, (c.DASH, c.KICK))
    near = np.where(powered, (np.abs(our_params - real_params)[..., 0] <= 10) & (second <= 15), first <= 15)
    who = np.where(trace["side"] == c.OFFENSE, "attacker", np.where(trace["unum"] == 1, "goalie", "defender"))
    who = np.tile(who.astype(object), (len(rows), 1))
    if len(trace["agent_player"]):
        who[:, trace["agent_player"]] = np.vectorize(_NAMES.get)(trace["action"][rows])
    row, player = np.meshgrid(rows, range(len(trace["side"])), indexing="ij")
    columns = {"row": row, "player": player, "who": who, "ours": ours, "real": real, "command": ours == real}
    columns |= {"close": (ours == real) & (near | (real == c.NOOP)), "first": our_params[..., 0]}
    table = pd.DataFrame({name: values.ravel() for name, values in columns.items()})
    low_level = table["who"].isin(["dash", "turn", "tackle", "kick", "catch", "noop"])
    return table[~low_level & (trace["tackle_cycles"][rows] == 0).ravel()]


def agreement(reference):
    table = pd.concat(compared(traces.load(reference, name)) for name in PLANNER_TRACES + NPC_TRACES)
    acting = table[(table["real"] != c.NOOP) | (table["ours"] != c.NOOP)]
    shares = table.groupby("who").agg(states=("row", "size"), command=("command", "mean"), close=("close", "mean"))
    return shares.assign(command_unless_both_idle=acting.groupby("who")["command"].mean())
