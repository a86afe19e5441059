"""Positions on WGS84, web-Mercator pixels, and rotations."""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]

TILE = 256  # pixels on a side
EQUATOR_RADIUS = 6378137.0
ECCENTRICITY_SQUARED = 6.69437999014e-3


class Point(NamedTuple):
    """Degrees north and east. Its arithmetic is flat, which is enough for some tens of kilometres."""

    lat: float
    lon: float

    def metres_per_degree(self) -> Array:
        lat = math.radians(self.lat)
        w = 1 - ECCENTRICITY_SQUARED * math.sin(lat) ** 2
        radii = [(1 - ECCENTRICITY_SQUARED) / w ** 1.5, math.cos(lat) / math.sqrt(w)]
        return np.array(radii) * math.radians(EQUATOR_RADIUS)

    def moved(self, north_east: Array) -> "Point":
        lat, lon = north_east / self.metres_per_degree()
        return Point(float(self.lat + lat), float((self.lon + lon + 180) % 360 - 180))

    def to(self, other: "Point") -> Array:
        """Returns the metres north and east from here to other."""
        metres: Array = self.metres_per_degree() * [other.lat - self.lat, (other.lon - self.lon + 180) % 360 - 180]
        return metres

    def distance(self, other: "Point") -> float:
        return math.hypot(*self.to(other))

    def pixel(self, zoom: int) -> Array:
        """Returns x and y in the world's picture, whose pixel centres are at whole numbers."""
        y = math.asinh(math.tan(math.radians(self.lat))) / (2 * math.pi)
        pixel: Array = np.array([0.5 + self.lon / 360, 0.5 - y]) * (TILE << zoom) - 0.5
        return pixel

    @staticmethod
    def at_pixel(pixel: Array, zoom: int) -> "Point":
        x, y = (pixel + 0.5) / (TILE << zoom)
        return Point(math.degrees(math.atan(math.sinh(math.pi * (1 - 2 * y)))), float(x % 1 * 360 - 180))

    def pixel_size(self, zoom: int) -> Array:
        """Returns a pixel's width and height on the ground here, in metres."""
        north, east = self.metres_per_degree() * 360 / (TILE << zoom)
        return np.array([east, north * math.cos(math.radians(self.lat))])


def rotation(roll: float, pitch: float, yaw: float) -> Array:
    """Returns the matrix from forward-right-down to north-east-down. Angles are radians."""
    (sr, sp, sy), (cr, cp, cy) = np.sin([roll, pitch, yaw]), np.cos([roll, pitch, yaw])
    return np.array([[cp * cy, sr * sp * cy - cr * sy, cr * sp * cy + sr * sy],
                     [cp * sy, sr * sp * sy + cr * cy, cr * sp * sy - sr * cy],
                     [-sp, sr * cp, cr * cp]])


def wrap(angle: float) -> float:
    return (angle + math.pi) % (2 * math.pi) - math.pi
