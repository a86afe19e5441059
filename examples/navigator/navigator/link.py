"""A byte stream to the autopilot or the ground station."""

import logging
import os
import select
import socket
import termios
import tty
from typing import Optional, Union
from urllib.parse import urlsplit

log = logging.getLogger(__name__)


class SerialPort:
    """DEVICE:BAUD, with the methods of a socket that Link uses."""

    type = socket.SOCK_STREAM

    def __init__(self, address: str) -> None:
        device, _, baud = address.rpartition(":")
        self.fd = os.open(device, os.O_RDWR | os.O_NOCTTY)
        tty.setraw(self.fd)
        settings = termios.tcgetattr(self.fd)
        settings[4] = settings[5] = getattr(termios, "B" + baud)
        termios.tcsetattr(self.fd, termios.TCSANOW, settings)

    def fileno(self) -> int:
        return self.fd

    def sendall(self, data: bytes) -> None:
        while data:
            data = data[os.write(self.fd, data):]

    def recv(self, size: int) -> bytes:
        return os.read(self.fd, size)

    def close(self) -> None:
        os.close(self.fd)


class Link:
    """A udp://, tcp:// or /dev/NAME:BAUD link that reconnects by itself. Without an address it is silent."""

    def __init__(self, address: Optional[str]) -> None:
        self.url = urlsplit(address) if address else None
        self.socket: Union[socket.socket, SerialPort, None] = None
        self.sent = self.received = 0
        self.unread = b""
        self.failing = False

    def send(self, data: bytes) -> None:
        if self.url is None:
            return
        try:
            if self.socket is None and not self.url.scheme:
                self.socket = SerialPort(self.url.path)
            elif self.socket is None:
                self.socket = self._connect(self.url.scheme, self.url.hostname, self.url.port)
            self.socket.sendall(data)
            self.sent += len(data)
        except OSError as error:
            self._fail(error)

    def read(self) -> bytes:
        """Returns what has arrived, without waiting."""
        while self._receive(0):
            pass
        data, self.unread = self.unread, b""
        return data

    def wait_for(self, total: int) -> None:
        """Waits until that many bytes have arrived in all."""
        while self.received < total:
            if not self._receive(60):
                raise ConnectionError(f"got {self.received} of {total} bytes from {self.url and self.url.netloc}")

    @staticmethod
    def _connect(scheme: str, host: Optional[str], port: Optional[int]) -> socket.socket:
        if scheme == "tcp":
            connection = socket.create_connection((host, port or 0), timeout=2)
            connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            return connection
        connection = socket.socket(socket.AF_INET, socket.SOCK_DGRAM)
        connection.connect((host, port))
        return connection

    def _receive(self, timeout: float) -> bool:
        if self.socket is None or not select.select([self.socket], [], [], timeout)[0]:
            return False
        try:
            data = self.socket.recv(65536)
            if not data and self.socket.type == socket.SOCK_STREAM:
                raise ConnectionResetError("closed by the other end")
        except OSError as error:
            self._fail(error)
            return False
        self.unread += data
        self.received += len(data)
        self.failing = False
        return True

    def _fail(self, error: OSError) -> None:
        if not self.failing:
            log.warning("link to %s: %s", self.url and self.url.netloc, error)
        self.failing = True
        # A UDP socket is kept, because the other end answers to its port.
        if self.socket is not None and self.socket.type == socket.SOCK_STREAM:
            self.socket.close()
            self.socket = None
