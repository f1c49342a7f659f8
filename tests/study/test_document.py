"""One list of classes for all images, and undo."""

import numpy as np
import pytest

from napari_nnseg import Annotations, LabelClass, Shape
from napari_nnseg.data.image import as_image
from napari_nnseg.study.document import Document
from napari_nnseg.study.parts import CLASSES, MARKS, Part

GLAND, STROMA = LabelClass(1, "gland", "#ff0000"), LabelClass(2, "stroma", "#00ff00")


def boxes(*classes):
    return Annotations([Shape.rectangle(2 * c.id, 0, 2, 2, c.id) for c in classes], classes)


def ids(document, name):
    return [shape.class_id for shape in document.marks(name).shapes]


@pytest.fixture
def document():
    document, image = Document(), as_image(np.zeros((8, 8)))
    for name in "ab":
        document.attach(name, lambda: image)
    document.mark("a", boxes(GLAND, STROMA))
    return document


def test_classes_join_by_name_and_keep_their_ids(document):
    glass = LabelClass(2, "glass", "#0000ff")
    document.mark("b", boxes(LabelClass(1, "stroma*", "#ffffff"), glass))
    assert document.classes == (GLAND, STROMA, glass._replace(id=3))
    assert (ids(document, "a"), ids(document, "b")) == ([1, 2], [2, 3])


def test_paint_is_renumbered_too(document):
    document.mark("b", Annotations((), [STROMA._replace(id=1)], np.eye(8, dtype="u1")))
    np.testing.assert_array_equal(document.marks("b").painted, 2 * np.eye(8))


def test_marks_with_only_numbers_take_the_names(document):
    document.mark("a", np.eye(8, dtype="u1") * 2)
    assert document.classes == (GLAND, STROMA)


def test_unrelated_marks_replace_classes_that_nothing_else_uses(document):
    document.mark("a", boxes(cell := LabelClass(1, "cell", "#123456")))
    assert document.classes == (cell,)


def test_a_new_name_holds_for_every_image(document):
    document.mark("b", boxes(GLAND))
    document.put_class(renamed := GLAND._replace(name="crypt*"))
    assert document.marks("a").classes == document.marks("b").classes == (renamed, STROMA)
    with pytest.raises(ValueError, match="a name of its own"):
        document.put_class(STROMA._replace(name="crypt"))


def test_removing_a_class_is_one_step_on_all_images(document):
    document.mark("b", boxes(GLAND))
    heard = []
    document.changed.connect(heard.append)
    document.remove_class(1)
    assert (ids(document, "a"), document.marked()) == ([2], ["a"])
    document.undo()
    assert (ids(document, "a"), ids(document, "b"), len(document.classes)) == ([1, 2], [1], 2)
    document.redo()
    assert document.classes == (STROMA,)
    assert heard == [{CLASSES, Part(MARKS, "a"), Part(MARKS, "b")}] * 3


def test_an_edit_that_changes_nothing_is_no_step(document):
    document.undo()
    document.redo()
    document.mark("a", boxes(GLAND, STROMA))
    assert len(document.past) == 1


def test_each_method_keeps_its_options_and_a_refused_value_changes_nothing(document):
    document.configure("cpn", window=5, seed=3)
    document.configure("bpn")
    with pytest.raises(ValueError, match="seed must"):
        document.configure("cpn", window=7, seed=-1)
    assert document.setup.method == "bpn"
    document.configure("cpn")
    training = document.training(["a"])
    assert (training.options["window"], training.settings.seed) == (5, 3)
