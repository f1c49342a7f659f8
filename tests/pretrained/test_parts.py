"""The network, the windows and the regression."""

from pathlib import Path

import numpy as np
import pytest
from scipy import special

from napari_nnseg.core.blocks import Block, TrainingSet
from napari_nnseg.core.features.tokens import DINOV2_SMALL, TokenFeatures
from napari_nnseg.core.methods.pretrained.ridge import NEVER, Ridge
from napari_nnseg.core.nn import transformer
from napari_nnseg.data.windows import whole
from napari_nnseg.pipeline.backbone.weights import network
from tests.scenes import needs_weights


@needs_weights
@pytest.mark.parametrize("exact_gelu, tolerance", [(True, 5e-4), (False, 0.04)])
def test_the_network_gives_the_reference_implementations_output(exact_gelu, tolerance, monkeypatch):
    """The fixture is ``Dinov2Model(picture).last_hidden_state[0, 1:]``, by transformers 5.27.1."""
    expected = np.load(Path(__file__).parents[1] / "fixtures" / "dinov2-small-features.npy")
    if exact_gelu:
        monkeypatch.setattr(transformer, "_twice_gelu", lambda x: x * (1 + special.erf(x / 2**0.5)))
    channel, y, x = np.indices((3, 42, 70))
    picture = np.sin(0.011 * (y + 3 * channel) * x + 0.3 * y + channel).astype(np.float32)
    found = network(DINOV2_SMALL)(picture)
    assert found.dtype == np.float32 and expected.std() > 2
    np.testing.assert_allclose(found, expected, rtol=0, atol=tolerance)


def tokens_of(values, offset, spread, encode):
    data = TrainingSet((), 2, np.array([offset]), np.array([spread]))
    features = TokenFeatures.of(data, [0], level=2, side=8)
    pixels = ((values - offset) / spread).astype(np.float32)[np.newaxis]
    block = Block(pixels, whole(values.shape), backbone=lambda _, each, __: list(map(encode, each)))
    cells = features.cells(block, 0)
    return features.blended(features.tokens(block, cells), cells, 1)[..., 0]


def test_windows_fade_into_one_another_and_cover_each_cell_once():
    values = np.random.default_rng(0).integers(0, 255, (150, 107))

    def ones(picture):
        return np.ones((*(-(-size // 4) for size in picture.shape[1:]), 1))

    found = tokens_of(values, 0.0, 255.0, ones)
    assert found.shape == (38, 27)
    np.testing.assert_allclose(found, 1, rtol=1e-6)


@pytest.mark.parametrize(
    "top, scales", [(255, [(3, 241), (17.5, 199)]), (4095, [(90, 2500), (0, 4000)])]
)
def test_pictures_do_not_change_with_the_intensity_scale(top, scales):
    values, pictures = np.random.default_rng(0).integers(0, top, (32, 32)), []

    def keep(picture):
        pictures.append(picture.tobytes())
        return np.ones((picture.shape[1] // 4, picture.shape[2] // 4, 1))

    for offset, spread in scales:
        tokens_of(values, float(offset), float(spread), keep)
    assert len(set(pictures)) == 5 and pictures[:5] == pictures[5:]


def test_skill_counts_only_what_carries_to_other_folds():
    rng, folds = np.random.default_rng(0), np.arange(900) % 3
    features = rng.normal(size=(900, 5)).astype(np.float32)
    # The second target follows another feature in each fold.
    targets = np.column_stack([3 * features[:, 0] + 7, features[np.arange(900), folds + 1]])
    ridge = Ridge(5, 2)
    for part in np.array_split(np.arange(900), 4):
        ridge.add(features[part], targets[part], np.ones(len(part), np.float32), folds[part])
    carried, local = ridge.held_out_correlations()
    assert carried > 0.95 and abs(local) < 0.1
    np.testing.assert_allclose(ridge.slopes()[:, 0], [3 / 9, 0, 0, 0, 0], atol=0.04)


@pytest.mark.parametrize("fold", [0, NEVER])
def test_there_is_no_skill_with_nothing_to_leave_out(fold):
    values, ridge = np.random.default_rng(0).random((50, 2), np.float32), Ridge(2, 2)
    ridge.add(values, values, np.ones(50, np.float32), np.full(50, fold))
    assert not ridge.held_out_correlations().any()
