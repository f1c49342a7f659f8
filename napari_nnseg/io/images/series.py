"""What a file says of one image that it holds, and how its pixel size is understood."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field

from ...data.arrays import Sliceable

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
    #: The colour and name that the file gives to pixel values.
    colours: Mapping[int, str] = field(default_factory=dict)
    names: Mapping[int, str] = field(default_factory=dict)

    @property
    def is_our_result(self) -> bool:
        """Whether this package wrote it."""
        return self.record.startswith(f'{{"{RECORD_KEY}": {{')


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
