"""Images to try things on, with rectangles drawn. They ship inside scikit-image."""

import numpy as np
from numpy.typing import NDArray

from ..data.annotations import Annotations, Shape
from ..data.classes import LabelClass, default_class

Sample = tuple[NDArray[np.uint8], Annotations]


def histology() -> Sample:
    """Colonic glands, stained brown for FHL2 (CMMI; no known copyright restrictions).

    Returns
    -------
    image : (512, 512, 3) uint8 array
    marks : Annotations
    """
    from skimage import data

    return data.immunohistochemistry(), _annotations(
        {
            "stained gland": [
                (60, 60, 40, 40),
                (215, 35, 36, 36),
                (400, 150, 40, 40),
                (290, 380, 40, 40),
                (90, 340, 36, 36),
            ],
            "stroma": [
                (225, 270, 40, 36),
                (180, 400, 40, 40),
                (430, 380, 40, 40),
                (470, 100, 30, 40),
                (8, 370, 30, 40),
            ],
        }
    )


def textures() -> Sample:
    """A mosaic of brick, grass and gravel (CC0 Textures).

    Returns
    -------
    image : (512, 512) uint8 array
    marks : Annotations
    """
    from skimage import data

    mosaic = np.choose(textures_truth() - 1, [data.brick(), data.grass(), data.gravel()])
    return mosaic, _annotations(
        {
            "brick": [(30, 40, 56, 56), (50, 400, 56, 56), (70, 240, 40, 40)],
            "grass": [(410, 40, 56, 56), (420, 410, 56, 56), (400, 230, 40, 40)],
            "gravel": [(190, 170, 56, 56), (270, 280, 56, 56), (170, 290, 40, 40)],
        }
    )


def textures_truth() -> NDArray[np.uint8]:
    """The class of each pixel of `textures`."""
    y, x = np.mgrid[-256:256, -256:256]
    truth = np.where(x < 24 * np.sin(y / 40), 1, 2).astype(np.uint8)
    truth[np.hypot(y, x) < 132] = 3
    return truth


def _annotations(boxes: dict[str, list[tuple[int, int, int, int]]]) -> Annotations:
    classes: list[LabelClass] = [default_class(id, name) for id, name in enumerate(boxes, start=1)]
    shapes = [Shape.rectangle(*box, each.id) for each in classes for box in boxes[each.name]]
    return Annotations(tuple(shapes), tuple(classes))
