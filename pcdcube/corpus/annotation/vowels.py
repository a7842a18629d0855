"""Which labels are which vowels: presets for three alphabets, lists of vowels, and mappings."""

import json
import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd

from pcdcube.errors import PcdcubeError, listing
from pcdcube.labels import clean_label, natural_order
from pcdcube.tables import RowFaults, read_table

#: Vowels by name, as a sequence or as ``IY,EH``, or the name of a preset.
Vowels = Sequence[str] | str | None
#: The vowel of each label: a mapping, text like ``iː=i,ɪ=i``, or a table with label and vowel.
LabelMap = Mapping[str, str] | str | Path | None

#: The context of a vowel that follows a pause, or nothing.
SILENCE = "sil"
#: A tier whose name is this, or this and then " after CONTEXT", holds nothing but vowels.
VOWEL_TIER = "vowels"
#: The label of a segment whose recording holds more or fewer vowels than its row lists.
UNKNOWN = "?"

_PAUSES = {"", "sil", "sp", "pau", "h#", "#", "_", "<p:>", "<p>", "<sil>", "silence", "<eps>"}
_ARPABET = "AA|AE|AH|AO|AW|AX|AX-H|AXR|AY|EH|ER|EY|IH|IX|IY|OW|OY|UH|UW|UX"
_ARPABET_CONSONANT = re.compile(r"[BDFGKLMNPQRSTVWYZ]|[CDHJSTZ]H|NG|[DN]X|HV|E[LMN]|.CL", re.I)
_IPA_LETTERS = "ɨʉɯɪʏʊøɘɵɤəɚɛœɜɝɞʌɔæɐɶɑɒᵻᵿɿʅ"
_IPA_MARKS = "\u0300-\u036fːˑ:˞ʲʷˠˤˀ"
_PRESETS = {
    "arpabet": re.compile(_ARPABET, re.I),
    # MFA writes the English diphthongs as aj, aw, ej, ow and ɔj. A cedilla makes no vowel.
    "ipa": re.compile(rf"([aeiouy{_IPA_LETTERS}][{_IPA_MARKS}]*){{1,3}}[jw]?"),
    "sampa": re.compile(r"([aeiouyAEIOUYVQM@{}&1236789][\\`]?(:\\?|~|_[^_])*){1,3}"),
}
_STRESSED = re.compile(rf"({_ARPABET})[012]", re.I)
_PROSODY = re.compile(r"^[ˈˌ\"'%]+(?=.)|(?<=.)[˥˦˧˨˩]+$")


def without_stress(label: str) -> str:
    """Take off ARPAbet's stress digit, a leading stress mark, and trailing tone letters.

    >>> [without_stress(label) for label in ["IY1", "ˈaː", "a˥˩", "a1"]]
    ['IY', 'aː', 'a', 'a1']
    """
    return label[:-1] if _STRESSED.fullmatch(label) else _PROSODY.sub("", label)


def context_of(label: str) -> str:
    """Name the context that a preceding phone gives."""
    return SILENCE if label.lower() in _PAUSES else without_stress(label)


