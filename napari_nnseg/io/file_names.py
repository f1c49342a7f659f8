"""Names of files that mean the same on Linux, macOS and Windows."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path

_ILLEGAL = re.compile(r'[\x00-\x1f<>:"/\\|?*\ud800-\udfff]|^\.|[. ]\Z')
# Windows takes no file of such a name, whatever its suffix.
_DEVICE = re.compile(r"(con|prn|aux|nul|conin\$|conout\$|(com|lpt)[\d¹²³]) *(\.|$)", re.IGNORECASE)
_STRAYS = {
    *(".ds_store", "icon\r", "__macosx"),
    *("thumbs.db", "desktop.ini", "$recycle.bin", "system volume information"),
}


def portable(name: str, max_bytes: int) -> str:
    """A name like this one that every system takes. A long one loses its middle."""
    name = "_" * bool(_DEVICE.match(name)) + _ILLEGAL.sub("_", name)
    if len(encoded := name.encode()) <= max_bytes:
        return name
    half = (max_bytes - 1) // 2  # The names of a series differ at their ends.
    return (encoded[:half] + b"~" + encoded[-half:]).decode(errors="ignore")


def composed(name: str) -> str:
    """With "é" as one character, as keyboards type it. macOS often stores it as two."""
    return unicodedata.normalize("NFC", name)


def folded(name: str) -> str:
    """The same for names that Windows or macOS takes for one file."""
    return composed(name).casefold()


def as_stored(folder: Path, name: str) -> Path:
    """``folder / name``, with its accents composed or decomposed if a copy has made them so."""
    if name.isascii():
        return folder / name
    spellings = name, composed(name), unicodedata.normalize("NFD", name)
    return next((folder / each for each in spellings if (folder / each).exists()), folder / name)


def respeller(known: Iterable[Path]) -> Callable[[Path], Path]:
    """Turns a path into the known one that is the same file in another case, if there is one."""
    alike = defaultdict(list)
    for path in known:
        alike[folded(str(path))].append(path)

    def respelled(path: Path) -> Path:
        spellings = alike.get(folded(str(path)), [])
        for other in () if path in spellings else spellings:
            with suppress(OSError):
                if other.samefile(path):
                    return other
        return path

    return respelled


def is_stray(name: str) -> bool:
    """Whether Finder or Explorer left it. "._a.tif" lies beside "a.tif" on a shared drive."""
    return name.startswith("._") or name.lower() in _STRAYS


def is_hidden(name: str) -> bool:
    """Whether a user who looks at its folder would not count it as theirs."""
    return name.startswith(".") or is_stray(name)
