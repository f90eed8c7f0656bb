import numpy as np
import pytest
from scipy import signal

import roomest
from roomest.impulse.level_dependence import compute_likelihood_ratio, estimate_level_slope
from roomest.impulse.measurement import measure_impulse
from support.impulse_signals import RATE_HZ, add_noise, make_response, make_silence

GAINS_DB = np.array([0.0, -9, -3, -12, -6])


def make_levels(process=lambda levels_db: levels_db):
    """Return (impulses, bands, bins) of decays over 50 dB, with 0.2 dB of scatter."""
    levels_db = GAINS_DB[:, None, None] + np.tile(np.linspace(0, -50, 20), (5, 1))
    levels_db = process(levels_db) + np.random.default_rng(0).normal(0, 0.2, levels_db.shape)
    return list(np.pad(levels_db, ((0, 0), (0, 0), (0, 11)), constant_values=np.nan))


def record_claps():
    rng, response = np.random.default_rng(0), make_response(0.8, duration_s=2)
    bursts = rng.standard_normal((len(GAINS_DB), 320)) * np.exp(-np.arange(320) / 40)
    return [
        np.concatenate([make_silence(0.5), 10 ** (gain_db / 20) * signal.fftconvolve(response, b)])
        for gain_db, b in zip(GAINS_DB, bursts, strict=True)
    ]


def test_linear_decays_have_no_slope_and_lower_the_odds():
    slope, standard_error = estimate_level_slope(make_levels())
    assert abs(slope) < 3 * standard_error < 0.05
    assert compute_likelihood_ratio(make_levels()) < 0.5


def test_a_compressor_gives_the_slope_of_its_ratio():
    levels_db = make_levels(lambda db: np.minimum(db, -30 + (db + 30) / 2))
    # Differences are halved early and kept late: (1 - 1/2) / ((1 + 1/2) / 2).
    assert estimate_level_slope(levels_db)[0] == pytest.approx(2 / 3, abs=0.05)
    assert compute_likelihood_ratio(levels_db) > 100


def test_two_impulses_or_equal_ones_are_no_evidence():
    assert compute_likelihood_ratio(make_levels()[:2]) == 1
    equal = make_levels(lambda db: db - GAINS_DB[:, None, None])
    assert compute_likelihood_ratio(equal) == pytest.approx(1, abs=0.4)


def test_measured_claps_keep_the_levels_of_the_recording():
    clap = record_claps()[0].astype(np.float32)
    loud_db, quiet_db = (
        measure_impulse(gain * clap, RATE_HZ).check_input.levels_db[:, :12] for gain in (1, 0.1)
    )
    np.testing.assert_allclose(loud_db - quiet_db, 20, atol=0.01)


def test_mildly_compressed_claps_of_different_strengths_give_no_wrong_value():
    samples = np.concatenate(record_claps())
    samples = add_noise(samples / np.abs(samples).max(), 75)
    rms = np.sqrt(signal.lfilter([0.003], [1, -0.997], samples**2))
    result = roomest.analyze(samples * (1 + rms / (0.03 * rms.max())) ** -0.3, RATE_HZ)
    estimate = result.rt60["mid"]
    assert estimate.value is None or estimate.low <= 0.8 <= estimate.high
