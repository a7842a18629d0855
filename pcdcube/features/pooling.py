"""Pooling cells into samples: what a model knows of one speaker on one occasion."""

import math
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

import numpy as np

from pcdcube.kernels.means import average_cells

#: A sample with this many tokens of a vowel is half as reliable as a very long one.
HALF_RELIABLE = 3.0


class Samples(NamedTuple):
    """Samples of speech, each summarised vowel by vowel. Absent vowels hold zeros."""

    #: (..., vowel, feature): the mean of the tokens.
    means: np.ndarray
    #: (..., vowel, context): the fraction of the tokens in each modelled context.
    contexts: np.ndarray
    #: (..., vowel)
    tokens: np.ndarray

    @classmethod
    def joined(cls, parts: Iterable["Samples"]) -> "Samples":
        """Put lists of samples end to end."""
        return cls(*map(np.concatenate, zip(*parts, strict=True)))

    def reliability(self, half_reliable: Any) -> np.ndarray:
        """Return the `reliability` of each vowel's tokens."""
        return reliability(self.tokens, half_reliable)

    def take(self, index: Any) -> "Samples":
        return Samples(self.means[index], self.contexts[index], self.tokens[index])

    def without_contexts(self) -> "Samples":
        return self._replace(contexts=np.empty((*self.tokens.shape, 0)))

    def less_contexts(self, effects: np.ndarray) -> np.ndarray:
        """Return the means without what their contexts add, `effects` (vowel, context, feature)."""
        *outer, vowels, contexts = self.contexts.shape
        shares = self.contexts.reshape(math.prod(outer), vowels, contexts).swapaxes(0, 1)
        return self.means - (shares @ effects).swapaxes(0, 1).reshape(self.means.shape)


#: The same samples in each kind of feature, by the kind's name.
SamplesByKind = Mapping[str, Samples]


def pool(cells: np.ndarray, tokens: np.ndarray, contexts: np.ndarray) -> Samples:
    """Pool cells (..., context, feature) by their tokens, keeping the shares of `contexts`."""
    totals = tokens.sum(axis=-1)
    shares = tokens[..., contexts] / np.maximum(totals, 1)[..., None]
    return Samples(token_mean(cells, tokens), shares, totals.astype(np.float64))


def token_mean(cells: np.ndarray, tokens: np.ndarray) -> np.ndarray:
    """Return the mean token of cells (..., cell, feature); zeros where there is no token."""
    return np.nan_to_num(average_cells(cells, tokens), copy=False)


def take_samples(samples: SamplesByKind, index: Any) -> SamplesByKind:
    """Keep the same samples of every kind."""
    return {kind: own.take(index) for kind, own in samples.items()}


def reliability(tokens: np.ndarray, half_reliable: Any) -> np.ndarray:
    """Return n / (n + `half_reliable`) for counts of n tokens: from 0 towards 1."""
    return tokens / (tokens + half_reliable)
