"""The ground station: positions and texts out, the operator's texts in."""

import math
from typing import Optional

from . import mavlink
from .autopilot import Autopilot
from .messages import Fix
from .timing import Every

WARNING = 4  # a text's severity


class Station:
    def __init__(self, channel: mavlink.Channel, autopilot: Autopilot) -> None:
        self.channel, self.autopilot = channel, autopilot
        self.heartbeats = Every(1)
        self.repeats: dict[str, Every] = {}

    def poll(self, now: float) -> list[str]:
        """Returns the operator's new texts, which may have come by either link."""
        if self.heartbeats.due(now):
            self.channel.heartbeat()
        texts, self.autopilot.texts = self.autopilot.texts, []
        return texts + [mavlink.text(m.fields[1]) for m in self.channel.receive() if m.kind == mavlink.STATUSTEXT]

    def say(self, text: str) -> None:
        if self.channel.link.url:
            self.channel.send(mavlink.STATUSTEXT, WARNING, text.encode())
        else:
            self.autopilot.say(text)

    def repeat(self, text: str, holds: bool, period: float, now: float) -> bool:
        """Says a text as soon as it holds, and again each period while it does. Returns whether it is news."""
        if not holds:
            self.repeats.pop(text, None)
            return False
        news = text not in self.repeats
        if self.repeats.setdefault(text, Every(period)).due(now):
            self.say(text)
        return news

    def show(self, fix: Fix, boot_time: float, heading: Optional[float]) -> None:
        self.channel.send(
            mavlink.GLOBAL_POSITION_INT, round(boot_time * 1000) % 2 ** 32,
            round(fix.point.lat * 1e7), round(fix.point.lon * 1e7), round(fix.altitude * 1000),
            round(fix.height * 1000), *(round(min(max(v, -300), 300) * 100) for v in fix.velocity),
            65535 if heading is None else round(math.degrees(heading) * 100) % 36000)
