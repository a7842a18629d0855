"""What every model is: trained on folds of speakers, it scores pairs of samples."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, ClassVar, NamedTuple, Protocol, Self

import numpy as np

from pcdcube.features.pooling import Samples
from pcdcube.features.population import Population


class StoredArray(NamedTuple):
    """How a system's store holds one array of a model."""

    #: Part of the format, so it stays if the field is renamed.
    name: str
    #: side, vowel, context and speaker are the system's. Any other dimension is the model's own.
    dims: tuple[str, ...]
    description: str


class Model(Protocol):
    """A trained model of one kind of feature: a dataclass of plain arrays.

    The `settings` of its entry in the table of models go to `train` and to the constructor.
    """

    #: By field, every array that `score` needs.
    ARRAYS: ClassVar[Mapping[str, StoredArray]]
    __dataclass_fields__: ClassVar[dict[str, Any]]

    @classmethod
    def train(
        cls, population: Population, training: np.ndarray, axes: np.ndarray
    ) -> Sequence[Self]:
        """Train one model for each row of `training` (set, fold), on the folds that it marks.

        A band sees the features through its `axes` (vowel, band, axis, feature). Bands with fewer
        axes than others are padded with zeros.
        """
        ...

    def score(self, known: Samples, questioned: Samples) -> np.ndarray:
        """Return natural-log LRs (vowel, band, known, questioned); NaN where a vowel is absent."""
        ...


def in_bands(model: Model, bands: slice) -> Model:
    """Keep only these bands of a model."""
    narrowed = {}
    for field, stored in model.ARRAYS.items():
        index = tuple(bands if dim == "band" else slice(None) for dim in stored.dims)
        narrowed[field] = getattr(model, field)[index]
    return replace(model, **narrowed)
