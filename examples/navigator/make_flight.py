#!/usr/bin/env python3
"""Makes a recorded flight to test the navigator on: telemetry, frames, stills, a calibration and a tile cache.

The ground is the Seneca orthomosaic, if $TIERLOOP_SAMPLES has it, set in generated farmland; or else only the
farmland. The camera sees it in other light than the tiles show, through a lens, with blur and noise.
"""

import argparse
import csv
import hashlib
import json
import math
import os
from dataclasses import dataclass
from datetime import date, timedelta
from pathlib import Path
from typing import Iterable, Iterator, Sequence

import cv2
import numpy as np

from navigator.geo import TILE, Array, Point, rotation, wrap

CENTRE = Point(41.036, -83.305).moved(np.array([55, -70]))
GROUND_ALTITUDE = 280
ZOOM, TILES = 18, 12  # the map is this many tiles wide, which is 1.4 km
FIRST_TILE = (CENTRE.pixel(ZOOM) // TILE).astype(int) - TILES // 2
CORNER, SIDE = FIRST_TILE * TILE, TILES * TILE

WIDTH, HEIGHT = 640, 480
MATRIX = np.array([[480, 0, 322.5], [0, 481, 236], [0, 0, 1]])
DISTORTION = np.array([-0.08, 0.02, 0.0005, -0.0003, 0])

AIRSPEED, WIND, G = 18, np.array([1.5, -2.5, 0]), 9.80665
# Metres north and east of CENTRE: a figure of eight, and then a wider one.
ROUTE = np.array([(130, -80), (130, 50), (-130, -50), (-130, 90), (0, 110), (20, -140), (150, -60), (110, 80),
                  (-150, -10), (-110, 120)])
RATE = 30  # of the motion; rows and frames both fall on it

random = np.random.default_rng(1)


@dataclass(frozen=True)
class State:
    position: Array  # north and east of CENTRE, and down from the ground
    velocity: Array
    attitude: Array  # roll, pitch, yaw


def noise(scale: int) -> Array:
    """Returns a smooth random picture of the map's size, with blobs about scale pixels wide."""
    small = random.standard_normal((SIDE // scale + 1,) * 2, dtype=np.float32)
    smooth: Array = cv2.resize(small, (SIDE, SIDE), interpolation=cv2.INTER_CUBIC)
    return smooth


def farmland() -> Array:
    ground = np.full((SIDE, SIDE, 3), (95, 100, 150), np.uint8)

    def box(size: Array, colour: Array) -> None:
        corners = cv2.boxPoints((random.uniform(0, SIDE, 2).tolist(), size.tolist(), random.choice([8, 35, 98.0])))
        cv2.fillConvexPoly(ground, corners.astype(np.int32), colour.tolist(), cv2.LINE_AA)

    soil, crop = np.array([180, 155, 160]), np.array([95, 90, 150])
    for _ in range(700):
        box(random.uniform(90, 380, 2), crop + (soil - crop) * random.random() + random.normal(0, 6))
    for _ in range(30):
        box(np.array([random.uniform(600, 2500), random.uniform(6, 14)]), np.array([225, 190, 165]))
    for _ in range(600):
        box(random.uniform(12, 36, 2), np.full(3, random.uniform(60, 230)))
    for x, y in random.integers(0, SIDE, (5000, 2)).tolist():
        cv2.circle(ground, (x, y), int(random.integers(3, 9)), (50, 50, 90), -1, cv2.LINE_AA)
    grain = 3 * (noise(2) + noise(5) + noise(13) + noise(40))
    textured: Array = np.clip(ground + grain[..., None], 0, 255).astype(np.uint8)
    return textured


def add_seneca(ground: Array, path: Path) -> None:
    mosaic = cv2.imread(str(path))
    # The mosaic's pixels in metres east and south of its reference point, from the notes that come with it.
    reference = Point(41.036, -83.305)
    to_metres = np.array([[0.46344, 0.00878, -333.069], [-0.00878, 0.46344, -331.318]])
    to_map = to_metres / reference.pixel_size(ZOOM)[:, None]
    to_map[:, 2] += reference.pixel(ZOOM) - CORNER
    blank = cv2.morphologyEx((mosaic.min(axis=2) > 245).astype(np.uint8), cv2.MORPH_OPEN, np.ones((9, 9), np.uint8))
    covered = cv2.warpAffine(1 - cv2.dilate(blank, np.ones((21, 21), np.uint8)), to_map, (SIDE, SIDE)) > 0
    ground[covered] = cv2.warpAffine(mosaic, to_map, (SIDE, SIDE), flags=cv2.INTER_CUBIC)[covered]


def write_csv(path: Path, header: str, rows: Iterable[Sequence[object]]) -> None:
    with path.open("w", newline="") as file:
        csv.writer(file, lineterminator="\n").writerows([header.split(), *rows])


def write_tiles(ground: Array, folder: Path, captured: date) -> None:
    header = "zoom_level tile_x tile_y capture_date source m_per_px jpeg_path content_hash provenance"
    rows = []
    for column, line in np.ndindex(TILES, TILES):
        x, y = (FIRST_TILE + (column, line)).tolist()
        path = folder / f"tiles/{ZOOM}/{x}/{y}.jpg"
        path.parent.mkdir(parents=True, exist_ok=True)
        cv2.imwrite(str(path), ground[line * TILE:, column * TILE:][:TILE, :TILE], [cv2.IMWRITE_JPEG_QUALITY, 85])
        rows.append([ZOOM, x, y, captured.isoformat(), "make_flight", round(CENTRE.pixel_size(ZOOM)[0], 4),
                     str(path.relative_to(folder)), hashlib.sha256(path.read_bytes()).hexdigest(), "supplied-tile"])
        path.with_suffix(".json").write_text(json.dumps(dict(zip(header.split(), rows[-1]))))
    write_csv(folder / "manifest.csv", header, rows)


class Camera:
    def __init__(self, ground: Array) -> None:
        # Another day: other colours, broad shadows, and soil that has dried in other places.
        light = 1 + 0.1 * noise(150) + 0.03 * noise(25)
        other = 255 * (ground / np.float32(255)) ** np.float32(1.25) * np.array([0.9, 1.1, 1], np.float32)
        self.ground = np.clip(other * light[..., None] + noise(4)[..., None] + 12, 0, 255).astype(np.uint8)
        pixels = np.mgrid[:WIDTH, :HEIGHT].T.astype(np.float32)
        self.rays = cv2.undistortPoints(pixels.reshape(-1, 1, 2), MATRIX, DISTORTION).reshape(HEIGHT, WIDTH, 2)
        self.vignette = cv2.merge([1 - 0.3 * (self.rays ** 2).sum(axis=2)] * 3)
        self.grain = random.normal(0, 3, (2 * HEIGHT, WIDTH, 3)).astype(np.float32)

    def shoot(self, state: State, path: Path) -> None:
        forward, right, down = rotation(*state.attitude).T
        to_world = np.column_stack([right, -forward, down])
        here = CENTRE.moved(state.position[:2])
        (x, y), (width, height) = here.pixel(ZOOM) - CORNER, -state.position[2] / here.pixel_size(ZOOM)
        to_map = np.array([[0, width, x], [-height, 0, y], [0, 0, 1]]) @ to_world
        image = cv2.remap(self.ground, cv2.perspectiveTransform(self.rays, to_map), None, cv2.INTER_LINEAR)
        image = cv2.GaussianBlur(image, (0, 0), 0.9) * self.vignette * np.float32(random.normal(1, 0.02))
        image += self.grain[random.integers(HEIGHT):][:HEIGHT]
        cv2.imwrite(str(path), np.clip(image, 0, 255).astype(np.uint8), [cv2.IMWRITE_JPEG_QUALITY, 80])


def fly(seconds: int) -> Iterator[State]:
    """Flies the route in coordinated turns, climbing and sinking a little."""
    position, course, bank, target = np.array([-60, -90, -100.0]), 0.0, 0.0, 0
    for step in range(seconds * RATE + 2):
        north, east = ROUTE[target % len(ROUTE)] - position[:2]
        target += math.hypot(north, east) < 65
        wanted = min(max(1.2 * wrap(math.atan2(east, north) - course), -0.52), 0.52)
        bank += min(max(2 * (wanted - bank), -0.5), 0.5) / RATE
        course += G * math.tan(bank) / AIRSPEED / RATE
        climb = 0.05 * math.sin(step / RATE / 9)
        gust = np.sin(step / RATE / np.array([[1.3, 1.7, 1], [7.1, 5.3, 2.3]])).sum(axis=0) * [0.4, 0.4, 0.1]
        path = rotation(bank, climb, course)
        velocity = AIRSPEED * path[:, 0] + WIND + gust
        body = path @ rotation(0, 0.04 / math.cos(bank), 0)  # the angle of attack
        attitude = [math.atan2(body[2, 1], body[2, 2]), -math.asin(body[2, 0]), math.atan2(body[1, 0], body[0, 0])]
        yield State(position, velocity, np.array(attitude))
        position = position + velocity / RATE


def telemetry(states: list[State]) -> Iterator[list[object]]:
    """Yields what the autopilot logged at 10 Hz. Only the position and the velocity are without error."""
    drift = np.zeros(3)
    for step in range(0, len(states) - 1, RATE // 10):
        state, after = states[step], states[step + 1]
        to_body = rotation(*state.attitude).T
        force = to_body @ ((after.velocity - state.velocity) * RATE - [0, 0, G]) + random.normal(0.03, 0.1, 3)
        turn = to_body @ rotation(*after.attitude)
        rates = np.array([turn[2, 1], turn[0, 2], turn[1, 0]]) * RATE + random.normal(0, 0.002, 3)
        drift += -drift / 100 + random.normal(0, 0.0006, 3)
        roll, pitch, yaw = state.attitude + drift * [1, 1, 3] + [0, 0, 0.02]
        point, height = CENTRE.moved(state.position[:2]), -state.position[2]
        yield [600_000 + step * 1000 // RATE, round(step / RATE, 1),
               *(round(v) for v in (*force * 1000 / G, *rates * 1000, *to_body @ [195, -25, 490])),
               f"{point.lat:.8f}", f"{point.lon:.8f}", round((GROUND_ALTITUDE + height) * 1000),
               f"{height + random.normal(0, 0.1):.2f}", *(round(v * 100) for v in state.velocity),
               round(math.degrees(yaw) * 100) % 36000, f"{roll:.5f}", f"{pitch:.5f}", f"{wrap(yaw):.5f}",
               f"{AIRSPEED * 0.98 + random.normal(0, 0.25):.2f}"]


def write_flight(camera: Camera, folder: Path, seconds: int) -> None:
    (folder / "frames").mkdir(parents=True)
    states = list(fly(seconds))
    imu = " ".join(f"SCALED_IMU2.{axis}{sensor}" for sensor in ("acc", "gyro", "mag") for axis in "xyz")
    position = " ".join(f"GLOBAL_POSITION_INT.{name}" for name in "lat lon alt relative_alt vx vy vz hdg".split())
    write_csv(folder / "data_imu.csv",
              f"timestamp(ms) Time {imu} {position} ATTITUDE.roll ATTITUDE.pitch ATTITUDE.yaw VFR_HUD.airspeed",
              telemetry(states))
    for number, state in enumerate(states[:seconds * RATE:RATE // 3]):
        camera.shoot(state, folder / "frames" / f"{number:06d}.jpg")


def write_stills(camera: Camera, folder: Path) -> None:
    """Takes 60 stills on a spiral, each 100 to 270 m from the one before."""
    rows = []
    for number in range(1, 61):
        radius, bearing, height = 55 + 1.5 * number, 2.4 * number, random.uniform(90, 130)
        position = np.array([radius * math.cos(bearing), radius * math.sin(bearing), -height])
        attitude = np.array([random.normal(0, 0.1), random.normal(0, 0.05), random.uniform(0, 2 * math.pi)])
        name, point = f"AD{number:06d}.jpg", CENTRE.moved(position[:2])
        camera.shoot(State(position, np.zeros(3), attitude), folder / name)
        roll, pitch, heading = np.degrees(attitude) + random.normal(0, [0.3, 0.3, 1])
        rows.append([name, f"{point.lat:.8f}", f"{point.lon:.8f}",
                     *(f"{v:.2f}" for v in (GROUND_ALTITUDE + height, height, roll, pitch, heading % 360))])
    write_csv(folder / "coordinates.csv", "image lat lon alt_m height_m roll_deg pitch_deg heading_deg", rows)


def write_calibration(path: Path) -> None:
    file = cv2.FileStorage(str(path), cv2.FILE_STORAGE_WRITE)
    file.write("image_width", WIDTH)
    file.write("image_height", HEIGHT)
    file.write("camera_matrix", MATRIX)
    file.write("distortion_coefficients", DISTORTION[None])
    file.release()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("out", type=Path, help="a new folder, which gets input/, tile-cache/ and camera.yaml")
    parser.add_argument("--seconds", type=int, default=240, help="the flight's length (default: 240)")
    args = parser.parse_args()
    if args.out.exists():
        parser.error(f"{args.out} exists")
    if args.seconds < 1:
        parser.error("--seconds must be 1 or more")

    ground = farmland()
    mosaic = Path(os.environ.get("TIERLOOP_SAMPLES", "")) / "seneca" / "mosaic.jpg"
    if mosaic.exists():
        add_seneca(ground, mosaic)
    print("flying over", mosaic if mosaic.exists() else "generated farmland")
    write_tiles(ground, args.out / "tile-cache", date.today() - timedelta(days=30))
    camera = Camera(ground)
    write_flight(camera, args.out / "input" / "flight", args.seconds)
    write_stills(camera, args.out / "input")
    write_calibration(args.out / "camera.yaml")


if __name__ == "__main__":
    main()
