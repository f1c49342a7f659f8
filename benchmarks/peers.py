"""scikit-image's trainable segmentation, set for accuracy and set for speed."""

import csv
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
from skimage.feature import multiscale_basic_features
from skimage.future import fit_segmenter, predict_segmenter
from sklearn.ensemble import RandomForestClassifier

from .cases import Case


def _features(image: np.ndarray, **options) -> np.ndarray:
    return multiscale_basic_features(image, channel_axis=-1 if image.ndim == 3 else None, **options)


def train_forest(cases: Sequence[Case], seed: int = 0) -> Callable[[np.ndarray], np.ndarray]:
    """The accuracy peer: default features and a 100-tree forest. Returns what labels an image."""
    known = {id(case.image): _features(case.image) for case in cases}
    patterns = np.vstack([known[id(case.image)][case.marks > 0] for case in cases])
    classes = np.concatenate([case.marks[case.marks > 0] for case in cases])
    forest = RandomForestClassifier(100, n_jobs=-1, random_state=seed).fit(patterns, classes)

    def label(image: np.ndarray) -> np.ndarray:
        own = any(image is case.image for case in cases)
        return predict_segmenter(known[id(image)] if own else _features(image), forest)

    return label


def scikit_image(image: np.ndarray, marks: np.ndarray) -> np.ndarray:
    return train_forest([Case(Path(), image, marks, marks)])(image)


def yardstick(image: np.ndarray, marks: np.ndarray) -> np.ndarray:
    """The speed peer: the settings of scikit-image's gallery example. Trains and predicts."""
    features = _features(image, edges=False, sigma_min=1, sigma_max=16)
    forest = RandomForestClassifier(50, max_depth=10, max_samples=0.05, n_jobs=-1, random_state=0)
    return predict_segmenter(features, fit_segmenter(marks, features, forest))


def recorded_scores(data: Path | str) -> dict[str, dict[str, float]]:
    """Mean IoU by peer and data set, from DATA/peer-scores.csv."""
    with Path(data, "peer-scores.csv").open(newline="") as file:
        rows = list(csv.DictReader(file))
    return {
        peer: {
            data_set: float(
                np.mean([float(row[peer]) for row in rows if row["dataset"] == data_set])
            )
            for data_set in dict.fromkeys(row["dataset"] for row in rows)
        }
        for peer in list(rows[0])[2:]
    }
