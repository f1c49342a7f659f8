"""Models that a release saved must always load, and label as they did. Never regenerate them."""

from pathlib import Path

import numpy as np
import pytest

import napari_nnseg as nnseg
from tests.scenes import differing

FOLDER = Path(__file__).parents[1] / "fixtures" / "models-v1"
NAMES = [
    "adaptive",
    "adaptive-textures",
    "bpn",
    "cpn",
    "bpn-cpn",
    "kohonen",
    "svd",
    "edges",
    "trace",
]


@pytest.mark.parametrize("name", NAMES)
def test_a_version_1_model_gives_the_labels_it_gave(name):
    model = nnseg.load(FOLDER / f"{name}.nnseg")
    with np.load(FOLDER / "images-and-labels.npz") as saved:
        assert differing(model.predict(saved[f"{name} image"]), saved[f"{name} labels"]) <= 0.001
    if name != "edges":
        assert model.classes[0] == (2, "première", "#102030")
