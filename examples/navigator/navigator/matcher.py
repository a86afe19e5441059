"""Finds a rectified frame in the map, or in an earlier frame.

The whole view is correlated with the coarse map to find likely places. At each, small patches are correlated
one by one, and the place is believed if enough of them agree on one shift, turn and scale.
"""

import math
from dataclasses import dataclass
from typing import Optional

import cv2
import numpy as np

from . import features
from .camera import Camera, Frame
from .geo import Array, Point
from .messages import Sample
from .tilemap import ZOOM, TileMap

# In pixels of the fine map.
VIEW = 192
PATCH = 24
SLACK = 7  # how far a patch may be from where the whole view puts it

MIN_CORRELATION = 0.25
MIN_AGREEING = 6


@dataclass(frozen=True)
class View:
    """A frame as the map would show it."""

    time: float
    fine: Array
    coarse: Array
    seen: Array
    nadir: Array  # the pixel below the aircraft
    pixel_size: Array


@dataclass(frozen=True)
class Alignment:
    nadir: Array  # in the pixels of what the view was aligned with
    turn: float  # radians to add to the heading
    agreeing: int  # patches


@dataclass(frozen=True)
class Match:
    point: Point
    turn: float
    agreeing: int


def make_view(camera: Camera, frame: Frame, pose: Sample, near: Point) -> Optional[View]:
    centre = camera.centre(pose)
    if centre is None:
        return None
    pixel_size = near.pixel_size(ZOOM)
    nadir = VIEW / 2 - centre / pixel_size
    grey, seen = camera.rectify(frame.grey, pose, pixel_size, nadir, VIEW)
    fine, coarse = features.describe(grey, seen), features.describe(*features.halve(grey, seen))
    return View(pose.time, fine, coarse, seen, nadir, pixel_size)


def locate(view: View, tiles: TileMap, near: Point, radius: float) -> Optional[Match]:
    """Looks for the aircraft within radius metres. Ground that fits in two places gives no match."""
    reach = math.ceil(radius / view.pixel_size[0] / 2)
    left, top = (round(v / 2) - reach for v in near.pixel(ZOOM) - view.nadir)
    window = tiles.coarse.window(left, top, VIEW // 2 + 2 * reach)
    if not window.any():
        return None
    scores = cv2.matchTemplate(window, view.coarse, cv2.TM_CCORR)
    matches = []
    for _ in range(3):
        _, best, _, (x, y) = cv2.minMaxLoc(scores)
        if best <= 0:
            break
        corner = 2 * np.array([left + x, top + y]) - SLACK
        if found := align(view, tiles.fine.window(corner[0], corner[1], VIEW + 2 * SLACK)):
            matches.append(Match(Point.at_pixel(corner + found.nadir, ZOOM), found.turn, found.agreeing))
        scores[max(y - SLACK, 0):y + SLACK + 1, max(x - SLACK, 0):x + SLACK + 1] = 0
        if matches and scores.max() < 0.7 * best:
            break
    matches.sort(key=lambda match: -match.agreeing)
    if not matches or any(m.agreeing > 0.7 * matches[0].agreeing and m.point.distance(matches[0].point) > 5
                          for m in matches[1:]):
        return None
    return matches[0]


def displacement(view: View, earlier: View, expected: Array) -> Optional[Array]:
    """Returns the metres flown north and east since an earlier view, if they are close to those expected."""
    shift = np.array([expected[1], -expected[0]]) / view.pixel_size
    corner = np.round(earlier.nadir + shift - view.nadir) - SLACK
    size = VIEW + 2 * SLACK
    window = cv2.warpAffine(earlier.fine, np.column_stack([np.eye(2), -corner]), (size, size), flags=cv2.INTER_NEAREST)
    found = align(view, window)
    if found is None:
        return None
    east, south = (corner + found.nadir - earlier.nadir) * view.pixel_size
    return np.array([-south, east])


def align(view: View, window: Array) -> Optional[Alignment]:
    """Fits the view to a window that is SLACK wider on each side."""
    sources, targets = [], []
    for y in range(0, VIEW, PATCH):
        for x in range(0, VIEW, PATCH):
            if view.seen[y:y + PATCH, x:x + PATCH].mean() < 0.6:
                continue
            around = window[y:y + PATCH + 2 * SLACK, x:x + PATCH + 2 * SLACK]
            scores = cv2.matchTemplate(around, view.fine[y:y + PATCH, x:x + PATCH], cv2.TM_CCORR_NORMED)
            if (shift := peak(scores)) is not None:
                sources.append(np.array([x, y]) + (PATCH - 1) / 2)
                targets.append(sources[-1] + shift)
    if len(sources) < MIN_AGREEING:
        return None
    cv2.setRNGSeed(0)
    fit, inliers = cv2.estimateAffinePartial2D(np.array(sources), np.array(targets), ransacReprojThreshold=1.2,
                                               maxIters=300)
    if fit is None or inliers.sum() < max(MIN_AGREEING, 0.4 * len(sources)):
        return None
    return Alignment(fit @ [*view.nadir, 1], math.atan2(fit[1, 0], fit[0, 0]), int(inliers.sum()))


def peak(scores: Array) -> Optional[Array]:
    """Returns where the scores have their one clear maximum, to a fraction of a pixel."""
    _, best, _, (x, y) = cv2.minMaxLoc(scores)
    if best < MIN_CORRELATION or not (0 < x < 2 * SLACK and 0 < y < 2 * SLACK):
        return None
    elsewhere = scores.copy()
    elsewhere[max(y - 2, 0):y + 3, max(x - 2, 0):x + 3] = 0
    if elsewhere.max() > 0.92 * best:
        return None  # a straight road or furrows, along which the patch could slide

    def vertex(before: float, after: float) -> float:
        return float((after - before) / (2 * (2 * best - before - after) + 1e-9))

    return np.array([x + vertex(scores[y, x - 1], scores[y, x + 1]), y + vertex(scores[y - 1, x], scores[y + 1, x])])
