"""Older model files as today's recipe. Each number here is what the older release's code held."""

from ..serialising import Json


def upgraded(document: Json, version: int) -> Json:
    """The content of ``model.json``, of any version, as the current version has it."""
    if version == 1:
        _rename(document, intake="preprocessing")
        _preprocessing_1(document["preprocessing"])
        keys = "id", "name", "colour"
        document["classes"] = [dict(zip(keys, each, strict=True)) for each in document["classes"]]
        _fitted_1(document["method"], document["fitted"])
    return document


def _preprocessing_1(part: Json) -> None:
    quantiles = part.pop("match_quantiles")
    sample = {"n_pixels": 16_384, "n_pieces": 64, "piece_side": 256}
    part["matching"] = {"quantiles": quantiles, **sample} if quantiles else None
    part["scale"]["reach"] = 8.0
    part.update(resample_tolerance=1.05, depth_truncate=2.0)


def _fitted_1(method: str, part: Json) -> None:
    if method == "adaptive":
        _rename(part, outlines="pixel_stage", regions="texture_stage")
        if stage := part["pixel_stage"]:
            _rename(stage, shapes="extractor")
            _rename(stage["extractor"], top="top_level", lift="offset")
            stage["diffusion"]["flow"] = 0.24
        if stage := part["texture_stage"]:
            _rename(stage, textures="extractor")
            stage["extractor"].update(level=2, context_level=5)
            stage["diffusion"]["flow"] = 0.24
    elif method == "kohonen":
        _rename(part, names="neuron_classes", shape="map_shape")
        if part["product"]:
            part["product"]["limit"] = 8.0
    elif method == "svd":
        _rename(part, names="code_classes")
    elif method == "trace":
        triples = part["triples"]
        triples["bank"] = dict(zip(("trace", "diametric", "circus"), triples["bank"], strict=True))
        for scan in triples["scans"]:
            scan["reach"] = 0.85


def _rename(part: Json, **names: str) -> None:
    for old, new in names.items():
        part[new] = part.pop(old)
