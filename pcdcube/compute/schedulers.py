"""Where Dask runs: on threads, on a local cluster, or on a running scheduler."""

from contextlib import AbstractContextManager

from pcdcube.compute.progress import Watcher
from pcdcube.errors import PcdcubeError


def computing(
    *,
    workers: int | None = None,
    scheduler: str | None = None,
    memory_limit: str | None = None,
    watcher: Watcher | None = None,
) -> AbstractContextManager[object]:
    """Run the Dask work of a ``with`` block where the command line would. Threads are the default.

    Parameters
    ----------
    workers
        Start this many worker processes on this machine, with one thread each.
    scheduler
        A running scheduler's address, or its scheduler file.
    memory_limit
        The memory of each of `workers`, such as ``"2GB"``.

    Examples
    --------
    >>> import pcdcube as pc
    >>> with computing():
    ...     int(pc.simulate_cube(2, contexts=1).n_tokens.sum())
    80
    """
    if workers is not None and scheduler is not None:
        raise PcdcubeError("Give --workers or --scheduler, not both.")
    if memory_limit is not None and workers is None:
        raise PcdcubeError("--memory-limit applies to local workers; give --workers too.")
    # Imported here so that the command line starts quickly, and threads never load `distributed`.
    if workers is None and scheduler is None:
        from pcdcube.compute.threads import on_threads

        return on_threads(watcher)
    from pcdcube.compute.clients import on_cluster

    return on_cluster(workers, scheduler, memory_limit, watcher)
