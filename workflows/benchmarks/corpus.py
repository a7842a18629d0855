"""The LPCC kernel and `build` against Praat, and the memory of `build` and `import`."""

import os
import subprocess
import sys
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing import get_context
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import parselmouth
import soundfile
import soxr
import xarray as xr
from parselmouth.praat import call

import pcdcube as pc
from pcdcube.kernels.lpcc import frame_cepstra
from workflows.benchmarks.harness import THREADS, Row, on_threads, race

RATE, ORDER = 8000, 14
# Praat's Gaussian window is twice as long as it is called, so this reads 25 ms, as ours does.
PRAAT_WINDOW = 0.0125
# Praat's way to say a pre-emphasis of 0.97.
PRAAT_EMPHASIS_HZ = -np.log(0.97) * RATE / (2 * np.pi)
#: Ten times the corpus may take this much more memory, and still count as flat.
FLAT = 1.25


class MemoryRow(Row):
    """A row whose two figures are peak memory in GB."""

    def __str__(self) -> str:
        return super().__str__().replace("the time", "the memory")


def run(folder: Path, quick: bool) -> Iterator[Row]:
    manifest = pc.simulate_corpus(folder / "speech", speakers=2, sample_rate=16000)
    speech = [soundfile.read(path, dtype="float32")[0] for path in manifest.parent.rglob("*.wav")]
    for rate, order in [(RATE, ORDER)] if quick else [(RATE, ORDER), (10000, 12), (16000, 20)]:
        samples = soxr.resample(np.concatenate(speech), 16000, rate)
        yield _kernel(np.tile(samples, 1 if quick else 10), rate, order)
    if (data := os.environ.get("PCDCUBE_DATA")) and not quick:
        yield from _builds("AN4", Path(data, "an4/manifest.csv"), folder, rounds=3)
    minutes = 0.5 if quick else 60
    long = _lengthened(manifest, folder / "long", THREADS, minutes * 60, 44100)
    yield from _builds(f"{THREADS} x {minutes:g} min at 44.1 kHz", long, folder, rounds=2 - quick)
    if not quick:
        yield from _memory(manifest, folder)


