"""From the outlines in a crop to what each pixel should teach."""

from collections.abc import Collection
from typing import NamedTuple

import numpy as np

from ...blocks import Crop, Floats, Integers, Mask
from ...objects.separation import depth_in

#: Stands among the classes' numbers for the pixels just outside an outline. A neighbour may lie
#: there, so their class is in doubt; but they are surely at the edge of whatever they belong to.
RIM = 256
# In inner radii.
_RIM_WIDTH = 0.4


class Outline(NamedTuple):
    """One whole object.

    Attributes
    ----------
    number : int
        Its class's.
    depth : ndarray
        Within ``box``, the distance from its edge; 0 outside it.
    """

    number: int
    box: tuple[slice, ...]
    depth: Floats

    @property
    def mask(self) -> Mask:
        """Its pixels within the box."""
        return self.depth > 0

    @property
    def roundness(self) -> float:
        """Its inner radius over that of an equal disc: 1 for a disc, and about 0.5 for a rod."""
        return float((self.depth.max() - 0.5) / np.sqrt(self.mask.sum() / np.pi))


def outlines_in(crop: Crop, objects: Collection[int]) -> list[Outline]:
    """Each shape of a class of objects is one, and so is each connected patch of paint."""
    from scipy import ndimage

    shapes = np.zeros(crop.pixels.shape[1:], np.int32) if crop.shapes is None else crop.shapes
    found = []
    for number in objects:
        marked = np.zeros(shapes.shape, bool)
        marked[crop.inner] = crop.marks == number
        paint = ndimage.label(marked & (shapes == 0))[0]
        # A shape may run on past the crop's own marks, into its context.
        drawn = shapes * np.isin(shapes, shapes[marked & (shapes != 0)])
        for numbers in (drawn, paint):
            for at, box in enumerate(ndimage.find_objects(numbers), start=1):
                if box:
                    box = tuple(slice(max(span.start - 1, 0), span.stop + 1) for span in box)
                    found.append(Outline(number, box, depth_in(numbers[box] == at).astype("f4")))
    return found


class Targets(NamedTuple):
    """Each is shaped like a crop's pixels, with its context.

    Attributes
    ----------
    classes : ndarray
        0, a class's number, or `RIM`.
    depth : ndarray
        0 at an object's edge, 1 from a typical inner radius inwards, and -1 from as far outwards.
    attention : ndarray
        How often to look there. Small objects get more for each pixel.
    """

    classes: Integers
    depth: Floats
    attention: Floats

    @classmethod
    def of(cls, crop: Crop, outlines: list[Outline], radius: float) -> "Targets":
        """``radius`` is a typical object's inner radius."""
        from scipy import ndimage

        shape = crop.pixels.shape[1:]
        classes, depth, attention = (
            np.zeros(shape, "i2"),
            np.full(shape, -1, "f4"),
            np.zeros(shape, "f4"),
        )
        classes[crop.inner] = crop.marks
        for each in outlines:
            mask, full = each.mask, min(each.depth.max() - 0.49, radius)
            classes[each.box][mask], attention[each.box][mask] = each.number, mask.sum() ** -0.7
            depth[each.box][mask] = ((each.depth[mask] - 0.5) / full).clip(max=1)
        width = max(_RIM_WIDTH * radius, 1)
        for each in outlines:
            more = int(max(radius, width))
            box = tuple(slice(max(span.start - more, 0), span.stop + more) for span in each.box)
            away = ndimage.distance_transform_edt(attention[box] == 0)
            classes[box][(away <= width) & (classes[box] == 0)] = RIM
            np.maximum(depth[box], (0.5 - away) / radius, out=depth[box], where=away > 0)
        return cls(classes, depth, attention)
