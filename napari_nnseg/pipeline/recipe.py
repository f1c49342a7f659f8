"""What a trained model holds: all that prediction reads, and all that its file saves."""

from collections.abc import Mapping
from dataclasses import dataclass

from ..core.method import Method, Report
from ..core.objects.recipe import ObjectRecipe
from ..core.options import Value
from ..data.classes import LabelClass
from .familiarity import Familiarity
from .preprocessing.recipe import Preprocessing


@dataclass(frozen=True, eq=False, repr=False)
class Recipe:
    """The data of a `Model`.

    Attributes
    ----------
    method : str
        The method's name.
    options : mapping
        What it was trained with, for the record. Prediction follows ``fitted`` alone.
    fitted : Method
        What was learned.
    preprocessing : Preprocessing
        How an image reaches the method.
    classes : tuple of LabelClass
        In order of id, including any that had no marks.
    ids : tuple of int
        The id behind each of the method's labels. A class that had no marks is not among them.
    familiarity : Familiarity or None
        What the training images held. Only supervised methods have it.
    objects : ObjectRecipe or None
        Which classes are objects, how they are cut apart, and their kinds.
    """

    method: str
    options: Mapping[str, Value]
    fitted: Method
    preprocessing: Preprocessing
    classes: tuple[LabelClass, ...]
    ids: tuple[int, ...]
    familiarity: Familiarity | None = None
    objects: ObjectRecipe | None = None

    def report(self) -> Report:
        """What the method shows of itself.

        Returns
        -------
        Report
            Notes, an error curve, a table and pictures, where the method has them.
        """
        return self.fitted.report()
