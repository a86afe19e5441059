"""What passes between the navigator and an autopilot of either kind. Units are SI."""

from dataclasses import dataclass
from typing import Optional

from .geo import Array, Point

ANCHORED, PROPAGATED, DEAD_RECKONED = "satellite_anchored", "visual_propagated", "dead_reckoned"
SATELLITES = 12  # autopilots want six or more


@dataclass(frozen=True)
class Sample:
    """The aircraft's sensors at one time of the autopilot's clock."""

    time: float
    roll: float
    pitch: float
    yaw: float
    height: float  # above the ground
    airspeed: float  # 0 without a pitot tube
    force: Array  # the accelerometer: forward, right, down


@dataclass(frozen=True)
class Gps:
    """Where the autopilot believes that it is."""

    point: Point
    velocity: Array  # north, east
    from_receiver: bool  # else it is the autopilot's own dead reckoning


@dataclass(frozen=True)
class Fix:
    """The navigator's answer."""

    point: Point
    altitude: float  # above sea level
    height: float
    velocity: Array  # north, east, down
    accuracy: float  # root mean square, horizontal
    vertical_accuracy: float
    speed_accuracy: float
    type: int  # 1 none, 2 2D, 3 3D
    label: str
    frame: Optional[int]  # the newest that it has seen


def gps_time(unix: float) -> tuple[int, int]:
    """Returns the GPS week, and the milliseconds into it."""
    epoch, leap_seconds = 315964800, 18
    return divmod(round((unix - epoch + leap_seconds) * 1000), 7 * 86400_000)
