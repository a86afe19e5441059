"""Makes map tiles from anchored frames, and sends them to the satellite service."""

import base64
import json
import logging
import urllib.parse
import urllib.request
from concurrent.futures import Future, ThreadPoolExecutor
from http.client import HTTPException
from typing import Any, Mapping, Optional

import cv2
import numpy as np

from .camera import Camera, Frame
from .geo import TILE, Point
from .messages import ANCHORED, Sample
from .recorder import timestamp
from .timing import Every

log = logging.getLogger(__name__)

ZOOM = 20
MAX_WAITING = 100  # tiles; as many as the service takes at once


class Publisher:
    def __init__(self, camera: Camera, env: Mapping[str, str]) -> None:
        prefix = "SATELLITE_PROVIDER_"
        self.camera = camera
        self.settings = {name.removeprefix(prefix): value for name, value in env.items() if name.startswith(prefix)}
        self.made: set[tuple[int, int]] = set()
        self.waiting: list[dict[str, object]] = []
        self.attempts = Every(1)
        self.thread = ThreadPoolExecutor(1)  # so that a slow service delays no fix
        self.upload: Optional[Future[int]] = None

    def offer(self, frame: Frame, pose: Sample, aircraft: Point, accuracy: float, captured: float) -> None:
        """Makes the tile in the middle of a frame, if it is new and all of it is in view."""
        offset = self.camera.centre(pose)
        if "URL" not in self.settings or offset is None or len(self.waiting) >= MAX_WAITING:
            return
        pixel_size, below = aircraft.pixel_size(ZOOM), aircraft.pixel(ZOOM)
        x, y = (int(v) for v in (below + offset / pixel_size) // TILE)
        if (x, y) in self.made:
            return
        corner = np.array([x, y]) * TILE
        picture, seen = self.camera.rectify(self.camera.colour(frame), pose, pixel_size, below - corner, TILE)
        if not seen.all():
            return
        self.made.add((x, y))
        centre = Point.at_pixel(corner + (TILE - 1) / 2, ZOOM)
        self.waiting.append({
            "latitude": centre.lat, "longitude": centre.lon, "tile_zoom": ZOOM, "tile_size_m": TILE * pixel_size[0],
            "capture_utc": timestamp(captured),
            "quality": {"source_label": ANCHORED, "horizontal_accuracy_m": accuracy},
            "jpeg_base64": base64.b64encode(cv2.imencode(".jpg", picture)[1].tobytes()).decode()})

    def poll(self, now: float) -> None:
        if self.upload and self.upload.done():
            self.wait()
        if self.upload is None and self.waiting and self.attempts.due(now):
            self.upload = self.thread.submit(self._send, list(self.waiting))

    def wait(self) -> None:
        """Waits for the upload that is under way."""
        if self.upload:
            del self.waiting[:self.upload.result()]
            self.upload = None

    def close(self) -> None:
        self.wait()
        if self.waiting:
            self._send(self.waiting)

    def _send(self, tiles: list[dict[str, object]]) -> int:
        """Returns how many tiles the service took."""
        try:
            self._post(self.settings["URL"] + "/tiles", json.dumps({"items": tiles}),
                       {"Content-Type": "application/json", **self._credentials()})
        except (OSError, HTTPException, ValueError, KeyError) as error:
            log.warning("publishing %d tiles: %s", len(tiles), error)
            return 0
        return len(tiles)

    def _credentials(self) -> dict[str, str]:
        s = self.settings
        if s.get("AUTH") == "api_key":
            if s.get("API_KEY_HEADER"):
                return {s["API_KEY_HEADER"]: s["API_KEY"]}
            return {"Authorization": "Bearer " + s["API_KEY"]}
        if s.get("AUTH") == "oauth2_client_credentials":
            form = urllib.parse.urlencode({
                "grant_type": "client_credentials", "client_id": s["CLIENT_ID"], "client_secret": s["CLIENT_SECRET"],
                "scope": s.get("SCOPES", "").replace(",", " ")})
            token = self._post(s.get("TOKEN_URL") or s["URL"] + "/oauth/token", form, {})["access_token"]
            return {"Authorization": "Bearer " + token}
        return {}

    @staticmethod
    def _post(url: str, body: str, headers: dict[str, str]) -> Any:
        with urllib.request.urlopen(urllib.request.Request(url, body.encode(), headers), timeout=4) as response:
            return json.load(response)
