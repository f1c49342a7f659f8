"""Small files laid out as instruments write them, for formats that no library can write."""

import io
import struct

import numpy as np
import PIL.Image


def write_lif(path, values, axes, steps=None, tiles=(), flags="", rgb=False):
    """``values`` in the order stored. ``steps`` are in metres, and so are the tiles' (x, y)."""
    steps, strides = steps or {}, dict(zip(axes, values.strides, strict=True))
    count = values.shape[axes.index("C")] if "C" in axes else 1
    luts = ["Blue", "Green", "Red"] if rgb else ["Red", "Green", "Cyan"]
    channels = "".join(
        f'<ChannelDescription DataType="0" ChannelTag="{3 - at if rgb else 0}" Min="0" Max="255" '
        f'Resolution="{8 * values.itemsize}" LUTName="{luts[at]}" BitInc="0" Unit="" '
        f'BytesInc="{at * strides.get("C", 0)}" NameOfMeasuredQuantity="" IsLUTInverted="0"/>'
        for at in range(count)
    )
    ids = {"X": 1, "Y": 2, "Z": 3, "T": 4, "M": 10}
    dimensions = "".join(
        f'<DimensionDescription DimID="{ids[axis]}" NumberOfElements="{size}" Origin="0" '
        f'Unit="{"m" if axis in steps else ""}" Length="{(size - 1) * steps.get(axis, 1)}" '
        f'BytesInc="{strides[axis]}" BitInc="0"/>'
        for axis, size in zip(axes, values.shape, strict=True)
        if axis != "C"
    )
    places = "".join(f'<Tile PosX="{x}" PosY="{y}"/>' for x, y in tiles)
    scan = f'<Attachment Name="TileScanInfo" {flags}>{places}</Attachment>' if places else ""
    xml = (
        '<LMSDataContainerHeader Version="2"><Element Name="a"><Data><Experiment/></Data>'
        '<Memory Size="0" MemoryBlockID="M0"/><Children><Element Name="Series001" UniqueID="1">'
        f"<Data><Image><ImageDescription><Channels>{channels}</Channels><Dimensions>{dimensions}"
        f'</Dimensions></ImageDescription>{scan}</Image></Data><Memory Size="{values.nbytes}" '
        'MemoryBlockID="M1"/><Children/></Element></Children></Element></LMSDataContainerHeader>'
    )
    path.write_bytes(
        struct.pack("<IIBI", 0x70, 2 * len(xml) + 5, 0x2A, len(xml))
        + xml.encode("utf-16-le")
        + struct.pack("<IIBQBI", 0x70, 18, 0x2A, values.nbytes, 0x2A, 2)
        + "M1".encode("utf-16-le")
        + values.tobytes()
    )
    return path


def _variant(name, value):
    """One entry of Nikon's binary metadata."""
    kind = {bool: 1, int: 3, float: 6, str: 8, dict: 11}[type(value)]
    start = bytes([kind, len(name) + 1]) + f"{name}\0".encode("utf-16-le")
    if kind == 8:
        return start + f"{value}\0".encode("utf-16-le")
    if kind != 11:
        return start + struct.pack({1: "<?", 3: "<I", 6: "<d"}[kind], value)
    inside = b"".join(_variant(*each) for each in value.items())
    header = struct.pack("<IQ", len(value), len(start) + 12 + len(inside))
    return start + header + inside + bytes(8 * len(value))