@dataclass(frozen=True)
class VowelChoice:
    """The vowels to keep. With neither `names` nor `preset`, every label is a vowel."""

    names: tuple[str, ...]
    preset: str
    label_map: Mapping[str, str]

    @classmethod
    def parse(cls, vowels: Vowels, label_map: LabelMap) -> "VowelChoice":
        """Read the two options as a user gives them."""
        mapping = _read_label_map(label_map)
        if isinstance(vowels, str) and vowels.strip().lower() in _PRESETS:
            return cls((), vowels.strip().lower(), mapping)
        listed = vowels.split(",") if isinstance(vowels, str) else vowels
        names = () if listed is None else tuple(filter(None, map(clean_label, listed)))
        if vowels is not None and not names:
            raise PcdcubeError(f"No vowel is named. List some, or one of {listing(_PRESETS)}.")
        return cls(names, "", mapping)

    @property
    def attrs(self) -> dict[str, str]:
        """The choice as a cube records it."""
        mapping = json.dumps(self.label_map, ensure_ascii=False) if self.label_map else ""
        chosen = {"vowel_choice": self.preset or ",".join(self.names), "label_map": mapping}
        return {name: text for name, text in chosen.items() if text}

    def among_phones(self, phones: Iterable[str], vowels: Iterable[str]) -> "VowelChoice":
        """Return the choice for labels that include consonants, where "all" would be wrong.

        `vowels` are labels that other rows of the manifest give as vowels; they stay so.
        """
        if self.names or self.preset:
            return self
        if self.label_map:
            names = [*self.label_map.values(), *map(self.vowel_of, vowels)]
            return replace(self, names=tuple(natural_order(names)))
        chosen = replace(self, preset=_alphabet(phones))
        others = {label: label for label in sorted(vowels) if not chosen.vowel_of(label)}
        return replace(chosen, label_map=others)

    def vowel_of(self, label: str) -> str:
        """Return the vowel that a label stands for, or empty text if it is not kept."""
        bare = without_stress(label)
        mapped = self.label_map.get(label) or self.label_map.get(bare)
        if self.names:
            options = [mapped] if mapped else [label, bare]
            return next((option for option in options if option in self.names), "")
        if mapped or not self.preset:
            return mapped or label
        return bare if _PRESETS[self.preset].fullmatch(unicodedata.normalize("NFD", bare)) else ""

    def vowels_of(self, labels: np.ndarray) -> np.ndarray:
        """Apply `vowel_of` to an array of labels."""
        codes, distinct = pd.factorize(labels)
        return np.array([self.vowel_of(label) for label in distinct], object)[codes]

    def require_found(self, labels: Iterable[str], source: object, *, each: bool) -> None:
        """Refuse if no label is a chosen vowel or, with `each`, if a named vowel has no label."""
        labels = natural_order(labels)
        found = set(map(self.vowel_of, labels)) - {""}
        absent = [name for name in self.names if name not in found]
        if not found or (each and absent):
            wanted = f"the vowel {listing(absent)}" if absent else f"{self.preset} vowels".strip()
            raise PcdcubeError(
                f"{source} has no token of {wanted}; "
                f"its labels are {listing(labels, 80) or 'none'}. "
                "Correct the labels or, when making a cube, choose with --vowels or --label-map."
            )


def unmatched_table(counts: Counter[str]) -> pd.DataFrame | None:
    """List the labels that were no chosen vowel, the commonest first."""
    return pd.DataFrame(counts.most_common(), columns=["label", "count"]) if counts else None


def _alphabet(labels: Iterable[str]) -> str:
    """Tell which preset fits a corpus's phone labels."""
    phones = {without_stress(label) for label in labels if label.lower() not in _PAUSES}
    vowels = sum(bool(_PRESETS["arpabet"].fullmatch(phone)) for phone in phones)
    consonants = sum(bool(_ARPABET_CONSONANT.fullmatch(phone)) for phone in phones)
    # A lone vowel letter is never ARPAbet, however many of the other labels could be.
    if vowels > len(phones.intersection("aeiou")) and vowels + consonants > len(phones) / 2:
        return "arpabet"
    written = unicodedata.normalize("NFD", "".join(phones))
    return "ipa" if set(written).intersection(_IPA_LETTERS + "ːˑ\u0303") else "sampa"


def _read_label_map(label_map: LabelMap) -> dict[str, str]:
    if label_map is None or isinstance(label_map, Mapping):
        return {clean_label(key): clean_label(value) for key, value in (label_map or {}).items()}
    if "=" not in str(label_map) or Path(label_map).suffix.lower() in (".csv", ".tsv", ".xlsx"):
        table = read_table(label_map, required=["label", "vowel"])
        entries = list(table[["label", "vowel"]].itertuples(name=None))
    else:
        pairs = [pair.rpartition("=") for pair in str(label_map).split(",") if pair.strip()]
        entries = [(n, clean_label(a), clean_label(b)) for n, (a, _, b) in enumerate(pairs, 1)]
    faults = RowFaults(f"The label map {label_map}")
    mapping: dict[str, str] = {}
    for row, label, vowel in entries:
        if not (label and vowel):
            faults.add(row, "expected both a label and its vowel, such as iː=i.")
        elif mapping.setdefault(label, vowel) != vowel:
            faults.add(row, f"{label} is both {mapping[label]} and {vowel}.")
    faults.refuse()
    return mapping
