"""Window patterns for the peers, which take (patterns, values) tables."""

from collections.abc import Callable

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view


def windows_of(image: np.ndarray, window: int) -> np.ndarray:
    """A (rows, columns, window, window, channels) view of an 8-bit image, from 0 to 1."""
    pad = (window // 2, window // 2)
    padded = np.pad(np.atleast_3d(image) / np.float32(255), (pad, pad, (0, 0)), "symmetric")
    return sliding_window_view(padded, (window, window, padded.shape[2]))[:, :, 0]


def table_at(windows: np.ndarray, positions: np.ndarray) -> np.ndarray:
    return windows[np.divmod(positions, windows.shape[1])].reshape(len(positions), -1)


def labelled(windows: np.ndarray, predict: Callable[[np.ndarray], np.ndarray]) -> np.ndarray:
    """A few rows at a time, which is faster for every peer than one table of the image."""
    size = windows[0, 0].size
    parts = [
        predict(windows[top : top + 16].reshape(-1, size)) for top in range(0, len(windows), 16)
    ]
    return np.concatenate(parts).reshape(windows.shape[:2])
