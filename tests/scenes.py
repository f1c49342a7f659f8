"""Small generated images with known labels."""

import numpy as np

from napari_nnseg.core.registry import METHODS

EVERY_METHOD = list(METHODS)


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
