"""Nested cross-validation: models, bands and fusion that have seen neither speaker of a trial.

A trial between folds i and j is scored by a model trained without them. Its fusion is fitted on
trials among the other folds, each scored by a model that has seen neither those two folds nor i
and j. So calibration, too, learns from speakers who are new to the model.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import combinations, combinations_with_replacement, product
from typing import NamedTuple

import numpy as np

from pcdcube.evidence.models.contrasts import Contrasted
from pcdcube.evidence.models.gamma import Gamma
from pcdcube.evidence.models.mvkd import Mvkd
from pcdcube.evidence.system.band_search import best_bands
from pcdcube.evidence.trials.calibration import Fusion, fit_fusion
from pcdcube.evidence.trials.folds import FOLDS
from pcdcube.features.population import Population, Samples

Model = Contrasted | Mvkd | Gamma
MODELS: dict[str, type[Model]] = {"two-covariance": Contrasted, "mvkd": Mvkd, "gamma": Gamma}

# Fusion has few parameters, so it learns from a fixed draw of trials, however many there are.
_SPEAKERS_PER_FOLD = 64
_SAMPLES_PER_BLOCK = 16
#: Divided by the number of speakers, how strongly the fusion's weights are drawn together.
_PULL = 2.0


class Scorer(NamedTuple):
    """A model, and the fusion of its scores over (vowel, band)."""

    model: Model
    #: From 0 to 1: how much of a vowel's score is that of its contrast with the other vowels.
    contrast_weight: float
    fusion: Fusion

    def shares(self, known: Samples, questioned: Samples) -> np.ndarray:
        """Return each (known, questioned, vowel and band)'s part of the log10 LR; NaN if absent."""
        return self.fusion.shares(*self._inputs(known, questioned))

    def log10_lr(self, known: Samples, questioned: Samples) -> np.ndarray:
        return self.fusion.log10_lr(*self._inputs(known, questioned))

    def _inputs(self, known: Samples, questioned: Samples) -> tuple[np.ndarray, np.ndarray]:
        scores, amounts = _scores_and_amounts(self.model, known, questioned)
        return _mixed(scores, self.contrast_weight), amounts


