"""Every sh and python block of the manual, and of the released one, runs beside a finished demo."""

import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import matplotlib.pyplot as plt
import pytest

from pcdcube.cli import main

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md")), *sorted(ROOT.glob("stores/*.md"))]
BLOCK = re.compile(r"^```(sh|python)\n(.*?)^```$", re.MULTILINE | re.DOTALL)
#: It has nothing that a shell would expand.
PLAIN_COMMAND = re.compile(r"pcdcube [\w ,.:=/+-]+")


def examples():
    """Return the blocks to run by page. Released ones that still open their page run only once."""
    current = {
        page.relative_to(ROOT).as_posix(): BLOCK.findall(page.read_text("utf-8")) for page in PAGES
    }
    found = {name: blocks for name, blocks in current.items() if blocks}
    _, *released_pages = (ROOT / "tests/released_examples.txt").read_text("utf-8").split("\n## ")
    assert len(released_pages) == 10
    for page in released_pages:
        name, blocks = page.partition("\n")[0], BLOCK.findall(page)
        if current.get(name, [])[: len(blocks)] != blocks:
            found[f"released {name}"] = blocks
    return found


EXAMPLES = examples()


def shell(script, folder):
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    environment = os.environ | {"PATH": path, "MPLBACKEND": "agg"}
    done = subprocess.run(
        ["bash", "-ec", script], cwd=folder, env=environment, capture_output=True, text=True
    )
    assert done.returncode == 0, f"{script}\n{done.stderr}"
    return done.stdout


def run_commands(script, folder):
    """Run plain pcdcube commands in this process, which saves seconds of start-up on each."""
    lines = script.replace("\\\n", " ").splitlines()
    if not all(PLAIN_COMMAND.fullmatch(line) for line in lines):
        shell(script, folder)
        return
    for line in lines:
        main(shlex.split(line)[1:])


@pytest.fixture(scope="module")
def demo(tmp_path_factory):
    folder = tmp_path_factory.mktemp("manual")
    shell("pcdcube demo", folder)
    shutil.copytree(ROOT / "workflows", folder / "workflows")
    shutil.copytree(ROOT / "stores/japanese-vowels.zarr", folder / "stores/japanese-vowels.zarr")
    return folder


@pytest.fixture
def scratch(demo, tmp_path, monkeypatch):
    shutil.copytree(demo, tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)
    plt.switch_backend("agg")
    yield tmp_path
    plt.close("all")


@pytest.mark.parametrize("page", EXAMPLES)
def test_examples_run(page, scratch):
    names = {}
    for language, code in EXAMPLES[page]:
        if language == "sh":
            run_commands(code, scratch)
        else:
            exec(compile(code, page, "exec"), names)


def test_the_tour_runs(scratch):
    shell("ipython --no-banner --quick workflows/tour.py", scratch)
    assert (scratch / "tour.html").stat().st_size > 10_000


@pytest.mark.parametrize("page", PAGES, ids=lambda p: p.name)
def test_links_lead_somewhere(page):
    links = re.findall(r"\]\((?!https?:|#)([^)#]+)", page.read_text("utf-8"))
    assert [link for link in links if not (page.parent / link).exists()] == []
