import numpy as np
import pytest
import xarray as xr
from scipy.stats import ks_2samp

import pcdcube as pc
from pcdcube.evidence.models import contrasts, covariances
from pcdcube.evidence.system import cross_validation
from pcdcube.evidence.system.performance import fractions_above
from pcdcube.features import pooling

SIDES = ("session=1,channel=mic", "session=2,channel=phone")
STRANGERS = [f"s{n}" for n in range(1, 21)]


@pytest.fixture(scope="module")
def cube():
    options = {"repeats": 1, "contexts": 10, "speaker_effect": 0.12, "missing": 0.1}
    cube = pc.simulate_cube(100, vowels=["a", "i"], **options).compute()
    return cube.assign_coords(sex=("speaker", np.array(["M"] * 100, object)))


@pytest.fixture(scope="module")
def system(cube):
    return pc.validate(cube, *SIDES, leave_out=STRANGERS).compute()


def known(cube, speaker="s1"):
    return cube.sel(speaker=speaker, session="1", channel="mic")


def questioned(cube, speaker="s1"):
    return cube.sel(speaker=speaker, session="2", channel="phone")


@pytest.fixture(scope="module")
def cases(cube, system):
    pairs = [*zip(STRANGERS, STRANGERS, strict=True), *zip(STRANGERS, STRANGERS[::-1], strict=True)]
    return [pc.compare(system, known(cube, a), questioned(cube, b)) for a, b in pairs]


def test_new_speakers_get_ratios_like_the_validations(system, cases):
    found = np.reshape([case.log10_lr_unbounded for case in cases], (2, -1))
    trials, same = system.log10_lr_unbounded.squeeze().values, np.eye(80, dtype=bool)
    assert ks_2samp(found[0], trials[same]).pvalue > 0.05
    assert ks_2samp(found[1], trials[~same]).pvalue > 0.05
    assert np.mean([case.sizes["flag"] > 0 for case in cases]) < 0.15


def test_shares_add_up_to_the_bounded_ratio(system, cases):
    assert any(case.log10_lr != case.log10_lr_unbounded for case in cases)
    for case in cases:
        assert case.share.sum() == pytest.approx(case.log10_lr.item())
        assert system.log10_lr_lower <= case.log10_lr <= system.log10_lr_upper
        supported = "same" if case.log10_lr > 0 else "different"
        assert f"support the {supported}-speaker" in case.statement or abs(case.log10_lr) < 0.03


def test_two_tokens_get_less_confidence_than_twenty(cube, system, cases):
    brief = cube.isel(context=[0])
    short = [pc.compare(system, known(cube, s), questioned(brief, s)) for s in STRANGERS[:10]]
    strength = [np.mean([case.log10_lr_unbounded for case in c]) for c in (short, cases[:10])]
    assert strength[0] < strength[1] / 2
    assert all(case.log10_lr <= case.log10_lr_upper < system.log10_lr_upper / 4 for case in short)
    assert all("questioned_few_tokens" in case.flag for case in short)


def test_tokens_beyond_the_validated_number_add_no_confidence(cube, system):
    many, more = (cube.assign(n_tokens=cube.n_tokens * times) for times in (5, 500))
    first, second = (pc.compare(system, known(c), questioned(c)) for c in (many, more))
    assert first.log10_lr_unbounded == pytest.approx(second.log10_lr_unbounded.item())
    assert "known_many_tokens" in first.flag


def test_labels_and_their_order_do_not_matter(cube, system, cases):
    sample = questioned(cube).assign_coords(speaker="caller", session="1", channel="mic")
    sample = sample.isel(vowel=[1, 0], context=slice(None, None, -1))
    found = pc.compare(system, known(cube), sample).log10_lr_unbounded
    assert found == pytest.approx(cases[0].log10_lr_unbounded.item())


