"""A trained model: a fitted method, how images reach it, and its classes."""

import hashlib
import html
import math
import warnings
from collections.abc import Mapping
from dataclasses import replace
from functools import cached_property
from numbers import Real
from os import PathLike
from typing import Any, Self

from ...core.method import Progress
from ...core.objects.kinds import Kinds, Threshold
from ...core.options import Value
from ...core.outputs import OutputKind
from ...data.annotations import AnnotationsLike, as_annotations
from ...data.image import ImageLike, as_image
from ..atomic import replacing
from ..feature_cache import FeatureCache
from ..measuring.kinds import clicked, learned_kinds
from ..measuring.objects import measured
from ..objects.settings import ObjectSettings, adjusted
from ..prediction.prediction import LABELS, NO_OBJECTS, PROBABILITIES, Prediction
from ..recipe import Recipe
from .file import encoded, read_recipe

# Thousands of classes make gigabytes of masks from a small image. Past 256 MB they stay lazy.
_MAX_MASK_VALUES = 2**26


class Model(Recipe):
    """What `train` and `load` give. It never changes, and is safe to use from several threads."""

    def on(
        self,
        image: ImageLike,
        axes: str | None = None,
        *,
        pixel_size: float | None = None,
        spacing: Mapping[str, float] | None = None,
        within: AnnotationsLike | None = None,
        tile_size: int | None = None,
        cache: FeatureCache | None = None,
    ) -> Prediction:
        """Bind the model to an image. Nothing is labelled until a result is asked for.

        Parameters
        ----------
        image, axes, pixel_size, spacing, within, tile_size
            As for `predict`.
        cache : FeatureCache, optional
            Keeps features, for later results of the same pixels.

        Returns
        -------
        Prediction
        """
        return Prediction(
            self, as_image(image, axes, pixel_size, spacing), within, tile_size, cache
        )

    def predict(
        self,
        image: ImageLike,
        axes: str | None = None,
        *,
        output: str = LABELS,
        lazy: bool | None = None,
        progress: Progress | None = None,
        **placement: Any,
    ) -> Any:
        """Label an image.

        Parameters
        ----------
        image : array, Image, or a pyramid as a list
        axes, pixel_size, spacing
            As for `train`. If both pixel sizes are known, the model's is matched.
        output : str
            "labels", "probabilities", "uncertainty", "objects", or an extra of the method's.
        within : array or Annotations
            A mask or regions. Outside them nothing is computed, and the result is 0.
        lazy : bool
            Return a dask array. By default for a dask image, and for the masks of ``svd``
            where they would take more than 256 MB.
        tile_size : int
            The side of the pieces that are worked on. It does not change the result.
        progress : callable
            Called with the share that is done, from 0 to 1.

        Returns
        -------
        ndarray or dask array
            Class ids, shaped like the image without its channels; 0 where there is no data. For a
            pyramid, they are shaped like the level that the model reads.
        """
        prediction = self.on(image, axes, **placement)
        for assumption in prediction.assumptions:
            warnings.warn(assumption, stacklevel=2)
        if lazy is None:
            layout = prediction.layout(output)
            masks = self.fitted.crisp and layout.kind is OutputKind.PER_CLASS
            lazy = prediction.reads_dask or (masks and math.prod(layout.shape) > _MAX_MASK_VALUES)
        if lazy:
            from ..prediction.lazy import lazy_result  # Importing dask takes a while.

            return lazy_result(prediction, output)
        return prediction.array(output, progress)

    def predict_proba(self, image: ImageLike, axes: str | None = None, **rest: Any) -> Any:
        """The probability of each of ``classes``.

        Parameters
        ----------
        image, axes, **rest
            As for `predict`.

        Returns
        -------
        ndarray or dask array of shape (classes, *labels.shape)
            float32.
        """
        return self.predict(image, axes, output=PROBABILITIES, **rest)

    def adjusted(self, **options: Value) -> Self:
        """A copy with new values for options that need no retraining, such as a threshold.

        Parameters
        ----------
        **options
            Those that the method's page calls adjustable; and for a model with objects,
            ``diameter``, ``splitting``, ``around`` and ``ring``.

        Returns
        -------
        Model
        """
        if of_objects := options.keys() & ObjectSettings().adjustments().keys():
            if not self.objects:
                raise ValueError(NO_OBJECTS)
            changes = {name: options.pop(name) for name in of_objects}
            objects = adjusted(self.objects, self.classes, **changes)
            same = all(getattr(objects, name) == getattr(self.objects, name) for name in changes)
            return (self if same else replace(self, objects=objects)).adjusted(**options)
        specs = {spec.name: spec for spec in self.fitted.options.specs() if spec.adjustable}
        if fixed := options.keys() - specs.keys():
            raise ValueError(f"To change {', '.join(sorted(fixed))}, train again.")
        values = {name: specs[name].checked(value) for name, value in options.items()}
        if values.items() <= self.options.items():
            return self  # With its digest.
        fitted = replace(self.fitted, **values)  # type: ignore[type-var]
        return replace(self, options={**self.options, **values}, fitted=fitted)

    def with_kinds(
        self, image: ImageLike, examples: AnnotationsLike, axes: str | None = None, **placement: Any
    ) -> Self:
        """A copy that sorts its objects into kinds, by their shape and intensity.

        Parameters
        ----------
        image, axes, **placement
            As for `predict`.
        examples : Annotations
            Points or other shapes on a few objects of each kind. Their classes name the kinds.

        Returns
        -------
        Model
            Its tables of objects have the column ``kind``, and those of areas count each kind.
        """
        labels = self.sorting(None).on(image, axes, **placement).result()
        assert labels.objects
        found = measured(labels, labels.objects.image)
        given = clicked(found.objects.ids, as_annotations(examples, ()))
        return self.sorting(learned_kinds(found.table, given, labels.objects.zoom))

    def with_threshold(
        self, column: str, value: float, below: str = "negative", above: str = "positive"
    ) -> Self:
        """A copy that sorts its objects into two kinds by one measurement.

        Parameters
        ----------
        column : str
            Of the table of objects, such as "mean_GFP" or "area_um2".
        value : float
            The least that counts as ``above``.
        below, above : str
            The kinds' names.

        Returns
        -------
        Model
        """
        if not (isinstance(value, Real) and math.isfinite(value)):
            raise ValueError(f"The threshold must be a number; got {value!r}.")
        if len({below, above} - {""}) < 2:
            raise ValueError(f"The kinds need two names; got {below!r} and {above!r}.")
        return self.sorting(Kinds((str(below), str(above)), Threshold(str(column), float(value))))

    def sorting(self, kinds: Kinds | None) -> Self:
        """A copy with these kinds, such as another model's ``objects.kinds``, or with none.

        Returns
        -------
        Model
        """
        if not self.objects:
            raise ValueError(NO_OBJECTS)
        if kinds == self.objects.kinds:
            return self
        return replace(self, objects=replace(self.objects, kinds=kinds))

    def save(self, path: str | PathLike[str]) -> None:
        """Replace ``path`` in one step, so that a failed save leaves the old file whole.

        Parameters
        ----------
        path : str or path
            By custom, it ends in ".nnseg".
        """
        with replacing(path) as draft:
            draft.write_bytes(encoded(self))

    @cached_property
    def digest(self) -> str:
        """The SHA-256 of the file that it was opened from, or else of the one `save` would write.

        So a file's model keeps its digest when a later release upgrades it.
        """
        return hashlib.sha256(encoded(self)).hexdigest()

    def summary(self) -> dict[str, str]:
        """The main facts about the model.

        Returns
        -------
        dict of str
            Short texts by heading.
        """
        preprocessing = self.preprocessing
        channels = "RGB" if preprocessing.rgb else f"{preprocessing.n_channels} channel(s)"
        if used := preprocessing.channels:
            named = preprocessing.channel_names or range(preprocessing.n_channels)
            channels = f"{', '.join(str(named[at]) for at in used)} of {channels}"
        units = "matched" if preprocessing.matching else preprocessing.dtype
        names = [each.name for each in self.classes]
        facts = {
            "method": self.method,
            "classes": ", ".join(names[:12]) + (f", … ({len(names)})" if len(names) > 12 else ""),
            "input": f"{channels}, {units}",
            "pixel size": f"{preprocessing.pixel_size:.4g} µm" if preprocessing.pixel_size else "",
            "objects": self._objects_summary(),
            "options": ", ".join(f"{name}={value}" for name, value in self.options.items()),
            "notes": " ".join(self.report().notes),
        }
        return {heading: fact for heading, fact in facts.items() if fact}

    def _objects_summary(self) -> str:
        if not (objects := self.objects):
            return ""
        names = {each.id: each.name for each in self.classes}
        sized = zip(objects.ids, objects.separations(), strict=True)
        facts = [f"{names[id]}, about {each.diameter:.0f} pixels wide" for id, each in sized]
        return "; ".join(
            facts + (["kinds " + ", ".join(objects.kinds.names)] if objects.kinds else [])
        )

    def __repr__(self) -> str:
        return f"<Model {'; '.join(f'{k}: {v}' for k, v in self.summary().items())}>"

    def _repr_html_(self) -> str:
        facts = {heading: html.escape(fact) for heading, fact in self.summary().items()}
        if len(self.classes) <= 12:
            facts["classes"] = " ".join(
                f'<span style="color:{colour}">■</span>&nbsp;{html.escape(name)}'
                for _, name, colour in self.classes
            )
        cell = '<td style="text-align:left">'
        rows = "".join(f"<tr><th>{k}</th>{cell}{v}</td></tr>" for k, v in facts.items())
        return f'<table class="tex2jax_ignore mathjax_ignore">{rows}</table>'


def load(path: str | PathLike[str]) -> Model:
    """Open a saved model. The file holds only numbers and text, so no code from it runs.

    Parameters
    ----------
    path : str or path
        A file of this or an earlier release.

    Returns
    -------
    Model

    Raises
    ------
    ValueError
        If the file is missing or damaged, or needs a later release.
    """
    recipe, digest = read_recipe(path)
    model = Model(**vars(recipe))
    vars(model)["digest"] = digest  # Not a field, so that a changed copy has its own.
    return model
