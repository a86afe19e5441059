"""Reads frames, and turns them into north-up pictures of the ground."""

import json
import math
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Optional

import cv2
import numpy as np

from .geo import Array, rotation
from .messages import Sample

# The camera's x, y and z in the airframe, when it looks straight down with the top of the image towards the nose.
LOOKING_DOWN = np.array([[0, -1, 0], [1, 0, 0], [0, 0, 1]])
MAX_SLANT = math.radians(62)  # ground that is further from the vertical is too foreshortened to use


class BadFrame(Exception):
    pass


@dataclass(frozen=True)
class Frame:
    number: int
    jpeg: bytes
    grey: Array
    captured: Optional[float]  # on the autopilot's clock

    def blank(self) -> bool:
        return bool(self.grey[::8, ::8].std() < 1)

    def matches(self, other: "Frame") -> bool:
        """Reports whether both show the same ground in the same place, but for noise."""
        return not self.blank() and bool(cv2.absdiff(self.grey, other.grey).mean() < 0.05 * self.grey.std())


def read_header(jpeg: bytes) -> tuple[tuple[int, int], Optional[float]]:
    """Returns a JPEG's width and height, and its capture time if it has one."""
    captured, at = None, 2
    while jpeg.startswith(b"\xff\xd8") and at + 9 <= len(jpeg) and jpeg[at] == 0xFF:
        marker, end = jpeg[at + 1], at + 2 + int.from_bytes(jpeg[at + 2:at + 4], "big")
        body = jpeg[at + 4:end]
        if marker == 0xFE and (stamp := re.match(rb"time_boot_us=(\d{1,18})", body)):
            captured = int(stamp[1]) / 1e6
        if marker in (0xC0, 0xC1, 0xC2):
            return (int.from_bytes(body[3:5], "big"), int.from_bytes(body[1:3], "big")), captured
        at = end
    raise BadFrame("not a JPEG")


class Camera:
    def __init__(self, path: Path) -> None:
        c = json.loads(path.read_text())
        self.size = (c["width"], c["height"])
        self.period: float = 1 / c["rate_hz"]
        self.matrix = np.array([[c["fx"], 0, c["cx"]], [0, c["fy"], c["cy"]], [0, 0, 1]], float)
        self.gimbal = c["mount"]["gimbal"]
        self.mount = rotation(*(math.radians(c["mount"][axis]) for axis in ("roll", "pitch", "yaw"))) @ LOOKING_DOWN
        distortion = np.zeros(14)
        distortion[:len(c["distortion"] or [])] = c["distortion"] or []
        self.undistortion = cv2.initUndistortRectifyMap(self.matrix, distortion, None, self.matrix, self.size,
                                                        cv2.CV_16SC2)
        self.valid = self._undistort(np.full(self.size[::-1], 255, np.uint8))

    def read(self, number: int, jpeg: bytes) -> Frame:
        """Decodes a frame. The size is checked first, since the calibration holds for no other."""
        size, captured = read_header(jpeg)
        if size != self.size:
            raise BadFrame(f"it is {size[0]}x{size[1]}, and the camera {self.size[0]}x{self.size[1]}")
        return Frame(number, jpeg, self._decode(jpeg, cv2.IMREAD_GRAYSCALE), captured)

    def colour(self, frame: Frame) -> Array:
        return self._decode(frame.jpeg, cv2.IMREAD_COLOR)

    def centre(self, pose: Sample) -> Optional[Array]:
        """Returns the metres east and south to the middle of the view, or None if that is too far off."""
        north, east, down = self._to_world(pose)[:, 2]
        if down < math.cos(MAX_SLANT) or pose.height < 5:
            return None
        return np.array([east, -north]) * float(pose.height / down)

    def rectify(self, image: Array, pose: Sample, pixel_size: Array, nadir: Array, side: int) -> tuple[Array, Array]:
        """Returns a square of ground, north up, with the aircraft above the pixel nadir; and the mask of its view."""
        (width, height), (x, y) = pixel_size, nadir
        to_ray = np.array([[0, -height, y * height], [width, 0, -x * width], [0, 0, pose.height]])
        to_image = self.matrix @ self._to_world(pose).T @ to_ray
        flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        seen = cv2.warpPerspective(self.valid, to_image, (side, side), flags=flags) == 255
        rows, columns = np.ogrid[:side, :side]
        seen &= ((columns - x) * width) ** 2 + ((rows - y) * height) ** 2 < (pose.height * math.tan(MAX_SLANT)) ** 2

        image = self._undistort(image)
        oversampling = self.matrix[0, 0] * width / pose.height
        while oversampling > 2:
            image, to_image, oversampling = cv2.pyrDown(image), np.diag([0.5, 0.5, 1]) @ to_image, oversampling / 2
        return cv2.warpPerspective(image, to_image, (side, side), flags=flags, borderMode=cv2.BORDER_REPLICATE), seen

    def _to_world(self, pose: Sample) -> Array:
        airframe = rotation(0, 0, pose.yaw) if self.gimbal else rotation(pose.roll, pose.pitch, pose.yaw)
        matrix: Array = airframe @ self.mount
        return matrix

    def _undistort(self, image: Array) -> Array:
        straight: Array = cv2.remap(image, self.undistortion[0], self.undistortion[1], cv2.INTER_LINEAR)
        return straight

    @staticmethod
    def _decode(jpeg: bytes, flags: int) -> Array:
        image: Optional[Array] = cv2.imdecode(np.frombuffer(jpeg, np.uint8), flags | cv2.IMREAD_IGNORE_ORIENTATION)
        if image is None:
            raise BadFrame("it cannot be decoded")
        return image
