"""Sub-band voice comparison on labelled cubes of LP cepstra.

Public names load on first use, so that the command line starts quickly.
"""

from importlib import import_module
from typing import Any

from pcdcube.errors import PcdcubeError
from pcdcube.version import __version__

_MODULES = {
    "analysis.distance": ["pcd"],
    "analysis.formants": ["formant_bands", "formants"],
    "analysis.frames": ["select_frames"],
    "analysis.variance": ["fratio"],
    "bands": ["band_set"],
    "corpus.build": ["build"],
    "corpus.draft": ["draft_manifest"],
    "corpus.lpcc_table": ["import_table"],
    "corpus.synthetic_audio": ["simulate_corpus"],
    "corpus.synthetic_cube": ["simulate_cube"],
    "evidence.case": ["compare"],
    "evidence.evaluation": ["evaluate", "likelihood_ratios", "performance"],
    "evidence.validation": ["validate"],
    "report.page": ["write_report"],
    "store.export": ["export"],
    "store.info": ["info"],
    "store.merge": ["merge"],
    "store.pack": ["pack"],
    "store.read": ["open_cube", "open_store"],
    "store.verify": ["verify"],
    "store.write": ["save"],
    "study.runner": ["run_study"],
}
_HOMES = {name: module for module, names in _MODULES.items() for name in names}

__all__ = ["PcdcubeError", "__version__", *_HOMES]


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'pcdcube' has no attribute {name!r}")
    return getattr(import_module(f"pcdcube.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