def _kernel(samples: np.ndarray, rate: int, order: int) -> Row:
    window = np.hamming(rate // 40)
    starts = np.arange(0, len(samples) - len(window), rate // 200)
    sound = parselmouth.Sound(samples.astype(float), rate)
    analyse = partial(frame_cepstra, samples, window=window, pre_emphasis=0.97, order=order)
    (ours, parts), (theirs, lfcc) = race(
        partial(on_threads, analyse, np.array_split(starts, THREADS)),  # Praat uses all cores too
        partial(_praat_lfcc, sound, order),
        rounds=7,
    )
    cepstra = np.concatenate(parts)
    # The windows differ, so only means agree. The tests hold each frame against pysptk.
    np.testing.assert_allclose(cepstra.mean(axis=0), _values(lfcc).mean(axis=1), atol=0.05)
    return Row(f"LPCC kernel, {rate} Hz, order {order}", "Praat", ours, theirs, must=8, goal=12)


def _praat_lfcc(sound: parselmouth.Sound, order: int) -> Any:
    lpc = call(sound, "To LPC (autocorrelation)", order, PRAAT_WINDOW, 0.005, PRAAT_EMPHASIS_HZ)
    return call(lpc, "To LFCC", order)


def _values(lfcc: Any) -> np.ndarray:
    return call(lfcc, "To Matrix").values


def _builds(title: str, manifest: Path, folder: Path, rounds: int) -> Iterator[Row]:
    store = folder / "built.zarr"
    # Praat holds the GIL, so the peers get processes, which are started before the clock is.
    with ProcessPoolExecutor(THREADS, get_context("spawn")) as pool:
        list(pool.map(_warm, range(THREADS)))
        (ours, _), (praat, means), (floor, _) = race(
            lambda: pc.save(pc.build(manifest), store, overwrite=True),
            lambda: _cell_means(manifest, _each_file(pool, _praat_tokens, manifest)),
            partial(_each_file, pool, _decode, manifest),
            rounds=rounds,
        )
    cube = pc.open_cube(store)
    labels = means.index.to_frame()
    cells = {dim: xr.DataArray(labels[dim].to_numpy(object), dims="cell") for dim in labels}
    differences = cube.lpcc.load().sel(cells).squeeze().transpose("cell", "coef").values - means
    # Praat's window differs, and its resampler keeps the top of the band that ours rolls off.
    assert np.median(np.abs(differences)) < 0.06, "build and Praat disagree"
    yield Row(f"`build`, {title}", "a parselmouth script", ours, praat, must=2)
    yield Row(f"`build`, {title}", "decoding and resampling", ours, floor, goal=1, within=True)


def _warm(_: int) -> None:
    parselmouth.Sound(np.zeros(100))


def _each_file(pool: ProcessPoolExecutor, work: Callable[..., Any], manifest: Path) -> list[Any]:
    files = pd.read_csv(manifest).groupby("file", sort=False)
    paths = [str(manifest.parent / name) for name, _ in files]
    spans = [rows[["start", "end"]].to_numpy() for _, rows in files]
    return list(pool.map(work, paths, spans, chunksize=max(1, len(paths) // (8 * THREADS))))


def _praat_tokens(path: str, spans: np.ndarray) -> np.ndarray:
    """Resample only round each token: quicker in Praat than resampling the whole recording."""
    sound = parselmouth.Sound(path)
    means = []
    for start, end in spans:
        part = sound.extract_part(start - 0.005, end + 0.005, preserve_times=True).resample(
            RATE, 50
        )
        means.append(_values(_praat_lfcc(part.extract_part(start, end), ORDER)).mean(axis=1))
    return np.array(means)


def _cell_means(manifest: Path, tokens: list[np.ndarray]) -> pd.DataFrame:
    table = pd.read_csv(manifest, dtype=str, keep_default_na=False)
    table = table.iloc[np.argsort(pd.factorize(table["file"])[0], kind="stable")]
    dims = [dim for dim in ("speaker", "session", "repeat", "vowel", "context") if dim in table]
    return (
        pd.DataFrame(np.concatenate(tokens))
        .groupby([table[d].to_numpy() for d in dims])
        .mean()
        .rename_axis(dims)
    )


def _decode(path: str, _: np.ndarray) -> None:
    with soundfile.SoundFile(path) as file:
        stream = soxr.ResampleStream(file.samplerate, RATE, 1)
        for block in file.blocks(2**17, dtype="float32"):
            stream.resample_chunk(block, last=file.tell() == file.frames)


def _lengthened(manifest: Path, folder: Path, speakers: int, seconds: float, rate: int) -> Path:
    """Repeat one synthetic recording to the given length, with its own noise for each speaker."""
    table = pd.read_csv(manifest)
    tokens = table[table["file"] == table["file"][0]]
    samples, own_rate = soundfile.read(manifest.parent / table["file"][0], dtype="float32")
    samples = soxr.resample(samples, own_rate, rate)
    folder.mkdir()
    rng, parts = np.random.default_rng(0), []
    offsets = np.arange(max(1, round(seconds * rate / len(samples)))) * len(samples) / rate
    for speaker in range(speakers):
        noisy = samples + 1e-4 * rng.standard_normal(len(samples), np.float32)
        with soundfile.SoundFile(folder / f"{speaker}.wav", "w", rate, 1, "PCM_16") as file:
            for _ in offsets:
                file.write(noisy)
        own = tokens.assign(file=f"{speaker}.wav", speaker=speaker)
        parts += [own.assign(start=own["start"] + at, end=own["end"] + at) for at in offsets]
    pd.concat(parts).to_csv(folder / "manifest.csv", index=False)
    return folder / "manifest.csv"


def _memory(manifest: Path, folder: Path) -> Iterator[Row]:
    peaks: dict[str, list[float]] = {"build": [], "import": []}
    # Memory grows until each thread holds a whole chunk, so the smaller table already fills them.
    pc.export(pc.simulate_cube(700 * THREADS, contexts=11), folder / "table.csv")
    header, *rows = (folder / "table.csv").read_text().splitlines(keepends=True)
    for scale in (1, 10):
        corpus = _lengthened(manifest, folder / f"corpus{scale}", 100 * scale, 25, 16000)
        peaks["build"].append(_peak("build", corpus, folder / f"b{scale}.zarr"))
        table = folder / f"table{scale}.csv"
        with table.open("w") as file:
            file.write(header)
            file.writelines(f"{copy}{row}" for copy in range(scale) for row in rows)
        peaks["import"].append(
            _peak("import", table, folder / f"i{scale}.zarr", "--sample-rate", RATE)
        )
    for command, (small, large) in peaks.items():
        job = f"`{command}` of ten times the corpus (peak GB)"
        yield MemoryRow(job, "the corpus", large, small, must=FLAT, within=True)


def _peak(*arguments: object) -> float:
    """Run a command under a small parent: a child's peak starts at its parent's size."""
    probe = (
        "import resource, subprocess, sys;"
        "subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL);"
        "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
    )
    command = [sys.executable, "-c", probe, sys.executable, "-m", "pcdcube", *map(str, arguments)]
    return int(subprocess.check_output(command)) / (1e9 if sys.platform == "darwin" else 1e6)
