"""The settings of training that belong to no method. Every front end builds on these alone."""

from dataclasses import dataclass

from ...core.options import Option, option
from ..objects.settings import ObjectSettings


@dataclass(frozen=True)
class TrainingSettings(ObjectSettings):
    """What `train` takes for every method."""

    downsample: float = option(
        1.0, "Work on pixels this many times as wide as the image's finest.", low=1, high=1024
    )
    match: bool = option(False, "Match brightness and stain between images.")
    seed: int = option(0, "The same seed gives the same model.", low=0, high=2**64 - 1)
    channels: tuple[int | str, ...] = option(
        (), "Learn from these channels only, by name or by position from 0. Tables measure all."
    )

    @classmethod
    def general_specs(cls) -> tuple[Option, ...]:
        """Without those of objects, which have controls of their own."""
        return cls.specs()[len(ObjectSettings.specs()) :]
