"""ArduPilot: its telemetry in, GPS_INPUT out."""

import math
from typing import Any, Optional

import numpy as np

from . import mavlink
from .autopilot import Autopilot
from .geo import Point
from .messages import SATELLITES, Fix, Gps, Sample, gps_time
from .timing import Every

GPS_TYPE_MAV = 14
WARNING = 4  # a text's severity


class ArduPilot(Autopilot):
    stamps_frames = True

    def __init__(self, channel: mavlink.Channel) -> None:
        super().__init__()
        self.channel = channel
        self.heartbeats, self.requests = Every(1), Every(0.3)
        self.params: dict[str, float] = {}
        self.asked = 0  # times that we have asked a live autopilot for GPS2_TYPE
        self.claimed = 0.0  # the accuracy of the last fix
        self.taking_over = False
        self.has_receiver_fix = False
        self.height: Optional[float] = None
        self.airspeed = 0.0
        self.force = np.array([0, 0, -9.81])

    def poll(self, now: float) -> list[Sample]:
        samples = []
        attitude: Optional[tuple[Any, ...]] = None
        for kind, sender, fields in self.channel.receive():
            if sender != mavlink.AUTOPILOT:
                if kind == mavlink.STATUSTEXT:
                    self.texts.append(mavlink.text(fields[1]))
            elif kind == mavlink.ATTITUDE:
                samples += self._sample(attitude)
                attitude = fields
                self.clock.observe(fields[0] / 1000, now)
            else:
                self._note(kind, fields)
        # An attitude waits for the end of its burst, to be paired with the height and airspeed that follow it.
        samples += self._sample(attitude)

        if self.heartbeats.due(now):
            self.channel.heartbeat()
        if self.requests.due(now):
            self._request()
        return samples

    def send(self, fix: Fix, now: float) -> None:
        if "GPS2_TYPE" not in self.params and self.asked < 3:
            return  # we do not know yet which receiver we are
        week, week_ms = gps_time(now)
        # The estimator refuses a jump that claims to be exact, so after a blackout our claim narrows only slowly.
        accuracy = max(fix.accuracy, 0.96 * self.claimed)
        self.claimed = accuracy if fix.type == 3 else max(self.claimed, 50)
        # It levels its attitude by our velocity, and we rectify by that attitude. Trust would make the two swing.
        speed_accuracy = max(fix.speed_accuracy, 0.9)
        dilution = min(max(fix.accuracy / 5, 0.8), 99)
        self.channel.send(
            mavlink.GPS_INPUT, round(now * 1e6), week_ms, round(fix.point.lat * 1e7), round(fix.point.lon * 1e7),
            fix.altitude, dilution, dilution, *fix.velocity, speed_accuracy, accuracy, fix.vertical_accuracy,
            0, week, int(self._second_receiver()), fix.type, SATELLITES)

    def say(self, text: str) -> None:
        self.channel.send(mavlink.STATUSTEXT, WARNING, text.encode())

    def take_over(self) -> None:
        self.taking_over = True

    def _second_receiver(self) -> bool:
        return self.params.get("GPS2_TYPE") == GPS_TYPE_MAV

    def _request(self) -> None:
        """Repeats what the autopilot has not answered yet."""
        if "GPS2_TYPE" not in self.params and self.asked < 30:
            self.channel.send(mavlink.PARAM_REQUEST_READ, -1, *mavlink.AUTOPILOT, b"GPS2_TYPE")
            self.asked += self.height is not None
        if self.taking_over and self._second_receiver() and self.params.get("GPS_PRIMARY") != 1:
            int8 = 2
            self.channel.send(mavlink.PARAM_SET, 1, *mavlink.AUTOPILOT, b"GPS_PRIMARY", int8)

    def _sample(self, attitude: Optional[tuple[Any, ...]]) -> list[Sample]:
        if attitude is None or self.height is None or not math.isfinite(sum(attitude) + self.airspeed):
            return []
        boot_ms, roll, pitch, yaw = attitude
        return [Sample(boot_ms / 1000, roll, pitch, yaw, self.height, self.airspeed, self.force)]

    def _note(self, kind: mavlink.Kind, fields: tuple[Any, ...]) -> None:
        if kind == mavlink.SCALED_IMU2:
            self.force = np.array(fields[1:]) * 9.80665e-3
        elif kind == mavlink.VFR_HUD:
            self.airspeed = fields[0]
        elif kind == mavlink.PARAM_VALUE:
            self.params[mavlink.text(fields[3])] = fields[0]
        elif kind == mavlink.GPS_RAW_INT:
            _, lat, lon, _, _, _, speed, course, fix_type, _ = fields
            had_fix, self.has_receiver_fix = self.has_receiver_fix, fix_type >= 3
            if self.has_receiver_fix:
                course = math.radians(course / 100)
                velocity = np.array([math.cos(course), math.sin(course)]) * (speed / 100 if speed < 65535 else 0)
                self.gps = Gps(Point(lat / 1e7, lon / 1e7), velocity, from_receiver=True)
            elif had_fix:
                self.gps = None
                self.take_over()
        elif kind == mavlink.GLOBAL_POSITION_INT:
            _, lat, lon, altitude, height, north, east, _, _ = fields
            self.height = height / 1000
            if altitude:
                self.ground_altitude = (altitude - height) / 1000
            if not self.has_receiver_fix:
                # Until it has had a fix, ArduPilot's position drifts about near 0, 0.
                known = max(abs(lat), abs(lon)) > 1e7
                self.gps = Gps(Point(lat / 1e7, lon / 1e7), np.array([north, east]) / 100, False) if known else None
