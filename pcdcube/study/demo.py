"""The whole pipeline on a synthetic corpus, which needs no download."""

import shutil
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import xarray as xr

from pcdcube.analysis.sides import select
from pcdcube.analysis.variance import fratio
from pcdcube.corpus.recordings.build import build
from pcdcube.evidence.case.compare import compare
from pcdcube.evidence.sweep.evaluation import evaluate
from pcdcube.evidence.system.validation import validate
from pcdcube.report.page import write_report
from pcdcube.schema.dimensions import label_array
from pcdcube.simulate.corpus import simulate_corpus
from pcdcube.store.location import PathLike
from pcdcube.study.folder import OutputFolder, output_folder

_SPEAKERS = 30
_BANDS = "sliding:300:20,full"
_SIDES = ("session=1,channel=mic", "session=2,channel=gsm")
_MANIFEST = "corpus/manifest.csv"
_STORES = ("cube", "fratio", "evaluation", "system", "case")
_REPORT = "report.html"


def run_demo(directory: PathLike = "pcdcube-demo", *, overwrite: bool = False) -> dict[str, Any]:
    """Synthesise recordings, analyse them, validate a system, compare one case, and report.

    A second run reuses what is finished, unless `overwrite` asks to make everything again.
    Files that the demo did not write are never replaced or removed.

    Returns a summary, with the path of the report under ``report``.
    """
    with output_folder(directory, "the demo", overwrite=overwrite) as folder:
        folder.refuse_strangers(_MANIFEST, *(f"{name}.zarr" for name in _STORES), _REPORT)
        if overwrite:
            folder.keep_only({})
        folder.step("corpus", _SPEAKERS, lambda: _synthesise(folder))
        cube = folder.store("cube.zarr", _SPEAKERS, lambda: _cube(folder.root / _MANIFEST))
        inputs = [cube.attrs["content_id"], _BANDS, _SIDES]
        f = folder.store("fratio.zarr", inputs, lambda: fratio(cube, _BANDS))
        costs = folder.store("evaluation.zarr", inputs, lambda: evaluate(cube, _BANDS, *_SIDES))
        system = folder.store("system.zarr", inputs, lambda: validate(cube, *_SIDES))
        case = folder.store("case.zarr", inputs, lambda: _case(system))
        folder.step(_REPORT, inputs, lambda: _report(folder, [cube, f, costs, system, case]))
        return {
            "data": f"synthetic: {_SPEAKERS} generated speakers, and a simulated gsm channel",
            "system_cllr": float(system.cllr),
            "case_log10_lr": float(case.log10_lr),
            "computed": folder.computed,
            "reused": folder.reused,
            "report": folder.root / _REPORT,
        }


def _synthesise(folder: OutputFolder) -> None:
    """Write the corpus aside first, since its folder may hold a user's files too."""
    with TemporaryDirectory() as scratch:
        simulate_corpus(Path(scratch, "corpus"), _SPEAKERS)
        files = sorted(filter(Path.is_file, Path(scratch).rglob("*")))
        places = folder.place(*(file.relative_to(scratch).as_posix() for file in files))
        for file, place in zip(files, places, strict=True):
            place.parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(file, place)


def _cube(manifest: Path) -> xr.Dataset:
    return build(manifest, simulate="gsm")


def _case(system: xr.Dataset) -> xr.Dataset:
    """Compare two sessions of a speaker whom the system has never met."""
    with TemporaryDirectory() as scratch:
        cube = (
            _cube(simulate_corpus(scratch, speakers=1, repeats=1, seed=2)).compute().drop_encoding()
        )
    samples = (
        select(cube, side).assign_coords(speaker=label_array([name]))
        for side, name in zip(_SIDES, ("known", "questioned"), strict=True)
    )
    return compare(system, *samples)


def _report(folder: OutputFolder, results: list[xr.Dataset]) -> None:
    (page,) = folder.place(_REPORT)
    write_report(results, page, title="pcdcube demo on synthetic speech", overwrite=True)
