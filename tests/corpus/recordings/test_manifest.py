import pytest

import pcdcube as pc
from pcdcube.schema.dimensions import speaker_facts
from tests.corpus.kit import manifest, record


def test_another_column_is_a_fact_or_is_refused_by_name(tmp_path):
    record(tmp_path / "a.wav")
    cube = pc.build(manifest(tmp_path, {"flag": "x", "synthetic": "yes", "track": 1}))
    assert speaker_facts(cube) == ["flag"] and cube.flag.item() == "x"
    with pytest.raises(pc.PcdcubeError, match=r"column 'side'.*speaker_side"):
        pc.build(manifest(tmp_path, {"side": "left"}))
