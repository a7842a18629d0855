"""The reference population as arrays: its speakers' samples, and which pairs of them are trials."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from pcdcube.evidence.system.token_screen import ScreenSums, TokenScreen, screen_each_fold
from pcdcube.features.kinds import CEPSTRA
from pcdcube.features.pooling import SamplesByKind, pool
from pcdcube.features.population import KNOWN, QUESTIONED, Population


@dataclass(frozen=True)
class Reference:
    """A population in each kind of feature that is scored, and in cepstra in any case.

    A sample's number runs over (speaker, repeat) of its side's compared session.
    """

    #: By kind: with every token, and without those that `screen_each_fold` set aside.
    given: Mapping[str, Population]
    screened: Mapping[str, Population]
    screen_sums: ScreenSums
    #: A code for each speaker's sex; 0 where it is not known.
    sexes: np.ndarray

    @classmethod
    def of(cls, populations: Mapping[str, Population], sexes: np.ndarray) -> "Reference":
        # A system has one list of contexts, though its kinds may find different cells empty.
        contexts = populations[CEPSTRA].contexts
        given = {kind: own._replace(contexts=contexts) for kind, own in populations.items()}
        kept, sums = screen_each_fold(given[CEPSTRA])
        screened = {
            kind: own._replace(
                known=own.known._replace(tokens=own.known.tokens * (kept[KNOWN] > 0)),
                questioned=own.questioned._replace(
                    tokens=own.questioned.tokens * (kept[QUESTIONED] > 0)
                ),
            )
            for kind, own in given.items()
        }
        return cls(given, screened, sums, sexes)

    @property
    def cepstra(self) -> Population:
        return self.screened[CEPSTRA]

    @cached_property
    def sample_speakers(self) -> np.ndarray:
        return self.cepstra.sample_speakers

    @cached_property
    def sample_folds(self) -> np.ndarray:
        return self.cepstra.folds[self.sample_speakers]

    def screen(self, training: np.ndarray) -> TokenScreen:
        """Fit the folds that `training` marks."""
        return TokenScreen.fit(self.screen_sums.of_folds(training))

    def cells(self, kind: str, side: int, samples: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return screened cells (sample, vowel, context, feature), and their tokens."""
        return self.screened[kind].compared_cells(side, samples)

    @cached_property
    def tokens(self) -> np.ndarray:
        """The screened tokens over (side, sample, vowel)."""
        sides = (side.tokens[:, side.session].sum(axis=-1) for side in self.cepstra.sides)
        return np.array([np.concatenate(own) for own in sides], np.int64)

    def samples(self, side: int, samples: np.ndarray) -> SamplesByKind:
        """Pool samples as they are screened for training."""
        contexts = self.cepstra.contexts
        return {kind: pool(*self.cells(kind, side, samples), contexts) for kind in self.screened}

    def samples_as_a_case(
        self, side: int, samples: np.ndarray, screen: TokenScreen
    ) -> SamplesByKind:
        """Pool samples after a `screen` that other speakers trained, as a case's are."""
        given = {kind: own.compared_cells(side, samples) for kind, own in self.given.items()}
        is_kept = screen.kept(*given[CEPSTRA]) > 0
        contexts = self.cepstra.contexts
        return {kind: pool(cells, n * is_kept, contexts) for kind, (cells, n) in given.items()}
