"""What each range of recording conditions does to a sample, learned from simulated copies.

Within one range, the change to each vowel's mean x is taken as linear with normal errors:

    x' - x = intercept + slope x + r,    r ~ N(0, R) over the stacked vowels

Noise fills a spectrum's valleys, so the slope shrinks what speakers differ in there. A filter adds
much the same to every vowel, which is in R.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from pcdcube.evidence.models.blocks import block_diagonal, diagonal_blocks
from pcdcube.evidence.models.joint.speakers import SpeakerData, SpeakerFit
from pcdcube.features.pooling import token_mean
from pcdcube.simulate.cepstral_conditions import CONDITIONS, CepstralSimulator, Condition

#: Simulated copies of each fold's samples, in each component.
_COPIES_PER_FOLD = 256
#: For each copy, the ridge penalty on the slope.
_RIDGE = 0.003
#: Narrow-band noise is far from normal unless its place in the spectrum is roughly known.
_NOISE_REGIONS = 4


def _split_by_noise_centre(condition: Condition) -> list[Condition]:
    if not condition.noise_centre:
        return [condition]
    edges = np.linspace(*condition.noise_centre, _NOISE_REGIONS + 1)
    return [condition._replace(noise_centre=region) for region in pairwise(edges)]


#: The components of the mixture, each with the name of the conditions that it is a part of.
COMPONENT_NAMES, COMPONENTS = zip(
    *((name, part) for name, own in CONDITIONS.items() for part in _split_by_noise_centre(own)),
    strict=True,
)


class Gaussians(NamedTuple):
    """The stacked means of a sample with unlimited tokens, under a leading axis of components."""

    means: np.ndarray
    covariances: np.ndarray
    #: The covariance of the sample with its speaker's z.
    with_speaker: np.ndarray

    def followed_by(self, other: "Gaussians") -> "Gaussians":
        return Gaussians(*map(np.concatenate, zip(self, other, strict=True)))


@dataclass(frozen=True)
class ConditionData:
    """Sums of products of the rows [1, x, x' - x], each vowel's after another."""

    #: (fold, component, stacked row, stacked row)
    products: np.ndarray

    @classmethod
    def of(
        cls, data: SpeakerData, simulator: CepstralSimulator, components: Sequence[Condition]
    ) -> "ConditionData":
        folds = []
        for fold in range(len(data.scatter)):
            own = data.samples.take(data.folds == fold)
            filled = own.tokens.any(axis=-1)
            originals, present = _originals(own.means[filled], own.tokens[filled], fold)
            shifts = np.array(
                [simulator.shifts(originals, c, [fold, k]) for k, c in enumerate(components)]
            )
            # (component, copy, vowel, row)
            ones, x = np.ones_like(shifts[..., :1]), np.broadcast_to(originals, shifts.shape)
            rows = np.concatenate([ones, x, shifts], axis=-1)
            rows = (rows * present[:, None]).reshape(len(components), len(originals), -1)
            folds.append(rows.mT @ rows)
        return cls(np.array(folds))

    def gaussians(self, fit: SpeakerFit, training: np.ndarray) -> Gaussians:
        """Regress on the folds that `training` marks, and pass the fitted population through."""
        products = np.tensordot(training.astype(float), self.products, 1)
        vowels, width = fit.centres.shape[1:]
        own = diagonal_blocks(products, vowels)
        copies = np.maximum(own[..., :1, :1], 1)
        inputs, outputs = slice(width + 1), slice(width + 1, None)
        penalty = _RIDGE * copies * np.diag([1e-9, *[1] * width])
        fitted = np.linalg.solve(own[..., inputs, inputs] + penalty, own[..., inputs, outputs]).mT
        intercepts, slopes = fitted[..., 0], fitted[..., 1:]
        # r = [-intercept, -slope, I] row, scaled so that the sum of r r' is R.
        identity = np.broadcast_to(np.eye(width), slopes.shape)
        to_residual = block_diagonal(np.concatenate([-fitted, identity], -1) / np.sqrt(copies))
        residual = to_residual @ products @ to_residual.mT

        centre, gains = fit.centres.mean(axis=0), identity + slopes
        means = intercepts + (gains @ centre[..., None])[..., 0]
        return _passed(fit, means.reshape(len(means), -1), block_diagonal(gains), residual)


def either_channel(fit: SpeakerFit) -> Gaussians:
    """Return the one component of features whose conditions cannot be simulated."""
    centre = fit.centres.mean(axis=0).reshape(1, -1)
    return _passed(fit, centre, np.eye(centre.size)[None], 0)


def each_channel(fit: SpeakerFit) -> Gaussians:
    """Return a component for each side, recorded just as the population was."""
    covariance, between = (np.stack([m, m]) for m in (fit.between + fit.session, fit.between))
    return Gaussians(fit.centres.reshape(2, -1), covariance, between)


def _passed(
    fit: SpeakerFit, means: np.ndarray, gains: np.ndarray, residual: np.ndarray | float
) -> Gaussians:
    """A sample may be on either channel, which lie at plus and minus h from the centre."""
    known, questioned = fit.centres
    h = (known - questioned).ravel() / 2
    with_speaker = gains @ fit.between
    covariances = with_speaker @ gains.mT + fit.session + residual + np.outer(h, h)
    return Gaussians(means, covariances, with_speaker)


def _originals(means: np.ndarray, tokens: np.ndarray, fold: int) -> tuple[np.ndarray, np.ndarray]:
    """Draw a fold's samples to copy, and say which vowels it has. Its mean fills their gaps."""
    present = tokens.sum(axis=0) > 0
    if not len(means):
        return np.zeros((1, *means.shape[1:])), present
    whole = np.where(tokens[..., None] > 0, means, token_mean(means.swapaxes(0, 1), tokens.T))
    order = np.random.RandomState(fold).permutation(len(whole))
    return whole[np.resize(order, _COPIES_PER_FOLD)], present
