"""Turns samples and frames into fixes. Its times are on the autopilot's clock, and it does no input or output."""

import math
from collections import deque
from dataclasses import dataclass, replace
from typing import Optional

import numpy as np

from . import matcher
from .camera import Camera, Frame
from .geo import Array, Point, wrap
from .kalman import DOWN, MIN_AIRSPEED, PLACE, TRACK, VELOCITY, Kalman
from .messages import ANCHORED, DEAD_RECKONED, PROPAGATED, Fix, Gps, Sample
from .tilemap import ZOOM, TileMap

WIDE_SEARCH = 330  # metres; one search of this radius fits into the time for a frame
LOST_AFTER = 4  # frames without a match, after which the whole map is searched, a part with each frame
MAX_BLIND = 30  # seconds
MAX_ACCURACY_3D, MAX_ACCURACY = 100, 500  # metres


@dataclass(frozen=True)
class Sighting:
    time: float
    point: Point


class Navigator:
    def __init__(self, camera: Camera, tiles: TileMap) -> None:
        self.camera, self.tiles = camera, tiles
        self.samples: deque[Sample] = deque(maxlen=60)
        self.kalman: Optional[Kalman] = None
        self.origin = Point(0, 0)  # of the filter's metres
        self.ground_altitude: Optional[float] = None
        self.heading_error = 0.0  # the compass's, as the map shows it
        self.hint: Optional[tuple[Point, float]] = None  # where to look next, and how far around it
        self.has_anchored = False

        self.frame: Optional[Frame] = None  # the newest
        self.label = DEAD_RECKONED
        self.label_expires = 0.0
        self.blind_since: Optional[float] = None
        self.misses = 0
        self.doubted: Optional[Sighting] = None  # a match that the filter refused, if the newest frame had one
        self.earlier: deque[tuple[matcher.View, Array]] = deque(maxlen=2)  # views, and the filter's place at each

    def feed(self, sample: Sample) -> None:
        if self.samples and sample.time <= self.samples[-1].time:
            return
        self.samples.append(sample)
        if self.kalman:
            self.kalman.advance(self._corrected(sample))

    def start_from(self, gps: Gps) -> None:
        """Takes the autopilot's position if we have none. That is all the trust it gets."""
        if self.kalman is None and self.samples:
            self.origin = gps.point
            self.kalman = Kalman(self.samples[-1], gps.velocity, 7 if gps.from_receiver else 50)

    def pose(self, time: float) -> Optional[Sample]:
        """Interpolates between the samples, or takes the nearest if the time is just outside them."""
        if not self.samples or not self.samples[0].time - 0.05 < time < self.samples[-1].time + 0.15:
            return None
        b = next((s for s in self.samples if s.time >= time), self.samples[-1])
        a = next((s for s in reversed(self.samples) if s.time <= time), b)
        if b.time - a.time > 0.6:
            return None
        share = (time - a.time) / (b.time - a.time) if a is not b else 0
        return self._corrected(replace(
            a, time=time, roll=a.roll + share * (b.roll - a.roll), pitch=a.pitch + share * (b.pitch - a.pitch),
            yaw=a.yaw + share * wrap(b.yaw - a.yaw), height=a.height + share * (b.height - a.height)))

    def see(self, frame: Frame, captured: float, now: float) -> Optional[Point]:
        """Takes a frame, and returns where it was taken if it anchored us."""
        before, self.frame = self.frame, frame
        pose = self.pose(captured)
        if pose and pose.airspeed > MIN_AIRSPEED and before and np.array_equal(before.grey, frame.grey):
            return None  # the camera has frozen
        if pose and pose.airspeed <= MIN_AIRSPEED and before and self.kalman and frame.matches(before):
            self.kalman.stand()  # ArduPilot starts only on a speed that is known to 1 m/s
        view = None
        if pose and not frame.blank() and (areas := self._search_areas(captured)):
            view = matcher.make_view(self.camera, frame, pose, areas[0][0])
        if pose is None or view is None:
            self.doubted = None
            self._set_label(DEAD_RECKONED, now)
            return None

        match = next(filter(None, (matcher.locate(view, self.tiles, *area) for area in areas)), None)
        anchor = match.point if self._anchor(match, pose) and match else None
        self.misses = 0 if anchor else self.misses + 1
        self._set_label(ANCHORED if anchor else PROPAGATED if self._follow(view) else DEAD_RECKONED, now)
        if self.kalman:
            self.earlier.append((view, self.kalman.predict(captured)[0][PLACE]))
        return anchor

    def blind_for(self, now: float) -> Optional[float]:
        """Returns the seconds of dead reckoning so far, or None while the camera guides us."""
        if self.blind_since is None and now > self.label_expires:
            self._set_label(DEAD_RECKONED, now)
        return None if self.blind_since is None else now - self.blind_since

    def fix(self, now: float) -> Optional[Fix]:
        blind = self.blind_for(now) or 0
        if self.kalman is None:
            return None
        x, p = self.kalman.predict(now)
        height = -x[DOWN]
        # The map's own error, and that of the attitude, do not average out.
        accuracy = math.sqrt(np.trace(p[PLACE, PLACE]) + 1 + (0.025 * height) ** 2)
        fix_type = 3 if accuracy <= MAX_ACCURACY_3D else 2
        if accuracy > MAX_ACCURACY or blind >= MAX_BLIND:
            accuracy, fix_type = 999, 1
        return Fix(point=self.origin.moved(x[PLACE]), altitude=(self.ground_altitude or 0) + height, height=height,
                   velocity=x[VELOCITY], accuracy=accuracy,
                   vertical_accuracy=999 if self.ground_altitude is None else 2,
                   speed_accuracy=math.sqrt(np.trace(p[TRACK, TRACK]) / 2), type=fix_type, label=self.label,
                   frame=self.frame.number if self.frame else None)

    def _corrected(self, sample: Sample) -> Sample:
        return replace(sample, yaw=sample.yaw + self.heading_error)

    def _set_label(self, label: str, now: float) -> None:
        self.label, self.label_expires = label, now + 1.6 * self.camera.period
        if label != DEAD_RECKONED:
            self.blind_since = None
        elif self.blind_since is None:
            self.blind_since = now

    def _search_areas(self, time: float) -> list[tuple[Point, float]]:
        """Returns where to look for a frame: around the estimate, and failing that in one wider area."""
        near: list[tuple[Point, float]] = []
        wide = []
        if self.kalman:
            x, p = self.kalman.predict(time)
            here = self.origin.moved(x[PLACE])
            near = [(here, min(12 + 3 * math.sqrt(np.trace(p[PLACE, PLACE])), WIDE_SEARCH))]
            wide = [here]
        if self.doubted:
            return near + [(self.doubted.point, 40)]
        if self.hint and (self.misses % 2 == 0 or not wide and self.misses < LOST_AFTER):
            return near + [(self.hint[0], min(max(self.hint[1], 40), WIDE_SEARCH))]
        # A lost navigator gives every other frame to the rest of the map, nearest first.
        if not wide or self.misses >= LOST_AFTER and self.misses % 2:
            wide = self.tiles.areas(int(2 * WIDE_SEARCH / (wide or [Point(0, 0)])[0].pixel_size(ZOOM)[0]))
            if known := near or self.hint and [self.hint]:
                wide.sort(key=known[0][0].distance)
        turn = self.misses // 2 if near or self.hint else self.misses
        return near + [(wide[turn % len(wide)], WIDE_SEARCH)] if wide else near

    def _anchor(self, match: Optional[matcher.Match], pose: Sample) -> bool:
        """Takes a match that fits the estimate. Any other counts only once the next frame has confirmed it."""
        doubted, self.doubted = self.doubted, None
        if match is None:
            return False
        sigma = 0.6 + 0.006 * pose.height
        if self.kalman is None or not self.kalman.see_place(pose.time, self.origin.to(match.point), sigma):
            self.doubted = Sighting(pose.time, match.point)
            if doubted is None or not 0 < pose.time - doubted.time < 1.5:
                return False
            velocity = doubted.point.to(match.point) / (pose.time - doubted.time)
            if math.hypot(*velocity) > 60:
                return False
            if self.kalman is None:
                self.origin, self.kalman = match.point, Kalman(self._corrected(self.samples[-1]), None, sigma)
            self.kalman.jump(pose.time, self.origin.to(match.point), velocity, sigma)
            self.earlier.clear()
        self.heading_error += 0.1 * match.turn
        self.has_anchored, self.doubted, self.hint = True, None, None
        return True

    def _follow(self, view: matcher.View) -> bool:
        """Visual odometry, for ground that the map does not have. The view before last bridges a stray frame."""
        if self.kalman is None:
            return False
        for earlier, place in reversed(self.earlier):
            dt = view.time - earlier.time
            expected = self.kalman.predict(view.time)[0][PLACE] - place
            if 0 < dt < 1.5 and (flown := matcher.displacement(view, earlier, expected)) is not None:
                return self.kalman.see_velocity_error((flown - expected) / dt, 0.5 + 0.3 / dt)
        return False
