"""The whole pipeline on a synthetic corpus, which needs no download."""

import shutil
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from pcdcube.analysis.variance import fratio
from pcdcube.corpus.build import build
from pcdcube.corpus.synthetic_audio import simulate_corpus
from pcdcube.evidence.evaluation import evaluate
from pcdcube.report.page import write_report
from pcdcube.store.location import PathLike
from pcdcube.study.folder import OutputFolder, output_folder

_SPEAKERS = 30
_BANDS = "sliding:300:20,full"
_SIDES = {"known": "session=1,channel=mic", "questioned": "session=2,channel=gsm"}
_STORES = ("cube.zarr", "fratio.zarr", "evaluation.zarr")
_REPORT = "report.html"


def run_demo(directory: PathLike = "pcdcube-demo", *, overwrite: bool = False) -> dict[str, Any]:
    """Synthesise recordings, analyse them, validate a system, compare one case and report.

    A second run reuses what is finished, unless `overwrite` asks to make everything again.
    Files that the demo did not write are never replaced or removed.

    Returns a summary, with the path of the report under ``report``.
    """
    with output_folder(directory, "the demo", overwrite=overwrite) as folder:
        folder.refuse_strangers("corpus/manifest.csv", *_STORES, _REPORT)
        if overwrite:
            folder.keep_only({})
        folder.step("corpus", _SPEAKERS, lambda: _synthesise(folder, "corpus", _SPEAKERS, seed=0))
        manifest = folder.root / "corpus/manifest.csv"
        cube = folder.store("cube.zarr", _SPEAKERS, lambda: build(manifest, simulate="gsm"))
        inputs = [cube.attrs["content_id"], _BANDS, _SIDES]
        f = folder.store("fratio.zarr", inputs, lambda: fratio(cube, _BANDS))
        costs = folder.store("evaluation.zarr", inputs, lambda: evaluate(cube, _BANDS, **_SIDES))
        folder.step(_REPORT, inputs, lambda: _report(folder, [cube, f, costs]))
    return {
        "data": f"synthetic: {_SPEAKERS} generated speakers, with a simulated gsm channel",
        "computed": folder.computed,
        "reused": folder.reused,
        "report": folder.root / _REPORT,
    }


def _synthesise(folder: OutputFolder, name: str, speakers: int, seed: int) -> None:
    with TemporaryDirectory() as scratch:
        simulate_corpus(scratch, speakers, seed=seed)
        files = sorted(filter(Path.is_file, Path(scratch).rglob("*")))
        places = folder.place(*(f"{name}/{file.relative_to(scratch).as_posix()}" for file in files))
        for file, place in zip(files, places, strict=True):
            place.parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(file, place)


def _report(folder: OutputFolder, results: list[Any]) -> None:
    (page,) = folder.place(_REPORT)
    write_report(results, page, title="pcdcube demo on synthetic speech", overwrite=True)
