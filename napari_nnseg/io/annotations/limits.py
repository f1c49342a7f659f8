"""The limits of annotation files. See docs/formats.md."""

import zipfile
from io import BufferedIOBase
from typing import IO

from ..refusals import Refused

MAX_BYTES = 128 * 2**20
#: A parsed JSON value takes far more memory than its text. A vertex is three values.
MAX_VALUES = 9_000_000
MAX_SHAPES = 200_000
#: Of geometry collections inside one another.
MAX_NESTING = 8


def check_limit(count: int, limit: int, what: str) -> None:
    """Refuse a file that has more than ``limit`` of ``what``."""
    if count > limit:
        raise Refused(
            f"it is past the limit of {limit:,} {what} in one annotation file. Keep only the "
            "marks to train on, without detections or measurements, or use a label image."
        )


def bounded_read(file: IO[bytes] | BufferedIOBase) -> bytes:
    """All of a stream, unless it is longer than `MAX_BYTES`."""
    content = file.read(MAX_BYTES + 1)
    check_limit(len(content), MAX_BYTES, "bytes")
    return content


def unpacked(archive: zipfile.ZipFile, suffixes: tuple[str, ...]) -> dict[str, bytes]:
    """The members with those suffixes, by name, without the stand-ins that macOS adds."""
    members = [
        member
        for member in archive.infolist()
        if member.filename.lower().endswith(suffixes) and "/._" not in f"/{member.filename}"
    ]
    check_limit(len(members), MAX_SHAPES, "shapes")
    check_limit(sum(member.file_size for member in members), MAX_BYTES, "bytes")
    if {each.compress_type for each in members} - {zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED}:
        raise Refused("it is not compressed as ImageJ and QuPath do it. Zip it again, plainly.")
    # With a size, no more than that is ever unpacked, whatever the stream holds.
    return {each.filename: archive.open(each).read(each.file_size + 1) for each in members}
