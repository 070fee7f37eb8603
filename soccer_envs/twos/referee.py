"""A decision from its first tick to its outcome, and kick-offs."""

import math
from typing import Any

from soccer_envs.compiled.jit import inlined, kernel, on_stack
from soccer_envs.compiled.stages import prefetch_piece, span
from soccer_envs.compiled.streams import uniform
from soccer_envs.compiled.trig import sincos, wrapped
from soccer_envs.twos import constants as c
from soccer_envs.twos.constants import BALL, FRAMES, PLAYERS, TEAM_SIZE, TICKS_PER_DECISION
from soccer_envs.twos.dynamics import SCENE, TURN, accelerate, find_contacts, kick, move
from soccer_envs.twos.events import EVENTS, note_decision, note_goal, note_touch
from soccer_envs.twos.observation import shift_frames
from soccer_envs.twos.solver import CONTACT, MAX_CONTACTS
from soccer_envs.twos.state import ALL_RAYS, BLANK, NOBODY

_EVENT_COUNT = len(EVENTS)


@kernel
def kick_off(start: int, stop: int, chosen: Any, matches: Any, draws_kick: bool, centres: Any) -> None:
    """Put the chosen matches in a random start state, with no rays seen yet. With `draws_kick`, draw `centres`."""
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
        for player in range(PLAYERS):
            attack = 1 if player < TEAM_SIZE else -1
            match.pos[player, 0] = -attack * 8.19 + uniform(match, -5.0, 5.0)
            match.pos[player, 1] = -1.2 if player % TEAM_SIZE else 1.2
            match.vel[player, 0] = match.vel[player, 1] = 0
            match.yaw[player] = attack * math.radians(uniform(match, 80.0, 100.0))
            match.touching[player] = False
        for frame in range(FRAMES):
            for ray in range(ALL_RAYS):
                match.ray_tag[frame, ray], match.ray_fraction[frame, ray] = BLANK, 0
        if draws_kick:
            centres[index] = uniform(match, 0.0, 1.0) < 0.5


@inlined
def _load_scene(match: Any, scene: Any) -> None:
    """Copy a match's bodies into the scratch record that the physics works on."""
    for axis in range(2):
        scene.pos[BALL, axis], scene.vel[BALL, 2 * axis] = match.ball_pos[axis], match.ball_vel[axis]
        for player in range(PLAYERS):
            scene.pos[player, axis], scene.vel[player, 2 * axis] = match.pos[player, axis], match.vel[player, axis]
    for player in range(PLAYERS):
        scene.heading[player, 0], scene.heading[player, 1] = sincos(match.yaw[player])


@inlined
def _store_scene(match: Any, scene: Any, actions: Any, ticks: int) -> None:
    """Copy the bodies back, after that many ticks."""
    for axis in range(2):
        match.ball_pos[axis], match.ball_vel[axis] = scene.pos[BALL, axis], scene.vel[BALL, 2 * axis]
        for player in range(PLAYERS):
            match.pos[player, axis], match.vel[player, axis] = scene.pos[player, axis], scene.vel[player, 2 * axis]
    for player in range(PLAYERS):
        yaw = match.yaw[player] + ticks * TURN[actions[player, 2]]
        match.yaw[player] = wrapped(yaw, math.tau)


@inlined
def _play_decision(
    match: Any, scene: Any, contacts: Any, actions: Any, events: Any, max_ticks: int, centres: bool, obs: Any
) -> None:
    """Play the ticks of one decision, up to a goal or the time limit, and write its events."""
    _load_scene(match, scene)
    ticks = 0
    while ticks < TICKS_PER_DECISION and match.outcome == c.RUNNING:
        # Fetching the observation's memory during the physics spares a wait when it is written.
        prefetch_piece(obs, ticks, TICKS_PER_DECISION)
        ticks += 1
        match.tick += 1
        accelerate(match, scene, actions)
        find_contacts(scene, contacts)
        move(match, scene, contacts)
        for player in range(PLAYERS):
            touching = scene.on_ball >> player & 1
            if touching and not match.touching[player]:
                note_touch(match, player, events)
                if actions[player, 0] == 1:
                    kick(match, scene, player, centres)
            match.touching[player] = touching
        if scene.goal != c.WALL:
            match.outcome = c.BLUE_SCORED if scene.goal == c.PURPLE_GOAL else c.PURPLE_SCORED
            note_goal(match.outcome, min(match.tick / max(max_ticks, c.UNITY_MAX_TICKS), 1.0), events)
        elif match.tick >= max_ticks:
            match.outcome = c.OUT_OF_TIME
    note_decision(match, scene, events)
    _store_scene(match, scene, actions, ticks)
    shift_frames(match)


@inlined
def play(
    start: int, stop: int, matches: Any, actions: Any, events: Any, outcome: Any, max_ticks: int, centres: Any, obs: Any
) -> None:
    """Play one decision of each running match. `centres` says per match whether kicks follow the line of centres."""
    scene, contacts = on_stack(1, SCENE)[0], on_stack(MAX_CONTACTS, CONTACT)
    for index in span(start, stop):
        match = matches[index]
        for player in range(PLAYERS):
            for event in range(_EVENT_COUNT):
                events[index, player, event] = 0
        outcome[index] = c.RUNNING
        if match.outcome == c.RUNNING:
            _play_decision(match, scene, contacts, actions[index], events[index], max_ticks, centres[index], obs[index])
            outcome[index] = match.outcome
