import pytest

import pcdcube as pc
from pcdcube.study.khodai2004 import steps

pytestmark = pytest.mark.usefixtures("without_drawing")

CUBE, FRATIO, REPORT = "stores/cube.zarr", "stores/fratio.zarr", "report.html"


def small(**options):
    return pc.simulate_cube(8, **{"vowels": ["i"], "channels": ["mic"], "contexts": 1} | options)


def contents(folder):
    return {file: file.read_bytes() for file in folder.rglob("*") if file.is_file()}


@pytest.fixture
def results(tmp_path):
    return tmp_path / "study-results"


def test_only_steps_whose_inputs_changed_are_made_again(study, results):
    first = pc.run_study(study(cube=small()))
    before = contents(results)
    again = pc.run_study(study(cube=small()))
    assert (again.computed, again.reused, again.findings) == ([], first.computed, first.findings)
    assert contents(results) == before
    changed = pc.run_study(study(method="confidence = 0.9"))
    assert changed.reused == ["stores/formants.zarr"]
    assert pc.run_study(study(method="confidence = 0.9\nregions = 1")).computed == [REPORT]
    assert pc.run_study(study(cube=small(seed=1), method="confidence = 0.9")).reused == []


def test_audio_and_labels_count_by_their_content(study, tmp_path):
    shape = {"vowels": ["a"], "contexts": 1, "repeats": 1, "labels": "textgrids"}
    audio = pc.simulate_corpus(tmp_path / "corpus", 2, **shape).parent / "audio"
    file = study(corpus="corpus/manifest.csv")
    pc.run_study(file)
    for each in audio.iterdir():
        each.touch()
    assert pc.run_study(file).computed == []
    for suffix in ("wav", "TextGrid"):  # the same set of files, under each other's names
        one, other = audio / f"s1_1_1.{suffix}", audio / f"s2_1_1.{suffix}"
        held = one.read_bytes()
        one.write_bytes(other.read_bytes())
        other.write_bytes(held)
    assert pc.run_study(file).reused == []
    one.write_bytes(one.read_bytes() + b"\n")
    assert CUBE in pc.run_study(file).computed


def test_results_that_no_longer_apply_go_and_a_users_files_stay(study, results):
    pc.run_study(study(cube=small(vowels=["a", "i"])))
    (results / "tables/notes.csv").write_text("mine")
    assert list(results.rglob("*variance*"))
    pc.run_study(study(head='vowels = ["i"]'))
    assert not list(results.rglob("*variance*"))
    assert (results / "tables/notes.csv").read_text() == "mine"


def test_an_interrupted_run_leaves_nothing_stale_and_resumes(study, results, monkeypatch):
    pc.run_study(study(cube=small()))

    def interrupt(*_, **__):
        raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(steps, "formant_fratio", interrupt)
        pc.run_study(study(cube=small(seed=1)))
    left = {path.name for path in results.glob("[!.]*/*")}
    assert left == {"fratio.zarr", "fratio_sessions.zarr"}
    assert not (results / REPORT).exists()
    assert pc.run_study(study()).computed == ["stores/formants.zarr", REPORT]


def test_lost_and_damaged_results_are_made_again(study, results):
    file = study(cube=small())
    pc.run_study(file)
    (results / "tables/formants.csv").unlink()
    chunk = next(path for path in (results / FRATIO / "f_ratio/c").rglob("*") if path.is_file())
    chunk.write_bytes(chunk.read_bytes()[::-1])
    assert pc.run_study(file).computed == [FRATIO, REPORT]


def test_edited_results_and_another_designs_need_overwrite(study, results):
    file = study(cube=small())
    pc.run_study(file)
    table = results / "tables/formants.csv"
    written = table.read_bytes()
    with pytest.raises(pc.PcdcubeError, match="holds the results of a khodai2004 study"):
        pc.run_study(study("kinoshita2018"))
    table.write_text("edited")
    with pytest.raises(pc.PcdcubeError, match=r"changed after .*tables/formants\.csv"):
        pc.run_study(study())
    assert table.read_text() == "edited"
    assert pc.run_study(file, overwrite=True).computed == [REPORT]
    assert table.read_bytes() == written


def test_bad_settings_lose_nothing_and_inputs_are_never_outputs(study, results, tmp_path):
    pc.export(small(), tmp_path / "lpcc.csv")
    head = "import.sample_rate = 8000"
    pc.run_study(study(corpus="lpcc.csv", head=head))
    before = contents(results)
    for bad in (f'{head}\nselect.session = "3"', f'{head}\nvowels = ["x"]'):
        with pytest.raises(pc.PcdcubeError, match="has no"):
            pc.run_study(study(corpus="lpcc.csv", head=bad))
    with pytest.raises(pc.PcdcubeError, match="is an input"):
        pc.run_study(study(), corpus=results / CUBE, overwrite=True)
    assert contents(results) == before


@pytest.mark.parametrize("name", [REPORT, "tables/formants.csv"])
def test_a_file_in_the_way_is_never_replaced(study, results, name):
    (results / name).parent.mkdir(parents=True)
    (results / name).write_text("mine")
    with pytest.raises(pc.PcdcubeError, match=name):
        pc.run_study(study(cube=small()), overwrite=True)
    assert (results / name).read_text() == "mine"
