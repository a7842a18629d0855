"""Dask on worker processes: a local cluster, or a running scheduler."""

import json
import logging
import threading
import warnings
from collections.abc import Iterator
from concurrent.futures import CancelledError
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any

import dask
from dask.system import CPU_COUNT
from dask.utils import parse_bytes
from distributed import Client, KilledWorker, LocalCluster
from distributed.client import AllExit
from distributed.comm import CommClosedError
from distributed.system import MEMORY_LIMIT

from pcdcube.compute.progress import Watcher
from pcdcube.errors import PcdcubeError, listing
from pcdcube.version import __version__

#: More local workers than this many for each core only use up memory.
MAX_WORKERS_PER_CORE = 8
#: A worker needs about this much for its libraries and a few chunks.
MIN_WORKER_MEMORY = "500MB"

_CHUNKS_PER_THREAD = 16
_CONNECT_SECONDS = 10
_POLL_SECONDS = 0.25
_PENDING = ("waiting", "queued", "processing", "no-worker")
# A terminal signals the workers too; it is for the client to close them, without tracebacks.
_IGNORE_CTRL_C = "import signal\nsignal.signal(signal.SIGINT, signal.SIG_IGN)"
_RESUME = "The same command resumes from any finished parts."

_log = logging.getLogger(__name__)


@contextmanager
def on_cluster(
    workers: int | None, scheduler: str | None, memory_limit: str | None, watcher: Watcher | None
) -> Iterator[Client]:
    """Start `workers` local processes, or else join `scheduler`, and make that Dask's default."""
    with ExitStack() as stack:
        stack.enter_context(_quiet_client())
        if workers is not None:
            client = stack.enter_context(_local_client(workers, memory_limit))
        else:
            client = stack.enter_context(_connect(str(scheduler)))
            _check_workers(client)
        stack.enter_context(dask.config.set({"array.chunk-size": _chunk_bytes(client)}))
        if watcher:
            stack.enter_context(_watching(client, watcher))
        try:
            yield client
        except KilledWorker:
            raise PcdcubeError(
                "Workers died again and again on one task, most likely from lack of memory. "
                f"Give each more (--memory-limit), or use fewer. {_RESUME}"
            ) from None
        except (CancelledError, CommClosedError):
            raise PcdcubeError(f"The connection to the scheduler was lost. {_RESUME}") from None


@contextmanager
def _quiet_client() -> Iterator[None]:
    """Keep Dask from logging, with tracebacks, what the computation will raise anyway."""
    logging.getLogger("asyncio").addFilter(_is_not_abandoned_wait)
    logger = logging.getLogger("distributed.client")
    level = logger.level
    logger.setLevel(logging.CRITICAL)
    try:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Sending large graph")
            yield
    finally:
        logger.setLevel(level)


def _is_not_abandoned_wait(record: logging.LogRecord) -> bool:
    """Hide the traceback that Dask's interrupted wait for results leaves with asyncio."""
    return not (record.exc_info and isinstance(record.exc_info[1], AllExit))


@contextmanager
def _local_client(workers: int, memory_limit: str | None) -> Iterator[Client]:
    most = MAX_WORKERS_PER_CORE * CPU_COUNT
    if not 1 <= workers <= most:
        raise PcdcubeError(f"--workers is {workers}; give 1 to {most} on these {CPU_COUNT} cores.")
    # By default the workers divide all memory; Dask would divide it among the cores.
    memory = MEMORY_LIMIT // workers if memory_limit is None else _memory_bytes(memory_limit)
    cluster = LocalCluster(
        n_workers=workers,
        threads_per_worker=1,
        memory_limit=memory,
        host="127.0.0.1",
        dashboard_address="127.0.0.1:0",
        silence_logs=logging.CRITICAL,  # the client reports a task's error once
        preload=[_IGNORE_CTRL_C],
    )
    with cluster, Client(cluster) as client:
        yield client


def _chunk_bytes(client: Client) -> int:
    """Hold chunks to a small part of the memory that the poorest worker has for each thread."""
    workers = client.scheduler_info(n_workers=-1)["workers"].values()
    shares = [w["memory_limit"] // w["nthreads"] for w in workers if w["memory_limit"]]
    usual = parse_bytes(dask.config.get("array.chunk-size"))
    return min([usual, *(share // _CHUNKS_PER_THREAD for share in shares)])


def _memory_bytes(limit: str) -> int:
    with suppress(ValueError):
        if (size := parse_bytes(limit)) >= parse_bytes(MIN_WORKER_MEMORY):
            return size
    raise PcdcubeError(
        f"--memory-limit is {limit!r}; give a size of {MIN_WORKER_MEMORY} or more, such as 2GB."
    )


def _connect(scheduler: str) -> Client:
    is_file = Path(scheduler).is_file()
    if not is_file and (":" not in scheduler or scheduler.endswith(".json")):
        raise PcdcubeError(
            f"--scheduler {scheduler} is neither a scheduler file that exists "
            "nor an address such as tcp://HOST:8786."
        )
    try:
        address = json.loads(Path(scheduler).read_bytes())["address"] if is_file else scheduler
        return Client(address, timeout=_CONNECT_SECONDS)
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise PcdcubeError(f"Cannot reach a Dask scheduler at {scheduler}: {error}") from None


def _check_workers(client: Client) -> None:
    """Refuse workers whose kernels might give other numbers than this version's."""
    versions = client.run(_installed_version, on_error="return")
    if not versions:
        _log.info("The scheduler has no workers yet; waiting for them.")
    if others := [f"{name} ({found})" for name, found in versions.items() if found != __version__]:
        raise PcdcubeError(f"Install pcdcube {__version__} on these workers: {listing(others, 3)}.")


def _installed_version() -> str:
    return __version__


@contextmanager
def _watching(client: Client, watcher: Watcher) -> Iterator[None]:
    stop = threading.Event()

    def poll() -> None:
        while not stop.wait(_POLL_SECONDS):
            with suppress(Exception):  # the computation itself reports a lost scheduler
                watcher(*client.run_on_scheduler(_count_tasks, client.id))

    threading.Thread(target=poll, daemon=True).start()
    try:
        yield
    finally:
        stop.set()


def _count_tasks(client_id: str, dask_scheduler: Any) -> tuple[int, int]:
    """Count the finished tasks and all tasks behind what one client is waiting for.

    Dask's own progress needs the futures, which `compute` does not give out. This reads the
    scheduler's state instead; if that changes, only the progress bar is lost.
    """
    unvisited = list(dask_scheduler.clients[client_id].wants_what)
    tasks = set(unvisited)
    while unvisited:
        found = unvisited.pop().dependencies - tasks
        tasks |= found
        unvisited += found
    return sum(task.state not in _PENDING for task in tasks), len(tasks)
