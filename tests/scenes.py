"""Small generated images with known labels."""

import os

import numpy as np
import pytest
from scipy import ndimage

from napari_nnseg.core.features.tokens import DINOV2_SMALL
from napari_nnseg.core.registry import METHODS, method_named
from napari_nnseg.pipeline.backbone import weights


def _has_weights():
    try:
        return weights.at_hand() or bool(weights.content(DINOV2_SMALL))
    except ValueError:
        if os.environ.get("CI", "").lower() == "true":
            raise
        return False


HAS_WEIGHTS = _has_weights()
needs_weights = pytest.mark.skipif(not HAS_WEIGHTS, reason="needs DINOv2-small, or a network")
EVERY_METHOD = [name for name in METHODS if HAS_WEIGHTS or name != "pretrained"]
SUPERVISED = [name for name in EVERY_METHOD if method_named(name).supervised]


def discs(shape=(96, 112), channels=None, noise=10, seed=0):
    """Bright discs on a dark ground as uint8, with a few marks and the truth."""
    y, x = np.indices(shape)
    truth = np.where(np.hypot(y % 48 - 24, x % 56 - 28) < 17, 2, 1).astype(np.uint8)
    clean = np.where(truth == 2, 170.0, 70.0)
    if channels:
        clean = clean[..., None] * np.linspace(1, 0.6, channels)
    noisy = clean + np.random.default_rng(seed).normal(0, noise, clean.shape)
    marks = np.zeros(shape, np.uint8)
    marks[2:9, 2:14] = marks[40:56, 50:62] = marks[18:30, 46:52] = 1
    marks[16:32, 20:36] = marks[66:78, 70:84] = 2
    return np.clip(noisy, 0, 255).astype(np.uint8), marks, truth


def differing(first, second):
    """The share of labels that differ."""
    assert first.shape == second.shape
    return np.mean(np.asarray(first) != np.asarray(second))


class Watched:
    """An array that records how many values are read from it."""

    def __init__(self, array):
        self.array, self.shape, self.dtype, self.reads = array, array.shape, array.dtype, []

    def __getitem__(self, index):
        self.reads.append(self.array[index].size)
        return self.array[index]


def tissue(seed=0, shape=(256, 320)):
    """Purple glands in pink stroma, both with texture, as RGB uint8; marks, and the truth."""
    rng, (y, x) = np.random.default_rng(seed), np.indices(shape)
    truth = np.where(np.hypot(y % 128 - 64, x % 160 - 80) < 46, 2, 1).astype(np.uint8)
    grain = ndimage.gaussian_filter(rng.normal(0, 1, shape), 2)
    colours = np.array([(0, 0, 0), (215, 150, 190), (140, 90, 170)])[truth]
    image = colours * (1 + 0.08 * grain / grain.std())[..., None] + rng.normal(0, 2, colours.shape)
    marks = np.zeros(shape, np.uint8)
    marks[4:24, 4:30] = marks[116:140, 146:172] = 1
    marks[50:76, 66:92] = marks[180:204, 228:252] = 2
    return image.clip(0, 255).astype(np.uint8), marks, truth


def nuclei(count=40, seed=0, offset=130):
    """Up to 40 nuclei of 12 bits on a camera's offset, marks for all 40, and the truth."""
    y, x = np.indices((400, 640))
    inside = (np.hypot(y % 80 - 40, x % 80 - 40) < 12) & (y // 80 * 8 + x // 80 < count)
    light = 20 + 1200 * ndimage.gaussian_filter(inside.astype(float), 1)
    image = np.random.default_rng(seed).poisson(light) + offset
    marks = np.zeros(inside.shape, np.uint8)
    marks[:20, :20] = marks[112:128, 134:160] = 1
    marks[34:46, 34:46] = marks[114:126, 194:206] = 2
    return image.clip(0).astype(np.uint16), marks, inside.astype(np.uint8) + 1


def weave(seed=0, shape=(288, 352)):
    """Broad bands of coarse and fine grain, equally bright, as uint8; marks, and the truth."""
    rng, (y, x) = np.random.default_rng(seed), np.indices(shape)
    truth = ((x + y // 4) // 176 % 2 + 1).astype(np.uint8)
    coarse, fine = (ndimage.gaussian_filter(rng.normal(0, 1, shape), s) for s in (2.5, 1.2))
    image = 128 + 30 * np.where(truth == 1, coarse / coarse.std(), fine / fine.std())
    marks = np.zeros(shape, np.uint8)
    marks[20:70, 30:80] = marks[190:240, 40:90] = 1
    marks[30:80, 220:270] = marks[200:250, 190:240] = 2
    return image.clip(0, 255).astype(np.uint8), marks, truth
