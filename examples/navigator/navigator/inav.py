"""iNav: polled telemetry in, MSP2_SENSOR_GPS out."""

import math
import struct
import time
from typing import Any, Iterator

import numpy as np

from .autopilot import Autopilot
from .geo import Point
from .link import Link
from .messages import SATELLITES, Fix, Gps, Sample, gps_time
from .timing import Every

RAW_IMU, RAW_GPS, ATTITUDE, ALTITUDE, AIR_SPEED, SENSOR_GPS = 102, 106, 108, 109, 0x2009, 0x1F03
# In the order in which we ask. The attitude is last, and completes a sample.
POLLS = {RAW_IMU: "<hhh", ALTITUDE: "<i", AIR_SPEED: "<I", RAW_GPS: "<BBiihHH", ATTITUDE: "<hhh"}


def checksum(data: bytes) -> int:
    crc = 0
    for byte in data:
        crc ^= byte
        for _ in range(8):
            crc = (crc << 1 ^ (0xD5 if crc & 0x80 else 0)) & 0xFF
    return crc


def request(command: int, payload: bytes = b"") -> bytes:
    body = struct.pack("<BHH", 0, command, len(payload)) + payload
    return b"$X<" + body + bytes([checksum(body)])


class INav(Autopilot):
    def __init__(self, link: Link) -> None:
        super().__init__()
        self.link = link
        self.polls = Every(0.05)
        self.buffer = b""
        self.latest: dict[int, tuple[Any, ...]] = {AIR_SPEED: (0,)}

    def poll(self, now: float) -> list[Sample]:
        samples = []
        for command, fields in self._replies():
            self.latest[command] = fields
            if command == ATTITUDE and len(self.latest) == len(POLLS):
                samples = [self._sample(now)]  # MSP has no timestamps, so only the newest has a known time
        if self.polls.due(now):
            self.link.send(b"".join(map(request, POLLS)))
        return samples

    def send(self, fix: Fix, now: float) -> None:
        def u16(value: float) -> int:
            return min(round(value), 65535)

        north, east, down = (round(v * 100) for v in fix.velocity)
        no_yaw = 65535
        self.link.send(request(SENSOR_GPS, struct.pack(
            "<BHIBBHHHHiiiiiiHHHBBBBB", 0, *gps_time(now), fix.type, SATELLITES,
            u16(fix.accuracy * 1000), u16(fix.vertical_accuracy * 1000),  # the firmware reads these as mm
            u16(fix.speed_accuracy * 100), u16(max(fix.accuracy * 20, 80)),
            round(fix.point.lon * 1e7), round(fix.point.lat * 1e7), round(fix.altitude * 100), north, east, down,
            round(math.degrees(math.atan2(east, north)) * 100) % 36000, no_yaw, *time.gmtime(now)[:6])))

    def _sample(self, now: float) -> Sample:
        # iNav's axes are forward, left and up, and its pitch is positive with the nose down.
        roll, pitch, yaw = np.radians(np.array(self.latest[ATTITUDE]) * [0.1, -0.1, 1])
        force = np.array(self.latest[RAW_IMU]) * [1, -1, -1] * 9.80665 / 512
        height = self.latest[ALTITUDE][0] / 100
        fix_type, _, lat, lon, altitude, speed, course = self.latest[RAW_GPS]
        self.gps = None
        if fix_type == 2:
            course = math.radians(course / 10)
            self.gps = Gps(Point(lat / 1e7, lon / 1e7), np.array([math.cos(course), math.sin(course)]) * speed / 100,
                           from_receiver=True)
            # Only once: later fixes may be our own, and rounding them again and again would add up.
            if self.ground_altitude is None:
                self.ground_altitude = altitude + 0.5 - height
        return Sample(now, roll, pitch, yaw, height, self.latest[AIR_SPEED][0] / 100, force)

    def _replies(self) -> Iterator[tuple[int, tuple[Any, ...]]]:
        self.buffer += self.link.read()
        while (start := self.buffer.find(b"$X>")) >= 0 and len(self.buffer) >= start + 8:
            data = self.buffer[start:]
            command, size = struct.unpack_from("<HH", data, 4)
            if len(data) <= 8 + size < 256:
                return
            whole = len(data) > 8 + size and checksum(data[3:8 + size]) == data[8 + size]
            self.buffer = data[9 + size if whole else 1:]
            if whole and command in POLLS and size >= struct.calcsize(POLLS[command]):
                yield command, struct.unpack_from(POLLS[command], data, 8)
