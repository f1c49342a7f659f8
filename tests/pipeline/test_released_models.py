"""Models that a release saved must always load, and label as they did. Never regenerate them."""

import hashlib
import pickle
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


@pytest.mark.parametrize("name", NAMES)
def test_a_version_1_model_gives_the_probabilities_it_gave_also_once_saved_again(name, tmp_path):
    """The fixture holds every second row and column of what version 0.1.0 computed."""
    nnseg.load(FOLDER / f"{name}.nnseg").save(tmp_path / "upgraded.nnseg")
    with np.load(FOLDER / "images-and-labels.npz") as saved:
        image = saved[f"{name} image"]
    with np.load(FOLDER / "probabilities.npz") as saved:
        for path in FOLDER / f"{name}.nnseg", tmp_path / "upgraded.nnseg":
            found = nnseg.load(path).predict_proba(image)
            np.testing.assert_allclose(found[:, ::2, ::2], saved[name], atol=1e-4)


def test_a_version_1_model_keeps_the_digest_that_its_batches_recorded():
    path = FOLDER / "cpn.nnseg"
    sent = pickle.loads(pickle.dumps(nnseg.load(path)))
    assert sent.adjusted().digest == hashlib.sha256(path.read_bytes()).hexdigest()
