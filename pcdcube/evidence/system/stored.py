"""A system as the variables of a Dataset, and read back from them to score cases."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np
import xarray as xr

from pcdcube.errors import PcdcubeError, listing
from pcdcube.evidence.models.protocol import Model, StoredArray
from pcdcube.evidence.models.table import ModelEntry, model_entry
from pcdcube.evidence.system.scorer import KindModels, Scorer
from pcdcube.evidence.system.screen import Screen
from pcdcube.evidence.trials.calibration import Fusion
from pcdcube.features.kinds import feature_names
from pcdcube.features.population import SIDES
from pcdcube.schema.dimensions import TRIAL_DIMS
from pcdcube.schema.stamps import require_kind

#: A model's other dimensions are its own, since their sizes differ between kinds of feature.
_SYSTEM_DIMS = ("side", "vowel", "context", "speaker")

AnyModel = TypeVar("AnyModel", bound=Model)


@dataclass(frozen=True)
class LoadedSystem:
    """All that scores and checks a case, read once from a validated system."""

    #: The system itself, for its labels, attributes and validation.
    dataset: xr.Dataset
    scorer: Scorer
    #: By kind of feature.
    screens: Mapping[str, Screen]
    #: (side,): in any validated sample, over all vowels.
    fewest_tokens: np.ndarray
    #: (side, vowel): in any validated sample.
    most_tokens: np.ndarray
    #: By these the reference population's audio is known again.
    fingerprints: np.ndarray
    recording_hashes: frozenset[str]

    @classmethod
    def of(cls, system: xr.Dataset) -> "LoadedSystem":
        """Read a system, or refuse one that could not score a case as it was validated to."""
        require_kind(system, "system")
        _require_variables(system, "band_position", "half_reliable_tokens", "recording_hashes")
        if system.attrs.get("model_sizes") != model_sizes(system):
            raise PcdcubeError(
                "This is only part of a validated system. Give the whole of it; for other vowels, "
                "bands or speakers, validate again."
            )
        system = system.isel(band=np.argsort(system.band_position.values)).sel(side=list(SIDES))
        entry, kinds = model_entry(system.attrs["model"]), feature_names(system.attrs["features"])
        return cls(
            dataset=system,
            scorer=_read_scorer(system, entry, kinds),
            screens={kind: _read_model(system, f"screen_{kind}", Screen) for kind in kinds},
            fewest_tokens=_read(system, "fewest_tokens", "side"),
            most_tokens=_read(system, "most_tokens", "side", "vowel"),
            fingerprints=_read(system, "fingerprints", "cell", "first_coef"),
            recording_hashes=frozenset(_read(system, "recording_hashes", "recording")),
        )

    @property
    def kinds(self) -> list[str]:
        return list(self.screens)


def scorer_variables(scorer: Scorer, vowels: int) -> dict[str, Any]:
    """Lay out the models and the fusion that score cases."""
    weights = scorer.fusion.weights.reshape(vowels, -1)
    variables: dict[str, Any] = {
        "fusion_weight": (("vowel", "band"), weights),
        "fusion_offset": (("vowel", "band"), scorer.fusion.offsets.reshape(weights.shape)),
        "band_position": ("band", np.arange(weights.shape[1])),
        "contrast_weight": scorer.contrast_weight,
        "half_reliable_tokens": scorer.models.half_reliable,
    }
    for kind, model in scorer.models.by_kind.items():
        variables |= model_variables(f"model_{kind}", model)
    return variables


def model_variables(prefix: str, model: Model) -> dict[str, xr.Variable]:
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
    dims = ("vowel", "band", "context", "speaker", *TRIAL_DIMS, "cell", "recording")
    return ", ".join(f"{dim} {system.sizes.get(dim, 0)}" for dim in dims)


def _read_scorer(system: xr.Dataset, entry: ModelEntry, kinds: list[str]) -> Scorer:
    by_kind = {
        kind: _read_model(system, f"model_{kind}", entry.model, **entry.settings) for kind in kinds
    }
    models = KindModels(entry, by_kind, float(_read(system, "half_reliable_tokens")))
    fusion = Fusion(
        weights=_read(system, "fusion_weight", "vowel", "band").ravel(),
        offsets=_read(system, "fusion_offset", "vowel", "band").ravel(),
    )
    return Scorer(models, float(_read(system, "contrast_weight")), fusion)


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
