"""Mosaics of kather2016's tissue tiles: material that `adaptive` was not developed on."""

from pathlib import Path

import numpy as np

import napari_nnseg as nnseg

from .cases import Case
from .marks import fresh_rectangles

SIDE = 450


def tissue_mosaic(data: Path, seed: int) -> Case:
    """Four tissues in four polygons, each filled with four of its tiles."""
    rng, folder = np.random.default_rng(seed), data / "kather2016" / "tiles"
    fills = []
    for tissue in rng.choice(sorted(folder.iterdir()), 4, replace=False):
        # The first three tiles of each tissue have another contrast than the rest.
        files = rng.choice(sorted(tissue.iterdir())[3:], 4, replace=False)
        tiles = [nnseg.read_image(file).levels[0][..., :3] for file in files]
        square = np.vstack([np.hstack(tiles[:2]), np.hstack(tiles[2:])])
        fills.append(np.pad(square, [(0, SIDE - len(square))] * 2 + [(0, 0)], "symmetric"))
    rows, columns = np.indices((SIDE, SIDE))
    centres = np.array([[110, 110], [110, 340], [340, 110], [340, 340]])
    centres += rng.integers(-70, 70, centres.shape)
    nearest = np.argmin([np.hypot(rows - y, columns - x) for y, x in centres], 0).astype(np.uint8)
    image = np.choose(nearest[..., np.newaxis], fills)
    return fresh_rectangles(Case(folder, image, 0 * nearest, nearest + 1), seed)
