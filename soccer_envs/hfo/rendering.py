"""The picture of a match, from above."""

import functools
from collections.abc import Collection, Mapping

import numpy as np

from soccer_envs.core.canvas import CHALK, INK, WHITE, Canvas
from soccer_envs.hfo import constants as c
from soccer_envs.hfo.rules import NO_AGENT

_COLOURS = {c.OFFENSE: (236, 160, 30), c.DEFENSE: (214, 62, 62)}
_GOALIE, _SPEECH, _STAMINA = (150, 84, 214), (140, 220, 255), (150, 240, 130)
# At true scale a player would be three pixels wide, so each is drawn as large as its reach.
_BALL_RADIUS = 0.65
_CAPTIONS = {c.GOAL: "Goal", c.CAPTURED: "Captured", c.OUT_OF_BOUNDS: "Out", c.OUT_OF_TIME: "Time"}


@functools.cache
def _pitch() -> Canvas:
    canvas = Canvas((-6, -36), (61, 36), width=704)
    canvas.grass(0, -c.HALF_WIDTH, c.HALF_LENGTH, c.HALF_WIDTH, stripes=10)
    end = c.HALF_LENGTH
    for line, half in ((0, c.HALF_WIDTH), (c.PENALTY_LINE, c.PENALTY_HALF_WIDTH), (47, 9.16), (end + 2.44, c.POST_Y)):
        canvas.line([(end, -half), (line, -half), (line, half), (end, half), (end, -half)], CHALK)
    for centre, widest in ((0, np.pi / 2), (end - 11, np.arccos(5.5 / 9.15))):
        angles = np.linspace(-widest, widest, 32) + (np.pi if centre else 0)
        canvas.line(np.stack([centre + 9.15 * np.cos(angles), 9.15 * np.sin(angles)], 1), CHALK)
        canvas.circle((centre, 0), 0.25, CHALK)
    for side in (-1, 1):
        canvas.circle((c.POST_X, side * c.POST_Y), 0.35, WHITE)
    return canvas


def draw(
    state: Mapping[str, np.ndarray],
    tally: np.ndarray,
    roster: np.ndarray,
    overlays: Collection[str],
    highlighted: list[int],
) -> Canvas:
    canvas = _pitch().copy()
    if "messages" in overlays and "heard" in state:
        _draw_messages(canvas, state, roster)
    for who, pos, body, stamina in zip(roster, state["pos"], state["body"], state["stamina"], strict=True):
        colour = _GOALIE if who["goalie"] else _COLOURS[who["side"]]
        canvas.player(pos, (np.cos(body), np.sin(body)), c.SERVER_REACH, colour, str(who["number"]))
        if who["agent"] in highlighted:
            canvas.ring(pos, c.SERVER_REACH)
        if "stamina" in overlays:
            canvas.line(pos + [(-1.5, 2.3), (1.5, 2.3)], INK, width=4)
            canvas.line(pos + [(-1.5, 2.3), (3 * stamina / c.MAX_STAMINA - 1.5, 2.3)], _STAMINA, width=4)
    canvas.ball(state["ball_pos"], _BALL_RADIUS)
    if state["outcome"]:
        canvas.caption(_CAPTIONS[int(state["outcome"])])
    score = f"Goals  {tally[c.GOAL]} : {tally.sum() - tally[c.GOAL]}  Misses"
    canvas.banner(score, f"{state['frame'] / 10:.1f} s", "Half Field Offense")
    return canvas


def _draw_messages(canvas: Canvas, state: Mapping[str, np.ndarray], roster: np.ndarray) -> None:
    agents = np.flatnonzero(roster["agent"] != NO_AGENT)
    for listener, heard in zip(agents, state["heard"], strict=True):
        mates = [mate for mate in agents if mate != listener and roster["side"][mate] == roster["side"][listener]]
        for speaker, arrived in zip(mates, heard, strict=False):
            if arrived:
                canvas.line(state["pos"][[speaker, listener]], _SPEECH, width=1)
