"""The user's own columns for each image, from a table as a spreadsheet saves it."""

import csv
import io
import re
import unicodedata
from collections.abc import Mapping, Sequence
from os import PathLike
from pathlib import Path, PureWindowsPath

from ..io.images.formats import split_name
from ..io.refusals import Refused, reading

#: By heading, the text for each image that has any.
Columns = dict[str, dict[str, str]]
MAX_BYTES, MAX_COLUMNS = 16 * 2**20, 200
#: The headings of a study's own tables.
RESERVED = (
    *("image", "region", "region_name", "t", "z", "p", "class", "class_id", "pixels", "area_um2"),
    *(
        "volume_um3",
        "share",
        "share_of_all",
        "approved",
        "unfamiliar",
        "assumed_pixel_size_um",
        "error",
        "count",
    ),
)
_NAMING = ("image", "file", "filename", "file name", "name")
_DELIMITERS = ",;\t|"
# What a spreadsheet writes, by its "Save as" choices.
_ENCODINGS = ["utf_8", "utf_16", "cp1252"]


def read_columns(path: str | PathLike[str], files: Mapping[str, Path]) -> tuple[Columns, list[str]]:
    """Read a CSV file with a row for each image.

    Parameters
    ----------
    path : path
    files : dict
        Each image's file, by its name. A row may give either, with or without the suffix.

    Returns
    -------
    columns : dict
    notes : list of str
        On the rows that match no image, and the images that have no row.
    """
    with reading(path, "a table"):
        known = _spellings(files)
        headings, rows, key = _table(_text(Path(path).expanduser()), known)
        found: dict[str, list[str]] = {}
        strays = []
        for row in rows:
            if not (names := _named(row[key], known)):
                strays.append(row[key])
            elif len(names) > 1:
                raise Refused(f"{row[key]!r} could be {' or '.join(sorted(names))}. Write it so.")
            elif found.setdefault(min(names), row) != row:
                raise Refused(f"{min(names)} has two rows that differ. Delete one.")
        columns = {
            heading: _with_points({name: row[at] for name, row in found.items() if row[at]})
            for at, heading in _own(headings, list(found.values()), key).items()
        }
    absent = [name for name in files if name not in found]
    notes = {"No image for the rows": list(filter(None, strays)), "No row for": absent}
    return columns, [f"{start}: {_listed(names)}." for start, names in notes.items() if names]


def _text(file: Path) -> str:
    from charset_normalizer import from_bytes

    if file.stat().st_size > MAX_BYTES:
        raise Refused(f"it is larger than {MAX_BYTES:,} bytes. Give a row for each image only.")
    if (text := from_bytes(file.read_bytes(), cp_isolation=_ENCODINGS, threshold=1).best()) is None:
        raise Refused('it is not text. In the spreadsheet, save it as "CSV UTF-8".')
    return str(text)


def _table(text: str, known: Mapping[str, set[str]]) -> tuple[list[str], list[list[str]], int]:
    """The headings, the rows under them, and the position of the column that names the images.

    The right delimiter is the one under which most cells name an image.
    """
    best: tuple[tuple[int, ...], list[list[str]], int] = (0,), [], 0
    for delimiter in _DELIMITERS:
        cells = csv.reader(
            io.StringIO(text, newline=None), delimiter=delimiter, skipinitialspace=True
        )
        rows = [row for row in ([_tidied(cell) for cell in row] for row in cells) if any(row)]
        for at in range(min(max(map(len, rows), default=0), MAX_COLUMNS)):
            column = [row[at] for row in rows if row[at:]]
            names = {name for cell in column for name in _named(cell, known)}
            titled = any(cell.casefold() in _NAMING for cell in column)
            best = max(best, ((len(names), titled, -at), rows, at), key=lambda each: each[0])
    (count, *_), rows, key = best
    if not count:
        raise Refused(
            "none of its columns names the study's images. Add a column with their file names, "
            'and save it as "CSV UTF-8".'
        )
    first = next(at for at, row in enumerate(rows) if row[key:] and _named(row[key], known))
    # A title may stand above the headings, and rows of other images under them.
    widths = [sum(map(bool, row)) for row in rows[:first]]
    if max(widths, default=0) == 0:
        raise Refused("it has no headings. Add a first row such as: image, group.")
    titled_rows = (
        at for at in range(first) if "".join(rows[at][key : key + 1]).casefold() in _NAMING
    )
    top = next(titled_rows, widths.index(max(widths)))
    if (width := max(map(len, rows[top:]))) > MAX_COLUMNS:
        raise Refused(f"it has more than {MAX_COLUMNS} columns. Keep those that you need.")
    headings, *body = (row + [""] * (width - len(row)) for row in rows[top:])
    return headings, body, key


def _own(headings: Sequence[str], rows: Sequence[Sequence[str]], key: int) -> dict[int, str]:
    own: dict[int, str] = {}
    for at, heading in enumerate(headings):
        # A table that pandas wrote begins with a column of row numbers that has no heading.
        if at == key or not (heading or (at and any(row[at] for row in rows))):
            continue
        if not heading:
            raise Refused(f"column {at + 1} has no heading. Give it one.")
        if heading.casefold() in RESERVED or heading in own.values():
            raise Refused(f"the table has a column {heading!r} already. Give it another heading.")
        own[at] = heading
    if not own:
        raise Refused("it has only the images' names. Add a column such as group.")
    return own


def _with_points(texts: dict[str, str]) -> dict[str, str]:
    """Decimal commas become points, where the column shows that they do not part thousands."""
    numbers = all(re.fullmatch(r"-?\d+(,\d+)?", each) for each in texts.values())
    if numbers and any(re.search(r",(\d{1,2}|\d{4,})$", each) for each in texts.values()):
        return {name: each.replace(",", ".") for name, each in texts.items()}
    return texts


def _spellings(files: Mapping[str, Path]) -> dict[str, set[str]]:
    """The names of the images that each way of writing one could mean."""
    known: dict[str, set[str]] = {}
    for name, file in files.items():
        inside = f"{file.parent.name}/{file.name}"
        for spelling in (
            inside,
            file.name,
            file.stem,
            split_name(file.name)[0],
            split_name(name)[0],
        ):
            known.setdefault(_folded(spelling), set()).add(name)
    own: dict[str, set[str]] = {}
    for name in files:
        own.setdefault(_folded(name), set()).add(name)
    return known | own


def _named(cell: str, known: Mapping[str, set[str]]) -> set[str]:
    parts = PureWindowsPath(cell).parts if "/" in cell or "\\" in cell else [cell]
    endings = (_folded("/".join(parts[at:])) for at in range(len(parts)))
    return next((known[each] for each in endings if each in known), set())


def _folded(name: str) -> str:
    """A spreadsheet drops the zeros before a name that is a number."""
    return re.sub(r"^0+(?=\d+$)", "", _tidied(name).casefold())


def _tidied(cell: str) -> str:
    return " ".join(unicodedata.normalize("NFC", cell).split()).strip("\ufeff\u200b\0")


def _listed(names: Sequence[str]) -> str:
    return ", ".join(names[:5]) + (f" and {len(names) - 5} more" if len(names) > 5 else "")
