"""The peer of `pretrained`: DINOv2-small's last layer with logistic regression."""

from collections.abc import Callable, Sequence

import numpy as np
from scipy import ndimage
from sklearn.linear_model import LogisticRegression

from napari_nnseg.core.features.tokens import DINOV2_SMALL
from napari_nnseg.pipeline.backbone.weights import network

from .cases import Case

_PATCH, _WINDOW = 14, 518
# ImageNet's, as in the network's own preprocessing.
_MEAN, _SPREAD = np.float32([[0.485, 0.456, 0.406], [0.229, 0.224, 0.225]])
_known: dict[bytes, np.ndarray] = {}


def _spans(size: int) -> list[slice]:
    """As few as can be, of about equal size and of whole patches."""
    parts = np.array_split(np.arange(0, size, _PATCH), -(-size // _WINDOW))
    return [slice(part[0], part[-1] + _PATCH) for part in parts]


def _tokens(image: np.ndarray) -> np.ndarray:
    """(rows, columns, 384) at full resolution, from windows up to its training size."""
    if (key := image.tobytes()) not in _known:
        white = 255 if image.dtype == np.uint8 else image.max()
        picture = ((np.atleast_3d(image) / white - _MEAN) / _SPREAD).astype(np.float32)
        missing = [(0, -size % _PATCH) for size in picture.shape[:2]]
        picture = np.pad(picture.transpose(2, 0, 1), [(0, 0), *missing], "symmetric")
        down, across = map(_spans, picture.shape[1:])
        rows = [[network(DINOV2_SMALL)(picture[:, y, x]) for x in across] for y in down]
        _known[key] = np.vstack([np.hstack(row) for row in rows])
    return _known[key]


def train_dinov2(cases: Sequence[Case]) -> Callable[[np.ndarray], np.ndarray]:
    """Each marked pixel counts once, with the token of its patch. Returns what labels an image."""
    patterns, classes, counts = [], [], []
    for case in cases:
        marked = np.vstack([np.array(case.marks.nonzero()) // _PATCH, case.marks[case.marks > 0]])
        (rows, columns, ids), pixels = np.unique(marked, axis=1, return_counts=True)
        patterns.append(_tokens(case.image)[rows, columns])
        classes.append(ids)
        counts.append(pixels / _PATCH**2)
    regression = LogisticRegression(class_weight="balanced", max_iter=1000)
    regression.fit(np.vstack(patterns), np.hstack(classes), np.hstack(counts))

    def label(image: np.ndarray) -> np.ndarray:
        tokens = _tokens(image)
        chances = regression.predict_proba(tokens.reshape(-1, tokens.shape[2]))
        planes = [
            ndimage.zoom(plane, _PATCH, order=1, mode="nearest", grid_mode=True)
            for plane in chances.T.reshape(-1, *tokens.shape[:2])
        ]
        return regression.classes_[np.argmax(planes, axis=0)[: image.shape[0], : image.shape[1]]]

    return label
