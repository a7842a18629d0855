"""Sweep Cllr over bands on SLURM jobs. Needs pcdcube's extra ``slurm``.

    python workflows/cluster/slurm_sweep.py CUBE OUTPUT --known SEL --questioned SEL --interface ib0

The cube, the output, the current folder and this Python must be on a disk that the nodes share.
If the jobs run out of time, run it again: the sweep resumes from its finished parts.
"""

from cyclopts import run
from dask_jobqueue import SLURMCluster
from distributed import Client

import pcdcube as pc


def sweep(
    cube: str,
    output: str,
    /,
    *,
    known: str,
    questioned: str,
    interface: str,
    bands: str = "sliding:300:100",
    jobs: int = 4,
    cores: int = 8,
    walltime: str = "04:00:00",
    queue: str | None = None,
    account: str | None = None,
) -> None:
    """Evaluate every band of a cube on SLURM.

    Parameters
    ----------
    interface
        The network interface over which the nodes reach this machine.
    cores
        The workers of each job. Each has one core and 2 GB.
    """
    result = pc.evaluate(pc.open_cube(cube), bands=bands, known=known, questioned=questioned)
    cluster = SLURMCluster(
        n_workers=jobs * cores,
        cores=cores,
        processes=cores,
        memory=f"{2 * cores}GB",
        walltime=walltime,
        queue=queue,
        account=account,
        interface=interface,
        # A Dask scheduler runs any code that it is sent, so admit only this job's workers.
        security=True,
        shared_temp_directory=".",
        scheduler_options={"dashboard_address": "127.0.0.1:0"},
        worker_extra_args=["--no-dashboard", "--dashboard-address", "127.0.0.1:0"],
    )
    with cluster, Client(cluster):
        pc.save(result, output)


if __name__ == "__main__":
    run(sweep)
