"""Whatever goes wrong in reading a file becomes one clear ValueError."""

from collections.abc import Iterator
from contextlib import contextmanager
from os import PathLike


class Refused(ValueError):
    """Why a file that may well be sound is not opened, and what to do about it."""


class _Explained(ValueError):
    """Has the file's name in it already."""


@contextmanager
def reading(path: str | PathLike[str], expected: str) -> Iterator[None]:
    """``expected`` completes "Cannot read ... as", as in "a TIFF image"."""
    try:
        yield
    except _Explained:
        raise
    except Refused as error:
        raise _Explained(f"Cannot open {path}: {error}") from None
    except (FileNotFoundError, PermissionError, IsADirectoryError, NotADirectoryError) as error:
        raise _Explained(
            f"Cannot open {path}: {error.strerror or error}. Check the path."
        ) from error
    except MemoryError as error:
        raise _Explained(
            f"Cannot open {path}: it needs more memory than is free. Check that it is the right "
            "file, or close other programs."
        ) from error
    except Exception as error:  # Damage and unknown variants alike surface as almost any error.
        cause = f"it has no {error}" if isinstance(error, KeyError) else str(error)
        raise _Explained(
            f"Cannot read {path} as {expected} ({cause[:300].rstrip('.')}). If the program that "
            "made it still opens it, export it from there again, in another format if need be. "
            "If not, it is damaged: copy it again."
        ) from error
