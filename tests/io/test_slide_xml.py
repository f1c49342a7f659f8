import pytest

from napari_nnseg import read_annotations
from napari_nnseg.io import xml_files

SQUARE = [(0, 0), (10, 0), (10, 10), (0, 10)]


def region(points, **facts):
    vertices = "".join(f'<Vertex X="{x}" Y="{y}"/>' for x, y in points)
    listed = " ".join(f'{key}="{value}"' for key, value in facts.items())
    return f"<Region {listed}><Vertices>{vertices}</Vertices></Region>"


def imagescope(*layers):
    listed = "".join(
        f'<Annotation Id="{id}" Name="{name}" LineColor="{255 * 256**id}">'
        f"<Regions>{regions}</Regions></Annotation>"
        for id, (name, regions) in enumerate(layers, start=1)
    )
    return f"<Annotations>{listed}</Annotations>"


@pytest.fixture
def read(tmp_path):
    def read(text, encoding="utf-8"):
        (tmp_path / "a.XML").write_bytes(text.encode(encoding))
        loaded = read_annotations(tmp_path / "a.XML")
        names = {each.id: each.name for each in loaded.classes}
        return loaded, [(names.get(s.class_id), round(s.geometry.area, 1)) for s in loaded.shapes]

    return read


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_imagescopes_layers_are_classes_with_holes(read, encoding):
    hole, island = [(2, 2), (8, 2), (8, 8), (2, 8)], [(4, 4), (6, 6)]
    tumour = region(SQUARE, Type=0) + region(hole, Type=0, NegativeROA=1) + region(island, Type=1)
    others = region([(0, 0), (20, 10)], Type=2) + region([(0, 0), (9, 9)], Type=4)
    analysis = region(SQUARE, InputRegionId=1)
    layers = ("tumör", tumour), ("stroma", others), ("Positive Pixel Count", analysis)
    loaded, shapes = read(imagescope(*layers), encoding)
    assert shapes == [("tumör", 64), ("tumör", 4), ("stroma", 157.0)]
    assert loaded.classes == ((1, "stroma", "#0000ff"), (2, "tumör", "#00ff00"))


def test_layers_with_no_name_go_by_their_number_and_a_single_one_by_its_texts(read):
    assert read(imagescope(("", region(SQUARE)), ("", region(SQUARE))))[1] == [
        ("1", 100),
        ("2", 100),
    ]
    texts = region(SQUARE, Text="fat") + region(SQUARE, Text="bone") + region(SQUARE)
    assert read(imagescope(("", texts)))[1] == [(None, 100), ("fat", 100), ("bone", 100)]


def test_asap(read):
    def annotation(kind, group, points):
        listed = [f'<Coordinate Order="{at}" X="{x}" Y="{y}"/>' for at, (x, y) in enumerate(points)]
        shuffled = "".join(listed[::2] + listed[1::2])
        start = f'<Annotation Name="a" Type="{kind}" PartOfGroup="{group}">'
        return f"{start}<Coordinates>{shuffled}</Coordinates></Annotation>"

    annotations = [
        annotation("Polygon", "Tumor", [(0, 0), ("10,5", 0), ("10,5", 10), (0, 10)]),
        annotation("Rectangle", "None", SQUARE),
        annotation("Dot", "Tumor", [(3.5, 4.5)]),
        annotation("Measurement", "Tumor", SQUARE[:2]),
    ]
    loaded, shapes = read(
        f'<?xml version="1.0"?><ASAP_Annotations><Annotations>{"".join(annotations)}</Annotations>'
        '<AnnotationGroups><Group Name="Tumor" Color="#F4FA58"/></AnnotationGroups>'
        "</ASAP_Annotations>"
    )
    assert shapes == [(None, 100), ("Tumor", 105), ("Tumor", 0)]
    assert loaded.classes == ((1, "Tumor", "#f4fa58"),) and loaded.shapes[0].kind == "rectangle"


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        ('<!DOCTYPE a [<!ENTITY b "c">]><Annotations>&b;</Annotations>', "entities"),
        ("<svg/>", "neither ImageScope's nor ASAP's"),
        ("<Annotations><Annotation>", "no element found"),
        (imagescope(("", region([(0, "nan")]))), "not numbers"),
        ("<Annotations>" + "<a/>" * 100 + "</Annotations>", "limit"),
    ],
)
def test_refusals(read, monkeypatch, text, reason):
    monkeypatch.setattr(xml_files, "MAX_XML_TAGS", 100)
    with pytest.raises(ValueError, match=reason):
        read(text)


def test_deep_nesting_does_no_harm(read):
    assert read("<Annotations>" + "<a>" * 50_000 + "</a>" * 50_000 + "</Annotations>")[1] == []
