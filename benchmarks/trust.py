"""Own marks, drift, seeds, corrections and studies: python -m benchmarks.trust DATA"""

import argparse
from collections.abc import Iterator, Sequence
from functools import cache
from pathlib import Path

import numpy as np

import napari_nnseg as nnseg

from . import peers, protocols
from .cases import Case, load_cases, mean_iou
from .dinov2 import train_dinov2
from .protocols import Learner

FOREST, DINOV2 = "forest", "dinov2"
STUDIES = ("glas", "studies/wsss4luad", "studies/axon_sem")
MICROSCOPY = ("glas", "isbi2012", "bbbc039", "dsb2018", "wbc", *STUDIES[1:])
MOSAICS = ("prague", "outex")
HISTOLOGY = STUDIES[:2]
CORRECTED = ("glas", "isbi2012", "wbc", "prague")

#: A heading, and a method's figure under it.
Cell = tuple[str, str]
cases_of = cache(load_cases)


def learner(method: str, seed: int = 0) -> Learner:
    if method == FOREST:
        return lambda cases: peers.train_forest(cases, seed)
    if method == DINOV2:
        return train_dinov2

    def learn(cases: Sequence[Case]) -> protocols.Labeller:
        images, marks = [case.image for case in cases], [case.marks for case in cases]
        return nnseg.train(images, marks, method, seed=seed).predict

    return learn


def own_marks(data: Path, method: str, seed: int) -> Iterator[Cell]:
    """Mean IoU outside the marks, on the first eight images of each set."""

    def score(case: Case) -> float:
        return mean_iou(learner(method, seed)([case])(case.image), case.truth, case.marks)

    for title, sets in ("microscopy", MICROSCOPY), ("mosaics", MOSAICS):
        scores = [np.mean([score(case) for case in cases_of(data, each)[:8]]) for each in sets]
        yield from ((Path(each).name, f"{s:.3f}") for each, s in zip(sets, scores, strict=True))
        yield f"**{title}**", f"{np.mean(scores):.3f}"


def drift(data: Path, method: str, seed: int) -> Iterator[Cell]:
    """The IoU lost to each change."""
    cases = [case for each in HISTOLOGY for case in cases_of(data, each)[:8]]
    losses = np.mean([protocols.drift_losses(learner(method, seed), c) for c in cases], axis=0)
    return ((name, f"{loss:.3f}") for name, loss in zip(protocols.DRIFTS, losses, strict=True))


def seeds(data: Path, method: str, seed: int) -> Iterator[Cell]:
    """The range of a share over four seeds, in points."""

    def spread(cases: Sequence[Case]) -> float:
        return protocols.share_spread([learner(method, seed + n)(cases) for n in range(4)], cases)

    sets = [cases_of(data, each)[:8] for each in HISTOLOGY]
    yield "one marked image", f"{np.mean([spread([c]) for cases in sets for c in cases]):.1f}"
    yield "eight", f"{np.mean([spread(cases) for cases in sets]):.1f}"


def corrections(data: Path, method: str, seed: int) -> Iterator[Cell]:
    """The IoU before and after ten corrections, and how many take and how many do harm."""
    runs = []
    for each in CORRECTED:
        runs += [protocols.corrected(learner(method, seed), c) for c in cases_of(data, each)[:4]]
        start, end = np.mean([(run.start, run.end) for run in runs[-4:]], axis=0)
        yield each, f"{start:.3f} → {end:.3f}"
    yield "take", f"{np.mean([run.took for run in runs]):.0%}"
    yield "do harm", f"{np.mean([run.harmed for run in runs]):.0%}"


def studies(data: Path, method: str, seed: int) -> Iterator[Cell]:
    """IoU and share error on the unmarked images, with three marked."""
    scores = [protocols.study_scores(learner(method, seed), cases_of(data, s)) for s in STUDIES]
    names = [*(Path(each).name for each in STUDIES), "**mean**"]
    for name, (iou, error) in zip(names, [*scores, np.mean(scores, axis=0)], strict=True):
        yield name, f"{iou:.3f}, {error:.0f}"


def tracking(data: Path, method: str, seed: int) -> Iterator[Cell]:
    """The correlation of found and true shares (and the share error of a constant guess)."""
    for each in STUDIES:
        figures = protocols.share_tracking(learner(method, seed), cases_of(data, each))
        yield Path(each).name, "{:.2f} ({:.0f})".format(*figures)


def growth(data: Path, method: str, seed: int) -> Iterator[Cell]:
    """IoU and share error on two unmarked images, as more are marked, over four orders."""
    rng = np.random.default_rng(0)
    sets = [cases_of(data, each) for each in STUDIES]
    orders = [[cases[at] for at in rng.permutation(len(cases))] for cases in sets * 4]
    for count in 1, 3, 6:
        scores = [protocols.scores_on(learner(method, seed)(c[:count]), c[-2:]) for c in orders]
        yield f"{count} marked", "{:.3f}, {:.0f}".format(*np.mean(scores, axis=(0, 1)))


PARTS = {
    each.__name__: each
    for each in (own_marks, drift, seeds, corrections, studies, tracking, growth)
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="a folder with a subfolder per data set")
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=list(PARTS))
    about = f"methods of ours, or the peers {FOREST} and {DINOV2}"
    parser.add_argument("--methods", nargs="+", default=("adaptive", FOREST), help=about)
    parser.add_argument("--seed", type=int, default=0)
    given = parser.parse_args()
    for part in given.parts:
        print(f"\n{PARTS[part].__doc__}\n")
        for at, method in enumerate(given.methods):
            headings, figures = zip(*PARTS[part](given.data, method, given.seed), strict=True)
            if not at:
                print(f"| | {' | '.join(headings)} |\n{'| --- ' * (len(headings) + 1)}|")
            print(f"| {method} | {' | '.join(figures)} |", flush=True)


if __name__ == "__main__":
    main()
