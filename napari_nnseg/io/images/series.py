"""What a file says of one image that it holds, and how its pixel size is understood."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

from ...data.arrays import Sliceable
from .arrays import View

#: Names the record in the files that we write.
RECORD_KEY = "nnseg"
#: In `Series.axes`, an axis that the file does not explain.
UNKNOWN = "?"
#: A distance and its unit for each axis, as a file gives them.
Sizes = dict[str, tuple[float | str | None, str | None]]

_MICROMETRES = {
    **dict.fromkeys(["å", "angstrom"], 1e-4),
    **dict.fromkeys(["pm", "picometer"], 1e-6),
    **dict.fromkeys(["nm", "nanometer", "nanometre"], 1e-3),
    # ImageJ writes the micro sign as an escape.
    **dict.fromkeys(["µm", "μm", "um", r"\u00b5m", "micron", "micrometer", "micrometre"], 1.0),
    **dict.fromkeys(["mm", "millimeter", "millimetre"], 1e3),
    **dict.fromkeys(["cm", "centimeter", "centimetre"], 1e4),
    **dict.fromkeys(["in", "inch", "inche"], 25400.0),
    **dict.fromkeys(["m", "meter", "metre"], 1e6),
}
_SCREEN_AND_PRINT_DPI = (1, 72, 96, 150, 300)


@dataclass(frozen=True)
class Series:
    """One image of a file. Unlike an `Image`, it may have axes that are not explained."""

    #: Finest first.
    levels: tuple[Sliceable, ...]
    axes: str
    #: As in `Image`.
    spacing: Mapping[str, float] = field(default_factory=dict)
    calibrated: bool = True
    name: str = ""
    channel_names: tuple[str, ...] = ()
    #: Text that the writers of results leave for `read_labels`.
    record: str = ""
    #: Whether series that are alike are positions of one experiment, to be stacked.
    stackable: bool = True
    #: The colour and name that the file gives to pixel values.
    colours: Mapping[int, str] = field(default_factory=dict)
    names: Mapping[int, str] = field(default_factory=dict)

    @property
    def is_our_result(self) -> bool:
        """Whether this package wrote it."""
        return self.record.startswith(f'{{"{RECORD_KEY}": {{')


def described(series: Series, sizes: Sizes, channel_names: Sequence[str] = ()) -> Series:
    """With the pixel sizes along the axes that it may have, and the names of its channels."""
    spatial = [axis for axis in "ZYX" if axis in series.axes or UNKNOWN in series.axes]
    spacing, calibrated = spacing_from({axis: sizes[axis] for axis in spatial if axis in sizes})
    names = tuple(map(str, channel_names))
    return replace(series, spacing=spacing, calibrated=calibrated, channel_names=names)


def unless_default(sizes: Sizes) -> Sizes:
    """For formats that must give a size: exactly 1 along both Y and X stands for none."""
    in_plane = (float(sizes.get(axis, (None,))[0] or 1) for axis in "YX")
    return {} if all(math.isclose(size, 1, rel_tol=1e-6) for size in in_plane) else sizes


def squeezed(series: Series) -> Series:
    """Without the axes of length 1, which some formats always have."""
    sizes = zip(series.axes, series.levels[0].shape, strict=True)
    kept = [at for at, (axis, size) in enumerate(sizes) if size > 1 or axis in "YX"]
    levels = tuple(View(level, kept) for level in series.levels)
    return replace(series, levels=levels, axes="".join(series.axes[at] for at in kept))


def alike(*pair: Series) -> bool:
    """Whether two series have the same axes, pixel size, shapes and number type."""
    first, second = (
        (each.axes, each.spacing, [(level.shape, level.dtype) for level in each.levels])
        for each in pair
    )
    return first == second


def is_side_picture(series: Series) -> bool:
    """Whether a converted slide's series is its label or overview, which is no specimen."""
    if series.name in ("thumbnail image", "label image", "macro image"):
        return True
    # Such a name alone could be a user's own, but the scanners' pictures are in colour.
    sizes = dict(zip(series.axes, series.levels[0].shape, strict=True))
    coloured = sizes.get("S", sizes.get("C")) == 3 and series.levels[0].dtype == "u1"
    return coloured and series.name in ("thumbnail", "label", "macro", "overview")


def spacing_from(sizes: Sizes) -> tuple[dict[str, float], bool]:
    """`Image.spacing` and `Image.calibrated`, from a distance and a unit for each axis."""
    given = {
        axis: (float(distance), _MICROMETRES.get(str(unit).strip().lower().removesuffix("s")))
        for axis, (distance, unit) in sizes.items()
        if distance is not None and 0 < float(distance) < math.inf
    }
    known = {axis: distance * unit for axis, (distance, unit) in given.items() if unit}
    if "X" in known:
        # Converters pass on a picture's nominal dots per inch as if they were measured.
        dpi = 25400 / known["X"]
        nominal = any(math.isclose(dpi, each, rel_tol=1e-3) for each in _SCREEN_AND_PRINT_DPI)
        return {} if nominal else known, True
    ratios = {axis: distance for axis, (distance, unit) in given.items() if not unit}
    if "X" in ratios and len(set(ratios.values())) > 1:
        return ratios, False
    return known, True
