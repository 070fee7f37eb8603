"""The measurements of the Unity scene. x is the long axis, z the short one, y is up. Blue defends -x."""

import math

import numpy as np

MAX_TEAM_SIZE = 5
MAX_PLAYERS = 2 * MAX_TEAM_SIZE
# Bodies are numbered like the agents, and the ball comes after the most that there can be.
BALL = MAX_PLAYERS

TICK = 0.02
TICKS_PER_DECISION = 5
UNITY_MAX_TICKS = 5000
GRAVITY = 9.81

PLAYER_RADIUS = 0.5
PLAYER_MASS = 50.0
PLAYER_DAMPING = 1 - 3 * TICK
TURN_PER_TICK = math.radians(2)

BALL_RADIUS = 0.624172
BALL_HEIGHT = 0.5
BALL_MASS = 3.0
BALL_INERTIA = 0.4 * BALL_MASS * BALL_RADIUS**2
BALL_DAMPING = 1 - TICK
MAX_SPIN = 7.0
KICK_SPEED = 2000 * TICK / BALL_MASS

PITCH_FRICTION = 0.35
FRICTION = 0.6
BALL_RESTITUTION = 0.8
CONTACT_GAP = 0.02

# The floor beyond this line carries the goal's tag, and the sunken ball touches it from GOAL_LINE on.
GOAL_FLOOR = 15.5
GOAL_LINE = 15.094
GOAL_HALF_WIDTH = 4.15
HALF_WIDTH = 7.50807
# The corner walls' inner faces are where cos(30°)|x| + |z| / 2 has this value.
CORNER_FACE = 15.497

RUNNING, BLUE_SCORED, PURPLE_SCORED, OUT_OF_TIME = range(4)

WALL, BLUE_GOAL, PURPLE_GOAL = range(3)
BOX = np.dtype(
    [(name, "f8") for name in ("x", "z", "half_length", "half_width", "axis_x", "axis_z", "tag")], align=True
)
COS_30 = math.sqrt(3) / 2
BOXES = np.array(
    [
        *((0, b * 7.738426, 15.5, 0.230355, 1, 0, WALL) for b in (1, -1)),
        *((a * 14.46, b * 6.41, 2.4, 0.230355, 0.5, -a * b * COS_30, WALL) for a in (1, -1) for b in (1, -1)),
        *((-16.5, b * 4.2, 1, 0.05, 1, 0, BLUE_GOAL) for b in (1, -1)),
        *((16.47, b * 4.2, 1, 0.05, 1, 0, PURPLE_GOAL) for b in (1, -1)),
        (-17.43631, 0, 0.06369, 4.15, 1, 0, BLUE_GOAL),
        (17.406, 0, 0.05, 4.15, 1, 0, PURPLE_GOAL),
    ],
    (np.record, BOX),
)
# The wall that closes blue's goal in StrikersVsGoalie.
GOAL_BLOCKER = (-15.51, 0, 3.95733, 0.5, 0, 1, WALL)

RAY_LENGTH = 20.0
RAY_RADIUS = 0.5
# What a ray can meet, as its player sees it.
RAY_TAGS = ("ball", "own_goal", "other_goal", "wall", "teammate", "opponent", "nothing")
SEES_BALL, SEES_OWN_GOAL, SEES_OTHER_GOAL, SEES_WALL, SEES_TEAMMATE, SEES_OPPONENT, SEES_NOTHING = range(7)
# The tag of a ray in a frame from before the episode began.
BLANK = len(RAY_TAGS)
