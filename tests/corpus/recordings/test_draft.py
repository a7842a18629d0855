import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import pcdcube as pc
from pcdcube.corpus.recordings.draft import _compile
from tests.corpus.kit import PHONES, built, record, textgrid


def test_a_draft_takes_labels_from_paths_and_builds(tmp_path):
    corpus = tmp_path / "corpus"
    for seed, name in enumerate(["007/1_a.wav", "007/2_a.WAV", "NA/1_b.wav", "noise.wav"]):
        record(corpus / name, seed=seed)
        (corpus / name).with_suffix(".lab").write_text("a bare transcript")
    (corpus / "007/._1_a.wav").touch()
    (corpus / "007/1_a.TextGrid").write_text(textgrid(("phones", PHONES)))
    (corpus / "007/2_a.lab").write_text("0.2 0.5 IY\n")
    (corpus / "NA/1_b.txt").write_text("0.2\t0.5\tIY\n")
    table = pc.draft_manifest(corpus, "{speaker}/{session}_{repeat}.wav", tmp_path / "m.xlsx")
    assert table.values.tolist() == [
        ["corpus/007/1_a.wav", "corpus/007/1_a.TextGrid", "007", "1", "a"],
        ["corpus/007/2_a.WAV", "corpus/007/2_a.lab", "007", "2", "a"],
        ["corpus/NA/1_b.wav", "corpus/NA/1_b.txt", "NA", "1", "b"],
    ]
    assert table.attrs["skipped"] == ["noise.wav"]
    assert built(tmp_path / "m.xlsx").n_tokens.sum() == 4
    with pytest.raises(pc.PcdcubeError, match="already exists"):
        pc.draft_manifest(corpus, "{speaker}/*", tmp_path / "m.xlsx")


@pytest.mark.parametrize(
    ("pattern", "cause"),
    [
        ("{session}.wav", "must say where"),
        ("{speaker.wav", "Cannot read"),
        ("{speaker}.mp3", "like a.wav"),
    ],
)
def test_a_pattern_that_cannot_work_is_refused(tmp_path, pattern, cause):
    record(tmp_path / "a.wav")
    with pytest.raises(pc.PcdcubeError, match=cause):
        pc.draft_manifest(tmp_path, pattern)


NAMES = st.text("aZ0 .()[+é", min_size=1)


@settings(derandomize=True, deadline=None)
@given(NAMES, NAMES, NAMES)
def test_a_pattern_recovers_the_labels_that_made_a_path(speaker, session, rest):
    rule = _compile("**/{speaker}/{speaker}-{session}_*(1).wav")
    match = rule.fullmatch(f"x/y/{speaker}/{speaker}-{session}_{rest}(1).wav")
    assert match.groupdict() == {"speaker": speaker, "session": session}
