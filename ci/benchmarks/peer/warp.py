"""Prints the seconds of processor time in which OpenCV warps a frame, and encodes it, on one core.

Arguments: a folder of 16 by 16 tiles, width, height, channels, frames. The views are those of camera.go.
"""

import sys
import time

import cv2
import numpy as np

cv2.setNumThreads(1)
folder, (width, height, channels, frames) = sys.argv[1], map(int, sys.argv[2:])
mode = cv2.IMREAD_COLOR if channels == 3 else cv2.IMREAD_GRAYSCALE
ground = cv2.vconcat([cv2.hconcat([cv2.imread(f"{folder}/{x}-{y}.jpg", mode) for x in range(16)]) for y in range(16)])
focal = width / 2 / np.tan(np.radians(30))
to_ray = np.linalg.inv([[focal, 0, width / 2], [0, focal, height / 2], [0, 0, 1]])
to_ground = np.array([[focal, 0, 2048], [0, focal, 2048], [0, 0, 1]])
roll = cv2.Rodrigues(np.radians([0, -15.0, 0]))[0]

warp = encode = 0.0
for n in range(frames):
    view = to_ground @ cv2.Rodrigues(np.array([0, 0, 2 * np.pi * n / frames]))[0] @ roll @ to_ray
    start = time.process_time()
    frame = cv2.warpPerspective(ground, view, (width, height), flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP)
    warped = time.process_time()
    cv2.imencode(".jpg", frame, [cv2.IMWRITE_JPEG_QUALITY, 85])
    warp, encode = warp + warped - start, encode + time.process_time() - warped
print(warp / frames, encode / frames)
