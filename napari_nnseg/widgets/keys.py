"""Keys that are bound for as long as something holds."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from napari import Viewer
from napari.layers import Layer
from napari.utils.key_bindings import KeyBindingLike

Actions = Mapping[KeyBindingLike, Callable[[], object]]


class Keys:
    """The same keys on a changing set of layers, or on the viewer."""

    def __init__(self, actions: Actions) -> None:
        self._actions = actions
        self._bound: list[Viewer | Layer] = []

    def bind_to(self, targets: Sequence[Viewer | Layer]) -> None:
        """And no longer to any others."""
        for key, action in self._actions.items():
            for target in _without(self._bound, targets):
                target.bind_key(key, None, overwrite=True)
            for target in _without(targets, self._bound):
                target.bind_key(key, _calling(action), overwrite=True)
        self._bound = list(targets)


def _without(things: Sequence[Any], others: Sequence[Any]) -> list[Any]:
    return [each for each in things if not any(each is other for other in others)]


def _calling(action: Callable[[], object]) -> Callable[[object], None]:
    def press(_target: object) -> None:
        action()

    return press
