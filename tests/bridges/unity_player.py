"""A stand-in for a SoccerTwos build: our simulator behind ML-Agents' protocol, sending only what a build sends.

Environment variables choose the build:
STAND_IN_FIELDS: how many fields it has. Unity's scene has 8, and that of the package soccer-twos has 1.
STAND_IN_SENSORS: its sensors, in the order sent. soccer-twos has "front,back,state".
STAND_IN_BRANCHES: the sizes of its action's branches.
STAND_IN_GOAL_CONTACTS: how many parts of the goal the ball touches in the tick of each goal.
STAND_IN_CRASH: an error that it logs before it exits.
"""

import argparse
import os
import random
import struct
import sys
import time

import grpc
import numpy as np

import soccer_envs
from soccer_envs.twos.bridge.protocol import message_class

Message = message_class()
FIELDS = int(os.environ.get("STAND_IN_FIELDS", 8))
TEAMS = "SoccerTwos?team=0", "SoccerTwos?team=1"
SENSORS = os.environ.get("STAND_IN_SENSORS", "front,back").split(",")
BRANCHES = [int(size) for size in os.environ.get("STAND_IN_BRANCHES", "3,3,3").split(",")]
GOAL_CONTACTS = int(os.environ.get("STAND_IN_GOAL_CONTACTS", 1))


def read_sensor(sensor, column, obs):
    """The sensor's name and its floats."""
    rays = f"StackingSensor_size3_{('Blue', 'Purple')[column // 2]}RayPerceptionSensor"
    return {
        "front": (rays, obs[:264].tolist()),
        "back": (f"{rays}Reverse", obs[264:].tolist()),
        # The player's position, heading and velocity, then the ball's position and velocity.
        "state": ("VectorSensor_size9", [-8.0, 1.2, 90.0, 0.0, 0.0, 2.0, -1.0, 0.0, 0.0]),
    }[sensor]


class Player:
    def __init__(self, port):
        # Without options, as in Unity, gRPC goes through the proxy that the environment names.
        channel = grpc.insecure_channel(f"localhost:{port}")
        method = "/communicator_objects.UnityToExternalProto/Exchange"
        self.call = channel.unary_unary(method, Message.SerializeToString, Message.FromString)
        # Unity starts agents, and fields, in no fixed order. Each field makes its blue group and then its purple one.
        shuffler = random.Random(0)
        self.ids = np.reshape(shuffler.sample(range(4 * FIELDS), 4 * FIELDS), (FIELDS, 4))
        self.ids = np.sort(self.ids.reshape(FIELDS, 2, 2)).reshape(FIELDS, 4)
        self.seats = sorted(np.ndindex(FIELDS, 4), key=self.ids.__getitem__)
        # A further contact pays the groups again after their episode has ended. That is sent with the next decision.
        self.late_rewards = np.zeros((FIELDS, 4))

    def exchange(self, message):
        message.header.status = 200
        reply = self.call(message)
        if reply.header.status != 200:
            raise SystemExit
        return reply.unity_input

    def describe(self, message, fields, obs, rewards=None, timed_out=None):
        for field, column in (seat for seat in self.seats if fields[seat[0]]):
            agent = message.unity_output.rl_output.agentInfos[TEAMS[column // 2]].value.add()
            agent.id, agent.group_id = self.ids[field, column], 1 + 2 * field + column // 2
            if rewards is not None:
                agent.done, agent.max_step_reached = True, bool(timed_out[field])
                agent.group_reward = rewards[field, column]
                if not timed_out[field]:
                    self.late_rewards[field, column] = (GOAL_CONTACTS - 1) * (1 if agent.group_reward >= 0 else -1)
            else:
                agent.group_reward, self.late_rewards[field, column] = self.late_rewards[field, column], 0
            for sensor in SENSORS:
                name, floats = read_sensor(sensor, column, obs[field, column])
                agent.observations.add(name=name, shape=[len(floats)], float_data={"data": floats})

    def run(self):
        hello = {"name": "AcademySingleton", "communication_version": "1.5.0", "package_version": "2.3.0-exp.3"}
        theirs = self.exchange(Message(unity_output={"rl_initialization_output": hello})).rl_initialization_input
        first = self.exchange(Message()).rl_input
        assert theirs.capabilities.multiAgentGroups and first.command == 1
        # Without this setting, a build plays in real time.
        pause = 0 if struct.pack("<ii", 3, -1) in first.side_channel else 0.1

        batch = soccer_envs.make_batch("soccer/soccer_twos-v0", FIELDS, autoreset="next_step")
        batch.reset()
        batch.step(batch.zero_actions())  # Any compiling is part of starting up.
        obs, _ = batch.reset(int(os.environ.get("STAND_IN_SEED", theirs.seed)))
        message = Message()
        for team in TEAMS:
            spec = {"num_discrete_actions": len(BRANCHES), "discrete_branch_sizes": BRANCHES}
            message.unity_output.rl_initialization_output.brain_parameters.add(brain_name=team, action_spec=spec)
        while True:
            self.describe(message, np.ones(FIELDS, bool), obs)
            agent_actions = self.exchange(message).rl_input.agent_actions
            given = [iter(agent_actions[team].value) for team in TEAMS]
            actions = np.zeros((FIELDS, 4, 3), int)
            for field, column in self.seats:
                actions[field, column] = next(given[column // 2]).discrete_actions
            obs, rewards, scored, timed_out, _ = batch.step(actions)
            time.sleep(pause)
            message, ended = Message(), scored | timed_out
            if ended.any():
                # An end is sent in the next physics tick. Only in the fifth does it share a message with decisions.
                ticks = (batch.get_state()["tick"] - 1) % 5
                for tick in np.unique(ticks[ended]):
                    self.describe(message, ended & (ticks == tick), obs, rewards, timed_out)
                    if tick < 4:
                        assert not self.exchange(message).rl_input.agent_actions
                        message = Message()
                batch._engine.restart(ended.astype(np.int64), obs)
                batch._status.finished = None


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("--mlagents-port", type=int, default=5004)
    parser.add_argument("-nographics", action="store_true")
    parser.add_argument("-batchmode", action="store_true")
    parser.add_argument("-logFile", default="Player.log")
    arguments = parser.parse_args()
    if error := os.environ.get("STAND_IN_CRASH"):
        with open(sys.stdout.fileno() if arguments.logFile == "-" else arguments.logFile, "w") as log:  # noqa: PTH123
            print(error, file=log)
        os._exit(1)
    Player(arguments.mlagents_port).run()
