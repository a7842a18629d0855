"""Looking inside a pack."""

import json
import zipfile

from numcodecs import Zstd


def all_text(file):
    """Every byte of a pack, decompressed."""
    with zipfile.ZipFile(file) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    parts = [
        json.dumps(json.loads(data), ensure_ascii=False).encode()
        if name.endswith(".json")
        else bytes(Zstd().decode(data))
        for name, data in members.items()
    ]
    return b"\n".join([*map(str.encode, members), *parts]).lower()
