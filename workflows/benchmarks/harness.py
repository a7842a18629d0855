"""Timing two programs side by side, and printing the ratio beside its target."""

import os
import subprocess
import sys
import time
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import cache
from typing import Any, NamedTuple

import psutil
from threadpoolctl import ThreadpoolController

THREADS = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
# BLAS threads spin for a while after their last call, and would slow the next program.
_SETTLE_SECONDS = 0.3


class Row(NamedTuple):
    """One comparison. With `within`, the ratio is our time over the peer's, and lower is better."""

    job: str
    peer: str
    seconds: float
    peer_seconds: float
    must: float | None = None
    goal: float | None = None
    within: bool = False

    @property
    def ratio(self) -> float:
        return self.seconds / self.peer_seconds if self.within else self.peer_seconds / self.seconds

    @property
    def missed(self) -> bool:
        if self.must is None:
            return False
        return self.ratio > self.must if self.within else self.ratio < self.must

    def __str__(self) -> str:
        ratio = f"{self.ratio:.3g}x {'the time' if self.within else 'faster'}"
        targets = [f"{target:g}x" if target else "" for target in (self.must, self.goal)]
        times = [f"{seconds:.3g}" for seconds in (self.seconds, self.peer_seconds)]
        cells = [self.job, self.peer, *times, ratio + " (missed)" * self.missed, *targets]
        return f"| {' | '.join(cells)} |"


HEADER = "| Job | Against | Ours, s | Theirs, s | Ratio | Must | Goal |\n" + "|---" * 7 + "|"


def on_threads(function: Callable[[Any], Any], jobs: Iterable[Any]) -> list[Any]:
    """Share jobs among as many threads as pcdcube gets, with one BLAS thread each."""
    with _libraries().limit(limits=1), ThreadPoolExecutor(THREADS) as pool:
        return list(pool.map(function, jobs))


@cache
def _libraries() -> ThreadpoolController:
    """Finding the loaded libraries takes milliseconds, which no program should be charged."""
    return ThreadpoolController()


def race(*programs: Callable[[], Any], rounds: int = 3) -> list[tuple[float, Any]]:
    """Run the programs in turn, several times; return each one's best time and its result.

    The best of several rounds leaves out compiling and cold caches, for every program alike.
    """
    best: list[tuple[float, Any]] = [(float("inf"), None)] * len(programs)
    for _ in range(rounds):
        for index, program in enumerate(programs):
            time.sleep(_SETTLE_SECONDS)
            start = time.perf_counter()
            result = program()
            best[index] = (min(best[index][0], time.perf_counter() - start), result)
    return best


def command_row(job: str, arguments: list[object]) -> str:
    """Time a pcdcube command, sampling the resident memory of all its processes."""
    start, peak = time.perf_counter(), 0
    command = [sys.executable, "-m", "pcdcube", *map(str, arguments)]
    with psutil.Popen(command, stdout=subprocess.DEVNULL) as process:
        while process.poll() is None:
            with suppress(psutil.NoSuchProcess):
                family = [process, *process.children(recursive=True)]
                peak = max(peak, sum(member.memory_info().rss for member in family))
            time.sleep(0.05)
    if process.returncode:
        raise RuntimeError(f"{job} exited with {process.returncode}")
    seconds = time.perf_counter() - start
    return f"| {job} | | {seconds:.3g} | | peak {peak / 1e9:.2f} GB | | |"
