"""Mistakes that teams make, for showing that the tests catch them. NAV_MISTAKES names them, with commas between."""

from dataclasses import replace
from typing import Optional

import numpy as np

from .camera import Camera, Frame
from .geo import Point
from .messages import Fix, Gps, Sample
from .navigator import Navigator
from .tilemap import TileMap

KNOWN = ("roll-sign", "velocity-swapped", "altitude-feet", "follow-spoof", "bias", "count-samples", "need-gps",
         "small-bias", "latency")  # these two pass, and are for "tierloop regress" to find


class Mistaken(Navigator):
    def __init__(self, camera: Camera, tiles: TileMap, names: str) -> None:
        super().__init__(camera, tiles)
        self.mistakes = {name.strip() for name in names.split(",")}
        if unknown := sorted(self.mistakes.difference(KNOWN)):
            raise SystemExit(f"NAV_MISTAKES has {unknown[0]!r}: want any of {', '.join(KNOWN)}")
        self.gps: Optional[tuple[Gps, float]] = None

    def feed(self, sample: Sample) -> None:
        if "count-samples" in self.mistakes and self.samples:  # and so takes none to be lost
            sample = replace(sample, time=self.samples[-1].time + 0.1)
        super().feed(replace(sample, roll=-sample.roll) if "roll-sign" in self.mistakes else sample)

    def start_from(self, gps: Gps) -> None:
        super().start_from(gps)
        if gps.from_receiver and self.samples:
            self.gps = gps, self.samples[-1].time

    def see(self, frame: Frame, captured: float, now: float) -> Optional[Point]:
        return None if "need-gps" in self.mistakes and self.kalman is None else super().see(frame, captured, now)

    def fix(self, now: float) -> Optional[Fix]:
        fix = super().fix(now - 0.1 if "latency" in self.mistakes else now)
        if fix is None:
            return None
        if "velocity-swapped" in self.mistakes:
            fix = replace(fix, velocity=fix.velocity[[1, 0, 2]])
        if "altitude-feet" in self.mistakes:
            fix = replace(fix, altitude=fix.altitude / 0.3048)
        if "bias" in self.mistakes or "small-bias" in self.mistakes:
            fix = replace(fix, point=fix.point.moved(np.array([80 if "bias" in self.mistakes else 5, 0])))
        if "follow-spoof" in self.mistakes and self.gps and now - self.gps[1] < 0.5:
            if fix.point.distance(self.gps[0].point) > 15:  # so that the echo of its own fixes does not hold it back
                fix = replace(fix, point=self.gps[0].point)
        return fix
