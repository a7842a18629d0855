import numpy as np
import pytest

import pcdcube as pc
from pcdcube.corpus.case_input import analyse_sample
from pcdcube.store.side_tables import side_table
from tests.corpus.kit import PHONES, built, cepstra, labelled, manifest, record, textgrid


@pytest.fixture
def reference(tmp_path):
    record(tmp_path / "a.wav")
    (tmp_path / "a.TextGrid").write_text(textgrid(("phones", [*PHONES, (0.9, 0.98, "IY0")])))
    options = {"order": 10, "pre_emphasis": 0.9, "min_duration": 0.1, "label_map": "IY=i"}
    return built(manifest(tmp_path, labelled("a.TextGrid")), **options)


@pytest.mark.parametrize("name", ["a.wav", "manifest.csv", "table.xlsx"])
def test_a_sample_is_analysed_as_the_reference_was(reference, tmp_path, name):
    pc.export(reference.drop_encoding(), tmp_path / "table.xlsx")
    sample = analyse_sample(tmp_path / name, reference.attrs, ["i", "u"])
    assert sample.vowel.values.tolist() == ["i"] and not sample.chunks
    np.testing.assert_array_equal(cepstra(sample), cepstra(reference))
    if name != "table.xlsx":
        (tmp_path / "a.wav").unlink()
        assert side_table(sample, "sources")["file"].tolist() == ["a.wav"]


def test_other_or_unknown_settings_are_refused(reference, tmp_path):
    (tmp_path / "t.csv").write_text("vowel,c1,c2\ni,1,2\n")
    with pytest.raises(pc.PcdcubeError, match="order is 10 and 2"):
        analyse_sample(tmp_path / "t.csv", reference.attrs, ["i"])
    with pytest.raises(pc.PcdcubeError, match=r"frame_length, .* not known"):
        analyse_sample(tmp_path / "a.wav", {"sample_rate": 8000, "order": 14}, ["i"])


def test_an_exported_sample_of_another_analysis_is_refused(tmp_path):
    pc.export(pc.simulate_cube(1, sample_rate=10000), tmp_path / "t.csv")
    with pytest.raises(pc.PcdcubeError, match="sample_rate as 10000, but 8000"):
        analyse_sample(tmp_path / "t.csv", {"sample_rate": 8000, "order": 14}, ["a"])


def test_a_sample_never_asks_for_its_sessions_to_be_numbered(tmp_path):
    rows = [f"{speaker},{speaker}{day},a,{day}" for speaker in "st" for day in (1, 2)]
    (tmp_path / "t.csv").write_text("\n".join(["speaker,session,vowel,c1", *rows]))
    sample = analyse_sample(tmp_path / "t.csv", {"sample_rate": 8000, "order": 1}, ["a"])
    assert sample.session.values.tolist() == ["1", "2"]
