import pickle
from dataclasses import dataclass

import numpy as np
import pytest

import napari_nnseg as nnseg
from napari_nnseg.core.methods.adaptive.derivatives import DerivativeFeatures
from napari_nnseg.data.annotations import as_annotations
from napari_nnseg.data.image import as_image
from napari_nnseg.data.windows import Tile, whole
from napari_nnseg.pipeline.feature_cache import FeatureCache
from napari_nnseg.pipeline.live.controller import LiveController, Painted, Scored
from napari_nnseg.pipeline.live.requests import Request, Training
from tests.scenes import EVERY_METHOD, discs

OUTPUTS = "labels", "probabilities", "uncertainty"


@dataclass(frozen=True)
class Gain:
    factor: np.ndarray

    def features(self, pixels):
        return pixels * self.factor


def test_features_are_kept_by_the_content_of_the_extractor_and_the_pixels():
    cache, pixels = FeatureCache(), np.ones((1, 2, 3), "f4")
    first = cache(Gain(np.array([2])), pixels)
    assert cache(Gain(np.array([2])), pixels.copy()) is first
    assert not first.flags.writeable
    assert cache(Gain(np.array([3])), pixels).max() == 3
    assert cache(Gain(np.array([2])), pixels.reshape(1, 3, 2)).shape == (1, 3, 2)
    assert pickle.loads(pickle.dumps(cache))(Gain(np.array([2])), pixels) is not first


def test_the_least_recently_used_is_forgotten_past_the_limit():
    cache, gain = FeatureCache(max_bytes=1000), Gain(np.ones(1, "f4"))
    blocks = [np.full((1, 10, 10), value, "f4") for value in range(3)]
    kept = [cache(gain, each) for each in blocks]
    assert cache(gain, np.ones((1, 50, 50), "f4")).shape == (1, 50, 50)
    assert cache(gain, blocks[2]) is kept[2]
    assert cache(gain, blocks[0]) is not kept[0]


def test_an_array_that_is_changed_in_place_gives_fresh_labels():
    image, marks, _ = discs()
    model = nnseg.train(image, marks)
    prediction = model.on(image, cache=FeatureCache())
    before = prediction.array()
    image[:] = 240 - image
    assert np.array_equal(prediction.array(), model.predict(image))
    assert not np.array_equal(prediction.array(), before)


@pytest.mark.parametrize("method", EVERY_METHOD)
def test_outputs_from_one_pass_equal_those_computed_apart(method):
    image, marks, _ = discs()
    prediction, tile = nnseg.train(image, marks, method).on(image), Tile((), whole(image.shape))
    for name, values in zip(OUTPUTS, prediction.compute_together(tile, OUTPUTS), strict=True):
        assert np.array_equal(values, prediction.compute(tile, name))


def test_an_edit_with_every_output_and_its_score_runs_the_filters_once(monkeypatch):
    image, marks, _ = discs()
    runs, events, features = [], [], DerivativeFeatures.features
    monkeypatch.setattr(DerivativeFeatures, "features", lambda *a: runs.append(a) or features(*a))
    controller, source = LiveController(lambda call: call(), events.append), as_image(image)
    training = Training((source,), (as_annotations(marks, marks.shape),))
    controller.update(Request(training, source, OUTPUTS))
    controller.wait()
    assert {each.output for each in events if isinstance(each, Painted)} == set(OUTPUTS)
    assert [len(each.scores.accuracy) for each in events if isinstance(each, Scored)] == [2]
    # On the image, and on the image at half its size.
    assert sorted(extractor.level for extractor, _ in runs) == [1, 2]

    marks[60:70, 4:12] = 1
    training = Training((source,), (as_annotations(marks.copy(), marks.shape),))
    controller.update(Request(training, source, OUTPUTS))
    controller.wait()
    assert len([each for each in events if isinstance(each, Scored)]) == 2
    assert len(runs) == 2
