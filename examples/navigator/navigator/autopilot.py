"""What the navigator needs of an autopilot."""

from abc import ABC, abstractmethod
from typing import Optional

from .messages import Fix, Gps, Sample
from .timing import RemoteClock


class Autopilot(ABC):
    stamps_frames = False  # whether the capture time inside a frame is on a clock that the telemetry shows

    def __init__(self) -> None:
        self.clock = RemoteClock()
        self.gps: Optional[Gps] = None
        self.ground_altitude: Optional[float] = None  # above sea level
        self.texts: list[str] = []  # from the ground station, for the caller to take

    @abstractmethod
    def poll(self, now: float) -> list[Sample]:
        """Reads the link, and returns the new samples."""

    @abstractmethod
    def send(self, fix: Fix, now: float) -> None:
        """Gives the autopilot a fix."""

    def say(self, text: str) -> None:
        """Sends a text to the ground station, if the autopilot can pass it on."""

    def take_over(self) -> None:
        """Makes the autopilot fly on our fixes, if it has a receiver of its own."""
