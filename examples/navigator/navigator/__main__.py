"""Reads the environment, loads the map, and runs until SIGTERM."""

import logging
import os
import signal
import sys
import time
from pathlib import Path

import cv2

from . import mavlink, stepped
from .app import App
from .ardupilot import ArduPilot
from .camera import Camera
from .frames import Folder, Stream
from .inav import INav
from .link import Link
from .mistakes import Mistaken
from .navigator import Navigator
from .publisher import Publisher
from .recorder import Recorder
from .station import Station
from .tilemap import TileMap

log = logging.getLogger("navigator")


def main() -> None:
    env = os.environ
    logging.basicConfig(level=env.get("LOG_LEVEL", "info").upper(), format="%(asctime)s %(levelname)s %(message)s")
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))
    cv2.setNumThreads(1)  # the pictures are small, and the same frames then give the same fixes

    recorder = Recorder(Path(env["FDR_DIR"]))
    camera, tiles = Camera(Path(env["CAMERA_FILE"])), TileMap()
    try:
        tiles.load(Path(env["TILE_CACHE_DIR"]))
    except FileNotFoundError as error:
        log.warning("flying without a map: %s", error)
    navigator = Mistaken(camera, tiles, env["NAV_MISTAKES"]) if env.get("NAV_MISTAKES") else Navigator(camera, tiles)

    key_file = env.get("MAVLINK_SIGNING_PASSKEY_FILE")
    key = mavlink.read_key(Path(key_file)) if key_file else None
    fc, gcs = Link(env.get("FC_ADDRESS")), Link(env.get("GCS_ADDRESS"))
    autopilot = INav(fc) if env.get("FC_ADAPTER") == "inav" else ArduPilot(mavlink.Channel(fc, key, link_id=0))
    station, publisher = Station(mavlink.Channel(gcs, key, link_id=1), autopilot), Publisher(camera, env)
    frames: Stream | Folder = Stream(env["CAMERA_URL"]) if "CAMERA_URL" in env else Folder(Path(env["FRAME_DIR"]))
    app = App(navigator, autopilot, station, recorder, publisher, frames.read)
    log.info("navigator is up, with %d blocks of map", len(tiles.dates))

    try:
        if "CLOCK_ADDRESS" in env:
            for now, frame in stepped.steps(env["CLOCK_ADDRESS"], fc, gcs):
                app.tick(lambda: now, frame)
                publisher.wait()
            while True:  # time has stopped for good; signal.pause() can sleep through a SIGTERM
                time.sleep(0.05)
        while True:
            app.tick(time.time, frames.newest())
            time.sleep(0.01)
    finally:
        publisher.close()


if __name__ == "__main__":
    main()
