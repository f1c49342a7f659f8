"""How `unfamiliar` and held-out scores track errors: python -m benchmarks.familiarity DATA"""

import argparse
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
from scipy import ndimage, stats

import napari_nnseg as nnseg
from napari_nnseg.data.annotations import Annotations
from napari_nnseg.data.image import as_image
from napari_nnseg.pipeline.training.job import prepare
from napari_nnseg.pipeline.training.validation import held_out

from .cases import DATA_SETS, Case, load_cases, mean_iou

STUDIES = ("glas", "studies/wsss4luad", "studies/axon_sem")
#: Each takes and gives floats in the image's units.
DRIFTS: dict[str, Callable[[np.ndarray], np.ndarray]] = {
    "none": lambda image: image,
    "× 0.85": lambda image: image * 0.85,
    "× 1.08": lambda image: image * 1.08,
    "tint": lambda image: image * [1.04, 0.97, 0.92] if image.ndim == 3 else image,
    "blur, σ = 1": lambda image: ndimage.gaussian_filter(image, 1, axes=(0, 1)),
}


def drifted(image: np.ndarray, drift: str) -> np.ndarray:
    changed = DRIFTS[drift](image.astype(float))
    return np.rint(changed).clip(0, np.iinfo(image.dtype).max).astype(image.dtype)


def share_error(labels: np.ndarray, truth: np.ndarray) -> float:
    """By how much the worst class's share is wrong, from 0 to 1."""
    ours, true = (np.bincount(each[truth > 0], minlength=256) for each in (labels, truth))
    return float(np.abs(ours - true).max() / true.sum())


def own_images(data: Path) -> None:
    print(f"| Unfamiliar share of the training image: mean (most) | {' | '.join(DRIFTS)} |")
    print("| --- " * (len(DRIFTS) + 1) + "|")
    for name in (*DATA_SETS, *STUDIES[1:]):
        shares = [
            [model.on(drifted(case.image, drift)).unfamiliar() for drift in DRIFTS]
            for case in load_cases(data, name)[:8]
            for model in [nnseg.train(case.image, case.marks)]
        ]
        figures = (f"{each.mean():.2f} ({each.max():.2f})" for each in np.transpose(shares))
        print(f"| {name} | {' | '.join(figures)} |", flush=True)


def trial(marked: Sequence[Case], others: Sequence[Case]) -> tuple[np.ndarray, float]:
    """For each other image its unfamiliar share, 1 − IoU and share error; and the held-out one."""
    marks = [Annotations(painted=each.marks) for each in marked]
    job = prepare([as_image(each.image) for each in marked], marks)
    model, rows = job.learn(), []
    for case in others:
        labels = (prediction := model.on(case.image)).array()
        errors = 1 - mean_iou(labels, case.truth), share_error(labels, case.truth)
        rows.append((prediction.unfamiliar(), *errors))
    expected = held_out(job, model).share_error if len(marked) > 1 else {}
    return np.array(rows), max(expected.values(), default=np.nan)


def other_images(data: Path) -> None:
    print(
        "\n| Study | Marked | Mean unfamiliar | Spearman's ρ with 1 − IoU | with share error "
        "| Share error: held out | real |"
    )
    print("| --- " * 7 + "|")
    for name in STUDIES:
        cases = load_cases(data, name)
        step = len(cases) // 3
        for count, starts in (1, len(cases)), (3, step):
            choices = [range(start, len(cases), step)[:count] for start in range(starts)]
            tables, expected = zip(
                *(
                    trial(
                        [cases[at] for at in chosen],
                        [case for at, case in enumerate(cases) if at not in chosen],
                    )
                    for chosen in choices
                ),
                strict=True,
            )
            unfamiliar, *errors = np.vstack(tables).T
            ranks = " | ".join(f"{stats.spearmanr(unfamiliar, each)[0]:.2f}" for each in errors)
            shares = f"{100 * np.mean(expected):.0f}" if count > 1 else ""
            print(
                f"| {name} | {count} | {unfamiliar.mean():.2f} | {ranks} | {shares} "
                f"| {100 * errors[1].mean():.0f} |",
                flush=True,
            )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="a folder with a subfolder per data set")
    data = parser.parse_args().data
    own_images(data)
    other_images(data)


if __name__ == "__main__":
    main()
