from pathlib import Path

import pytest

import pcdcube as pc

QUICK = {
    "khodai2004": "sliding_step = 200\ncumulative_step = 500\nresamples = 100\n",
    "kinoshita2018": "removals = 3\n",
}


@pytest.fixture(scope="session")
def study_files():
    return Path(__file__).parents[2] / "workflows/studies"


@pytest.fixture
def study(tmp_path):
    """Write a quick study file; its results go to study-results."""

    def write(design="khodai2004", *, corpus="cube.zarr", head="", method="", cube=None):
        if cube is not None:
            pc.save(cube, tmp_path / corpus, overwrite=True)
        file = tmp_path / "study.toml"
        file.write_text(
            f'design = "{design}"\ncorpus = "{corpus}"\n{head}\n[method]\n{QUICK[design]}{method}',
            encoding="utf-8",
        )
        return file

    return write


@pytest.fixture
def without_drawing(monkeypatch):
    """Leave out the rendering of figures, which takes most of a small study's time."""
    monkeypatch.setattr("pcdcube.study.filed.save_figure", lambda _, path: path.write_text("-"))
    monkeypatch.setattr("pcdcube.report.page.rendered", lambda sections: [])
    monkeypatch.setattr("pcdcube.report.panels.ConstrainedLayoutEngine.execute", lambda *_: None)
