"""On files made here: CZI by Zeiss's library, and LIF by hand. Nothing can write ND2."""

import pickle
import struct
import sys
from xml.etree import ElementTree

import numpy as np
import pytest

from napari_nnseg.io.images.opening import read_image, stored_series


@pytest.mark.parametrize("kind", ["czi", "nd2", "lif"])
def test_without_the_extra_the_message_says_how_to_get_it(tmp_path, monkeypatch, kind):
    monkeypatch.setitem(sys.modules, "bioio", None)
    (tmp_path / f"a.{kind.upper()}").write_bytes(b"data")
    with pytest.raises(ValueError, match=r"pip install bioio"):
        read_image(tmp_path / f"a.{kind.upper()}")


@pytest.mark.parametrize("kind", ["czi", "nd2", "lif"])
def test_a_damaged_file_is_refused(tmp_path, kind):
    pytest.importorskip(f"bioio_{kind}")
    (tmp_path / f"a.{kind}").write_bytes(bytes(1000))
    with pytest.raises(ValueError, match="damaged"):
        read_image(tmp_path / f"a.{kind}")


@pytest.fixture
def czi():
    pytest.importorskip("bioio_czi")
    return pytest.importorskip("pylibCZIrw.czi")


def test_czi_with_two_scenes(tmp_path, czi):
    values = np.random.default_rng(0).integers(0, 999, (2, 2, 3, 20, 30), np.uint16)
    with czi.create_czi(str(tmp_path / "a.czi")) as file:
        for scene, c, z in np.ndindex(values.shape[:3]):
            place = {"location": (100 * scene, 0), "plane": {"C": c, "Z": z}, "scene": scene}
            file.write(values[scene, c, z][..., np.newaxis], **place)
        file.write_metadata(
            channel_names={0: "a", 1: "b"}, scale_x=5e-7, scale_y=5e-7, scale_z=2e-6
        )
    with pytest.raises(ValueError, match="only part"):
        read_image(tmp_path / "a.czi")
    with czi.edit_czi(str(tmp_path / "a.czi")) as editor, editor.edit_session() as metadata:
        described = ElementTree.fromstring(metadata.get_xml())
        listed = '<Scene Index="0" Name="left"/><Scene Index="1" Name="right"/>'
        scenes = ElementTree.fromstring(f"<S><Scenes>{listed}</Scenes></S>")
        described.find(".//Image/Dimensions").append(scenes)
        metadata.set_xml(ElementTree.tostring(described, "unicode"))
    path = (tmp_path / "a.czi").rename(tmp_path / "é a.CZI")
    image = read_image(path)
    assert (image.axes, image.channel_names) == ("PCZYX", ("a", "b"))
    assert image.spacing == pytest.approx({"Z": 2, "Y": 0.5, "X": 0.5})
    assert np.array_equal(image.levels[0], values)
    sent = pickle.dumps(stored_series(path)[1].levels[0])
    assert np.array_equal(pickle.loads(sent)[:, :, 5:9], values[1, :, :, 5:9])


def test_czi_in_colour_is_rgb(tmp_path, czi):
    with czi.create_czi(str(tmp_path / "a.czi")) as file:
        file.write(np.full((20, 30, 3), (10, 20, 200), np.uint8))  # CZI holds blue first.
    image = read_image(tmp_path / "a.czi")
    assert image.axes == "YXS"
    assert image.levels[0][0, 0].tolist() == [200, 20, 10]


def test_lif(tmp_path):
    pytest.importorskip("bioio_lif")
    values = np.random.default_rng(0).integers(0, 255, (3, 2, 20, 30), np.uint8)
    channels = "".join(
        f'<ChannelDescription DataType="0" ChannelTag="0" Resolution="8" Min="0" Max="255" '
        f'LUTName="{lut}" BytesInc="{600 * at}" BitInc="0" '
        'NameOfMeasuredQuantity="" Unit="" IsLUTInverted="0"/>'
        for at, lut in enumerate(["Red", "Green"])
    )
    # A length runs from the first pixel's centre to the last one's.
    dimensions = "".join(
        f'<DimensionDescription DimID="{id}" NumberOfElements="{size}" Origin="0" Unit="m" '
        f'Length="{(size - 1) * spacing}" BytesInc="{stride}" BitInc="0"/>'
        for id, size, spacing, stride in [(1, 30, 5e-7, 1), (2, 20, 5e-7, 30), (3, 3, 2e-6, 1200)]
    )
    xml = (
        '<LMSDataContainerHeader Version="2"><Element Name="a"><Data><Experiment/></Data>'
        '<Memory Size="0" MemoryBlockID="M0"/><Children><Element Name="Series001" UniqueID="1">'
        f"<Data><Image><ImageDescription><Channels>{channels}</Channels><Dimensions>{dimensions}"
        '</Dimensions></ImageDescription></Image></Data><Memory Size="3600" MemoryBlockID="M1"/>'
        "<Children/></Element></Children></Element></LMSDataContainerHeader>"
    )
    (tmp_path / "a.lif").write_bytes(
        struct.pack("<IIBI", 0x70, 2 * len(xml) + 5, 0x2A, len(xml))
        + xml.encode("utf-16-le")
        + struct.pack("<IIBQBI", 0x70, 18, 0x2A, values.size, 0x2A, 2)
        + "M1".encode("utf-16-le")
        + values.tobytes()
    )
    image = read_image(tmp_path / "a.lif")
    assert image.axes == "CZYX"
    assert image.spacing == pytest.approx({"Z": 2, "Y": 0.5, "X": 0.5})
    assert np.array_equal(image.levels[0], values.swapaxes(0, 1))
