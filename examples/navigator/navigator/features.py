"""Describes the ground in a way that survives another day's light and crops."""

import cv2
import numpy as np

from .geo import Array

MARGIN = 24  # pixels beyond which a picture has no effect on a feature


def describe(grey: Array, seen: Array) -> Array:
    """Returns three channels for each pixel, which are zero where the ground is not seen.

    The first is texture. The others are the direction of edges, with the angle doubled, so that a field's
    border stays the same when the darker side has become the brighter. All are scaled by the local contrast.
    """
    image = cv2.GaussianBlur(grey.astype(np.float32), (0, 0), 0.7)
    inside = cv2.erode(seen.astype(np.uint8), np.ones((5, 5), np.uint8)).astype(np.float32)

    def mean(values: Array, sigma: float) -> Array:
        weights = cv2.GaussianBlur(inside, (0, 0), sigma) + 1e-6
        blurred: Array = cv2.GaussianBlur(values * inside, (0, 0), sigma) / weights
        return blurred

    texture = image - mean(image, 2)
    texture /= np.sqrt(mean(texture ** 2, 3) + 0.1)
    dx, dy = cv2.Sobel(image, cv2.CV_32F, 1, 0, scale=0.125), cv2.Sobel(image, cv2.CV_32F, 0, 1, scale=0.125)
    strength = dx ** 2 + dy ** 2
    scale = 1 / np.sqrt((strength + 1e-3) * (mean(strength, 3) + 0.1))
    straight, diagonal = (dx ** 2 - dy ** 2) * scale, 2 * dx * dy * scale
    channels: Array = cv2.merge([c * inside for c in (texture, straight - mean(straight, 3),
                                                      diagonal - mean(diagonal, 3))])
    return channels


def halve(grey: Array, seen: Array) -> tuple[Array, Array]:
    def shrink(image: Array) -> Array:
        small: Array = cv2.resize(image, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
        return small

    return shrink(grey.astype(np.float32)), shrink(seen.astype(np.float32)) > 0.99
