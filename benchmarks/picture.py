"""The manual's picture of adaptive beside scikit-image: python -m benchmarks.picture OUT.jpg"""

import argparse

import numpy as np
from matplotlib.figure import Figure
from skimage import color, data

import napari_nnseg as nnseg
from napari_nnseg.data.image import as_image
from napari_nnseg.data.marks import Marks
from napari_nnseg.data.windows import Tile, whole
from napari_nnseg.io import samples

from .peers import scikit_image

COLOURS = ("darkorange", "dodgerblue", "limegreen")


def marked(image: np.ndarray, annotations: nnseg.Annotations) -> tuple[np.ndarray, np.ndarray]:
    shape = image.shape[:2]
    return image, Marks(annotations, as_image(image), shape).ids(Tile((), whole(shape)))


def coins() -> tuple[np.ndarray, np.ndarray]:
    image = data.coins()[:, 40:343]
    marks = np.zeros(image.shape, np.uint8)
    marks[38:64, 103:128] = marks[182:208, 160:186] = marks[248:276, 60:88] = 1
    marks[4:24, 10:90] = marks[150:168, 150:260] = marks[220:234, 20:120] = 2
    return image, marks


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("output")
    output, figure = parser.parse_args().output, Figure((9, 9.2), layout="constrained")
    scenes = marked(*samples.histology()), marked(*samples.textures()), coins()
    panels = figure.subplots(3, 3)
    for row, (image, marks) in zip(panels, scenes, strict=True):
        results = marks, scikit_image(image, marks), nnseg.segment(image, marks)
        for panel, labels in zip(row, results, strict=True):
            panel.imshow(color.label2rgb(labels, image, COLOURS, 0.4, bg_color=None, saturation=1))
            panel.set_axis_off()
    for panel, title in zip(panels[0], ("Marks", "scikit-image", "adaptive"), strict=True):
        panel.set_title(title)
    figure.savefig(output, dpi=110)


if __name__ == "__main__":
    main()
