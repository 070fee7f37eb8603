"""A player's ray sensors, and where each ray stands in its observation."""

import functools
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from typing import Any

import numpy as np

from soccer_envs.core.checks import one_of, real_number, whole_number
from soccer_envs.twos.constants import RAY_TAGS

MAX_RAYS, MAX_FRAMES = 101, 10
# Of the sensors of one player together.
MAX_SLOTS = 2 * MAX_RAYS * MAX_FRAMES
ABSENT = -1

# A name, several names, or for each name the settings that differ from Unity's.
SensorsOption = str | Sequence[str] | Mapping[str, Mapping[str, float]]


@dataclass(frozen=True)
class Sensor:
    """A fan of `rays` that reaches `spread` degrees to each side of `direction`. It keeps its last `frames`."""

    rays: int
    spread: float
    frames: int = 3
    direction: float = 0

    @property
    def bearings(self) -> list[float]:
        """In degrees to the right, in Unity's order: the middle ray, and then pairs from the inside out."""
        per_side = self.rays // 2
        offsets = [sign * pair * self.spread / per_side for pair in range(1, per_side + 1) for sign in (1, -1)]
        return [self.direction + offset for offset in (0, *offsets)]


UNITY_SENSORS = {"front": Sensor(rays=11, spread=60), "back": Sensor(rays=3, spread=45, direction=180)}


@dataclass(frozen=True)
class RayLayout:
    """A ray is a flag for each of `tags`, one for "nothing", and its distance. Other things set no flag."""

    sensors: tuple[Sensor, ...] = tuple(UNITY_SENSORS.values())
    tags: tuple[str, ...] = RAY_TAGS[:-1]

    @property
    def floats_per_ray(self) -> int:
        return len(self.tags) + 2

    @property
    def sensor_sizes(self) -> tuple[int, ...]:
        return tuple(sensor.frames * sensor.rays * self.floats_per_ray for sensor in self.sensors)

    @property
    def size(self) -> int:
        return sum(self.sensor_sizes)

    @functools.cached_property
    def bearings(self) -> np.ndarray:
        """Of each ray, in radians to the right."""
        return np.radians([bearing for sensor in self.sensors for bearing in sensor.bearings])

    @functools.cached_property
    def slots(self) -> np.ndarray:
        """By frame, oldest first, and by ray: its row in `obs.reshape(-1, floats_per_ray)`.

        Each sensor is stacked on its own. One that keeps fewer frames than another has `ABSENT` in the oldest.
        """
        frames, first, columns = max(sensor.frames for sensor in self.sensors), 0, []
        for sensor in self.sensors:
            own = first + np.arange(sensor.frames * sensor.rays).reshape(sensor.frames, -1)
            columns.append(np.pad(own, ((frames - sensor.frames, 0), (0, 0)), constant_values=ABSENT))
            first += own.size
        return np.hstack(columns)

    @functools.cached_property
    def flags(self) -> np.ndarray:
        """For each of `RAY_TAGS`, which of a ray's floats it sets, or `ABSENT`."""
        flagged = (*self.tags, RAY_TAGS[-1])
        return np.array([flagged.index(tag) if tag in flagged else ABSENT for tag in RAY_TAGS])


def checked_sensors(option: SensorsOption) -> dict[str, Sensor]:
    """The sensors that the option `sensors=` describes, with the front one first."""
    given: Any = option.split("+") if isinstance(option, str) else option
    if isinstance(given, list | tuple):
        given = {one_of("sensor", name, UNITY_SENSORS): {} for name in given}
    if not isinstance(given, Mapping) or not given:
        raise ValueError(f"sensors must name one or both of 'front' and 'back', or map them to settings: {option!r}")
    for name in given:
        one_of("sensor", name, UNITY_SENSORS)
    return {name: _checked_sensor(name, given[name]) for name in UNITY_SENSORS if name in given}


def _checked_sensor(name: str, settings: Any) -> Sensor:
    if not isinstance(settings, Mapping):
        raise TypeError(f"sensors.{name} must be a dict of rays, spread and frames, not {settings!r}")
    for key in settings:
        one_of(f"setting of sensors.{name}", key, ("rays", "spread", "frames"))
    sensor = replace(UNITY_SENSORS[name], **settings)
    rays = whole_number(f"sensors.{name}.rays", sensor.rays, 1, MAX_RAYS)
    if rays % 2 == 0:
        raise ValueError(f"sensors.{name}.rays must be odd, a middle ray and as many on each side, not {rays}")
    spread = real_number(f"sensors.{name}.spread", sensor.spread, 1, 180)
    frames = whole_number(f"sensors.{name}.frames", sensor.frames, 1, MAX_FRAMES)
    return Sensor(rays, spread, frames, sensor.direction)


def sensors_option(sensors: Mapping[str, Sensor]) -> dict[str, dict[str, float]]:
    """The inverse of `checked_sensors`, as JSON values."""
    return {
        name: {key: value for key, value in asdict(sensor).items() if key != "direction"}
        for name, sensor in sensors.items()
    }
