"""The one document that the docks and the notebook show and edit."""

from collections import deque
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import replace
from typing import Any

import numpy as np
from psygnal import Signal

from ..core.objects.kinds import Kinds
from ..core.registry import method_named
from ..data.annotations import Annotations, AnnotationsLike, as_annotations
from ..data.classes import LabelClass, check_class_count, check_classes, default_class
from ..data.image import Image
from ..pipeline.live.requests import Training
from ..pipeline.model.model import Model
from .class_list import Classes, is_unnamed, joined, painted_ids, renumbered
from .paint import as_shapes
from .parts import (
    CLASSES,
    CORRECTIONS,
    DRAWN,
    MARKS,
    NOTHING_DRAWN,
    REGIONS,
    SETUP,
    Part,
    is_empty,
    rebased,
)
from .setup import Setup

UNDO_STEPS = 200
#: For each part that one edit changed, its value before and after.
Step = dict[Part, tuple[Any, Any]]


class Document:
    """Images, what is drawn on them, one list of classes, the setup and the model, with undo.

    Attributes
    ----------
    latest_model : Model or None
        The last model that was made, which may be from before the last edit.
    past, future
        The steps that `undo` and `redo` would take.
    """

    #: After each edit, with the set of the `Part`s that it changed.
    changed = Signal(set)

    def __init__(self) -> None:
        self.latest_model: Model | None = None
        self.past: deque[Step] = deque(maxlen=UNDO_STEPS)
        self.future: deque[Step] = deque()
        self._openers: dict[str, Callable[[], Image]] = {}
        self._values: dict[Part, Any] = {CLASSES: (), SETUP: Setup()}
        self._step: Step | None = None

    def value(self, part: Part) -> Any:
        return self._values.get(part, NOTHING_DRAWN if part.kind in DRAWN else None)

    @property
    def classes(self) -> Classes:
        return self.value(CLASSES)

    @property
    def setup(self) -> Setup:
        return self.value(SETUP)

    @property
    def images(self) -> list[str]:
        """The images' names."""
        return list(self._openers)

    def image(self, name: str) -> Image:
        """The same object until the image changes."""
        return self._openers[name]()

    def attach(self, name: str, opener: Callable[[], Image]) -> None:
        """Add an image that is held elsewhere, such as in a layer."""
        self._openers[name] = opener

    def detach(self, name: str) -> None:
        """Drop such an image, with what is drawn on it and the steps that touched that."""
        del self._openers[name]
        self._values = {part: value for part, value in self._values.items() if part.image != name}
        for steps in (self.past, self.future):
            for step in [step for step in steps if any(part.image == name for part in step)]:
                steps.remove(step)

    def marks(self, name: str) -> Annotations:
        """What the model learns from on an image, with the document's classes."""
        return replace(self.value(self._part(MARKS, name)), classes=self.classes)

    def corrections(self, name: str) -> Annotations:
        """What was painted over an image's labels, as shapes."""
        return replace(self.value(self._part(CORRECTIONS, name)), classes=self.classes)

    def regions(self, name: str) -> Annotations | None:
        """The areas that an image is measured in; None for all of it."""
        regions = self.value(self._part(REGIONS, name))
        return None if is_empty(regions) else regions

    def marked(self) -> list[str]:
        """The names of the images that have marks."""
        return self._having(MARKS)

    def mark(self, name: str, marks: AnnotationsLike | None) -> None:
        """Replace an image's marks.

        Parameters
        ----------
        name : str
            The image's.
        marks : array, Annotations or None
            As for `train`. Their classes join the list by name, and so may get other ids.
        """
        given = self._checked(name, marks)
        with self._up_to_date():
            self.draw(self._part(MARKS, name), given)

    def correct(self, name: str, corrections: AnnotationsLike | None) -> None:
        """Give these pixels these classes, whatever the model says. The model does not learn them.

        Parameters
        ----------
        name : str
            The image's.
        corrections : array, Annotations or None
            As marks. They lie over the earlier corrections; None removes them all. A shape with no
            class gives the label 0.
        """
        given = self._checked(name, corrections)
        if given.painted is not None:
            given = Annotations(as_shapes(given, self.image(name)), given.classes)
        with self._up_to_date():
            classes, ids = joined(self.classes, given.classes)
            earlier = () if corrections is None else self.corrections(name).shapes
            shapes = earlier + renumbered(given, ids, classes).shapes
            self.draw(self._part(CORRECTIONS, name), Annotations(shapes, classes))

    def set_regions(self, name: str, regions: AnnotationsLike | None) -> None:
        """Measure an image in each of these shapes, or each value of a mask; with None, whole."""
        given = as_annotations(() if regions is None else regions, ())
        with self._up_to_date():
            old = self.value(part := self._part(REGIONS, name))
            if (old.shapes, old.classes) != (
                given.shapes,
                given.classes,
            ) or old.painted is not given.painted:
                self._apply({part: given})

    def draw(self, part: Part, drawn: Annotations) -> dict[int, int]:
        """As `mark`, for editors: any paint is theirs to keep unchanged and to list classes for.

        Returns
        -------
        dict
            From the id of each of the annotations' classes to its id in the document.
        """
        classes, ids = joined(self._kept_classes(part, drawn.classes), drawn.classes)
        old, new = self.value(part), renumbered(drawn, ids, classes)
        same = old.shapes == new.shapes and old.painted is new.painted
        self._apply({CLASSES: classes, part: old if same else new})
        return ids

    def put_class(self, label: LabelClass) -> None:
        """Add a class, or give the class of that id a new name or colour."""
        check_classes([label])
        with self._up_to_date():
            others = [each for each in self.classes if each.id != label.id]
            check_class_count(len(others) + 1)
            name = label.name.removesuffix("*")
            if not name.strip() or name in (each.name.removesuffix("*") for each in others):
                raise ValueError(f"Each class needs a name of its own; {label.name!r} will not do.")
            self._apply({CLASSES: tuple(sorted([*others, label]))})

    def add_class(self) -> int:
        """Add a class with the next id, and return that."""
        with self._up_to_date():
            id = max((each.id for each in self.classes), default=0) + 1
            self.put_class(default_class(id, f"class {id}"))
        return id

    def remove_class(self, id: int) -> None:
        """Remove a class, and all that is drawn in it on any image."""
        with self._up_to_date():
            classes = tuple(each for each in self.classes if each.id != id)
            left = {p: renumbered(self.value(p), {id: 0}, classes) for p in self.parts_with(id)}
            gone = {str(id), *(each.name for each in self.classes if each.id == id)}
            self._apply(left | {CLASSES: classes})
            named = {key: getattr(self.setup.settings, key) for key in ("objects", "around")}
            self.configure(
                None, **{k: [c for c in v if str(c) not in gone] for k, v in named.items()}
            )

    def parts_with(self, id: int) -> list[Part]:
        """Where something is drawn in this class."""
        return [part for part in self._drawn_parts() if id in self._ids_in(part)]

    def configure(self, method: str | None = None, **values: Any) -> None:
        """Choose the method, and set its options or the settings that `train` takes."""
        with self._up_to_date():
            self._apply({SETUP: self.setup.changed(method, **values)}, undoable=False)

    def use_model(self, model: Model | None, name: str = "") -> None:
        """Label with this model as it is; with None, learn from the marks again."""
        with self._up_to_date():
            self._apply({SETUP: replace(self.setup, model=model, model_name=name)}, undoable=False)

    def use_kinds(self, kinds: Kinds | None) -> None:
        """Sort objects by this rule, such as a model's ``objects.kinds``; with None, not at all."""
        with self._up_to_date():
            self._apply({SETUP: self.setup.sorting(kinds)}, undoable=False)

    def training(self, names: Sequence[str]) -> Training:
        """What to learn from these images and their marks."""
        images, marks, setup = map(self.image, names), map(self.marks, names), self.setup
        # The classes stay ticked while a method that has no use for that is tried.
        counts = method_named(setup.method).supervised
        settings = setup.settings if counts else replace(setup.settings, objects=())
        how = setup.method, setup.options_of(), settings, setup.current_kinds()
        return Training(tuple(images), tuple(marks), *how)

    @contextmanager
    def one_step(self) -> Iterator[Step]:
        """The edits inside are undone together."""
        if self._step is not None:
            yield self._step
            return
        step = self._step = {}
        try:
            yield step
        finally:
            self._step = None
            if step:
                self.past.append(step)
                self.future.clear()

    def forget_history(self) -> None:
        """Nothing that was done so far can be undone."""
        for steps in (self.past, self.future, self._step or {}):
            steps.clear()

    def undo(self) -> set[Part]:
        """Take back the last edit of classes or of what is drawn, and return its parts."""
        return self._replay(self.past, self.future)

    def redo(self) -> set[Part]:
        """Make the last edit that was undone again, and return its parts."""
        return self._replay(self.future, self.past)

    def _replay(self, source: deque[Step], target: deque[Step]) -> set[Part]:
        if not source:
            return set()
        step = source[-1]
        old = {p: rebased(p, after, before, self.value(p)) for p, (before, after) in step.items()}
        changed = self._store(old)
        target.append({part: (after, before) for part, (before, after) in source.pop().items()})
        self.changed.emit(changed)
        return set(step)

    def _apply(self, values: Mapping[Part, Any], undoable: bool = True) -> None:
        edits = {part: (self.value(part), new) for part, new in values.items()}
        if not (edits := {part: pair for part, pair in edits.items() if pair[0] != pair[1]}):
            return
        changed = self._store({part: new for part, (_, new) in edits.items()})
        with self.one_step() as step:
            for part, (old, new) in edits.items() if undoable else ():
                step[part] = step.get(part, (old,))[0], new
        self.changed.emit(changed)

    def _store(self, values: Mapping[Part, Any]) -> set[Part]:
        """Take all of the values or, by raising, none. Returns the parts that have changed."""
        self._values |= values
        return set(values)

    def _up_to_date(self) -> AbstractContextManager[None]:
        """Inside, nobody else changes the document."""
        return nullcontext()

    def _part(self, kind: str, name: str) -> Part:
        return Part(kind, name)

    def _having(self, kind: str) -> list[str]:
        return [name for name in self.images if not is_empty(self.value(Part(kind, name)))]

    def _checked(self, name: str, drawn: AnnotationsLike | None) -> Annotations:
        if drawn is None or (isinstance(drawn, Annotations) and drawn.painted is None):
            return drawn or NOTHING_DRAWN
        image = self.image(name)
        given = as_annotations(drawn, image.label_shape())
        if isinstance(given.painted, np.ndarray):
            # Changed in place, it would no longer be what is shown and what the model learned.
            painted = np.array(given.painted)
            painted.flags.writeable = False
            given = replace(given, painted=painted)
        unlisted = painted_ids(given, image) - {each.id for each in given.classes}
        check_class_count(len(unlisted))
        return replace(given, classes=(*given.classes, *map(default_class, sorted(unlisted))))

    def _drawn_parts(self) -> list[Part]:
        return [Part(kind, name) for kind in (MARKS, CORRECTIONS) for name in self._having(kind)]

    def _ids_in(self, part: Part) -> set[int]:
        drawn = self.value(part)
        ids = {shape.class_id for shape in drawn.shapes}
        return ids if drawn.painted is None else ids | painted_ids(drawn, self.image(part.image))

    def _kept_classes(self, part: Part, new: Classes) -> Sequence[LabelClass]:
        """Unused classes give way to new marks, if they have no names or the marks have others."""
        names = {each.name.removesuffix("*") for each in new}
        numbered = {each.id for each in new if each.name == str(each.id)}
        absent = [
            each
            for each in self.classes
            if each.name.removesuffix("*") not in names and each.id not in numbered
        ]
        unrelated = len(absent) == len(self.classes) and len(numbered) < len(new)
        spare = {each.id for each in absent if new and (unrelated or is_unnamed(each))}
        for other in self._drawn_parts() if spare else ():
            if other != part:
                spare -= self._ids_in(other)
        return [each for each in self.classes if each.id not in spare]
