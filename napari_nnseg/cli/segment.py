"""Learn from one image's annotations, and write its labels."""

from argparse import ArgumentParser, Namespace
from collections.abc import Sequence

from ..core.registry import method_named
from . import flags, tabulating
from .learning import add_learning, learn
from .method_flags import given_options
from .terminal import progress_bar, say


def add_arguments(parser: ArgumentParser, words: Sequence[str]) -> None:
    add = parser.add_argument
    add("image", type=flags.path, metavar="IMAGE")
    add(
        "annotations",
        type=flags.path,
        metavar="ANNOTATIONS",
        nargs="?",
        help="GeoJSON, ImageJ ROIs or a label image; some methods need none",
    )
    flags.add_output(parser, "FILE", "ends in .tif, .ome.tif, .ome.zarr, .png or .geojson")
    add(
        "--result",
        default="labels",
        metavar="NAME",
        help="what to write: labels (default), probabilities, uncertainty, objects (also as .zip "
        "for ImageJ), or one of the method's",
    )
    add("--within", type=flags.path, metavar="FILE", help="label only these regions, or this mask")
    add("--save-model", type=flags.path, metavar="FILE", help="also save the model")
    flags.add_scheduler(parser)
    flags.add_reading(parser)
    measuring = flags.add_measuring(parser)
    measuring.add_argument(
        "--areas", type=flags.path, metavar="CSV", help="write each class's area"
    )
    tabulating.add_objects(measuring)
    add_learning(parser, words)


def run(arguments: Namespace) -> None:
    from ..io.results.exports import check_target
    from ..io.results.outputs import write_outputs
    from ..pipeline.backbone.sharing import send_weights
    from ..pipeline.prediction.prediction import output_kind
    from ..study.batch.cluster import active_cluster

    method = method_named(arguments.method)
    output, overwrite = arguments.output, arguments.overwrite
    _check_paths(arguments)
    output_kind(method, arguments.result, method.outlined or "objects" in given_options(arguments))
    if method.supervised and not arguments.annotations:
        raise ValueError(
            f"{arguments.method} learns from annotations. Name their file after the image's, or "
            "choose a --method that needs none, such as kohonen."
        )
    image = flags.open_image(arguments, arguments.image)
    marks, within = map(flags.open_annotations, (arguments.annotations, arguments.within))
    measuring = tabulating.measuring(arguments, bool(arguments.areas))
    with flags.connected(arguments), active_cluster() as cluster:
        model = learn(arguments, [image], [marks])
        send_weights(model.fitted)
        prediction = model.on(image, within=within)
        check_target(output, overwrite, prediction.layout(arguments.result))
        if arguments.save_model:
            model.save(arguments.save_model)
            say(f"Wrote {arguments.save_model}")
        with progress_bar("Labelling") as progress:
            files = {arguments.result: output}
            tables = write_outputs(prediction, files, measuring, overwrite, progress, cluster)
    say(f"Wrote {output}")
    tabulating.write_tables(arguments, tables, arguments.areas)


def _check_paths(arguments: Namespace) -> None:
    from ..io.results.exports import check_target

    flags.check_outputs(
        (arguments.output, arguments.save_model, arguments.areas, arguments.objects),
        (arguments.image, arguments.annotations, arguments.within, arguments.regions),
        arguments.overwrite,
    )
    check_target(arguments.output, arguments.overwrite)
    tabulating.check_tables(arguments, arguments.areas)
    if arguments.regions and not (arguments.areas or arguments.objects):
        raise ValueError("--regions applies to tables. Add --areas CSV, or use --within.")
