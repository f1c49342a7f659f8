"""Other ways to mark a case than its stored rectangles, all made from its truth."""

import json
from dataclasses import replace
from itertools import count

import numpy as np
from scipy import ndimage
from skimage.transform import rescale

from .cases import Case


def two_rectangles(case: Case) -> Case:
    """Keep the first two stored rectangles of each class."""
    shapes = json.loads(case.stem.with_name(f"{case.name}_rectangles.geojson").read_text())
    marks, seen = np.zeros_like(case.marks), []
    for shape in shapes["features"]:
        seen.append(int(shape["properties"]["classification"]["name"]))
        if seen.count(seen[-1]) <= 2:
            corners = np.array(shape["geometry"]["coordinates"][0], int)
            (left, top), (right, bottom) = corners.min(0), corners.max(0)
            marks[top:bottom, left:right] = seen[-1]
    return replace(case, marks=marks)


def fresh_rectangles(case: Case, seed: int = 0) -> Case:
    """Six to twelve new squares per class, in turn deep inside it and anywhere in it."""
    rng, marks = np.random.default_rng(seed), np.zeros_like(case.marks)
    for number in np.unique(case.truth[case.truth > 0]):
        depth = ndimage.distance_transform_cdt(np.pad(case.truth == number, 1))[1:-1, 1:-1]
        deep = np.flatnonzero(depth >= max(np.quantile(depth[depth > 0], 0.6), 2))
        anywhere, drawn = np.flatnonzero(depth >= 2), 0
        for _ in range(200):
            row, column = divmod(rng.choice(anywhere if drawn % 2 else deep), marks.shape[1])
            half = min(depth[row, column] - 1, rng.integers(2, 10) if drawn % 2 else 20)
            square = marks[row - half : row + half + 1, column - half : column + half + 1]
            if not square.any():
                square[:] = number
                drawn += 1
            if drawn == 12 or (drawn >= 6 and (marks == number).sum() >= 600):
                break
    return replace(case, marks=marks)


def thin_strokes(case: Case, seed: int = 0) -> Case:
    """Wandering strokes, two pixels wide and at most 60 long, 240 pixels of length per class."""
    rng, marks = np.random.default_rng(seed), np.zeros_like(case.marks)
    for number in np.unique(case.truth[case.truth > 0]):
        inside = ndimage.binary_erosion(case.truth == number)
        starts, length = np.argwhere(inside), 0
        for stroke in count():
            if length >= 240 or stroke == 12:
                break
            for row, column in _wander(inside, rng.choice(starts), rng):
                marks[row : row + 2, column : column + 2] = number
                length += 1
    return replace(case, marks=np.where(marks == case.truth, marks, 0))


def _wander(inside: np.ndarray, start: np.ndarray, rng: np.random.Generator) -> list[tuple]:
    """A gently curving path that ends where it would leave ``inside``."""
    path, place, heading = [tuple(start)], start.astype(float), rng.uniform(0, 2 * np.pi)
    while len(path) < 60:
        for turn in rng.normal(0, 0.1) + np.array([0, 0.4, -0.4, 0.8, -0.8]):
            ahead = place + np.array([np.sin(heading + turn), np.cos(heading + turn)])
            if inside[tuple(ahead.round().astype(int))]:
                break
        else:
            break
        place, heading = ahead, heading + turn
        path.append(tuple(place.round().astype(int)))
    return path


def turned_and_rescaled(case: Case, factor: float, seed: int = 0) -> Case:
    """A transposed copy at another magnification, with fresh rectangles."""
    channel_axis = -1 if case.image.ndim == 3 else None
    image = rescale(case.image, factor, order=3, preserve_range=True, channel_axis=channel_axis)
    image = np.ascontiguousarray(image.round().astype(case.image.dtype).swapaxes(0, 1))
    truth = np.ascontiguousarray(rescale(case.truth, factor, order=0, anti_aliasing=False).T)
    return fresh_rectangles(Case(case.stem, image, np.zeros_like(truth), truth), seed)
