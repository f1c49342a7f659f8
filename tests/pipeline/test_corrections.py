import numpy as np

from napari_nnseg import Annotations, LabelClass, Shape
from napari_nnseg.data.image import as_image
from napari_nnseg.pipeline.prediction.corrections import corrected
from napari_nnseg.pipeline.tiling.result import Result

GROUND, FOLD = LabelClass(1, "ground", "#000000"), LabelClass(300, "fold", "#ffffff")


def test_corrections_lie_on_top_and_a_shape_with_no_class_erases():
    labels = Result.of_labels(as_image(np.ones((2, 4), np.uint8)), [GROUND], full_shape=(4, 8))
    shapes = Shape.rectangle(0, 0, 6, 2, 300), Shape.rectangle(4, 0, 2, 4)
    result = corrected(labels, Annotations(shapes, [FOLD]))
    assert result.array().tolist() == [[300, 300, 0, 1], [1, 1, 0, 1]]
    assert result.classes == (GROUND, FOLD)
    assert corrected(labels, Annotations()) is labels
