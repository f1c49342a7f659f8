"""Features that are kept from one edit to the next, in bounded memory."""

import threading
from contextlib import suppress

import numpy as np
from cachetools import LRUCache
from xxhash import xxh3_128

from ..core.blocks import Array, Extractor, Features, Floats
from .serialising import Arrays, flattened

#: Enough for the features of a few screens of pixels.
MAX_BYTES = 256 * 2**20


class FeatureCache:
    """Gives an extractor's features of some pixels, and keeps the most recently used.

    The key is the content of both. That tells images, levels, planes and tiles apart, and pixels
    that were changed in place from what they were. Safe to call from several threads.

    Parameters
    ----------
    max_bytes : int
        The most that is kept.
    """

    def __init__(self, max_bytes: int = MAX_BYTES) -> None:
        self._kept: LRUCache = LRUCache(max_bytes, lambda kept: sum(a.nbytes for a in _parts(kept)))
        self._lock = threading.Lock()

    def __call__(self, extractor: Extractor[Features], pixels: Floats) -> Features:
        arrays: Arrays = {}
        recipe = repr(flattened(extractor, arrays))
        key = type(extractor), recipe, content_digest(pixels, *arrays.values())
        with self._lock, suppress(KeyError):
            return self._kept[key]
        features = extractor.features(pixels)
        for array in _parts(features):
            array.flags.writeable = False
        with self._lock, suppress(ValueError):  # Larger than the whole cache.
            self._kept[key] = features
        return features

    def __reduce__(self) -> tuple[type, tuple[float]]:
        """Another process starts with an empty one."""
        return FeatureCache, (self._kept.maxsize,)


def content_digest(*arrays: Array) -> bytes:
    """Equal for arrays of equal shapes, types and values. About as quick as reading them."""
    digest = xxh3_128(repr([(each.shape, each.dtype.str) for each in arrays]).encode())
    for each in arrays:
        digest.update(np.ascontiguousarray(each).data)
    return digest.digest()


def _parts(features: object) -> tuple[Array, ...]:
    return features if isinstance(features, tuple) else (np.asarray(features),)
