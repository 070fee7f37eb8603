"""A decision from its first tick to its outcome, and kick-offs."""

import math
from typing import Any

from soccer_envs.compiled.jit import inlined, kernel
from soccer_envs.compiled.stages import prefetch_piece, span
from soccer_envs.compiled.streams import uniform
from soccer_envs.compiled.trig import sincos, wrapped
from soccer_envs.twos import constants as c
from soccer_envs.twos.constants import BALL, TICKS_PER_DECISION
from soccer_envs.twos.dynamics import TURN, accelerate, bit, find_contacts, kick, move
from soccer_envs.twos.events import attack_direction, note_decision, note_goal, note_touch
from soccer_envs.twos.state import NOBODY


@kernel
def kick_off(
    start: int,
    stop: int,
    chosen: Any,
    tables: Any,
    matches: Any,
    tags: Any,
    fractions: Any,
    draws_kick: bool,
    centres: Any,
) -> None:
    """Put the chosen matches in a random start state, with no rays seen yet. With `draws_kick`, draw `centres`."""
    scene = tables[0]
    for index in span(start, stop):
        if not chosen[index]:
            continue
        match = matches[index]
        # Unity resets in mid-decision, and the ticks that are left count towards the next episode.
        match.tick = -match.tick % TICKS_PER_DECISION
        match.outcome, match.last_touch = c.RUNNING, NOBODY
        for axis in range(2):
            match.ball_pos[axis] = uniform(match, -2.5, 2.5)
            match.ball_vel[axis] = match.pending_kick[axis] = 0
        for axis in range(3):
            match.ball_spin[axis] = 0
        for player in span(0, scene.players):
            match.pos[player, 0] = scene.start[player, 0] + uniform(match, -5.0, 5.0)
            match.pos[player, 1] = scene.start[player, 1]
            match.vel[player, 0] = match.vel[player, 1] = 0
            match.yaw[player] = attack_direction(scene, player) * math.radians(uniform(match, 80.0, 100.0))
            match.touching[player] = False
        for ray in range(tags.shape[1]):
            tags[index, ray], fractions[index, ray] = c.BLANK, 0
        if draws_kick:
            centres[index] = uniform(match, 0.0, 1.0) < 0.5


@inlined
def _load_bodies(scene: Any, match: Any, bodies: Any) -> None:
    """Copy a match's bodies into the scratch record that the physics works on."""
    for axis in range(2):
        bodies.pos[BALL, axis], bodies.vel[BALL, 2 * axis] = match.ball_pos[axis], match.ball_vel[axis]
        for player in span(0, scene.players):
            bodies.pos[player, axis], bodies.vel[player, 2 * axis] = match.pos[player, axis], match.vel[player, axis]
    for player in span(0, scene.players):
        bodies.heading[player, 0], bodies.heading[player, 1] = sincos(match.yaw[player])


@inlined
def _store_bodies(scene: Any, match: Any, bodies: Any, actions: Any, ticks: int) -> None:
    """Copy the bodies back, after that many ticks."""
    for axis in range(2):
        match.ball_pos[axis], match.ball_vel[axis] = bodies.pos[BALL, axis], bodies.vel[BALL, 2 * axis]
        for player in span(0, scene.players):
            match.pos[player, axis], match.vel[player, axis] = bodies.pos[player, axis], bodies.vel[player, 2 * axis]
    for player in span(0, scene.players):
        yaw = match.yaw[player] + ticks * TURN[actions[player, 2]]
        match.yaw[player] = wrapped(yaw, math.tau)


@inlined
def play_decision(
    scene: Any,
    match: Any,
    bodies: Any,
    contacts: Any,
    actions: Any,
    events: Any,
    max_ticks: int,
    centres: bool,
    obs: Any,
) -> None:
    """Play the ticks of one decision, up to a goal or the time limit, and add its events to `events`."""
    _load_bodies(scene, match, bodies)
    ticks = 0
    while ticks < TICKS_PER_DECISION and match.outcome == c.RUNNING:
        # Fetching the observation's memory during the physics spares a wait when it is written.
        prefetch_piece(obs, ticks, TICKS_PER_DECISION)
        ticks += 1
        match.tick += 1
        accelerate(scene, match, bodies, actions)
        find_contacts(scene, bodies, contacts)
        move(scene, match, bodies, contacts)
        for player in span(0, scene.players):
            touching = bodies.on_ball & bit(player) != 0
            if touching and not match.touching[player]:
                note_touch(scene, match, player, events)
                if scene.kicks[player, actions[player, 0]]:
                    kick(match, bodies, player, centres)
            match.touching[player] = touching
        if bodies.goal != c.WALL:
            match.outcome = c.BLUE_SCORED if bodies.goal == c.PURPLE_GOAL else c.PURPLE_SCORED
            note_goal(scene, match.outcome, min(match.tick / max(max_ticks, c.UNITY_MAX_TICKS), 1.0), events)
        elif match.tick >= max_ticks:
            match.outcome = c.OUT_OF_TIME
    note_decision(scene, match, bodies, ticks, events)
    _store_bodies(scene, match, bodies, actions, ticks)
