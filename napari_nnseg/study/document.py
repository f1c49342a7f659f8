"""The one document that the docks and the notebook show and edit."""

from collections import deque
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from psygnal import Signal

from ..data.annotations import Annotations, AnnotationsLike, as_annotations
from ..data.classes import LabelClass, check_class_count, check_classes, default_class
from ..data.image import Image
from ..pipeline.live.requests import Training
from ..pipeline.model.model import Model
from .class_list import Classes, is_unnamed, joined, painted_ids, renumbered
from .setup import Setup

UNDO_STEPS = 200


class Part(NamedTuple):
    """Names one value of a document. Values are never changed, only replaced."""

    kind: str
    #: Empty for what all images share.
    image: str = ""


MARKS = "marks"
CLASSES, SETUP = Part("classes"), Part("setup")
_NOTHING = Annotations()
#: For each part that one edit changed, its value before and after.
Step = dict[Part, tuple[Any, Any]]


class Document:
    """Images, their marks, one list of classes, the setup and the model, with undo.

    Attributes
    ----------
    images : dict
        By name, what gives each image. It gives the same object until the image changes.
    latest_model : Model or None
        The last model that was made, which may be from before the last edit.
    past, future
        The steps that `undo` and `redo` would take.
    """

    #: After each edit, with the set of the `Part`s that it changed.
    changed = Signal(set)

    def __init__(self) -> None:
        self.images: dict[str, Callable[[], Image]] = {}
        self.latest_model: Model | None = None
        self.past: deque[Step] = deque(maxlen=UNDO_STEPS)
        self.future: deque[Step] = deque()
        self._values: dict[Part, Any] = {CLASSES: (), SETUP: Setup()}
        self._step: Step | None = None

    def __getitem__(self, part: Part) -> Any:
        return self._values.get(part, _NOTHING)

    @property
    def classes(self) -> Classes:
        return self[CLASSES]

    @property
    def setup(self) -> Setup:
        return self[SETUP]

    def forget(self, name: str) -> None:
        """Drop an image, with its marks and the steps that touched them."""
        del self.images[name]
        self._values = {part: value for part, value in self._values.items() if part.image != name}
        for steps in (self.past, self.future):
            for step in [step for step in steps if any(part.image == name for part in step)]:
                steps.remove(step)

    def marks(self, name: str) -> Annotations:
        """An image's marks, with the document's classes."""
        return replace(self[Part(MARKS, name)], classes=self.classes)

    def marked(self) -> list[str]:
        """The names of the images that have marks."""
        drawn = ((name, self[Part(MARKS, name)]) for name in self.images)
        return [name for name, marks in drawn if marks.shapes or marks.painted is not None]

    def mark(self, name: str, marks: AnnotationsLike | None) -> None:
        """Replace an image's marks with anything that `train` takes.

        Their classes join the document's by name, and so may get other ids.
        """
        image = self.images[name]()
        given = as_annotations(() if marks is None else marks, image.label_shape())
        if isinstance(given.painted, np.ndarray):
            # Changed in place, it would no longer be what is shown and what the model learned.
            painted = np.array(given.painted)
            painted.flags.writeable = False
            given = replace(given, painted=painted)
        unlisted = painted_ids(given, image) - {each.id for each in given.classes}
        check_class_count(len(unlisted))
        added = map(default_class, sorted(unlisted))
        self.draw(Part(MARKS, name), replace(given, classes=(*given.classes, *added)))

    def draw(self, part: Part, drawn: Annotations) -> dict[int, int]:
        """As `mark`, for editors: any paint is theirs to keep unchanged and to list classes for.

        Returns
        -------
        dict
            From the id of each of the annotations' classes to its id in the document.
        """
        classes, ids = joined(self._kept_classes(part, drawn.classes), drawn.classes)
        old, new = self[part], renumbered(drawn, ids, classes)
        same = old.shapes == new.shapes and old.painted is new.painted
        self._edit({CLASSES: classes, part: old if same else new})
        return ids

    def put_class(self, label: LabelClass) -> None:
        """Add a class, or give the class of that id a new name or colour."""
        others = [each for each in self.classes if each.id != label.id]
        check_classes([label])
        check_class_count(len(others) + 1)
        name = label.name.removesuffix("*")
        if not name.strip() or name in (each.name.removesuffix("*") for each in others):
            raise ValueError(f"Each class needs a name of its own; {label.name!r} will not do.")
        self._edit({CLASSES: tuple(sorted([*others, label]))})

    def add_class(self) -> int:
        """Add a class with the next id, and return that."""
        id = max((each.id for each in self.classes), default=0) + 1
        self.put_class(default_class(id, f"class {id}"))
        return id

    def remove_class(self, id: int) -> None:
        """Remove a class, and all that is drawn in it on any image."""
        classes = tuple(each for each in self.classes if each.id != id)
        left = {part: renumbered(self[part], {id: 0}, classes) for part in self.parts_with(id)}
        self._edit(left | {CLASSES: classes})

    def parts_with(self, id: int) -> list[Part]:
        """Where something is drawn in this class."""
        return [part for part in self._drawn_parts() if id in self._ids_in(part)]

    def configure(self, method: str | None = None, **values: Any) -> None:
        """Choose the method, and set its options or the settings that `train` takes."""
        self._apply({SETUP: self.setup.changed(method, **values)})

    def use_model(self, model: Model | None, name: str = "") -> None:
        """Label with this model as it is; with None, learn from the marks again."""
        self._apply({SETUP: replace(self.setup, model=model, model_name=name)})

    def training(self, names: Sequence[str]) -> Training:
        """What to learn from these images and their marks."""
        images, setup = tuple(self.images[name]() for name in names), self.setup
        marks = tuple(map(self.marks, names))
        return Training(images, marks, setup.method, setup.options_of(), setup.settings)

    @contextmanager
    def one_step(self) -> Iterator[None]:
        """The edits inside are undone together."""
        if self._step is not None:
            yield
            return
        step = self._step = {}
        try:
            yield
        finally:
            self._step = None
            if step:
                self.past.append(step)
                self.future.clear()

    def undo(self) -> None:
        self._replay(self.past, self.future)

    def redo(self) -> None:
        self._replay(self.future, self.past)

    def _replay(self, source: deque[Step], target: deque[Step]) -> None:
        if source:
            target.append({part: (new, old) for part, (old, new) in source.pop().items()})
            self._apply({part: new for part, (_, new) in target[-1].items()})

    def _edit(self, values: Mapping[Part, Any]) -> None:
        with self.one_step():
            assert self._step is not None
            for part, value in values.items():
                if value != self[part]:
                    self._step[part] = self._step.get(part, (self[part],))[0], value
        self._apply(values)

    def _apply(self, values: Mapping[Part, Any]) -> None:
        if values := {part: value for part, value in values.items() if value != self[part]}:
            self._values |= values
            self.changed.emit(set(values))

    def _drawn_parts(self) -> list[Part]:
        return [Part(MARKS, name) for name in self.marked()]

    def _ids_in(self, part: Part) -> set[int]:
        drawn = self[part]
        ids = {shape.class_id for shape in drawn.shapes}
        return ids if drawn.painted is None else ids | painted_ids(drawn, self.images[part.image]())

    def _kept_classes(self, part: Part, new: Classes) -> Sequence[LabelClass]:
        """Unused classes give way to new marks, if they have no names or the marks have others."""
        names = {each.name for each in new}
        numbered = {each.id for each in new if each.name == str(each.id)}
        absent = [c for c in self.classes if c.name not in names and c.id not in numbered]
        unrelated = len(absent) == len(self.classes) and len(numbered) < len(new)
        spare = {each.id for each in absent if new and (unrelated or is_unnamed(each))}
        for other in self._drawn_parts() if spare else ():
            if other != part:
                spare -= self._ids_in(other)
        return [each for each in self.classes if each.id not in spare]
