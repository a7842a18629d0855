import pytest

from pcdcube import PcdcubeError
from pcdcube.corpus.annotation.vowels import VowelChoice

ALPHABETS = {
    "arpabet": ({"IY1": "IY", "IY0": "IY", "ax": "ax", "AXR0": "AXR"}, "Y V NG sil spn"),
    "ipa": ({"ˈiː": "iː", "ã": "ã", "aj": "aj", "ɯ˥˩": "ɯ", "y": "y"}, "j w ç ŋ n̩ ʔ spn"),
    "sampa": ({'"a:': "a:", "@U": "@U", "{": "{", "2:": "2:", "e~": "e~"}, "S tS j n_j ? <p:>"),
}


@pytest.mark.parametrize("preset", ALPHABETS)
def test_a_preset_keeps_vowels_only_and_is_recognised(preset):
    vowels, others = ALPHABETS[preset]
    labels = [*vowels, *others.split()]
    choice = VowelChoice.parse(preset.upper(), None)
    assert {label: vowel for label in labels if (vowel := choice.vowel_of(label))} == vowels
    assert VowelChoice.parse(None, None).among_phones(labels, []).preset == preset


@pytest.mark.parametrize(
    ("vowels", "label_map", "expected"),
    [
        (None, None, ["IY1", "IY0", "i", "iː"]),
        ("IY, i", None, ["IY", "IY", "i", ""]),
        (["IY1"], None, ["IY1", "", "", ""]),
        ("i", "IY=i,iː=i", ["i", "i", "i", "i"]),
        ("i", {"IY1": "i", "i": "ɪ"}, ["i", "", "", ""]),
    ],
)
def test_names_and_mappings(vowels, label_map, expected):
    choice = VowelChoice.parse(vowels, label_map)
    assert [choice.vowel_of(label) for label in ["IY1", "IY0", "i", "iː"]] == expected


def test_a_mapping_from_a_table_must_give_each_label_one_vowel(tmp_path):
    path = tmp_path / "map.csv"
    path.write_text("Label;Vowel\niː;i\nɪ;i\n", encoding="utf-8")
    assert VowelChoice.parse(None, path).label_map == {"iː": "i", "ɪ": "i"}
    with pytest.raises(PcdcubeError, match="a is both x and y"):
        VowelChoice.parse(None, "a=x,a=y")
