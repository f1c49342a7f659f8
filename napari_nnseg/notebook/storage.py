"""Where the widget's work is kept: in a study, or else in the user's own data folder."""

from collections.abc import Callable
from pathlib import Path

from ..pipeline.live.runner import Dispatch
from ..study.adopting import as_study, home_for
from ..study.document import Document
from ..study.recovery import Autosave
from ..study.study import Study
from .messages import Message


class Storage:
    """Knows the document and its current image, and answers the line above the picture."""

    #: The methods that a browser may call.
    ALLOWED = ("go", "approve", "reopen", "restore", "dismiss", "keep")

    def __init__(self, document: Document, name: str) -> None:
        self.document, self.name = document, name
        self._autosave = None if self.study else Autosave(document)

    def start(self, dispatch: Dispatch, recognised: Callable[[], None]) -> None:
        """``recognised`` is called once it is known whether there is earlier work to offer."""
        if self._autosave:
            self._autosave.recognised.connect(recognised)
            self._autosave.watch(self.name, dispatch)

    @property
    def study(self) -> Study | None:
        return self.document if isinstance(self.document, Study) else None

    def describe(self) -> Message:
        if study := self.study:
            names, approved = study.images, study.approved()
            note = f"{len(approved)} of {len(names)} approved. Saved in {study.path}."
            return {"names": names, "approved": approved, "offer": False, "note": note}
        assert self._autosave
        offer = self._autosave.offer(self.name)
        note = self._autosave.problem or str(offer or "")
        return {"names": [], "approved": [], "offer": bool(offer), "note": note}

    def go(self, name: str | None = None, by: int = 0) -> None:
        """To an image by its name, or that many further on. Missing ones are passed over."""
        study = self._required()
        if name is None:
            names = study.images
            at = names.index(self.name) if self.name in names else 0
            ahead = (names[(at + by * step) % len(names)] for step in range(1, len(names) + 1))
            name = next((n for n in ahead if not study.entry(n).problem(study.path)), self.name)
        study.image(name)
        self.name = study.name_of(name)

    def approve(self) -> None:
        study = self._required()
        study.approve(self.name)
        at, names, done = study.images.index(self.name), study.images, set(study.approved())
        if following := next((n for n in names[at:] + names[:at] if n not in done), None):
            self.go(following)

    def reopen(self) -> None:
        self._required().reopen(self.name)

    def restore(self) -> None:
        if self._autosave:
            self._autosave.restore(self.name)

    def dismiss(self) -> None:
        if self._autosave:
            self._autosave.decline(self.name)

    def keep(self) -> None:
        """Make a study in the notebook's folder."""
        if not self.study:
            study, names = as_study(self.document, home_for(Path.cwd()))
            self.document, self.name, self._autosave = study, names[self.name], None

    def _required(self) -> Study:
        if self.study is None:
            raise ValueError("This image belongs to no study. Press Make a study.")
        return self.study
