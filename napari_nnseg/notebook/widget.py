"""The way into the Jupyter widget."""

from collections.abc import Mapping
from importlib.util import find_spec
from typing import TYPE_CHECKING, Any

from ..core.registry import DEFAULT_METHOD
from ..data.annotations import AnnotationsLike
from ..data.classes import default_class
from ..data.image import ImageLike, as_image
from ..study.document import Document

if TYPE_CHECKING:
    from .viewer import Viewer


def annotate(
    image: ImageLike,
    annotations: AnnotationsLike | None = None,
    method: str = DEFAULT_METHOD,
    axes: str | None = None,
    seed: int = 0,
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
    image : array, Image, or a pyramid as a list
        NumPy, dask, zarr or xarray. Only what is in view, and around the marks, is read.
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
    from .viewer import Viewer

    if not isinstance(height, int) or not 100 <= height <= 4000:
        raise ValueError(f"height must be a whole number from 100 to 4000; got {height!r}.")
    source, document = as_image(image, axes, pixel_size, spacing), Document()
    document.configure(method, seed=seed, **options)
    document.images[name := source.name or "image"] = lambda: source
    document.mark(name, annotations)
    for id in () if document.classes else (1, 2):
        document.put_class(default_class(id))
    document.past.clear()
    return Viewer(document, name, bool(live), height)
