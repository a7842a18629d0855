"""Reading: damage of every sort is caught, wherever the store is."""

import functools
import http.server
import json
import random
import shutil
import threading
import zipfile

import pytest
import xarray as xr

import pcdcube as pc
from pcdcube.store.side_tables import side_table

CHUNK = "lpcc/c/1/0/0/0/0/0/0"


def read_everything(path):
    side_table(pc.open_cube(path).compute(), "exclusions")


def flipped(data, rng):
    place = rng.randrange(len(data))
    return data[:place] + bytes([data[place] ^ 1 << rng.randrange(8)]) + data[place + 1 :]


@pytest.fixture
def web(tmp_path):
    """The URL at which a plain file server on loopback shows `tmp_path`."""

    class Quiet(http.server.SimpleHTTPRequestHandler):
        def log_message(self, *arguments):
            pass

    handler = functools.partial(Quiet, directory=tmp_path)
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield f"127.0.0.1:{server.server_port}"
        server.shutdown()


def test_each_of_100_lost_cut_or_flipped_chunks_is_caught(store):
    rng = random.Random(0)
    chunks = sorted(file for file in store.rglob("*") if file.is_file() and file.suffix != ".json")
    for trial in range(100):
        file = rng.choice(chunks)
        data = file.read_bytes()
        file.unlink()
        if trial % 3:
            file.write_bytes(
                data[: rng.randrange(len(data))] if trial % 3 == 1 else flipped(data, rng)
            )
        for read in (read_everything, pc.verify):
            with pytest.raises(pc.PcdcubeError, match="damaged" if trial % 3 else "incomplete"):
                read(store)
        file.write_bytes(data)
    assert pc.verify(store)["intact"]


def test_a_flip_in_any_metadata_file_is_caught_or_changes_nothing(store):
    rng = random.Random(1)
    for file in [*sorted(store.rglob("zarr.json")), *[store / "zarr.json"] * 30]:
        data = file.read_bytes()
        file.write_bytes(changed := flipped(data, rng))
        try:
            pc.verify(store)
        except pc.PcdcubeError:
            pass
        else:
            assert json.loads(changed) == json.loads(data)
        file.write_bytes(data)


def test_swapped_chunks_are_caught(store):
    first, second = store / "session/c/0", store / "vowel/c/0"
    assert first.stat().st_size == second.stat().st_size
    shutil.copy(first, second)
    with pytest.raises(pc.PcdcubeError, match="damaged: vowel/c/0"):
        pc.open_cube(store)


@pytest.mark.parametrize(
    ("change", "cause"),
    [({"format_version": 2}, "newer format 2"), ({"sample_rate": 1}, "damaged")],
)
def test_edited_attributes_are_refused(store, change, cause):
    root = json.loads((store / "zarr.json").read_text())
    root["attributes"] |= change
    (store / "zarr.json").write_text(json.dumps(root))
    with pytest.raises(pc.PcdcubeError, match=cause):
        pc.open_store(store)


def test_what_is_not_a_store_is_named(store, tmp_path):
    xr.Dataset({"x": ("n", [1])}).to_zarr(tmp_path / "other.zarr", consolidated=False)
    (tmp_path / "table.csv").write_text("a,b")
    (store / "zarr.json").unlink()
    for path, cause in {
        "absent": "no store at",
        "other.zarr": "not a pcdcube store",
        "table.csv": "not a pcdcube store",
        ".": "not a pcdcube store",
        "cube.zarr": "incomplete",
    }.items():
        with pytest.raises(pc.PcdcubeError, match=cause):
            pc.open_store(tmp_path / path)


def test_a_store_replaced_after_opening_is_not_mixed_with_the_old(cube, store):
    opened = pc.open_cube(store)
    pc.save(cube.assign(lpcc=cube.lpcc + 1), store, overwrite=True)
    with pytest.raises(pc.PcdcubeError, match="checksum"):
        opened.compute()


@pytest.mark.parametrize("folder", [".", "cube.zarr"])
def test_a_store_zipped_by_hand_opens(cube, store, tmp_path, folder):
    file = shutil.make_archive(
        tmp_path / "hand", "zip", store if folder == "." else tmp_path, folder
    )
    with zipfile.ZipFile(file, "a") as archive:
        archive.writestr("__MACOSX/cube.zarr/._zarr.json", "litter")
    xr.testing.assert_equal(pc.open_cube(file), cube)
    assert pc.verify(file)["intact"]


def test_a_damaged_zip_is_refused(store, tmp_path):
    file = tmp_path / "cube.zip"
    pc.pack(store, file)
    data, chunk = file.read_bytes(), (store / CHUNK).read_bytes()
    for broken in (data[:-100], data.replace(chunk, flipped(chunk, random.Random(0)))):
        file.write_bytes(broken)
        with pytest.raises(pc.PcdcubeError, match=r"damaged|whole zip"):
            read_everything(file)


def test_folders_and_zips_open_over_http(cube, store, tmp_path, web):
    pc.pack(store, tmp_path / "cube.zip")
    for name in ("cube.zarr", "cube.zarr/", "cube.zip", "cube.zarr?token=x", "cube.zip?token=x"):
        xr.testing.assert_equal(pc.open_cube(f"http://{web}/{name}"), cube)
    with pytest.raises(pc.PcdcubeError, match="reading only"):
        pc.save(cube, f"http://{web}/new.zarr")
    (store / CHUNK).unlink()
    with pytest.raises(pc.PcdcubeError, match="incomplete") as refusal:
        read_everything(f"http://ann:secret@{web}/cube.zarr")
    assert "secret" not in str(refusal.value)