@pytest.mark.parametrize(
    ("change", "flag"),
    [
        (lambda s: s.assign(lpcc=s.lpcc + 0.5 / s.coef), "questioned_atypical"),
        (lambda s: s.sel(vowel=["a"]), "missing_vowels"),
        (lambda s: s.assign_coords(context=list("abcdefghij")), "questioned_other_contexts"),
        (lambda s: s.assign_coords(sex="F"), "questioned_other_sex"),
    ],
)
def test_an_unlike_sample_is_flagged(cube, system, change, flag):
    case = pc.compare(system, known(cube), change(questioned(cube)))
    assert flag in case.flag
    assert "flags" in case.statement


@pytest.mark.parametrize(
    ("sample", "message"),
    [
        (lambda c: known(c).isel(context=[2, 3]).round(4), "same audio"),
        (lambda c: questioned(c, "s50"), "labelled as speaker s50"),
        (lambda c: questioned(c).assign_coords(speaker="S50"), "labelled as speaker s50"),
        (lambda c: known(c, "s50").assign_coords(speaker="x"), "holds speech that is in"),
        (lambda c: questioned(c, ["s1", "s2"]), "has the speakers s1, s2"),
        (lambda c: c.sel(speaker="s1", session="2"), "has the channels"),
        (lambda c: questioned(c).assign_attrs(sample_rate=10000), "different settings"),
        (lambda c: questioned(c).isel(coef=slice(10)), "needs the coefficients"),
        (lambda c: questioned(c).assign_coords(vowel=["x", "y"]), "no token of the vowels"),
    ],
)
def test_refused_samples(cube, system, sample, message):
    with pytest.raises(pc.PcdcubeError, match=message):
        pc.compare(system, known(cube), sample(cube))


def test_a_copy_through_another_channel_is_refused():
    cube = pc.simulate_cube(12, repeats=1).compute()
    cube["n_frames"] += np.arange(5)[:, None] * cube.n_tokens
    system = pc.validate(cube, *SIDES, leave_out=["s1"])
    with pytest.raises(pc.PcdcubeError, match="same audio"):
        pc.compare(system, known(cube), cube.sel(speaker="s1", session="1", channel="phone"))


def test_a_copy_with_other_tokens_is_flagged(cube, system):
    copy = cube.sel(speaker="s1", session="1", channel="phone").isel(context=slice(2, None))
    assert "possible_copy" in pc.compare(system, known(cube), copy).flag


def test_a_known_sample_on_the_questioned_channel_is_flagged():
    cube = pc.simulate_cube(20, repeats=1, speaker_effect=0.12, channel_effect=0.3).compute()
    system = pc.validate(cube, *SIDES, leave_out=["s1"])
    call = cube.sel(speaker="s1", session="1", channel="phone")
    assert "known_other_side" in pc.compare(system, call, questioned(cube)).flag
    assert "known_other_side" not in pc.compare(system, known(cube), questioned(cube)).flag


@pytest.mark.parametrize("log10_lr", [-14.0, 0.123, 11.0])
def test_the_place_among_the_trials_is_exact(system, log10_lr):
    wide = system.assign(log10_lr_unbounded=system.log10_lr_unbounded * 9)
    above, same = wide.log10_lr_unbounded.squeeze().values > log10_lr, np.eye(80, dtype=bool)
    expected = {"same_above": above[same].mean(), "different_above": above[~same].mean()}
    found = fractions_above(wide.isel(known_speaker=slice(None, None, -1)), log10_lr)
    assert found == pytest.approx(expected)


def test_the_population_is_described_in_words(cases):
    assert cases[0].reference_population == (
        "The reference population is 80 synthetic speakers. Their sex is M for 80. "
        "Their speech in session 1, on the channel mic, stands for the known sample. "
        "Their speech in session 2, on the channel phone, stands for the questioned sample."
    )


def test_a_case_is_scored_by_stored_constants_only(cube, system, cases, monkeypatch):
    for module in (pooling, contrasts, covariances, cross_validation):
        monkeypatch.setattr(module, "HALF_RELIABLE", 30.0)
    samples, expected = (known(cube), questioned(cube)), cases[0].log10_lr_unbounded
    assert pc.compare(system, *samples).log10_lr_unbounded == expected
    changed = system.assign(half_reliable_tokens=30.0)
    assert pc.compare(changed, *samples).log10_lr_unbounded != expected


