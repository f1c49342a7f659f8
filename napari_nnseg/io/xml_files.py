"""XML from anywhere, parsed within limits and with no entities or outside references."""

from pathlib import Path
from xml.etree.ElementTree import Element

from defusedxml import DefusedXmlException, ElementTree

from .refusals import Refused

MAX_XML_BYTES = 128 * 2**20
#: Parsed, a tag takes about 400 bytes. In annotations each vertex is one.
MAX_XML_TAGS = 3_000_000


def read_bytes(path: Path) -> bytes:
    """Just enough of a file to tell whether it is past the limit."""
    with path.open("rb") as file:
        return file.read(MAX_XML_BYTES + 1)


def parse_xml(content: bytes | str) -> Element:
    """The root element. Bytes are decoded as they declare."""
    tags = content.count("<") if isinstance(content, str) else content.count(b"<")
    if len(content) > MAX_XML_BYTES or tags > MAX_XML_TAGS:
        raise Refused(
            f"its XML is past the limit of {MAX_XML_BYTES >> 20} MB or {MAX_XML_TAGS:,} tags. "
            "Export less at a time."
        )
    try:
        return ElementTree.fromstring(content.lstrip())
    except DefusedXmlException:
        raise Refused(
            "its XML declares entities, which no microscope or viewer writes, and which are not "
            "safe to expand. Export it again from the program that made it."
        ) from None
