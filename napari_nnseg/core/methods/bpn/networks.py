"""Trained networks on window patterns, and their options: what ``bpn`` and ``bpn-cpn`` share."""

from collections.abc import Iterator
from dataclasses import dataclass

from ...blocks import Block, Floats
from ...features.patterns import check_window, strips, window_option
from ...nn.network import Network
from ...options import AUTO, Options, option


@dataclass(frozen=True)
class NetworkOptions(Options):
    """The settings of ``bpn``, and of the first stage of ``bpn-cpn``."""

    window: int = window_option(7)
    hidden: int = option(64, "Hidden units in a network.", low=1, high=400, basic=True)
    iterations: int | str = option(
        AUTO, "The most passes over the training patterns.", low=1, high=100_000, auto=True
    )
    error_bound: float = option(
        0.01,
        "Training ends once the mean error is under this and every pattern is classified right.",
        low=0.0,
        high=1.0,
    )
    rule: str = option(
        "adam",
        "adam learns from batches. delta is the published steepest descent, a pattern at a time.",
        choices=("adam", "delta"),
    )
    rate: float = option(0.25, "Learning rate of the delta rule.", low=0.001, high=10.0)
    momentum: float = option(0.0, "Momentum of the delta rule.", low=0.0, high=0.99)
    patterns: int = option(
        8192, "The most marked pixels to learn from, shared among the classes.", low=2, high=10**6
    )


@dataclass(frozen=True)
class WindowNetworks:
    """Networks that read the window around each pixel.

    Attributes
    ----------
    errors : ndarray
        After each pass, the mean over patterns and members of half the squared error.
    fitted_share : float
        The share of the training patterns that the members classify right.
    converged : bool
        The error bound was met with every pattern right, so training ended before the cap.
    """

    window: int
    network: Network
    errors: Floats
    fitted_share: float
    converged: bool

    def __post_init__(self) -> None:
        check_window(self.window, self.network.weights[0].shape[-1])
        if self.errors.ndim != 1 or not len(self.errors):
            raise ValueError("it has no error curve")

    def scores(self, block: Block) -> Iterator[tuple[slice, Floats]]:
        """Strip by strip, the rows and their (classes, members, rows, columns) net inputs."""
        depth = self.network.biases[0].size
        for rows, patterns in strips(block.padded(self.window // 2), self.window, depth):
            yield rows, self.network.scores(patterns).transpose(2, 1, 0, 3)

    def why_stopped(self) -> str:
        """A sentence for the report."""
        passes, error = len(self.errors), self.errors[-1]
        if self.converged:
            return (
                f"Training ended after {passes} iterations with every pattern right and a mean "
                f"error of {error:.3g}, under the bound."
            )
        return (
            f"Training stopped at the cap of {passes} iterations, with "
            f"{int(1000 * self.fitted_share) / 10:g}% of patterns right and a mean error of "
            f"{error:.3g}."
        )