def test_a_reordered_system_gives_the_same_shares(cube):
    system = pc.validate(cube, *SIDES, model="mvkd", bands="0-900,900-4000", leave_out=STRANGERS)
    reordered = system.isel(dict.fromkeys(("vowel", "band", "side"), slice(None, None, -1)))
    first, second = (pc.compare(s, known(cube), questioned(cube)) for s in (system, reordered))
    xr.testing.assert_allclose(first.share, second.share.sel(vowel=first.vowel))


def test_facts_named_like_a_cases_variables_stay_facts(cube):
    facts = dict.fromkeys(("share", "flag", "feature", "tokens"), cube.sex)
    cube = cube.assign_coords(facts).isel(speaker=slice(30))
    system = pc.validate(cube, *SIDES, model="mvkd", leave_out=["s1"])
    case = pc.compare(system, known(cube), questioned(cube))
    assert case.share.dims == ("vowel", "band")
    assert "Their share is M for 29. Their flag is M for 29." in case.reference_population


def test_samples_need_a_vowel_in_common(cube, system):
    with pytest.raises(pc.PcdcubeError, match="no vowel in common"):
        pc.compare(system, known(cube).sel(vowel="a"), questioned(cube).sel(vowel="i"))


def test_refused_systems(cube, system):
    for unfit, message in [
        (system.assign(cllr_unbounded=1.02), "Cllr is 1.02"),
        (system.sel(vowel=["a"]), "only part"),
        (system.isel(known_speaker=slice(9)), "only part"),
        (system.isel(cell=slice(9)), "only part"),
        (system.drop_vars("model_cepstra_centres"), "no model_cepstra_centres.*validate again"),
        (system.drop_vars("half_reliable_tokens"), "earlier pcdcube.*validate again"),
        (cube, "validated system"),
    ]:
        with pytest.raises(pc.PcdcubeError, match=message):
            pc.compare(unfit, known(cube), questioned(cube))


@pytest.mark.parametrize(
    "options",
    [
        {"model": "mvkd"},
        {"model": "gamma", "bands": "kinoshita2018"},
        {"model": "weibull"},
        {"features": "formants"},
        {"model": "mvkd", "features": "cepstra,formants"},
    ],
    ids=str,
)
def test_every_model_survives_a_pack_with_pseudonyms(tmp_path, options):
    cube = pc.simulate_cube(16, repeats=1, contexts=6, speaker_effect=0.4).compute()
    cube = cube.assign_coords(speaker=[f"person{n}" for n in range(16)])
    system = pc.validate(cube, *SIDES, leave_out=["person0"], **options)
    pc.save(system, tmp_path / "system.zarr")
    pc.pack(tmp_path / "system.zarr", tmp_path / "system.zip", pseudonyms=True)
    packed = pc.open_store(tmp_path / "system.zip")
    assert "person" not in str(packed.compute().to_dict())
    samples = known(cube, "person0"), questioned(cube, "person0")
    before, after = (pc.compare(s, *samples).log10_lr_unbounded.item() for s in (system, packed))
    assert after == pytest.approx(before, abs=1e-4)
    if options.get("model") == "gamma":
        with pytest.raises(pc.PcdcubeError, match="gamma model cannot"):
            pc.compare(system, samples[0], samples[1].isel(context=[0]))


def test_a_side_that_was_validated_as_simulated_flags_a_real_sample(cube, system):
    simulated = system.assign_attrs(simulated_channels="phone")
    real = pc.compare(simulated, known(cube), questioned(cube)).flag
    assert "questioned_simulated_channel" in real
    assert "known_simulated_channel" not in real
    alike = questioned(cube).assign_attrs(simulated_channels="phone")
    assert "questioned_simulated_channel" not in pc.compare(simulated, known(cube), alike).flag
