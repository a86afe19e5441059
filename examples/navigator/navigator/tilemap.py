"""The tile cache, prepared for matching."""

import csv
import hashlib
import logging
from datetime import date
from pathlib import Path

import cv2
import numpy as np

from . import features
from .geo import TILE, Array, Point

log = logging.getLogger(__name__)

ZOOM = 17  # of matching: 0.8 m a pixel at 50 degrees north

Key = tuple[int, int]


class Layer:
    """A picture of the world of which only some square blocks exist."""

    def __init__(self, side: int, channels: int) -> None:
        self.side, self.channels = side, channels
        self.blocks: dict[Key, Array] = {}

    def window(self, left: int, top: int, size: int) -> Array:
        side, out = self.side, np.zeros((size, size, self.channels), np.float32)
        for row in range(top // side, (top + size - 1) // side + 1):
            for column in range(left // side, (left + size - 1) // side + 1):
                if (block := self.blocks.get((column % (1 << ZOOM), row))) is not None:
                    x, y = column * side - left, row * side - top
                    part = block[max(-y, 0):size - y, max(-x, 0):size - x]
                    out[max(y, 0):y + side, max(x, 0):x + side] = part
        return out


class TileMap:
    """Features of the ground at ZOOM (fine) and at half that resolution (coarse)."""

    def __init__(self) -> None:
        self.fine, self.coarse = Layer(TILE, 3), Layer(TILE // 2, 3)
        self.dates: dict[Key, date] = {}  # of the oldest tile in each block

    def load(self, folder: Path) -> None:
        pictures = Layer(TILE, 2)  # grey, and whether there is any
        with (folder / "manifest.csv").open(newline="", encoding="utf-8-sig") as manifest:
            for row in sorted(csv.DictReader(manifest), key=lambda row: int(row["zoom_level"])):
                try:
                    self._paste(pictures, folder, row)
                except (OSError, ValueError, cv2.error) as error:
                    log.warning("leaving out %s: %s", row["jpeg_path"], error)

        margin = 2 * features.MARGIN
        for column, line in pictures.blocks:
            around = pictures.window(column * TILE - margin, line * TILE - margin, TILE + 2 * margin)
            grey, seen = around[..., 0], around[..., 1] > 0
            for layer, picture, cut in ((self.fine, (grey, seen), margin),
                                        (self.coarse, features.halve(grey, seen), margin // 2)):
                layer.blocks[column, line] = features.describe(*picture)[cut:-cut, cut:-cut].astype(np.float16)

    def drop_older_than(self, oldest: date) -> int:
        """Forgets stale ground, and returns the number of its blocks."""
        stale = [key for key, captured in self.dates.items() if captured < oldest]
        for key in stale:
            del self.dates[key], self.fine.blocks[key], self.coarse.blocks[key]
        return len(stale)

    def areas(self, side: int) -> list[Point]:
        """Returns the middles of squares, side pixels wide, that together cover the map."""
        squares = {((x + dx) * TILE // side, (y + dy) * TILE // side) for x, y in self.dates
                   for dx in (0, 1) for dy in (0, 1)}
        return [Point.at_pixel((np.array(square) + 0.5) * side, ZOOM) for square in sorted(squares)]

    def _paste(self, pictures: Layer, folder: Path, row: dict[str, str]) -> None:
        finer = int(row["zoom_level"]) - ZOOM
        if not 0 <= finer <= 5:
            return
        captured = date.fromisoformat(row["capture_date"][:10])
        jpeg = (folder / row["jpeg_path"]).read_bytes()
        if row.get("content_hash") and row["content_hash"] != hashlib.sha256(jpeg).hexdigest():
            raise ValueError("it does not have the manifest's hash")
        side = TILE >> finer
        grey = cv2.imdecode(np.frombuffer(jpeg, np.uint8), cv2.IMREAD_GRAYSCALE)
        grey = cv2.resize(grey, (side, side), interpolation=cv2.INTER_AREA)
        (column, x), (line, y) = divmod(int(row["tile_x"]) * side, TILE), divmod(int(row["tile_y"]) * side, TILE)
        block = pictures.blocks.setdefault((column, line), np.zeros((TILE, TILE, 2), np.uint8))
        block[y:y + side, x:x + side, 0], block[y:y + side, x:x + side, 1] = grey, 1
        self.dates[column, line] = min(captured, self.dates.get((column, line), captured))
