import json

import numpy as np
import pandas as pd
import pytest
import soundfile
import xarray as xr

import pcdcube as pc
from pcdcube.textgrid import read_textgrid


@pytest.fixture
def lists(tmp_path):
    return pc.simulate_corpus(tmp_path / "corpus", 2, repeats=1, labels="lists")


def rewrite(manifest, change):
    change(pd.read_csv(manifest, dtype=str)).to_csv(manifest, index=False)


def assert_reads_back(manifest, folder, **options):
    exported = pc.build(folder / "manifest.csv", **options).compute()
    xr.testing.assert_equal(exported, pc.build(manifest).compute())
    return exported


def test_exported_segments_give_the_same_cube(cli, lists, tmp_path):
    outcome = cli("segment", lists, tmp_path / "out", "--json")
    assert json.loads(outcome.out)["segments"] == 60
    assert sorted(path.name for path in (tmp_path / "out").iterdir()) == [
        "manifest.csv",
        "textgrids",
    ]
    assert assert_reads_back(lists, tmp_path / "out").attrs["synthetic"]
    assert str(tmp_path) not in (tmp_path / "out" / "manifest.csv").read_text()


def test_praat_opens_the_textgrids_and_its_corrections_are_read(cli, lists, tmp_path):
    parselmouth = pytest.importorskip("parselmouth")
    rewrite(lists, lambda table: table.drop(columns="context"))
    cli("segment", lists, tmp_path / "out")
    path = str(tmp_path / "out/textgrids/audio/s1_1_1.TextGrid")
    grid = parselmouth.read(path)
    assert parselmouth.praat.call(grid, "Get label of interval", 1, 2) == "a"
    parselmouth.praat.call(grid, "Set interval text", 1, 2, "")
    grid.save(path)
    assert pc.build(tmp_path / "out/manifest.csv").n_tokens.sum().compute() == 59


def test_labels_of_any_kind_read_back(cli, lists, tmp_path):
    words = " ".join(["had", 'q"t', "iː", "=o", "7"] * 3)
    rewrite(lists, lambda table: table.assign(vowel=words, context="a"))
    assert cli("segment", lists, tmp_path / "out").code == 0
    assert_reads_back(lists, tmp_path / "out")


def test_timed_rows_are_carried_over_and_tracks_kept_apart(cli, tmp_path):
    timed = pd.read_csv(pc.simulate_corpus(tmp_path, 3, sessions=1, repeats=1, contexts=1))
    left, right = (soundfile.read(tmp_path / f"audio/s{n}_1_1.wav")[0] for n in (2, 3))
    stereo = np.zeros((max(len(left), len(right)), 2))
    stereo[: len(left), 0], stereo[: len(right), 1] = left, right
    soundfile.write(tmp_path / "both.wav", stereo, 16000)
    sides = {"file": "both.wav", "speaker": ["s2", "s3"], "track": [1, 2], "vowel": "a e i o u"}
    rows = [timed.loc[:4, ["file", "speaker", "vowel", "start", "end"]], pd.DataFrame(sides)]
    text = pd.concat(rows).convert_dtypes().to_csv(sep=";", decimal=",", index=False)
    (tmp_path / "mixed.csv").write_text(text)
    assert cli("segment", tmp_path / "mixed.csv", tmp_path / "a/b").code == 0
    assert assert_reads_back(tmp_path / "mixed.csv", tmp_path / "a/b").n_tokens.sum() == 15


def test_a_wrong_count_is_refused_or_left_unlabelled(cli, lists, tmp_path):
    def shorten(table):
        table.loc[1, ["vowel", "context"]] = ["a e i", "k"]
        return table

    rewrite(lists, shorten)
    outcome = cli("segment", lists, tmp_path / "out")
    assert outcome.code == 2 and "row 3: found 15 vowels" in outcome.err
    assert not (tmp_path / "out").exists()
    summary = json.loads(cli("segment", lists, tmp_path / "out", "--keep-mismatches", "--json").out)
    (name,) = summary["mismatched"]
    (tier,) = read_textgrid(tmp_path / "out" / name)
    assert [label for _, _, label in tier.intervals if label] == ["?"] * 15


def test_a_used_folder_is_never_touched(cli, lists):
    before = lists.read_bytes()
    outcome = cli("segment", lists, lists.parent)
    assert outcome.code == 2 and "never replaced" in outcome.err
    assert lists.read_bytes() == before


def test_a_manifest_with_nothing_to_find_is_refused(cli, tmp_path):
    outcome = cli("segment", pc.simulate_corpus(tmp_path / "corpus", 1), tmp_path / "out")
    assert outcome.code == 2 and "nothing to segment" in outcome.err
