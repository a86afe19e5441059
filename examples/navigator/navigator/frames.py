"""Where frames come from: FRAME_DIR, or the RTSP stream at CAMERA_URL."""

import os
import re
import select
import socket
import time
from pathlib import Path
from urllib.parse import urlsplit

import cv2
import numpy as np

from .timing import Every


class Folder:
    def __init__(self, path: Path) -> None:
        self.path = path

    def newest(self) -> int:
        names = os.listdir(self.path) if self.path.is_dir() else []
        return max((int(name[:-4]) for name in names if name.endswith(".jpg") and name[:-4].isdecimal()), default=-1)

    def read(self, number: int) -> bytes:
        return (self.path / f"{number:08d}.jpg").read_bytes()


class Stream:
    """RTP/JPEG over TCP. cv2.VideoCapture reads it too, but hides the RTP timestamp, which is the capture time."""

    def __init__(self, url: str) -> None:
        self.url, self.session, self.requests = url, "", 0
        self.socket = socket.create_connection((urlsplit(url).hostname, urlsplit(url).port or 554))
        self.input = bytearray()
        self.keepalive = Every(20)
        self.number, self.jpeg, self.partial, self.ticks = -1, b"", bytearray(), 0
        self._request("SETUP", "/trackID=0", "Transport: RTP/AVP/TCP;unicast;interleaved=0-1\r\n")

    def newest(self) -> int:
        while select.select([self.socket], [], [], 0)[0] and (data := self.socket.recv(1 << 20)):
            self.input += data
        while self._take():
            pass
        if self.session and self.keepalive.due(time.monotonic()):
            self._request("OPTIONS")
        return self.number

    def read(self, number: int) -> bytes:
        return self.jpeg

    def _request(self, method: str, track: str = "", headers: str = "") -> None:
        self.requests += 1
        text = f"{method} {self.url}{track} RTSP/1.0\r\nCSeq: {self.requests}\r\n{self.session}{headers}\r\n"
        self.socket.sendall(text.encode())

    def _take(self) -> bool:
        """Handles the packet or the answer at the start of the input, if it is whole."""
        if self.input.startswith(b"$"):
            end = 4 + int.from_bytes(self.input[2:4], "big")
            if len(self.input) < end:
                return False
            if self.input[1] == 0:
                self._add(bytes(self.input[4:end]))
        else:
            if (end := self.input.find(b"\r\n\r\n") + 4) < 4:
                return False
            if not self.session and (session := re.search(rb"Session: [^;\r]+", self.input[:end])):
                self.session = session[0].decode() + "\r\n"
                self._request("PLAY")
        del self.input[:end]
        return True

    def _add(self, packet: bytes) -> None:
        if packet[13:16] == bytes(3):  # a frame's first packet: its size, and two tables of quantisation
            self.ticks += (int.from_bytes(packet[4:8], "big") - self.ticks) % 2**32
            stamp = b"time_boot_us=%d" % (self.ticks * 100 // 9)
            # RTP leaves the header out. OpenCV writes the same one, but for those tables.
            usual = cv2.imencode(".jpg", np.zeros((8, 8, 3), np.uint8))[1].tobytes()
            size = (8 * packet[19]).to_bytes(2, "big") + (8 * packet[18]).to_bytes(2, "big")
            frame, scan = usual.index(b"\xff\xc0"), usual.index(b"\xff\xda")
            self.partial = bytearray(b"\xff\xd8\xff\xfe\x00%c%b" % (2 + len(stamp), stamp))
            self.partial += b"\xff\xdb\x00\x84\x00" + packet[24:88] + b"\x01" + packet[88:152]
            self.partial += usual[frame:frame + 5] + size + usual[frame + 9:scan + 14] + packet[152:]
        elif self.partial:
            self.partial += packet[20:]
        if packet[1] & 0x80 and self.partial:  # its last
            self.number, self.jpeg, self.partial = self.number + 1, bytes(self.partial), bytearray()
