"""A Kalman filter for position, velocity and wind, in metres north, east and down."""

import math
from typing import Optional

import numpy as np

from .geo import Array, rotation, wrap
from .messages import Sample

# The state. DOWN is from the ground, and PITOT is true airspeed over the measured, less one.
NORTH, EAST, DOWN, V_NORTH, V_EAST, V_DOWN, WIND_NORTH, WIND_EAST, PITOT = range(9)
PLACE, POSITION, TRACK, VELOCITY, WIND = slice(0, 2), slice(0, 3), slice(3, 5), slice(3, 6), slice(6, 8)
UNIT = np.eye(9)

GRAVITY = np.array([0, 0, 9.80665])
MIN_AIRSPEED = 5  # a lower reading means no pitot tube, or no flight
GATE = 16  # on the squared innovation, in standard deviations


class Kalman:
    def __init__(self, sample: Sample, velocity: Optional[Array], sigma: float) -> None:
        self.sample = sample  # the newest; the state is as of its time
        self.acceleration = np.zeros(3)
        self.x = np.zeros(9)
        self.p = np.diag([sigma, sigma, 1, 20, 20, 2, 6, 6, 0.03]) ** 2
        self.x[DOWN] = -sample.height
        if velocity is not None:
            self._restart(TRACK, velocity, 0.5)
        self._feel_air(sample)

    def advance(self, sample: Sample) -> None:
        dt = sample.time - self.sample.time
        if sample.airspeed > MIN_AIRSPEED:
            acceleration = rotation(sample.roll, sample.pitch, sample.yaw) @ sample.force + GRAVITY
            self.acceleration = (self.acceleration + acceleration) / 2
        else:
            # Nothing would stop the accelerometer's errors from growing, so the velocity just turns with the nose.
            acceleration = self.acceleration = np.zeros(3)
            self.x[VELOCITY] = rotation(0, 0, wrap(sample.yaw - self.sample.yaw)) @ self.x[VELOCITY]
        self.x, self.p = self.predict(sample.time)
        self.sample, self.acceleration = sample, acceleration

        if abs(self.x[DOWN] + sample.height) > 5 + 5 * dt:
            self._restart(slice(DOWN, DOWN + 1), -sample.height, 1)
        self._correct(UNIT[[DOWN]], np.array([-sample.height - self.x[DOWN]]), 0.5)
        self._feel_air(sample)

    def predict(self, time: float) -> tuple[Array, Array]:
        """Returns the state and its covariance at another time, which may be in the past."""
        dt = time - self.sample.time
        step = self._transition(dt)
        x = step @ self.x
        held = math.copysign(min(abs(dt), 1), dt)  # a manoeuvre is not extrapolated for longer
        x[POSITION] += self.acceleration * held * (dt - held / 2)
        x[VELOCITY] += self.acceleration * held
        # Per root second. Without an airspeed or fresh samples, manoeuvres go unseen.
        shake = 0.3 if self.sample.airspeed > MIN_AIRSPEED and dt < 0.5 else 1.2
        noise = np.array([0.3, 0.3, 0.05, shake, shake, 0.4, 0.15, 0.15, 0.0005])
        return x, step @ self.p @ step.T + np.diag(noise ** 2 * abs(dt))

    def see_place(self, time: float, place: Array, sigma: float) -> bool:
        """Takes a position unless it is implausible."""
        h = self._transition(time - self.sample.time)[PLACE]
        return self._correct(h, place - self.predict(time)[0][PLACE], sigma, GATE)

    def see_velocity_error(self, error: Array, sigma: float) -> bool:
        return self._correct(UNIT[TRACK], error, sigma, GATE)

    def stand(self) -> None:
        self._restart(TRACK, 0, 0.1)

    def jump(self, time: float, place: Array, velocity: Array, sigma: float) -> None:
        """Starts again from a position that contradicts the state."""
        if self.sample.airspeed <= MIN_AIRSPEED or math.dist(velocity, self.x[TRACK]) > 6:
            self._restart(TRACK, velocity, 3)
            self._restart(WIND, self.x[WIND], 6)
        self._restart(PLACE, place + self.x[TRACK] * (self.sample.time - time), sigma)

    def _feel_air(self, sample: Sample) -> None:
        """An aeroplane meets the air at its airspeed from ahead, and not from the side. Gusts are the noise."""
        if sample.airspeed <= MIN_AIRSPEED:
            return
        axes = rotation(sample.roll, sample.pitch, sample.yaw).T[:2]
        h = np.zeros((2, 9))
        h[:, VELOCITY], h[:, WIND], h[0, PITOT] = axes, -axes[:, :2], -sample.airspeed
        self._correct(h, np.array([sample.airspeed, 0]) - h @ self.x, 2.5)

    def _correct(self, h: Array, innovation: Array, sigma: float, gate: float = math.inf) -> bool:
        weight = np.linalg.inv(h @ self.p @ h.T + sigma ** 2 * np.eye(len(h)))
        if innovation @ weight @ innovation > gate:
            return False
        gain = self.p @ h.T @ weight
        self.x = self.x + gain @ innovation
        keep = UNIT - gain @ h
        self.p = keep @ self.p @ keep.T + sigma ** 2 * gain @ gain.T
        return True

    def _restart(self, part: slice, value: object, sigma: float) -> None:
        self.x[part] = value
        self.p[part, :] = self.p[:, part] = 0
        self.p[part, part] = sigma ** 2 * UNIT[part, part]

    @staticmethod
    def _transition(dt: float) -> Array:
        step = UNIT.copy()
        step[POSITION, VELOCITY] = dt * np.eye(3)
        return step
