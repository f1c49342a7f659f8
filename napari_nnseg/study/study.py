"""A study: from a folder of images to one reviewed table."""

import math
import warnings
from contextlib import suppress
from os import PathLike
from typing import TYPE_CHECKING, Any

from ..core.blocks import Array
from ..core.method import Progress
from ..io.images.folders import Paths
from ..io.results.tables import write_table
from ..pipeline.live.controller import SLIDE_PIXELS, WHOLE_VALUES
from ..pipeline.model.model import Model, load
from ..pipeline.tiling.result import Result
from ..pipeline.training.job import prepare
from ..pipeline.training.validation import HeldOut, held_out
from .adding import ImageCollection
from .cache import Cached
from .coverage import next_to_mark
from .folder import Approval
from .labelling import lazily
from .parts import APPROVED, IMAGES
from .report import write_report
from .results import Results, training_of
from .tables import area_table, review_table

if TYPE_CHECKING:
    import dask.array as da
    import pandas as pd

TABLE = "table.csv"


class Study(ImageCollection):
    """Images, one list of classes, marks, corrections, regions, settings and the state of review.

    It is a folder of plain files. Every edit is on disk when it returns, and any number of windows,
    notebooks and scripts may have it open. The images are never copied or changed.

    Parameters
    ----------
    folder : path
        Opened if it is a study, and otherwise made one.
    images : files, or folders of them
        To `add`. Those that the study has already are left as they are.
    **reading
        For `add`: ``axes``, ``series``, ``pixel_size``, ``spacing``, ``file_pattern``,
        ``subfolders``.

    Examples
    --------
    >>> study = Study("liver study", images="slides")  # doctest: +SKIP
    >>> study.mark("a.svs", read_annotations("a.geojson"))  # doctest: +SKIP
    >>> study.table()  # doctest: +SKIP
    """

    def __init__(
        self, folder: str | PathLike[str], images: Paths | None = None, **reading: Any
    ) -> None:
        super().__init__(folder)
        if images is not None:
            self.add(images, **reading)

    def __repr__(self) -> str:
        counts = f"{len(self.marked())} marked, {len(self.approved())} approved"
        return f"<Study {self.path.name!r}: {len(self.images)} images, {counts}>"

    def model(self, name: str | None = None) -> Model:
        """The model of all marks, as `train` gives it; for an approved image, the one it has kept.

        Returns
        -------
        Model
        """
        results = Results(self)
        if name is not None and (approval := self.approval(name)):
            return load(self.folder.model_file(approval.model))
        self.latest_model = results.model
        return results.model

    def result(self, name: str) -> Result:
        """As `labels`, but computed only as it is read.

        Returns
        -------
        Result
            For `write_result`, `class_areas` and `measure_objects`.
        """
        return Results(self).labels(name)

    def labels(self, name: str, lazy: bool | None = None) -> "Array | da.Array":
        """An image's labels, with its corrections. Once it is approved they no longer change.

        Parameters
        ----------
        name : str
            The image's.
        lazy : bool
            Return a dask array. By default, only for a slide or a very large stack.

        Returns
        -------
        array
            Class ids, shaped as by `Model.predict`.
        """
        labels = self.result(name)
        if lazy is None:
            layout = labels.layout
            large = math.prod(layout.shape) > WHOLE_VALUES
            lazy = large or math.prod(layout.plane_shape) > SLIDE_PIXELS
        return lazily(labels) if lazy else labels.array()

    def approve(self, name: str, progress: Progress | None = None) -> None:
        """Freeze an image's labels as they are, and keep the model that made them."""
        self.refresh()
        if not self.approval(name):
            then = self.snapshot()
            self.accept(name, Results(then).freeze(name, progress), then)

    def accept(self, name: str, approval: Approval, then: "Study") -> None:
        """The last step of `approve`, for labels that were frozen from the snapshot ``then``."""
        with self._up_to_date():
            if self.corrections(name).shapes != then.corrections(name).shapes:
                raise ValueError(f"{name} was corrected meanwhile. Approve it again.")
            if not self.approval(name):
                self._apply({self._part(APPROVED, name): approval})

    def reopen(self, name: str) -> None:
        """Take back an approval, so that the image follows the model again."""
        with self._up_to_date():
            self._apply({self._part(APPROVED, name): None})

    def table(self, progress: Progress | None = None) -> "pd.DataFrame":
        """The areas, with a row for each image, region, plane and class.

        Only what is out of date is computed, by the active ``distributed.Client`` if there is one.

        Returns
        -------
        pandas.DataFrame
            ``image``, your own columns, those of `class_areas`, ``approved`` and ``unfamiliar``. An
            image that cannot be labelled has one row, with the reason in ``error``, and a warning.
        """
        table = area_table(Results(self), progress)
        if "error" in table:
            failed = table.error.dropna()
            warnings.warn(f"{len(failed)} image(s) have no areas. {failed.iloc[0]}", stacklevel=2)
        return table

    def run(self, progress: Progress | None = None) -> "pd.DataFrame":
        """Bring ``labels/`` and ``table.csv`` in the study's folder up to date.

        Returns
        -------
        pandas.DataFrame
            As `table`.
        """
        table = area_table(results := Results(self), progress, export=True)
        failed = table.image[table.error.notna()] if "error" in table else ()
        for name in self.value(IMAGES).keys() - (set(self.images) - set(failed)):
            results.withdraw(name)
        with self.folder.writing():
            write_table(table, self.path / TABLE, overwrite=True)
        return table

    def review(self, progress: Progress | None = None) -> "pd.DataFrame":
        """The images in the order to review them: the most unfamiliar and uncertain first.

        Returns
        -------
        pandas.DataFrame
            A row for each image, the approved ones last: ``image``, ``approved``, ``marked``,
            ``corrected``, ``unfamiliar``, ``uncertainty``, ``shares`` by class, and ``error``.
        """
        return review_table(Results(self), progress)

    def suggest(self, progress: Progress | None = None) -> str | None:
        """The image to mark next: the one that best stands for those unlike any marked image.

        Returns
        -------
        str or None
            One that is neither marked nor approved; None if there is none.
        """
        return next_to_mark(Results(self), progress)

    def held_out(self, progress: Progress | None = None) -> HeldOut:
        """How the model does on marks that it did not learn from.

        Returns
        -------
        HeldOut
            By class id, the ``accuracy`` and the ``share_error``, from 0 to 1. With marks on
            several images, whole images are left out, and ``by_image`` is set. With
            ``pretrained``, ``without_weights`` has the scores of ``adaptive`` alone.
        """
        results = Results(self)

        def score() -> HeldOut:
            job = prepare(**vars(training_of(self)))
            return held_out(job, results.model, lambda: progress(0) if progress else None)

        if self.setup.model:
            return HeldOut({}, {}, False)

        def restored(saved: list[Any]) -> HeldOut:
            accuracy, share_error = ({int(id): each[id] for id in each} for each in saved[:2])
            plain = saved[3] if len(saved) > 3 else None
            return HeldOut(accuracy, share_error, saved[2], plain and restored(plain))

        return restored(Cached(self.folder, "", "scores.json", results.model_key).value(score))

    def report(
        self,
        path: str | PathLike[str],
        overwrite: bool = False,
        group: str | None = None,
        progress: Progress | None = None,
    ) -> None:
        """Write one HTML page that needs no other file: pictures, a chart, the table and methods.

        Parameters
        ----------
        path : path
            Ends in .html.
        overwrite : bool
        group : str
            Which of your own columns groups the chart. By default "group", or else the first in
            which a value repeats.
        progress : callable
        """
        results = Results(self)
        scores = None
        with suppress(
            ValueError
        ):  # Approved images need no model, and for others the table says why.
            scores = self.held_out(progress)
        write_report(results, scores, path, overwrite, group, progress)
