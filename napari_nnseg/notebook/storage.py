"""Where the widget's work is kept: in a study, or else in the user's own data folder."""

from collections.abc import Callable
from pathlib import Path

from ..core.registry import method_named
from ..pipeline.live.requests import Request, Training
from ..pipeline.live.runner import Dispatch
from ..pipeline.model.model import Model
from ..study.adopting import as_study, home_for
from ..study.document import Document
from ..study.recovery import Autosave
from ..study.results import training_of
from ..study.study import Study
from .messages import Message
from .review import Review


class Storage:
    """Knows the document and its current image, and answers the line above the picture."""

    #: The methods that a browser may call.
    ALLOWED = ("go", "approve", "reopen", "restore", "older", "dismiss", "keep", "rank")

    def __init__(self, document: Document, name: str) -> None:
        self.document, self.name = document, name
        self._autosave = None if self.study else Autosave(document)
        self.review: Review | None = None

    def start(self, dispatch: Dispatch, changed: Callable[[], None]) -> None:
        """``changed`` is called when `describe` has news that no edit caused."""
        if self._autosave:
            self._autosave.recognised.connect(changed)
            self._autosave.watch(self.name, dispatch)
        elif self.review is None:
            self.review = Review(self._required(), dispatch, changed)

    @property
    def study(self) -> Study | None:
        return self.document if isinstance(self.document, Study) else None

    def describe(self) -> Message:
        if (study := self.study) and self.review:
            names, approved = self.review.order, study.approved()
            here = Path.cwd()
            place = study.path.relative_to(here) if here in study.path.parents else study.path
            note = f"{len(approved)} of {len(names)} approved. Saved in the folder {place}."
            about = {"names": names, "approved": approved, "offer": False, "note": note}
            return about | self.review.describe()
        assert self._autosave
        offer = self._autosave.offer(self.name)
        note = self._autosave.problem or str(offer or "Each edit is saved in your data folder.")
        more = bool(offer) and self._autosave.has_more(self.name)
        return {"names": [], "approved": [], "offer": bool(offer), "older": more, "note": note}

    def request(self) -> Request:
        """For the current image's labels."""
        document, study, frozen = self.document, self.study, None
        source: Training | Model
        if study and study.approval(self.name):
            source, frozen = study.model(self.name), study.result(self.name)
        elif document.setup.model:
            source = document.setup.model
        elif study and (study.marked() or not method_named(study.setup.method).supervised):
            source = training_of(study)
        else:
            source = document.training([self.name])
        corrections = document.corrections(self.name)
        return Request(source, document.image(self.name), frozen=frozen, corrections=corrections)

    def go(self, name: str | None = None, by: int = 0) -> None:
        """To an image by its name, or that many further on. Missing ones are passed over."""
        study = self._required()
        if name is None:
            names = self._order()
            at = names.index(self.name) if self.name in names else 0
            ahead = (names[(at + by * step) % len(names)] for step in range(1, len(names) + 1))
            name = next((n for n in ahead if not study.entry(n).problem(study.path)), self.name)
        study.image(name)
        self.name = study.name_of(name)

    def approve(self) -> None:
        study = self._required()
        study.approve(self.name)
        names, done = self._order(), set(study.approved())
        at = names.index(self.name)
        if following := next((n for n in names[at:] + names[:at] if n not in done), None):
            self.go(following)

    def reopen(self) -> None:
        self._required().reopen(self.name)

    def restore(self) -> None:
        if self._autosave:
            self._autosave.restore(self.name)

    def older(self) -> None:
        if self._autosave:
            self._autosave.offer_older(self.name)

    def dismiss(self) -> None:
        if self._autosave:
            self._autosave.decline(self.name)

    def keep(self) -> None:
        """Make a study in the notebook's folder."""
        if not self.study:
            study, names = as_study(self.document, home_for(Path.cwd()))
            self.document, self.name, self._autosave = study, names[self.name], None

    def rank(self, on: bool) -> None:
        if self.review:
            self.review.rank(on)

    def _order(self) -> list[str]:
        return self.review.order if self.review else self._required().images

    def _required(self) -> Study:
        if self.study is None:
            raise ValueError("This image belongs to no study. Press Make a study.")
        return self.study
