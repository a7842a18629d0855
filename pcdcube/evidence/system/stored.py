"""A system as the variables of a Dataset, and read back from them to score cases."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np
import xarray as xr

from pcdcube.errors import PcdcubeError, listing
from pcdcube.evidence.copies.guard import ReferenceAudio
from pcdcube.evidence.models.protocol import HasArrays, StoredArray
from pcdcube.evidence.models.table import ModelEntry, model_entry
from pcdcube.evidence.system.likeness import Likeness
from pcdcube.evidence.system.scorer import KindModels, Scorer
from pcdcube.evidence.system.stress import STRESS_FIGURES
from pcdcube.evidence.system.token_screen import TokenScreen
from pcdcube.evidence.trials.calibration import Fusion
from pcdcube.features.kinds import FEATURE_KINDS, feature_names
from pcdcube.features.population import SIDES
from pcdcube.schema.dimensions import TRIAL_DIMS
from pcdcube.schema.stamps import require_kind

#: A model's other dimensions are its own, since their sizes differ between kinds of feature.
_SYSTEM_DIMS = ("side", "vowel", "context", "speaker")

_VALIDATION = (
    *("band_position", "stress_speech", "pause_cllr", "quality_low", "quality_high"),
    *(f"stress_{name}" for name in STRESS_FIGURES),
)

AnyModel = TypeVar("AnyModel", bound=HasArrays)


@dataclass(frozen=True)
class LoadedSystem:
    """All that scores and checks a case, read once from a validated system."""

    #: The system without its trials, in memory: for its labels, attributes and validation.
    dataset: xr.Dataset
    entry: ModelEntry
    scorer: Scorer
    token_screen: TokenScreen
    likeness: Likeness
    audio: ReferenceAudio
    #: (side,): in any validated sample, over all vowels.
    fewest_tokens: np.ndarray
    #: (side, vowel): in any validated sample.
    most_tokens: np.ndarray

    @classmethod
    def of(cls, system: xr.Dataset) -> "LoadedSystem":
        """Read a system, or refuse one that could not score a case as it was validated to."""
        require_kind(system, "system")
        _require_variables(system, *_VALIDATION)
        if system.attrs.get("model_sizes") != model_sizes(system):
            raise PcdcubeError(
                "This is only part of a validated system. Give the whole of it; for other vowels, "
                "bands or speakers, validate again."
            )
        system = system.drop_dims(TRIAL_DIMS).compute()
        system = system.isel(band=np.argsort(system.band_position.values)).sel(side=list(SIDES))
        entry = model_entry(system.attrs["model"])
        return cls(
            dataset=system,
            entry=entry,
            scorer=_read_scorer(system, entry, feature_names(system.attrs["features"])),
            token_screen=_read_model(system, "token_screen", TokenScreen),
            likeness=_read_model(system, "likeness", Likeness),
            audio=ReferenceAudio.from_system(system),
            fewest_tokens=_read(system, "fewest_tokens", "side"),
            most_tokens=_read(system, "most_tokens", "side", "vowel"),
        )

    @property
    def kinds(self) -> list[str]:
        return list(self.scorer.models.by_kind)

    @property
    def allows_for_conditions(self) -> bool:
        """Whether its LRs hold for samples that were recorded otherwise than the reference."""
        simulated = all(FEATURE_KINDS[kind].simulator for kind in self.kinds)
        return self.entry.allows_for_conditions and simulated


def scorer_variables(scorer: Scorer, axes: Mapping[str, np.ndarray]) -> dict[str, Any]:
    """Lay out the models and the fusion that score cases. `axes` are those that they trained on."""
    vowels = len(next(iter(axes.values())))
    # Vowels that are scored as one all show that score's weight.
    rows = np.hstack(
        [
            np.tile(model.scored_under(vowels)[:, None], axes[kind].shape[1])
            for kind, model in scorer.models.by_kind.items()
        ]
    )
    weights, offsets = (np.take_along_axis(x.reshape(rows.shape), rows, 0) for x in scorer.fusion)
    variables: dict[str, Any] = {
        "fusion_weight": (("vowel", "band"), weights),
        "fusion_offset": (("vowel", "band"), offsets),
        "band_position": ("band", np.arange(weights.shape[1])),
        "half_reliable_tokens": scorer.models.half_reliable,
    }
    for kind, model in scorer.models.by_kind.items():
        variables |= model_variables(f"model_{kind}", model)
    return variables


def model_variables(prefix: str, model: HasArrays) -> dict[str, xr.Variable]:
    """Lay out the arrays that a model declares."""
    variables = {}
    for field, stored in model.ARRAYS.items():
        name = f"{prefix}_{stored.name}"
        attrs = {"long_name": name.replace("_", " "), "units": "1"}
        attrs["description"] = stored.description
        variables[name] = xr.Variable(_dims(prefix, stored), np.array(getattr(model, field)), attrs)
    return variables


def model_sizes(system: xr.Dataset) -> str:
    """Word the sizes that a system must keep to remain the one that was validated."""
    return ", ".join(f"{dim} {system.sizes[dim]}" for dim in sorted(map(str, system.dims)))


def _read_scorer(system: xr.Dataset, entry: ModelEntry, kinds: list[str]) -> Scorer:
    by_kind = {
        kind: _read_model(system, f"model_{kind}", entry.model, **entry.settings) for kind in kinds
    }
    models = KindModels(by_kind, float(_read(system, "half_reliable_tokens")))
    fusion = Fusion(
        weights=_read(system, "fusion_weight", "vowel", "band").ravel(),
        offsets=_read(system, "fusion_offset", "vowel", "band").ravel(),
    )
    return Scorer(models, fusion)


def _read_model(
    system: xr.Dataset, prefix: str, model: type[AnyModel], **settings: Any
) -> AnyModel:
    arrays = {
        field: _read(system, f"{prefix}_{stored.name}", *_dims(prefix, stored))
        for field, stored in model.ARRAYS.items()
    }
    return model(**arrays, **settings)


def _dims(prefix: str, stored: StoredArray) -> list[str]:
    return [dim if dim in _SYSTEM_DIMS else f"{prefix}_{dim}" for dim in stored.dims]


def _read(system: xr.Dataset, name: str, *dims: str) -> np.ndarray:
    _require_variables(system, name)
    return system.variables[name].transpose(*dims).values


def _require_variables(system: xr.Dataset, *names: str) -> None:
    if absent := [name for name in names if name not in system.variables]:
        raise PcdcubeError(
            f"This system has no {listing(absent)}, which a case needs. It is only part of a "
            "system, or an earlier pcdcube wrote it: give the whole of it, or validate again."
        )
