"""Schedules, and the offset between two clocks."""

from collections import deque


class Every:
    """Says when something periodic is due. Lateness does not add up, and a stall causes no burst."""

    def __init__(self, period: float) -> None:
        self.period = period
        self.next = 0.0

    def due(self, now: float) -> bool:
        if now < self.next - 1e-4:
            return False
        self.next = (self.next if now - self.next < self.period / 2 else now) + self.period
        return True


class RemoteClock:
    """Follows another clock by the least delayed of its recent timestamps."""

    def __init__(self) -> None:
        self.offsets: deque[float] = deque(maxlen=100)

    def observe(self, remote: float, now: float) -> None:
        self.offsets.append(now - remote)

    def at(self, now: float) -> float:
        return now - min(self.offsets, default=0.0)