def write_nd2(path, values, names, pixel_size=None, z_step=2.0):
    """``values`` is (Z, Y, X, components): one for each name, or blue, green and red."""
    depth, height, width, components = values.shape
    bits = 8 * values.itemsize
    attributes = {"uiWidth": width, "uiHeight": height, "uiWidthBytes": values.strides[1]}
    attributes |= {"uiComp": components, "uiSequenceCount": depth}
    attributes |= {"uiBpcInMemory": bits, "uiBpcSignificant": bits}
    optics = {
        "pFluorescentProbe": {"m_sName": ""},
        "pFilterPath": {"m_pFilter": {"i0": {"m_sName": ""}}},
    }
    planes = {
        f"a{at}": {"sDescription": name, "uiCompCount": components // len(names)} | optics
        for at, name in enumerate(names)
    }
    picture = {"bCalibrated": bool(pixel_size), "dCalibration": pixel_size or 0.0}
    picture["sPicturePlanes"] = {"uiCount": len(names), "sPlaneNew": planes}
    loop = {"uiCount": depth, "dZStep": z_step, "dZLow": 0.0, "dZHigh": z_step * (depth - 1)}
    chunks = {
        b"ImageAttributesLV!": _variant("SLxImageAttributes", attributes),
        b"ImageMetadataSeqLV|0!": _variant("SLxPictureMetadata", picture),
        b"ImageMetadataLV!": _variant("SLxExperiment", {"eType": 4, "uLoopPars": loop}),
    } | {b"ImageDataSeq|%d!" % at: bytes(8) + each.tobytes() for at, each in enumerate(values)}

    def chunk(name, data, name_length):
        return (
            struct.pack("<IIQ", 0xABECEDA, name_length, len(data))
            + name.ljust(name_length, b"\0")
            + data
        )

    content, index = chunk(b"ND2 FILE SIGNATURE CHUNK NAME01!", b"Ver3.0".ljust(64, b"\0"), 32), b""
    for name, data in chunks.items():
        index += name + struct.pack("<QQ", len(content), len(data))
        content += chunk(name, data, 4072)
    index += b"ND2 CHUNK MAP SIGNATURE 0000001!" + struct.pack("<Q", len(content))
    path.write_bytes(content + chunk(b"ND2 FILEMAP SIGNATURE NAME 0001!", index, 32))
    return path


def write_mrxs(path, values, side, scanned):
    """Of the RGB picture's tiles, only those at the (row, column)s in ``scanned`` are stored."""
    (folder := path.with_suffix("")).mkdir()
    down, across = (size // side for size in values.shape[:2])
    PIL.Image.fromarray(values).save(path, "JPEG")
    data, entries = b"", b""
    for row, column in scanned:
        tile = values[row * side : (row + 1) * side, column * side : (column + 1) * side]
        PIL.Image.fromarray(tile).save(encoded := io.BytesIO(), "PNG")
        entries += struct.pack("<4i", row * across + column, len(data), encoded.tell(), 0)
        data += encoded.getvalue()
    (folder / "Data0000.dat").write_bytes(data)
    # The root points to the levels, a level to an empty first page, and that to the tiles' page.
    pointers = struct.pack("<7i", 15, 0, 19, 0, 27, len(scanned), 0)
    (folder / "Index.dat").write_bytes(b"01.02id" + pointers + entries)
    (folder / "Slidedat.ini").write_text(
        "[GENERAL]\nSLIDE_VERSION=1.9\nSLIDE_ID=id\nOBJECTIVE_MAGNIFICATION=20\n"
        f"IMAGENUMBER_X={across}\nIMAGENUMBER_Y={down}\nCameraImageDivisionsPerSide=1\n"
        "[HIERARCHICAL]\nHIER_COUNT=1\nNONHIER_COUNT=1\nINDEXFILE=Index.dat\n"
        "HIER_0_NAME=Slide zoom level\nHIER_0_COUNT=1\nHIER_0_VAL_0_SECTION=LEVEL\n"
        "NONHIER_0_NAME=Scan data layer\nNONHIER_0_COUNT=1\nNONHIER_0_VAL_0=None\n"
        "[DATAFILE]\nFILE_COUNT=1\nFILE_0=Data0000.dat\n"
        "[LEVEL]\nOVERLAP_X=0\nOVERLAP_Y=0\nIMAGE_FORMAT=PNG\nIMAGE_FILL_COLOR_BGR=16777215\n"
        "MICROMETER_PER_PIXEL_X=0.25\nMICROMETER_PER_PIXEL_Y=0.25\nIMAGE_CONCAT_FACTOR=0\n"
        f"DIGITIZER_WIDTH={side}\nDIGITIZER_HEIGHT={side}\n"
    )
    return path


def write_dicom_level(path, values, series, millimetres, finest):
    """One level of a slide, as one uncompressed tile."""
    from pydicom import Dataset, FileMetaDataset, uid

    data, measures, shared = Dataset(), Dataset(), Dataset()
    data.file_meta = FileMetaDataset()
    data.file_meta.TransferSyntaxUID = uid.ExplicitVRLittleEndian
    data.SOPClassUID = uid.VLWholeSlideMicroscopyImageStorage
    data.SeriesInstanceUID, data.SOPInstanceUID = series, f"{series}.{len(values)}"
    origin, history = ("ORIGINAL", "NONE") if finest else ("DERIVED", "RESAMPLED")
    data.ImageType = [origin, "PRIMARY", "VOLUME", history]
    data.Rows, data.Columns = values.shape[:2]
    data.TotalPixelMatrixRows, data.TotalPixelMatrixColumns = values.shape[:2]
    data.NumberOfFrames, data.DimensionOrganizationType = 1, "TILED_FULL"
    data.SamplesPerPixel, data.PhotometricInterpretation, data.PlanarConfiguration = 3, "RGB", 0
    data.BitsAllocated, data.BitsStored, data.HighBit, data.PixelRepresentation = 8, 8, 7, 0
    data.TotalPixelMatrixFocalPlanes = 1
    measures.PixelSpacing = [millimetres] * 2
    shared.PixelMeasuresSequence = [measures]
    data.SharedFunctionalGroupsSequence = [shared]
    data.PixelData = np.ascontiguousarray(values).tobytes()
    data.save_as(path, enforce_file_format=True)
    return path
