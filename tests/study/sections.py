"""A small study of generated images."""

import tifffile

import napari_nnseg as nnseg
from napari_nnseg import Annotations, LabelClass, Shape
from tests.scenes import discs, weave

CLASSES = (LabelClass(1, "ground", "#e69f00"), LabelClass(2, "disc", "#56b4e9"))
BOXES = [(2, 2, 12, 7, 1), (50, 40, 12, 16, 1), (20, 16, 16, 16, 2), (74, 66, 14, 12, 2)]
MARKS = Annotations([Shape.rectangle(*box) for box in BOXES], CLASSES)
SWAPPED = Annotations([Shape.rectangle(*box[:4], 3 - box[4]) for box in BOXES], CLASSES)
IMAGES = {f"{name}.tif": discs(seed=seed)[0] for seed, name in enumerate("abc")}
#: On the ground, in the class of the discs.
CORRECTION = Shape.rectangle(0, 88, 10, 8, 2)


def write_images(folder):
    folder.mkdir(parents=True)
    for name, image in IMAGES.items():
        tifffile.imwrite(folder / name, image)
    return folder


def make_study(home):
    study = nnseg.Study(home / "study", images=write_images(home / "images"))
    study.configure("cpn")
    study.mark("a.tif", MARKS)
    return study


def poor_study(home):
    """Three marked textures, for a method that tells only brightness apart."""
    (home / "images").mkdir()
    for seed, name in enumerate(IMAGES):
        tifffile.imwrite(home / "images" / name, weave(seed)[0])
    study = nnseg.Study(home / "poor", images=home / "images")
    study.configure("cpn")
    boxes = (30, 20, 50, 50, 1), (40, 190, 50, 50, 1), (220, 30, 50, 50, 2), (190, 200, 50, 50, 2)
    for name in IMAGES:
        study.mark(name, Annotations([Shape.rectangle(*box) for box in boxes], CLASSES))
    return study
