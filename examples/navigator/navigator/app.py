"""Joins the navigator to the camera, the links and the recorder. Its times are Unix times."""

import logging
import math
import re
from datetime import datetime, timedelta, timezone
from typing import Callable, Optional

from .autopilot import Autopilot
from .camera import BadFrame, Frame
from .geo import Point
from .messages import ANCHORED, DEAD_RECKONED, PROPAGATED, Fix, Gps
from .navigator import WIDE_SEARCH, Navigator
from .publisher import Publisher
from .recorder import ESTIMATE, Recorder
from .station import Station
from .timing import Every

log = logging.getLogger(__name__)

MAX_TILE_AGE = timedelta(days=365)
RELOC = re.compile(r"RELOC:\s*(-?\d+\.?\d*),\s*(-?\d+\.?\d*),\s*(\d+\.?\d*)")


class App:
    def __init__(self, navigator: Navigator, autopilot: Autopilot, station: Station, recorder: Recorder,
                 publisher: Publisher, jpeg_of: Callable[[int], bytes]) -> None:
        self.navigator, self.autopilot, self.station = navigator, autopilot, station
        self.recorder, self.publisher, self.jpeg_of = recorder, publisher, jpeg_of
        self.fixes, self.positions = Every(0.2), Every(0.6)
        self.started = False
        self.last_sent: Optional[Point] = None  # before this start
        self.newest = -1  # frame number
        self.pending: Optional[tuple[Frame, float, float]] = None  # with its capture time and when it appeared
        self.disagreeing_since: Optional[float] = None

    def tick(self, clock: Callable[[], float], newest_frame: int) -> None:
        """Does all that is due. The clock is read again after a frame, whose matching takes time."""
        now = clock()
        if not self.started:
            self._start(now, newest_frame)
        for sample in self.autopilot.poll(now):
            self.navigator.feed(sample)
        if self.autopilot.gps and not self._is_echo(self.autopilot.gps):
            self.navigator.start_from(self.autopilot.gps)
        # A spoofer can move the altitude too.
        if self.autopilot.ground_altitude is not None and self.disagreeing_since is None and (
                self.navigator.ground_altitude is None or self.autopilot.gps is None):
            self.navigator.ground_altitude = self.autopilot.ground_altitude
        for text in self.station.poll(now):
            self._obey(text, now)
        if newest_frame > self.newest:
            self._read_frame(newest_frame, now)
        self._match_frame(now)
        self._report(clock())
        self.publisher.poll(now)

    def _start(self, now: float, newest_frame: int) -> None:
        self.started, self.newest = True, newest_frame  # we have no attitude for the frames that are already there
        self.recorder.write(now, "flight_header", map_blocks=len(self.navigator.tiles.dates))
        today = datetime.fromtimestamp(now, timezone.utc).date()
        if stale := self.navigator.tiles.drop_older_than(today - MAX_TILE_AGE):
            log.warning("refusing %d blocks of the map, whose tiles are over %d days old", stale, MAX_TILE_AGE.days)
            self.recorder.write(now, "tile-load-rejected", reason="stale", blocks=stale)
        if last := self.recorder.last_estimate():
            self.last_sent = Point(last["lat"], last["lon"])
            self.navigator.hint = self.last_sent, WIDE_SEARCH
            self.navigator.ground_altitude = last["ground_alt_m"]

    def _is_echo(self, gps: Gps) -> bool:
        """After a restart in flight, the autopilot goes on reporting our last fix as its receiver's."""
        return self.last_sent is not None and gps.point.distance(self.last_sent) < 10 and math.hypot(*gps.velocity) > 5

    def _obey(self, text: str, now: float) -> None:
        if command := RELOC.match(text):
            lat, lon, radius = map(float, command.groups())
            if abs(lat) > 85 or abs(lon) > 180:
                self.station.say("RELOC_REFUSED: no such place")
                return
            self.navigator.hint = Point(lat, lon), radius
            self.recorder.write(now, "c8.gcs.operator_command", text=text)
            self.recorder.write(now, "anchor_search_region", lat=lat, lon=lon, radius_m=radius)
            self.station.say("RELOC_ACK")

    def _read_frame(self, number: int, now: float) -> None:
        self.newest = number
        try:
            frame = self.navigator.camera.read(number, self.jpeg_of(number))
        except (OSError, BadFrame) as error:
            log.warning("refusing frame %d: %s", number, error)
            self.recorder.write(now, "frame_rejected", frame_id=number, reason=str(error))
            return
        captured = frame.captured if self.autopilot.stamps_frames else None
        self.pending = frame, self.autopilot.clock.at(now) if captured is None else captured, now

    def _match_frame(self, now: float) -> None:
        if self.pending is None:
            return
        frame, captured, appeared = self.pending
        samples = self.navigator.samples
        if samples and samples[-1].time < captured and now - appeared < 0.12 and not frame.blank():
            return  # the attitude that follows the frame is about to come
        self.pending = None
        boot_time = self.autopilot.clock.at(now)
        anchor = self.navigator.see(frame, captured, boot_time)
        if anchor and (pose := self.navigator.pose(captured)) and (fix := self.navigator.fix(boot_time)):
            self.publisher.offer(frame, pose, anchor, fix.accuracy, now - (boot_time - captured))

    def _report(self, now: float) -> None:
        boot_time = self.autopilot.clock.at(now)
        fix, blind = self.navigator.fix(boot_time), self.navigator.blind_for(boot_time)
        dark = self.navigator.frame is not None and self.navigator.frame.blank()
        for label in (ANCHORED, PROPAGATED, DEAD_RECKONED):
            self.station.repeat(label, label == self.navigator.label, 2, now)
        self.station.repeat("VISUAL_BLACKOUT_IMU_ONLY", blind is not None and (dark or blind > 0.5), 0.7, now)
        self.station.repeat("OPERATOR_RELOC_REQUEST", blind is not None and blind >= 1.8, 5, now)
        self.station.repeat("VISUAL_BLACKOUT_FAILSAFE", fix is not None and fix.type < 2, 2, now)
        if fix is None:
            return
        self._check_gps(fix, now)
        if self.fixes.due(now):
            self.autopilot.send(fix, now)
            self.recorder.write(
                now, ESTIMATE, frame_id=fix.frame, lat=fix.point.lat, lon=fix.point.lon, alt_m=round(fix.altitude, 2),
                ground_alt_m=self.navigator.ground_altitude, velocity=fix.velocity.round(2).tolist(),
                accuracy_m=round(fix.accuracy, 2), fix_type=fix.type, source_label=fix.label)
        if self.positions.due(now):
            pose = self.navigator.pose(boot_time)
            self.station.show(fix, boot_time, pose.yaw if pose else None)

    def _check_gps(self, fix: Fix, now: float) -> None:
        gps = self.autopilot.gps
        # Half a second of flight allows for the age of the autopilot's report.
        allowed = 3 * fix.accuracy + 5 + 0.5 * float(fix.velocity @ fix.velocity) ** 0.5
        if not (gps and gps.from_receiver and fix.point.distance(gps.point) > allowed):
            self.disagreeing_since = None
        elif self.disagreeing_since is None:
            self.disagreeing_since = now
        spoofed = self.disagreeing_since is not None and now - self.disagreeing_since >= 0.25
        if self.station.repeat("GPS_SPOOF_REJECTED", spoofed, 2, now) and gps:
            self.recorder.write(now, "spoof-rejected", distance_m=round(fix.point.distance(gps.point), 1))
        if spoofed and self.navigator.has_anchored:
            self.autopilot.take_over()
