"""What the shipped model must get right, and where it must give no number."""

import json

import numpy as np
import pytest
import soxr
from scipy.signal import butter, sosfilt

import roomest
from roomest import data
from roomest.parameters import BANDS
from roomest.training.sources.instruments import synthesize_piece
from support.simulated_recordings import RATE, convolve_in_room, make_talker

TIME_S = np.arange(15 * RATE) / RATE
WHITE_NOISE = np.random.default_rng(0).standard_normal(len(TIME_S))


def analyze_samples(samples, rate=RATE):
    return roomest.analyze(np.asarray(samples, np.float32), rate)


def apply_butterworth(samples, kind, hz, order=2):
    return sosfilt(butter(order, hz, kind, fs=RATE, output="sos"), samples)


@pytest.mark.parametrize("rt60_s", [0.3, 0.6, 1.2, 2.5])
def test_an_exponential_decay_is_read_from_speech(rt60_s):
    for n in range(5):
        result = analyze_samples(convolve_in_room(make_talker(30, 999_999 - n), rt60_s, seed=n))
        mid, low, high = (result.rt60[band] for band in ("mid", "500", "1000"))
        assert (result.status, result.content) == ("ok", "speech")
        assert mid.low < rt60_s < mid.high
        assert mid.value == pytest.approx((low.value + high.value) / 2)
        assert mid.value == pytest.approx(rt60_s, rel=0.1)


def play_pieces(rt60_s):
    return [convolve_in_room(synthesize_piece(999_999 - n, 30), rt60_s) for n in range(8)]


def test_most_music_is_recognised_and_read():
    results = list(map(analyze_samples, play_pieces(0.7)))
    assert sum(result.content == "music" for result in results) >= 7
    assert np.median([abs(result.rt60["mid"].value / 0.7 - 1) for result in results]) < 0.15


def test_music_in_a_hall_gets_an_interval_or_a_bound_that_holds():
    errors = []
    for samples in play_pieces(1.5):
        mid = analyze_samples(samples).rt60["mid"]  # a studio reverb can sound the same
        assert (mid.low or 0) < 1.5 < mid.high
        errors.append(
            roomest.analyze(samples, RATE, best_estimate=True).rt60["mid"].value / 1.5 - 1
        )
    assert np.median(np.abs(errors)) < 0.15


def test_the_example_reads_close_to_its_true_values():
    truth = json.loads(data.EXAMPLE.with_suffix(".json").read_text())
    result = roomest.analyze(data.EXAMPLE)
    assert result.rt60["mid"].value == pytest.approx(truth["rt60"]["mid"], rel=0.1)
    assert result.edt["mid"].value == pytest.approx(truth["edt"]["mid"], rel=0.15)
    assert result.c50["mid"].value == pytest.approx(truth["c50"]["mid"], abs=1.5)


def test_intervals_widen_for_short_and_for_noisy_recordings():
    def compute_width(samples):
        mid = analyze_samples(samples).rt60["mid"]
        return mid.high / mid.low

    clean = convolve_in_room(make_talker(30), 0.8)
    assert (
        compute_width(clean[: 4 * RATE])
        > compute_width(clean)
        < compute_width(convolve_in_room(make_talker(30), 0.8, snr_db=10))
    )


NO_DECAY = {
    "silence": lambda: 0 * TIME_S,
    "dither": lambda: np.round(0.6 * WHITE_NOISE) / 32_768,
    "hiss": lambda: 0.1 * WHITE_NOISE,
    "hum": lambda: sum(0.1 / k * np.sin(2 * np.pi * 50 * k * TIME_S) for k in range(1, 30)),
    "held tone": lambda: 0.5 * np.sin(2 * np.pi * 440 * TIME_S),
    "chord": lambda: sum(0.2 * np.sin(2 * np.pi * hz * TIME_S) for hz in (262, 330, 392)),
    "fan": lambda: (
        0.1
        * apply_butterworth(WHITE_NOISE, "low", 500, 1)
        * (1 + 0.3 * np.sin(2 * np.pi * 14 * TIME_S))
    ),
    "hiss that is muted": lambda: 0.1 * WHITE_NOISE * (TIME_S % 5 < 4),
    "a third of a second": lambda: convolve_in_room(make_talker(), 0.8)[RATE : RATE + RATE // 3],
    "speech 30 dB under the noise": lambda: convolve_in_room(make_talker(), 0.8, snr_db=-30),
}


@pytest.mark.parametrize("name", NO_DECAY)
def test_sound_without_a_decay_gets_no_number(name):
    result = analyze_samples(NO_DECAY[name]())
    assert result.status == "unmeasurable"
    assert "ecord" in result.message
    assert all(result.rt60[band].value is None and result.rt60[band].reason for band in BANDS)


def test_anechoic_speech_is_below_the_range():
    mid = analyze_samples(0.03 * make_talker(15) + 1e-5 * WHITE_NOISE).rt60["mid"]
    assert (mid.value, mid.low, mid.high) == (None, None, 0.15)
    assert "below" in mid.reason


def test_a_cathedral_is_above_the_range():
    mid = analyze_samples(convolve_in_room(make_talker(30), 10.0)).rt60["mid"]
    assert (mid.value, mid.low, mid.high) == (None, 6.0, None)
    assert "above" in mid.reason


@pytest.mark.parametrize("rate_hz", [8_000, 48_000])
def test_a_telephone_band_withholds_the_top_octave_alone(rate_hz):
    narrow = soxr.resample(convolve_in_room(make_talker(), 0.8), RATE, 8_000)
    result = analyze_samples(soxr.resample(narrow, 8_000, rate_hz), rate_hz)
    assert result.rt60["4000"].value is None
    assert "does not hold" in result.rt60["4000"].reason
    assert result.rt60["2000"].value == pytest.approx(0.8, rel=0.15)


@pytest.mark.parametrize("seed", range(999_996, 1_000_000))
def test_a_source_without_bass_withholds_the_bass_alone(seed):
    result = analyze_samples(
        convolve_in_room(apply_butterworth(make_talker(seed=seed), "high", 400, 10), 0.8)
    )
    assert result.rt60["125"].value is None
    assert result.rt60["125"].reason
    assert result.rt60["mid"].value == pytest.approx(0.8, rel=0.15)


def test_several_talkers_and_a_moving_one_get_an_answer():
    near, far = (convolve_in_room(make_talker(), 0.8, direct_db=db, seed=db + 20) for db in (6, -9))
    angle = np.linspace(0, np.pi / 2, len(near))
    moving = near * np.cos(angle) + far * np.sin(angle)
    several = far + convolve_in_room(make_talker(seed=999_997), 0.8, seed=3)
    for samples in moving, several:
        assert analyze_samples(samples).rt60["mid"].value == pytest.approx(0.8, rel=0.15)
