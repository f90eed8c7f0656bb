"""The processors here are simpler than those of the training, and written independently."""

import numpy as np
import pytest
from scipy import signal

from roomest.impulse.measurement import measure_response
from roomest.impulse.messages import DISTORTIONS
from roomest.impulse.summary import CORRECTED_RANGE
from support.impulse_signals import RATE_HZ, add_noise, make_response, make_silence, make_time_axis

RT60S_S = (0.4, 0.8, 1.5, 3.0)


def record_clap(rt60_s, *, direct_db=-3.0, seed=0):
    burst = np.random.default_rng(seed).standard_normal(320) * np.exp(-np.arange(320) / 40)
    response = make_response(rt60_s, duration_s=1 + 1.3 * rt60_s, direct_db=direct_db, seed=seed)
    clap = signal.fftconvolve(response, burst)
    return add_noise(np.concatenate([make_silence(0.5), clap / np.abs(clap).max()]), 68, seed=seed)


def follow_level(samples, time_constant_s):
    pole = np.exp(-1 / (time_constant_s * RATE_HZ))
    rms = np.sqrt(signal.lfilter([1 - pole], [1, -pole], samples**2)) + 1e-9
    return rms / rms.max()


def apply_gain_control(samples):
    return samples / (follow_level(samples, 0.02) + 0.03) ** 0.6


def apply_gate(samples):
    return samples / (1 + (0.03 / follow_level(samples, 0.005)) ** 3)


def apply_spectral_subtraction(samples):
    stft = signal.ShortTimeFFT(signal.windows.hann(512, sym=False), 128, RATE_HZ)
    spectra = stft.stft(samples)
    magnitude = np.abs(spectra) + 1e-12
    gain = np.maximum(1 - 0.01 * magnitude.max() / magnitude, 0.03)
    return stft.istft(spectra * gain, k1=len(samples))


def apply_clipping(samples):
    return np.clip(40 * samples, -1, 1)


def get_explanation(result):
    return (result.message or " ".join(result.warnings)).lower()


def assert_not_wrong(result, rt60_s):
    estimate = result.rt60["mid"]
    if estimate.value is not None:
        assert estimate.low <= rt60_s <= estimate.high or abs(estimate.value / rt60_s - 1) < 0.1


@pytest.mark.parametrize("rt60_s", RT60S_S)
def test_unprocessed_clap_keeps_its_value_and_a_narrow_interval(rt60_s):
    result = measure_response(record_clap(rt60_s), RATE_HZ)
    estimate = result.rt60["mid"]
    assert estimate.value == result.t30["mid"].value == pytest.approx(rt60_s, rel=0.05)
    assert estimate.high / estimate.low < 1.15
    assert result.hint is None


@pytest.mark.parametrize("rt60_s", RT60S_S)
@pytest.mark.parametrize(
    ("process", "cause"),
    [
        (apply_gain_control, "gain_control"),
        (apply_gate, "noise_suppression"),
        (apply_spectral_subtraction, "noise_suppression"),
        (apply_clipping, "clipping"),
    ],
)
def test_processed_clap_is_corrected_or_withheld_with_its_cause(process, cause, rt60_s):
    result = measure_response(process(record_clap(rt60_s)), RATE_HZ)
    assert_not_wrong(result, rt60_s)
    assert DISTORTIONS[cause].reason in get_explanation(result)
    for estimate in (result.t30["mid"], result.edt["mid"]):
        assert estimate.value is None or estimate.low <= rt60_s <= estimate.high


@pytest.mark.parametrize("rt60_s", RT60S_S)
def test_faded_response_gives_no_wrong_value(rt60_s):
    response = make_response(rt60_s, duration_s=0.6 * rt60_s)
    result = measure_response(response * np.linspace(1, 0, len(response)), RATE_HZ)
    assert_not_wrong(result, rt60_s)
    assert DISTORTIONS["fade"].reason in get_explanation(result)


def test_close_source_keeps_the_early_parameters_of_its_position():
    result = measure_response(make_response(1.0, duration_s=2, direct_db=25), RATE_HZ)
    assert result.rt60["mid"].value == pytest.approx(1.0, rel=0.12)
    assert result.rt60_range["mid"] == CORRECTED_RANGE
    assert result.hint == DISTORTIONS["close_source"].advice
    assert result.drr_db.value == pytest.approx(25, abs=0.5)
    assert result.c50["mid"].value == pytest.approx(28, abs=1)


@pytest.mark.parametrize("rt60_s", RT60S_S)
def test_a_clap_at_the_microphone_gets_an_interval_that_holds(rt60_s):
    estimate = measure_response(record_clap(rt60_s, direct_db=20), RATE_HZ).rt60["mid"]
    assert estimate.low < rt60_s < estimate.high


def test_rt60_interval_of_a_bent_t20_extends_towards_the_hidden_t30():
    time_s = make_time_axis(3)
    envelope = np.sqrt(10 ** (-6 * time_s / 0.7) + 0.02 * 10 ** (-6 * time_s / 1.3))
    response = envelope * np.random.default_rng(0).standard_normal(len(time_s))
    result = measure_response(add_noise(response, 41), RATE_HZ)
    assert result.rt60_range["mid"] == "T20"
    rt60 = result.rt60["mid"]
    assert rt60.high > result.t20["mid"].high
    assert rt60.high / rt60.low > 1.1
    assert_not_wrong(result, measure_response(response, RATE_HZ).t30["mid"].value)