@dataclass(frozen=True)
class Trained:
    """The samples to compare, and scorers by the folds left out. The empty set's is for cases."""

    known: Samples
    questioned: Samples
    #: The fold of each sample.
    folds: np.ndarray
    scorers: dict[frozenset[int], Scorer]

    def log10_lr(self, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
        """Score these known samples against these questioned ones."""
        log10_lr = np.full((len(rows), len(columns)), np.nan, np.float32)
        for a, b in product(np.unique(self.folds[rows]), np.unique(self.folds[columns])):
            down, across = self.folds[rows] == a, self.folds[columns] == b
            sides = self.known.take(rows[down]), self.questioned.take(columns[across])
            log10_lr[np.ix_(down, across)] = self.scorers[frozenset((a, b))].log10_lr(*sides)
        return log10_lr


def train(population: Population, model: str, axes: np.ndarray, search: int | None) -> Trained:
    """Train a scorer for each pair of folds, and one on all of them."""
    left_out = [frozenset(folds) for n in range(5) for folds in combinations(range(FOLDS), n)]
    training = np.array([[fold not in folds for fold in range(FOLDS)] for folds in left_out])
    trained: Sequence[Model] = MODELS[model].train(population, training, axes)
    models = dict(zip(left_out, trained, strict=True))
    known, questioned = population.compared()
    speakers = population.sample_speakers
    blocks = list(_blocks(known, questioned, speakers, population.folds[speakers]))
    scorers = {}
    for tested in (frozenset(), *map(frozenset, combinations_with_replacement(range(FOLDS), 2))):
        inner = [b.scores(models[b.folds | tested]) for b in blocks if not b.folds & tested]
        same, different, *amounts = map(np.concatenate, zip(*inner, strict=True))
        weight = _contrast_weight(same, different)
        same, different = _mixed(same, weight), _mixed(different, weight)
        if search:
            unused = ~best_bands(same, different, axes.shape[:2], search)
            same[:, unused] = different[:, unused] = np.nan
        pull = _PULL / len(population.folds)
        scorers[tested] = Scorer(models[tested], weight, _fuse(same, different, amounts, pull))
    return Trained(known, questioned, population.folds[speakers], scorers)


class _Block(NamedTuple):
    """Some trials between a known fold and a questioned fold, as places in their matrix."""

    folds: frozenset[int]
    known: Samples
    questioned: Samples
    same: tuple[np.ndarray, ...]
    different: tuple[np.ndarray, ...]

    def scores(self, model: Model) -> list[np.ndarray]:
        """Return the same- and the different-speaker scores, and then their amounts."""
        tables = _scores_and_amounts(model, self.known, self.questioned)
        return [table[places] for table in tables for places in (self.same, self.different)]


def _blocks(
    known: Samples, questioned: Samples, speakers: np.ndarray, folds: np.ndarray
) -> Iterator[_Block]:
    """Draw the trials that fusion learns from. A draw depends on its own two folds alone."""
    filled = known.tokens.any(axis=1), questioned.tokens.any(axis=1)
    for a, b in product(range(FOLDS), repeat=2):
        rng = np.random.default_rng([a, b])
        rows = np.flatnonzero(filled[0] & (folds == a))
        columns = np.flatnonzero(filled[1] & (folds == b))
        if a == b:
            paired = np.intersect1d(speakers[rows], speakers[columns])
            chosen = rng.permutation(paired)[:_SPEAKERS_PER_FOLD]
            rows, columns = (side[np.isin(speakers[side], chosen)] for side in (rows, columns))
        else:
            rows, columns = (rng.permutation(side)[:_SAMPLES_PER_BLOCK] for side in (rows, columns))
        if (same := speakers[rows, None] == speakers[columns]).size:
            different = rng.permutation(np.flatnonzero(~same))[: _SAMPLES_PER_BLOCK**2]
            sides = known.take(rows), questioned.take(columns)
            places = np.nonzero(same), np.unravel_index(different, same.shape)
            yield _Block(frozenset((a, b)), *sides, *places)


def _scores_and_amounts(
    model: Model, known: Samples, questioned: Samples
) -> tuple[np.ndarray, np.ndarray]:
    """Return both over (known, questioned, vowel and band), and scores also over their kinds."""
    scores = model.score(known, questioned)
    first, second = (
        side.reliability.astype(np.float32).repeat(scores.shape[-3], axis=1).T
        for side in (known, questioned)
    )
    amounts = first[:, :, None] * second[:, None]
    return scores.reshape(-1, *amounts.shape).transpose(2, 3, 1, 0), amounts.transpose(1, 2, 0)


def _contrast_weight(same: np.ndarray, different: np.ndarray) -> float:
    """Fuse the sum of the vowels' scores with that of their contrasts, if the model has any."""
    if same.shape[-1] == 1:
        return 0.0
    sums = (np.nansum(scores, axis=1) for scores in (same, different))
    alone, contrasted = fit_fusion(*sums, increasing=True).weights
    return float(contrasted / (alone + contrasted)) if contrasted else 0.0


def _mixed(scores: np.ndarray, weight: float) -> np.ndarray:
    """A vowel without a contrast keeps only its own part of the score."""
    return (1 - weight) * scores[..., 0] + weight * np.nan_to_num(scores[..., -1])


def _fuse(
    same: np.ndarray, different: np.ndarray, amounts: list[np.ndarray], pull: float
) -> Fusion:
    """Fit the scores that both classes have; the others get no weight."""
    used = ~(np.isnan(same).all(axis=0) | np.isnan(different).all(axis=0))
    fusion = Fusion(*np.zeros((2, len(used))))
    if used.any():
        sizes = amounts[0][:, used], amounts[1][:, used]
        fitted = fit_fusion(
            same[:, used], different[:, used], increasing=True, pull=pull, amounts=sizes
        )
        fusion.weights[used], fusion.offsets[used] = fitted
    return fusion
