"""The picture of a match, from above."""

import functools
import itertools
from collections.abc import Collection, Mapping

import numpy as np

from soccer_envs.core.canvas import CHALK, SURROUND, WHITE, Canvas
from soccer_envs.twos import constants as c
from soccer_envs.twos.scene import Scene

BLUE, PURPLE, STONE = (52, 132, 235), (168, 92, 220), (150, 160, 168)
_BOX_COLOURS = {c.WALL: STONE, c.BLUE_GOAL: BLUE, c.PURPLE_GOAL: PURPLE}
_RAY_COLOURS = (
    WHITE,
    (255, 120, 100),
    (255, 220, 90),
    (112, 170, 124),
    (130, 230, 255),
    (255, 150, 220),
    (80, 152, 95),
)


@functools.cache
def _pitch(scene: Scene) -> Canvas:
    canvas = Canvas((-18.5, 8.6), (18.5, -8.6), width=960)
    canvas.grass(-c.GOAL_FLOOR, c.HALF_WIDTH, c.GOAL_FLOOR, -c.HALF_WIDTH, stripes=12)
    canvas.line([(0, c.HALF_WIDTH), (0, -c.HALF_WIDTH)], CHALK)
    canvas.circle((0, 0), 2.5, CHALK, width=2)
    for end, tint in ((-1, (44, 84, 128)), (1, (92, 64, 124))):
        canvas.rectangle(end * c.GOAL_FLOOR, 4.2, end * 17.4, -4.2, tint)
        canvas.line([(end * c.GOAL_FLOOR, 4.2), (end * c.GOAL_FLOOR, -4.2)], CHALK)
    for x, z, half_length, half_width, axis_x, axis_z, tag in scene.boxes.tolist():
        along = max(half_length, 0.1) * np.array([axis_x, axis_z])
        across = max(half_width, 0.1) * np.array([-axis_z, axis_x])
        corners = np.array([along + across, along - across, -along - across, across - along])
        canvas.polygon(corners + (x, z), _BOX_COLOURS[int(tag)])
    # The walls cross and stick out. Hide whatever lies outside the corners.
    for quadrant in itertools.product((-1, 1), repeat=2):
        canvas.polygon(
            np.array([(12, 8), (12, 9.2), (17, 9.2), (17, 4.35), (15.94, 4.35), (13.83, 8)]) * quadrant, SURROUND
        )
    return canvas


def draw(scene: Scene, state: Mapping[str, np.ndarray], overlays: Collection[str], highlighted: list[int]) -> Canvas:
    """The pitch, the players and the ball, without any text."""
    canvas = _pitch(scene).copy()
    for player, side in enumerate(scene.players if "rays" in overlays else ()):
        bearings = state["yaw"][player] + side.rays.bearings
        own_rays = slice(*scene.first_rays[player : player + 2])
        lengths = c.RAY_LENGTH * state["ray_fraction"][-1, own_rays]
        ends = state["pos"][player] + (lengths * [np.sin(bearings), np.cos(bearings)]).T
        for end, tag in zip(ends, state["ray_tag"][-1, own_rays], strict=True):
            canvas.line([state["pos"][player], end], _RAY_COLOURS[tag], width=1)
    shirts = [(BLUE, each) for each in range(scene.blue.players)] + [
        (PURPLE, each) for each in range(scene.purple.players)
    ]
    for pos, yaw, (colour, number) in zip(state["pos"], state["yaw"], shirts, strict=True):
        canvas.player(pos, (np.sin(yaw), np.cos(yaw)), c.PLAYER_RADIUS, colour, str(number))
    for player in highlighted:
        canvas.ring(state["pos"][player], c.PLAYER_RADIUS)
    canvas.ball(state["ball_pos"], c.BALL_RADIUS)
    return canvas
