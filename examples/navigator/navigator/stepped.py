"""tierloop's stepped clock: time stands still until we have answered a step."""

import json
import socket
from typing import Iterator
from urllib.parse import urlsplit

from .link import Link


def steps(address: str, fc: Link, gcs: Link) -> Iterator[tuple[float, int]]:
    """Yields each step's Unix time and newest frame. Do all the work for a step before taking the next."""
    url = urlsplit(address)
    with socket.create_connection((url.hostname, url.port or 0)) as clock:
        for line in clock.makefile():
            step = json.loads(line)
            fc.wait_for(step["fc_bytes"])
            gcs.wait_for(step["gcs_bytes"])
            yield step["time_us"] / 1e6, step["frame"]
            clock.sendall(json.dumps({"fc_bytes": fc.sent, "gcs_bytes": gcs.sent}).encode() + b"\n")
