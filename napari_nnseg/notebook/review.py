"""A study's list of images and its table of areas, a page at a time."""

from collections.abc import Callable
from contextlib import suppress
from functools import lru_cache, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import PIL.Image

from ..pipeline.live.runner import Dispatch
from ..study.pictures import encoded
from ..study.results import Results
from ..study.study import Study
from ..study.survey import Survey
from ..study.tables import area_table
from ..study.wording import UNFAMILIAR
from .jobs import Job
from .messages import Answer, Message
from .pages import page_of, page_start

if TYPE_CHECKING:
    import pandas as pd

_IMAGES = 12
# Twice the size on the page, for dense screens.
_PICTURE = 144, 108


class Review:
    """Nothing is computed until a view asks for it. Call it with the labeller's lock held."""

    #: The methods that answer a browser's requests.
    ASKED = ("images", "areas")

    def __init__(self, study: Study, dispatch: Dispatch, changed: Callable[[], None]) -> None:
        """``changed`` is called when `describe` has news."""
        self._study, self._dispatch, self._changed = study, dispatch, changed
        self._survey: Survey | None = None
        self._held = self._ranking = False
        self._ranked: list[str] = []
        self._measuring = Job(dispatch, partial(self._announce, "areas"))
        self._table: pd.DataFrame | None = None
        #: A view asks for a list again when its number changes.
        self._versions = dict.fromkeys(self.ASKED, 0)

    @property
    def order(self) -> list[str]:
        """The images as they are listed."""
        names = self._study.images
        return self._ranked if self._ranking and set(self._ranked) == set(names) else names

    def describe(self) -> Message:
        survey = self._survey
        return {
            "versions": dict(self._versions),
            "ranking": self._ranking,
            "surveying": bool(survey and survey.busy),
            "suggestion": survey and survey.suggestion(),
        }

    def hold(self, held: bool) -> None:
        """While it is held, the other images wait for the one on show."""
        self._held = held
        if self._survey:
            self._survey.held = held

    def rank(self, on: bool) -> None:
        """List the images that most need a look first, whenever all are up to date."""
        self._ranking = on
        self._sort()

    def outdate(self) -> None:
        """The study has changed."""
        self._measuring.cancel()
        self._table = None
        self._versions = {name: version + 1 for name, version in self._versions.items()}

    def rest(self) -> None:
        """No view is left."""
        self._measuring.cancel()
        if survey := self._survey:
            self._survey = None
            survey.close()

    def images(self, start: int = 0, find: str | None = None) -> Answer:
        if self._survey is None:
            self._survey = Survey(self._study, self._dispatch)
            self._survey.held = self._held
            self._survey.updated.connect(lambda _: self._announce("images"))
            self._survey.finished.connect(self._sort)
        order, survey = self.order, self._survey
        start = page_start(order.index(find) if find in order else start, len(order), _IMAGES)
        names = order[start : start + _IMAGES]
        cards = [self._card(name, survey.rows.get(name, {})) for name in names]
        pictures = [_thumbnail(survey.pictures.get(name)) for name in names]
        return {"cards": cards, "start": start, "size": _IMAGES, "total": len(order)}, pictures

    def areas(self, **which: Any) -> Answer:
        if self._table is not None:
            return page_of(self._table, **which), []
        job = self._measuring
        if job.share is None and not job.problem:
            then = self._study.snapshot()
            job.start(lambda progress: area_table(Results(then), progress), self._keep)
        return {"note": job.problem or f"Measuring every image: {job.share:.0%}"}, []

    def _card(self, name: str, row: Message) -> Message:
        study, unfamiliar = self._study, row.get("unfamiliar")
        marks = study.marks(name)
        states = {
            "✓ approved": study.approval(name),
            "marked": marks.shapes or marks.painted is not None,
            "corrected": study.corrections(name).shapes,
        }
        state = ", ".join(state for state, holds in states.items() if holds) or "to review"
        shares = (f"{label} {share:.0%}" for label, share in row.get("shares", {}).items())
        return {
            "name": name,
            "state": state if unfamiliar is None else f"{state}, {unfamiliar:.0%} unfamiliar",
            "facts": row.get("error") or ", ".join(shares),
            "approved": bool(study.approval(name)),
            "doubtful": "error" in row or (unfamiliar or 0) >= UNFAMILIAR,
        }

    def _keep(self, table: "pd.DataFrame") -> None:
        self._table = table

    def _sort(self) -> None:
        self._ranked = self._survey.ranked() if self._survey else []
        self._announce("images")

    def _announce(self, name: str) -> None:
        self._versions[name] += 1
        self._changed()


@lru_cache(maxsize=256)
def _thumbnail(file: Path | None) -> bytes:
    """A file in the study's cache is named for its content. Nothing, if it is not there."""
    if file:
        with suppress(OSError), PIL.Image.open(file) as picture:
            picture.thumbnail(_PICTURE)
            return encoded(picture, exact=False)
    return b""
