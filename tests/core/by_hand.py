"""Small inputs for the window methods, and their patterns built one pixel at a time."""

import numpy as np

from napari_nnseg.core.blocks import Block, Crop, TrainingSet
from napari_nnseg.pipeline.tiling.blas import one_blas_thread


def block_of(pixels):
    return Block(pixels, (slice(0, pixels.shape[1]), slice(0, pixels.shape[2])))


def training_set(pixels, marks=None, offset=0.0, spread=1.0):
    """With no marks, every pixel is learned from and there are no classes."""
    n_classes = 0 if marks is None else int(marks.max())
    marks = np.ones(pixels.shape[1:], np.uint8) if marks is None else marks
    crop, ones = Crop(pixels, block_of(pixels).inner, marks), np.ones(len(pixels))
    return TrainingSet((crop,), n_classes, offset * ones, spread * ones)


def fitted(method, data, seed=0, **options):
    with one_blas_thread():
        rng = np.random.default_rng(seed)
        return method.fit(data, method.options(**options), rng, lambda _: None)


def windows(pixels, window):
    """(rows, columns, values), by window row, then channel, then window column."""
    reach = (window // 2,) * 2
    padded = np.pad(pixels.astype(float), ((0, 0), reach, reach), "symmetric").swapaxes(0, 1)
    return np.array(
        [
            [padded[y : y + window, :, x : x + window].ravel() for x in range(pixels.shape[2])]
            for y in range(pixels.shape[1])
        ]
    )


def nearest_prototype(patterns, prototypes):
    """From 1."""
    return ((patterns[..., None, :] - prototypes) ** 2).sum(-1).argmin(-1) + 1


def three_bands(channels=2, seed=0):
    """Noisy bands of three colours, with marks that reach the image's corners."""
    rng = np.random.default_rng(seed)
    truth = np.repeat([1, 2, 3], 8)[None].repeat(18, 0).astype(np.uint8)
    pixels = rng.random((channels, 4))[:, truth] + rng.normal(0, 0.15, (channels, *truth.shape))
    marks = np.zeros_like(truth)
    marks[:5, :4], marks[6:10, 10:14], marks[12:, 19:] = 1, 2, 3
    return pixels.astype(np.float32), marks, truth


def gratings(seed=0):
    """Upright stripes beside level ones: two textures with the same mean pattern."""
    y, x = np.indices((48, 64))
    truth = np.where(x < 32, 1, 2).astype(np.uint8)
    image = np.where(truth == 1, x, y) % 2 + np.random.default_rng(seed).normal(0, 0.1, x.shape)
    marks = np.zeros_like(truth)
    marks[6:14, 6:14] = marks[30:38, 10:18] = 1
    marks[6:14, 46:54] = marks[30:38, 42:50] = 2
    return image, marks, truth
