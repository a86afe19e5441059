"""Prints where OpenCV puts points of the ground, for each view on standard input.

Every step is its own: positions go through earth-centred coordinates, and
rotations through Rodrigues.
"""

import json
import sys

import cv2
import numpy as np


def earth_centred(point, altitude):
    lat, lon, e2 = np.radians(point["lat"]), np.radians(point["lon"]), 6.69437999014e-3
    n = 6378137 / np.sqrt(1 - e2 * np.sin(lat) ** 2)
    across = (n + altitude) * np.cos(lat)
    return np.array([across * np.cos(lon), across * np.sin(lon), (n * (1 - e2) + altitude) * np.sin(lat)])


def turn(yaw, pitch, roll):
    z, y, x = (cv2.Rodrigues(np.radians(np.array(v, float)))[0] for v in ([0, 0, yaw], [0, pitch, 0], [roll, 0, 0]))
    return z @ y @ x


def project(view):
    camera, state, mount = view["Camera"], view["State"], view["Camera"]["mount"]
    north_east_down = turn(state["position"]["lon"], -90 - state["position"]["lat"], 0)
    tilt = (0, 0) if mount["gimbal"] else (state["pitch_deg"], state["roll_deg"])
    looking_down = np.array([[0, -1, 0], [1, 0, 0], [0, 0, 1]])  # the top of the picture is the nose
    airframe = north_east_down @ turn(state["heading_deg"], *tilt)
    axes = airframe @ turn(mount["yaw"], mount["pitch"], mount["roll"]) @ looking_down
    eye = earth_centred(state["position"], state["alt_m"])
    points = np.array([earth_centred(p, view["GroundAltM"]) - eye for p in view["Points"]])
    matrix = np.array([[camera["fx"], 0, camera["cx"]], [0, camera["fy"], camera["cy"]], [0, 0, 1]], float)
    distortion = np.array(camera["distortion"], float)
    pixels, _ = cv2.projectPoints(points, cv2.Rodrigues(axes.T)[0], np.zeros(3), matrix, distortion)
    # Far off the axis, a lens's polynomial folds points back into the picture.
    return [p.tolist() for p, (x, y, z) in zip(pixels[:, 0], points @ axes) if np.hypot(x, y) < 1.1 * z]


json.dump([project(view) for view in json.load(sys.stdin)], sys.stdout)
