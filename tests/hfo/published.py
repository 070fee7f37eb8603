"""Hausknecht and Stone's reward, worked out from the low-level features as gym-soccer's SoccerScoreGoal-v0 does."""

import math

KICKABLE, GOAL, BALL = 12, 13, 51


def _landmark(features, index):
    """Its bearing, and its distance in the unit of the proximity features."""
    sin, cos, proximity = map(float, features[index : index + 3])
    return math.atan2(sin, cos), 1 - proximity


class PublishedReward:
    """For one episode of the agent with this uniform number."""

    def __init__(self, number):
        self.number, self.last, self.got_bonus = number, None, False

    def __call__(self, features, holder, scored):
        """The reward of a step, from its observation and the number of the last holder, which is -1 for nobody."""
        (ball_angle, to_ball), (goal_angle, to_goal) = _landmark(features, BALL), _landmark(features, GOAL)
        ball_to_goal = math.sqrt(to_ball**2 + to_goal**2 - 2 * to_ball * to_goal * math.cos(ball_angle - goal_angle))
        kickable = features[KICKABLE] > 0
        last, self.last = self.last, (to_ball, ball_to_goal, kickable)
        if last is None:
            return 0.0
        bonus = bool(kickable and not last[2] and not self.got_bonus)
        self.got_bonus |= bonus
        approach = last[0] - to_ball if holder in (-1, self.number) else 0
        share = 1 if holder == self.number else 0.2 if self.got_bonus else 0
        return approach + bonus + 3 * share * (last[1] - ball_to_goal) + 5 * scored
