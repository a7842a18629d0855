import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pcdcube import PcdcubeError
from pcdcube.tables import read_text

NAMES = {
    "cp1250": "Dvořák Novák Černý Procházka Kučera Němec Růžička Šťastný",
    "cp1251": "Иванов Смирнова Кузнецов Попов Васильев Фёдоров Ольга Юрий",
    "cp1252": "Søren Jørgen Kjær Åse Müller François Muñoz João",
    "cp1253": "Παπαδόπουλος Γιώργος Μαρία Νικολάου Ελένη Δημήτρης Κώστας Σοφία",
    "cp1254": "Yılmaz Şahin Çelik Yıldız Öztürk Aydın Doğan Kılıç",
    "cp932": "佐藤 鈴木 高橋 田中 伊藤 山﨑 さくら 山田太郎",
    "gbk": "王伟 李娜 张敏 刘洋 陈静 杨磊 黄秀英 赵堃",
    "cp950": "陳怡君 林志豪 黃雅婷 張家豪 李淑芬 王俊傑 吳美玲 劉恒宏",
    "cp949": "김민준 이서연 박지훈 최수빈 정현우 강지민 조영희 윤똠이",
}


def lpcc_table(speakers, rows_each, vowels="aeiou"):
    rng = np.random.default_rng(0)
    cepstra = [",".join(f"{c:.5f}" for c in row) for row in rng.normal(0, 0.4, (rows_each, 14))]
    rows = [f"{x},{vowels[n % 5]},{row}" for x in speakers for n, row in enumerate(cepstra)]
    return "\n".join(["speaker,vowel," + ",".join(f"c{k}" for k in range(1, 15)), *rows])


def read_back(folder, text, encoding):
    (folder / "t.csv").write_bytes(text.encode(encoding))
    return read_text(folder / "t.csv")


@pytest.mark.parametrize("encoding", NAMES)
def test_a_manifest_and_an_lpcc_table_in_a_windows_code_page(tmp_path, encoding):
    names = NAMES[encoding].split()
    rows = [f"audio/{n:03}.wav,{names[n // 20]},a,0.{n},1.{n}" for n in range(160)]
    for text in "\n".join(["file,speaker,vowel,start,end", *rows]), lpcc_table(names, 40):
        assert read_back(tmp_path, text, encoding) == text


@pytest.mark.parametrize(("speakers", "vowels"), [("Søren Bjørn", "aæøou"), ("s1 s2", "aäöüu")])
def test_western_letters_among_cepstra(tmp_path, speakers, vowels):
    text = lpcc_table(speakers.split(), 40, vowels)
    assert read_back(tmp_path, text, "cp1252") == text


@pytest.mark.parametrize(
    ("encoding", "vowels"),
    [
        ("cp1252", "aeiøu"),
        ("cp1252", "æeiou"),
        ("cp1252", "ãêiõœ"),
        ("cp1252", ["ø", "øy", "æi", "œy", "aø"]),
        ("cp932", "あいうえお"),
        ("cp932", "アイウエオ"),
        ("utf-8", "æeɪøu"),
        ("utf-16", "æeɪøu"),
    ],
)
def test_a_table_whose_only_letters_outside_ascii_are_vowel_labels(tmp_path, encoding, vowels):
    text = lpcc_table(["s1", "s2"], 40, vowels)
    assert read_back(tmp_path, text, encoding) == text


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1250", "cp1252"])
def test_a_table_whose_only_name_comes_after_a_megabyte(tmp_path, encoding):
    text = lpcc_table([*range(250), "Søren" if encoding == "cp1252" else "Růžička"], 40)
    assert len(text) > 2**20 and read_back(tmp_path, text, encoding) == text


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16-le", "utf-16-be"])
def test_a_byte_order_mark_is_obeyed_and_dropped(tmp_path, encoding):
    text = '"speaker",vowel\n上,ə\n'  # in UTF-16, 上 holds the byte of a line feed
    assert read_back(tmp_path, "\ufeff" + text, encoding) == text


def test_a_code_page_below_a_sample_of_utf8_is_refused(tmp_path):
    (tmp_path / "t.csv").write_bytes("ø,1\n".encode() * 3000 + "ø,1\n".encode("cp1252"))
    with pytest.raises(PcdcubeError, match="Save it as UTF-8"):
        read_text(tmp_path / "t.csv")


@settings(derandomize=True, deadline=None, max_examples=200)
@given(st.text(st.characters(categories=["L", "M", "N", "P", "S", "Zs"])))
def test_valid_utf8_is_never_misread(tmp_path_factory, text):
    assert read_back(tmp_path_factory.getbasetemp(), text, "utf-8") == text
