"""How a sample stands to the reference population: its voice, and the conditions it was made in."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple

import numpy as np
from scipy.special import logsumexp

from pcdcube.evidence.models.joint.conditions import COMPONENT_NAMES, COMPONENTS
from pcdcube.evidence.models.joint.model import JointModel
from pcdcube.evidence.models.protocol import StoredArray
from pcdcube.evidence.trials.folds import FOLDS, training_sets
from pcdcube.features.pooling import Samples, token_mean
from pcdcube.features.population import Population
from pcdcube.simulate.cepstral_conditions import DROWNED, POOR_LINE

#: Formants about 15% higher or lower: the difference between men's and women's.
_OTHER_TRACT_WARP = 0.07

_LIMIT_QUANTILE = 0.99
_LIMIT_MARGIN = 1.25
#: However alike the validated samples were, a sample may stray this far.
_LEAST_SQUARED_Z_LIMIT = 1.5
_LEAST_CHANGED_LIMIT = np.log(3)

# The components are those of the default model, then drowned speech, then each side's own.
_ALLOWED, _DROWNED, _FIRST_SIDE = slice(len(COMPONENTS)), len(COMPONENTS), len(COMPONENTS) + 1
_IS_LOUD = np.array([own.is_loud for own in COMPONENTS])
_IS_POOR = np.array([own.line == POOR_LINE for own in COMPONENTS])


#: The natural-log LR at which a `Standing` is taken as settled.
CLEAR = np.log(10)


class Standing(NamedTuple):
    """What `Likeness` finds of samples, each over (sample,). Ratios are natural-log LRs."""

    #: The squared Mahalanobis distance for each dimension, in the conditions that fit best.
    squared_z: np.ndarray
    dimensions: np.ndarray
    #: For other conditions, or the other side's channel, against those of its own side.
    changed: np.ndarray
    #: The name of the simulated conditions that fit best.
    conditions: Any
    #: For loud noise, and for a poor line, against the other simulated conditions.
    loud_noise: np.ndarray
    poor_line: np.ndarray
    #: For noise that drowns the speech, against any that a system allows for.
    drowned: np.ndarray
    #: For a vocal tract that is shorter, or longer, than the population's.
    shorter_tract: np.ndarray
    longer_tract: np.ndarray


@dataclass(frozen=True)
class Likeness(JointModel):
    """A joint model of the full cepstrum, and how far speakers whom it had not seen strayed."""

    tract_shifts: np.ndarray
    squared_z_limit: np.ndarray
    changed_limit: np.ndarray

    ARRAYS: ClassVar[Mapping[str, StoredArray]] = {
        **JointModel.ARRAYS,
        "tract_shifts": StoredArray(
            "tract_shifts",
            ("tract", "vowel", "feature"),
            "What the population's vocal tract, a shorter one and a longer one add to each vowel.",
        ),
        "squared_z_limit": StoredArray(
            "squared_z_limit", (), "The mean squared standard score past which a sample is refused."
        ),
        "changed_limit": StoredArray(
            "changed_limit",
            ("side",),
            "The natural-log LR for other conditions past which a sample is not as validated.",
        ),
    }

    @classmethod
    def of(cls, population: Population) -> "Likeness":
        """Fit all speakers, and set the limits by models that had not seen the samples' fold."""
        simulator = population.simulator
        assert simulator, "cepstra have one"
        vowels, _, width = population.known.cells.shape[3:]
        training = training_sets([*([fold] for fold in range(FOLDS)), []])
        axes = np.broadcast_to(np.eye(width), (vowels, 1, width, width))
        components = [*COMPONENTS, DROWNED]
        *unseen, whole = JointModel.train(population, training, axes, components, with_sides=True)

        population = population.speakers(population.drawn_speakers(per_fold=20))
        sides, folds = population.compared(), population.folds[population.sample_speakers]
        unwarped = np.zeros((1, vowels, width))
        squared_z, changed = [], []
        for side, samples in enumerate(sides):
            found = [
                _standing(model, samples.take(own & samples.tokens.any(axis=1)), side, unwarped)
                for model, own in zip(unseen, folds == np.arange(FOLDS)[:, None], strict=True)
            ]
            squared_z += [own.squared_z for own in found]
            changed.append(_limit([own.changed for own in found], _LEAST_CHANGED_LIMIT))

        means, tokens = (
            np.concatenate([getattr(s, part) for s in sides]) for part in ("means", "tokens")
        )
        centres = token_mean(means.swapaxes(0, 1), tokens.T)
        warps = (0, _OTHER_TRACT_WARP, -_OTHER_TRACT_WARP)
        return cls(
            **vars(whole),
            tract_shifts=np.array([simulator.warped(centres, a) - centres for a in warps]),
            squared_z_limit=np.array(_limit(squared_z, _LEAST_SQUARED_Z_LIMIT)),
            changed_limit=np.array(changed),
        )

    def standing(self, samples: Samples, side: int) -> Standing:
        return _standing(self, samples, side, self.tract_shifts)

    def most_squared_z(self, dimensions: np.ndarray) -> np.ndarray:
        """Widen the limit for a sample with few vowels, whose mean square is less steady."""
        all_dimensions = self.projections.any(axis=-1).sum()
        return 1 + (self.squared_z_limit - 1) * np.sqrt(all_dimensions / dimensions)


def _standing(model: JointModel, samples: Samples, side: int, shifts: np.ndarray) -> Standing:
    """Fit each sample as it is, and with each further one of `shifts` taken out."""
    count = len(samples.tokens)
    copies = samples.take(np.arange(count).repeat(len(shifts)))
    fits = model.prepare(copies._replace(means=copies.means - np.tile(shifts, (count, 1, 1))), side)
    # Stacks are independent, and there is one band.
    squares, log_densities = (
        part.sum(axis=(1, 2)).reshape(count, len(shifts), part.shape[-1])
        for part in (fits.squared_distances, fits.log_densities)
    )
    by_tract = logsumexp(log_densities[..., _ALLOWED], axis=-1)
    as_it_is = log_densities[:, 0]
    best = as_it_is[:, _ALLOWED].argmax(axis=1)
    others = np.delete(as_it_is, _FIRST_SIDE + side, axis=1)
    dimensions = np.count_nonzero(fits.tokens[:: len(shifts)], axis=1) * samples.means.shape[-1]
    tracts = by_tract[:, 1:] - by_tract[:, :1] if len(shifts) > 1 else np.zeros((count, 2))
    return Standing(
        squared_z=squares[np.arange(count), 0, best] / np.maximum(dimensions, 1),
        dimensions=dimensions,
        changed=others.max(axis=1) - as_it_is[:, _FIRST_SIDE + side],
        conditions=np.array(COMPONENT_NAMES)[best],
        loud_noise=_log_odds(as_it_is[:, _ALLOWED], _IS_LOUD),
        poor_line=_log_odds(as_it_is[:, _ALLOWED], _IS_POOR),
        drowned=as_it_is[:, _DROWNED] - by_tract[:, 0],
        shorter_tract=tracts[:, 0],
        longer_tract=tracts[:, 1],
    )


def _log_odds(log_densities: np.ndarray, chosen: np.ndarray) -> np.ndarray:
    return logsumexp(log_densities[:, chosen], axis=1) - logsumexp(
        log_densities[:, ~chosen], axis=1
    )


def _limit(folds: list[np.ndarray], least: float) -> float:
    return max(least, _LIMIT_MARGIN * float(np.quantile(np.concatenate(folds), _LIMIT_QUANTILE)))
