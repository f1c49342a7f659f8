"""Which channels a model learns from, and where they are in the next image."""

import re
from collections.abc import Sequence

from ...data.image import Image

# Such as "Channel:0:1", "C=2" or "ch03": what software calls a channel that nobody named.
_UNNAMED = re.compile(r"(c|ch|channel)\d*|\d?")


def chosen(wanted: Sequence[int | str], image: Image) -> tuple[int, ...]:
    """The positions of the channels that the user asked for.

    Parameters
    ----------
    wanted : sequence of int or str
        Positions from 0, or names in any case. A number past the last position may be a name.
    image : Image

    Returns
    -------
    tuple of int
        In the image's order; empty where all are wanted.
    """
    names = image.channel_names or (("red", "green", "blue") if image.rgb else ())
    keys, positions = list(map(_key, names)), set()
    for each in wanted:
        if isinstance(each, int) and 0 <= each < image.n_channels:
            positions.add(each)
        elif keys.count(key := _key(str(each))) == 1 and not str(each).startswith("-"):
            positions.add(keys.index(key))
        else:
            known = f"are {', '.join(names)}, or" if names else "have no names, and are"
            raise ValueError(
                f"The option channels asks for {each!r}, but those of {called(image)} {known} "
                f"0 to {image.n_channels - 1} by position."
            )
    return tuple(sorted(positions)) if len(positions) < image.n_channels else ()


def located(
    used: Sequence[int], count: int, names: Sequence[str], image: Image
) -> tuple[tuple[int, ...], str]:
    """Find a model's channels in an image: by name where both have names, and else by position.

    Parameters
    ----------
    used : sequence of int
        The positions of the channels that the model learned from, in the training image.
    count, names
        How many channels that image had, and their names if it had any.
    image : Image

    Returns
    -------
    positions : tuple of int
        In ``image``, for each of ``used``.
    assumption : str
        What had to be assumed, if anything.
    """
    ours, theirs = (
        list(map(_key, each)) if len(each) == size else []
        for each, size in ((names, count), (image.channel_names, image.n_channels))
    )
    found = _namesakes(ours, theirs)
    if sorted(ours) != sorted(theirs):
        found = {at: to for at, to in found.items() if not _UNNAMED.fullmatch(ours[at])}
    if all(at in found for at in used):
        return tuple(found[at] for at in used), ""
    if image.n_channels != count:
        raise ValueError(
            f"The model works on {count} channel(s), but {called(image)} has {image.n_channels} "
            f"when read as {image.axes}. Check the option axes, or train a model on an image with "
            "the same channels."
        )
    if any(at != to for at, to in found.items()):
        raise ValueError(
            f"The model works on the channels {', '.join(names)}, but those of {called(image)} "
            f"are {', '.join(image.channel_names)}. Give them the same names, or the same order."
        )
    renamed = [
        f"{image.channel_names[at]} was taken for {names[at]}"
        for at in used
        if ours and theirs and ours[at] != theirs[at] and at not in found
        if not (_UNNAMED.fullmatch(ours[at]) or _UNNAMED.fullmatch(theirs[at]))
    ]
    return tuple(used), f"By its position, channel {', and '.join(renamed)}." if renamed else ""


def called(image: Image) -> str:
    """What a message calls an image."""
    return image.name or "this image"


def _key(name: str) -> str:
    return re.sub(r"[\W_]", "", name.casefold())


def _namesakes(ours: Sequence[str], theirs: Sequence[str]) -> dict[int, int]:
    """Positions whose names are equal, or else alike, where there is only one such pair."""
    found: dict[int, int] = {}
    # With another number of channels, a like name may well be another dye.
    for same in (str.__eq__, _alike) if len(ours) == len(theirs) else (str.__eq__,):
        free = [(to, name) for to, name in enumerate(theirs) if to not in found.values()]
        pairs = [
            (at, to)
            for at, key in enumerate(ours)
            for to, name in free
            if at not in found and same(key, name)
        ]
        sources, targets = ([pair[side] for pair in pairs] for side in (0, 1))
        found |= {at: to for at, to in pairs if sources.count(at) == targets.count(to) == 1}
    return found


def _alike(first: str, second: str) -> bool:
    """One holds the other, as EGFP does GFP. But CD31 is not CD3, nor Cy5.5 Cy5."""
    short, long = sorted((first, second), key=len)
    before = r"(?<!\d)" if short[:1].isdigit() else ""
    after = r"(?!\d)" if short[-1:].isdigit() else ""
    return len(short) > 2 and bool(re.search(before + re.escape(short) + after, long))
