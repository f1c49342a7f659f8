"""Time of ``bpn`` and ``bpn-cpn`` beside scikit-learn's MLPClassifier, train plus predict.

python -m benchmarks.networks DATA

The peer gets the same windows, as many patterns and as many logistic units in all. It trains for
the fewest passes that bring its IoU within 0.005 of ours, or of its own best if that is lower.
"""

import argparse
import warnings
from functools import partial

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.neural_network import MLPClassifier

import napari_nnseg as nnseg

from .cases import SPEED_CASES, Case, best_time, load_case, mean_iou, mirrored
from .windows import labelled, table_at, windows_of

PASSES = (2, 5, 10, 20, 50, 100)


def mlp_labels(case: Case, options: dict, passes: int) -> np.ndarray:
    rng, windows = np.random.default_rng(0), windows_of(case.image, options["window"])
    classes = np.unique(case.marks[case.marks > 0])
    allowance = options["patterns"] // len(classes)
    chosen = np.concatenate(
        [rng.permutation(np.flatnonzero(case.marks == each))[:allowance] for each in classes]
    )
    units = options["hidden"] * options.get("n", 1)
    peer = MLPClassifier(units, "logistic", max_iter=passes, random_state=0)
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        peer.fit(table_at(windows, chosen), case.marks.ravel()[chosen])
    return labelled(windows, peer.predict)


def compare(case: Case, method: str) -> None:
    large = mirrored(case, 1024)
    model = nnseg.train(case.image, case.marks, method)
    options = dict(model.options)
    ours = mean_iou(model.predict(case.image), case.truth, case.marks)
    scores = {n: mean_iou(mlp_labels(case, options, n), case.truth, case.marks) for n in PASSES}
    passes = next(n for n in PASSES if scores[n] >= min(ours, max(scores.values())) - 0.005)
    own = best_time(partial(nnseg.segment, large.image, large.marks, method))
    peer = best_time(partial(mlp_labels, large, options, passes))
    print(
        f"{method}: {own:.3f} s, IoU {ours:.3f}. MLPClassifier, {passes} passes: {peer:.3f} s, "
        f"IoU {scores[passes]:.3f}. {peer / own:.1f}× (target 3×)"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data")
    case = load_case(parser.parse_args().data, *SPEED_CASES["RGB histology"])
    for method in ("bpn", "bpn-cpn"):
        compare(case, method)


if __name__ == "__main__":
    main()
