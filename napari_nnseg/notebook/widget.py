"""The way into the Jupyter widget."""

from collections.abc import Mapping
from importlib.util import find_spec
from typing import TYPE_CHECKING, Any

from ..data.annotations import AnnotationsLike
from ..data.classes import default_class
from ..data.image import ImageLike, as_image
from ..study.document import Document

if TYPE_CHECKING:
    from ..study.study import Study
    from .viewer import Viewer


def annotate(
    image: "ImageLike | Study",
    annotations: AnnotationsLike | None = None,
    method: str | None = None,
    axes: str | None = None,
    seed: int | None = None,
    *,
    pixel_size: float | None = None,
    spacing: Mapping[str, float] | None = None,
    live: bool = True,
    height: int = 520,
    **options: Any,
) -> "Viewer":
    """Draw on an image in a notebook, and see its labels. Show the result as a cell's last line.

    Parameters
    ----------
    image : array, Image, a pyramid as a list, or Study
        NumPy, dask, zarr or xarray. Only what is in view, and around the marks, is read. A study
        opens at its first image that is not approved, with its own marks, method and settings.
    annotations : array or Annotations
        Marks to start from.
    method, axes, seed, pixel_size, spacing, **options
        As for `train`, with ``downsample`` and ``match``. The widget's controls start from them.
    live : bool
        Train again after every edit, and not only when Run is pressed.
    height : int
        Of the picture, in pixels of the page.

    Returns
    -------
    Viewer
        A widget whose ``labels``, ``model`` and ``annotations`` follow what is drawn.
    """
    if find_spec("anywidget") is None:
        raise ModuleNotFoundError(
            "annotate() needs anywidget. Run `pip install anywidget` where the kernel and Jupyter "
            "are installed, then reload the page.",
            name="anywidget",
        )
    from ..study.study import Study
    from .storage import Storage
    from .viewer import Viewer

    if not isinstance(height, int) or not 100 <= height <= 4000:
        raise ValueError(f"height must be a whole number from 100 to 4000; got {height!r}.")
    options |= {} if seed is None else {"seed": seed}
    if isinstance(image, Study):
        if annotations is not None or axes or pixel_size or spacing:
            raise ValueError(
                "A study has its own marks, axes and pixel sizes. Give only the study."
            )
        document: Document = image
        name = _first_to_review(image)
    else:
        source, document = as_image(image, axes, pixel_size, spacing), Document()
        document.attach(name := source.name or "image", lambda: source)
        document.mark(name, annotations)
    document.configure(method, **options)
    for id in () if document.classes else (1, 2):
        document.put_class(default_class(id))
    if document is not image:  # The marks that it came with are no edit.
        document.forget_history()
    return Viewer(Storage(document, name), bool(live), height)


def _first_to_review(study: "Study") -> str:
    study.refresh()
    if not study.images:
        raise ValueError("The study has no images. Add some.")
    names = sorted(study.images, key=set(study.approved()).__contains__)
    return next((name for name in names if not study.entry(name).problem(study.path)), names[0])
