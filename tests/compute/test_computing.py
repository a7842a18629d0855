"""Real worker processes: equal results, a killed worker, a resumed job, and errors."""

import json
import os
import shutil
import signal
import sys
import time
from pathlib import Path

import dask
import pytest
import xarray as xr
from distributed import get_task_stream
from threadpoolctl import threadpool_info

import pcdcube as pc
from pcdcube.compute.schedulers import computing
from pcdcube.schema import dimensions

SWEEP = {
    "bands": "sliding:300:100",
    "known": "session=1,channel=mic",
    "questioned": "session=2,channel=phone",
}


@pytest.fixture(scope="module")
def cluster():
    """Two workers, started in another folder than the tests run in."""
    with computing(workers=2, memory_limit="1GB") as client:
        yield client


@pytest.fixture
def store(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(dimensions, "_CHUNK_BYTES", 2**17)
    with computing():
        pc.save(pc.simulate_cube(24), "cube.zarr")
    return "cube.zarr"


@pytest.fixture
def expected(store):
    with computing():
        return pc.evaluate(pc.open_cube(store), **SWEEP).compute()


def with_trap(result, trap):
    """Call `trap` on a worker when the last vowel's Cllr is ready."""

    def passing(block, block_id=None):
        if block_id[0] == last:
            trap()
        return block

    last = result.cllr.data.numblocks[0] - 1
    cllr = result.cllr.data.map_blocks(passing, meta=result.cllr.data, name="trap")
    return result.assign(cllr=result.cllr.copy(data=cllr))


def test_a_scheduler_by_address_or_file_gives_the_threads_result(cluster, store, expected, cli):
    Path("scheduler.json").write_text(json.dumps({"address": cluster.scheduler.address}))
    options = [f"--{name}={value}" for name, value in SWEEP.items()]
    for scheduler in (cluster.scheduler.address, "scheduler.json"):
        with get_task_stream(cluster) as stream:
            code = cli("evaluate", store, "e.zarr", *options, "--scheduler", scheduler).code
        assert code == 0
        assert 0 < len(stream.data) < 1000
        xr.testing.assert_equal(pc.open_store("e.zarr"), expected)
        shutil.rmtree("e.zarr")


@pytest.mark.skipif(sys.platform == "win32", reason="needs SIGKILL")
def test_a_killed_worker_changes_nothing(cluster, store, expected, tmp_path):
    mark = tmp_path / "killed"

    def die_once():
        if not mark.exists():
            mark.touch()
            os.kill(os.getpid(), signal.SIGKILL)

    pc.save(with_trap(pc.evaluate(pc.open_cube(store), **SWEEP), die_once), "e.zarr")
    assert mark.exists()
    xr.testing.assert_equal(pc.open_store("e.zarr"), expected)
    assert pc.verify("e.zarr")["intact"]


def test_an_interrupted_sweep_resumes(cluster, store, expected, tmp_path):
    stop = tmp_path / "stop"

    def fail_if_asked():
        if stop.exists():
            raise TimeoutError

    def save(path):
        result = with_trap(pc.evaluate(pc.open_cube(store), **SWEEP), fail_if_asked)
        with get_task_stream(cluster) as stream:
            pc.save(result, path)
        return sum(not str(task["key"]).startswith("('resume") for task in stream.data)

    whole = save("whole.zarr")
    stop.touch()
    with dask.config.set(scheduler="sync"), pytest.raises(TimeoutError):
        save("e.zarr")
    finished = [x for x in tmp_path.glob(".e.zarr.partial/*/*/c/**/*") if x.is_file()]
    stop.unlink()
    assert finished
    assert save("e.zarr") <= whole - len(finished)
    xr.testing.assert_equal(pc.open_store("e.zarr"), expected)


def test_damage_found_on_a_worker_is_one_message(cluster, store, cli):
    chunk = Path(store, "lpcc/c/1/0/0/0/0/0/0")
    chunk.write_bytes(chunk.read_bytes()[::-1])
    address = cluster.scheduler.address
    code, _, err = cli("fratio", store, "f.zarr", "--bands", "full", "--scheduler", address)
    assert code == 2
    assert "is damaged: lpcc/c/1" in err and err.count("\n") == 1
    assert [path.name for path in Path().iterdir()] == [store]


def test_a_cluster_reports_progress(cluster, tmp_path):
    heard = tmp_path / "heard"

    def watcher(done, total):
        if 0 <= done < total:
            heard.touch()

    def wait_until_heard():
        for _ in range(1200):
            time.sleep(0 if heard.exists() else 0.05)
        return heard.exists()

    with computing(scheduler=cluster.scheduler.address, watcher=watcher):
        assert dask.delayed(wait_until_heard)().compute()


def test_threads_report_progress_and_keep_blas_serial():
    heard = []
    with computing(watcher=lambda done, total: heard.append((done, total))):
        libraries = dask.delayed(threadpool_info)().compute()
    assert {library["num_threads"] for library in libraries if library["user_api"] == "blas"} == {1}
    assert heard[0][0] == 0 and heard[-1][0] == heard[-1][1] > 0


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"workers": 0}, "give 1 to"),
        ({"workers": 10**6}, "give 1 to"),
        ({"workers": 1, "scheduler": "x"}, "not both"),
        ({"memory_limit": "2GB"}, "--workers too"),
        ({"workers": 1, "memory_limit": "lots"}, "such as 2GB"),
        ({"workers": 1, "memory_limit": "2"}, "such as 2GB"),
        ({"scheduler": "absent.json"}, "scheduler file"),
    ],
)
def test_bad_options_are_refused(options, cause):
    with pytest.raises(pc.PcdcubeError, match=cause), computing(**options):
        pass
