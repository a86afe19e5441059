"""The few MAVLink 2 messages that we need, with signing."""

import hashlib
import hmac
import struct
import time
from pathlib import Path
from typing import Any, Iterator, NamedTuple, Optional

from .link import Link


class Kind(NamedTuple):
    id: int
    crc_extra: int
    layout: str  # the fields in wire order, as far as we use them


HEARTBEAT = Kind(0, 50, "<IBBBBB")
PARAM_REQUEST_READ = Kind(20, 214, "<hBB16s")
PARAM_VALUE = Kind(22, 220, "<fHH16sB")
PARAM_SET = Kind(23, 168, "<fBB16sB")
GPS_RAW_INT = Kind(24, 24, "<QiiiHHHHBB")
ATTITUDE = Kind(30, 39, "<Ifff")
GLOBAL_POSITION_INT = Kind(33, 104, "<IiiiihhhH")
VFR_HUD = Kind(74, 20, "<f")
SCALED_IMU2 = Kind(116, 76, "<Ihhh")
GPS_INPUT = Kind(232, 151, "<QIiifffffffffHHBBB")
STATUSTEXT = Kind(253, 83, "<B50s")
INCOMING = {k.id: k for k in (PARAM_VALUE, GPS_RAW_INT, ATTITUDE, GLOBAL_POSITION_INT, VFR_HUD, SCALED_IMU2,
                              STATUSTEXT)}

AUTOPILOT, OURS = (1, 1), (1, 191)  # system and component
START, HEADER, SIGNATURE, SIGNED = 0xFD, 10, 13, 1
SIGNING_EPOCH = 1420070400


class Message(NamedTuple):
    kind: Kind
    sender: tuple[int, int]
    fields: tuple[Any, ...]


def read_key(path: Path) -> bytes:
    """Reads a passkey file: 32 raw bytes, or 64 hex digits and comment lines."""
    key = path.read_bytes()
    if len(key) != 32:
        key = bytes.fromhex("".join(line for line in key.decode().splitlines() if not line.startswith("#")))
    if len(key) != 32:
        raise ValueError(f"{path} holds {len(key)} bytes, want 32")
    return key


def text(field: bytes) -> str:
    return field.split(b"\0")[0].decode(errors="replace")


def checksum(data: bytes, extra: int) -> bytes:
    crc = 0xFFFF
    for byte in data + bytes([extra]):
        byte ^= crc & 0xFF
        byte = (byte ^ byte << 4) & 0xFF
        crc = crc >> 8 ^ byte << 8 ^ byte << 3 ^ byte >> 4
    return crc.to_bytes(2, "little")


class Channel:
    """MAVLink over one link."""

    def __init__(self, link: Link, key: Optional[bytes], link_id: int) -> None:
        self.link, self.key, self.link_id = link, key, link_id
        self.sequence = 0
        self.signing_time = 0  # in units of 10 microseconds
        self.buffer = b""

    def send(self, kind: Kind, *fields: object) -> None:
        payload = struct.pack(kind.layout, *fields).rstrip(b"\0") or b"\0"
        body = bytes([len(payload), SIGNED if self.key else 0, 0, self.sequence, *OURS])
        body += kind.id.to_bytes(3, "little") + payload
        frame = bytes([START]) + body + checksum(body, kind.crc_extra)
        if self.key:
            self.signing_time = max(self.signing_time + 1, int((time.time() - SIGNING_EPOCH) * 1e5))
            frame += bytes([self.link_id]) + self.signing_time.to_bytes(6, "little")
            frame += hashlib.sha256(self.key + frame).digest()[:6]
        self.sequence = (self.sequence + 1) % 256
        self.link.send(frame)

    def heartbeat(self) -> None:
        onboard_controller, no_autopilot, active, version = 18, 8, 4, 3
        self.send(HEARTBEAT, 0, onboard_controller, no_autopilot, 0, active, version)

    def receive(self) -> Iterator[Message]:
        self.buffer += self.link.read()
        while (start := self.buffer.find(START)) >= 0:
            data = self.buffer = self.buffer[start:]
            if len(data) < HEADER:
                return
            end = HEADER + data[1]
            size = end + 2 + (SIGNATURE if data[2] & SIGNED else 0)
            if len(data) < size:
                return
            kind = INCOMING.get(int.from_bytes(data[7:HEADER], "little"))
            if kind and checksum(data[1:end], kind.crc_extra) != data[end:end + 2]:
                self.buffer = data[1:]
                continue
            self.buffer = data[size:]
            if self._authentic(data[:size]) and kind:
                fields = struct.unpack_from(kind.layout, data[HEADER:end].ljust(255, b"\0"))
                yield Message(kind, (data[5], data[6]), fields)
        self.buffer = b""

    def _authentic(self, frame: bytes) -> bool:
        """Checks a signature if there is one, and keeps our signing clock up with the sender's."""
        if not self.key or not frame[2] & SIGNED:
            return True
        if not hmac.compare_digest(hashlib.sha256(self.key + frame[:-6]).digest()[:6], frame[-6:]):
            return False
        self.signing_time = max(self.signing_time, int.from_bytes(frame[-12:-6], "little"))
        return True
