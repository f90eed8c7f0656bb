import tracemalloc

import numpy as np
import pytest
import soundfile
import soxr

from roomest import AudioError, UsageError, estimate_directions
from support.array_signals import (
    CIRCLE_M,
    LINE_M,
    RATE_HZ,
    TETRAHEDRON_M,
    add_noise,
    get_speech,
    render_diffuse_noise,
    render_plane_wave,
    render_talkers,
)

ARRAYS = {"line": LINE_M, "circle": CIRCLE_M, "tetrahedron": TETRAHEDRON_M, "ambix": "ambix"}
parametrize_arrays = pytest.mark.parametrize("array", ARRAYS.values(), ids=ARRAYS)


def get_azimuths(result):
    return sorted(source.azimuth_deg for source in result.sources)


@parametrize_arrays
@pytest.mark.parametrize("method", ["peaks", "ensemble"])
@pytest.mark.parametrize("expected_deg", [[70], [40, 125], [35, 85, 140]], ids=len)
def test_talkers_are_counted_and_localized(array, method, expected_deg):
    result = estimate_directions(
        render_talkers(array, expected_deg), RATE_HZ, array=array, method=method
    )
    assert (result.status, result.content, result.method) == ("ok", "talkers", method)
    assert get_azimuths(result) == pytest.approx(expected_deg, abs=3)


@pytest.mark.parametrize("array", ["ambix", "fuma", TETRAHEDRON_M], ids=["ambix", "fuma", "volume"])
@pytest.mark.parametrize("angles_deg", [(200, -30), (310, 40), (0.2, 0)])
def test_the_intervals_hold_the_azimuth_and_elevation(array, angles_deg):
    azimuth_deg, elevation_deg = angles_deg
    result = estimate_directions(
        render_talkers(array, [azimuth_deg], elevation_deg), RATE_HZ, array=array
    )
    (source,) = result.sources
    assert (
        abs((source.azimuth_deg - azimuth_deg + 180) % 360 - 180) <= source.azimuth_margin_deg < 8
    )
    assert abs(source.elevation_deg - elevation_deg) <= source.elevation_margin_deg < 10
    assert (result.ambiguity, result.warnings) == (None, ())


def test_a_line_reports_the_angle_from_its_axis():
    result = estimate_directions(render_talkers(LINE_M, [300], 45), RATE_HZ, array=LINE_M)
    assert get_azimuths(result) == pytest.approx([np.degrees(np.arccos(0.5 * 0.5**0.5))], abs=1)
    assert result.sources[0].elevation_deg is None
    assert "front from back" in result.ambiguity


def test_a_plane_reports_a_source_below_as_its_mirror_image():
    result = estimate_directions(render_talkers(CIRCLE_M, [250], -40), RATE_HZ, array=CIRCLE_M)
    (source,) = result.sources
    assert (source.azimuth_deg, source.elevation_deg) == pytest.approx((250, 40), abs=3)
    assert "above from below" in result.ambiguity


def test_an_upright_plane_reports_one_side():
    array = CIRCLE_M[:, [0, 2, 1]]
    result = estimate_directions(render_talkers(array, [300], 20), RATE_HZ, array=array)
    (source,) = result.sources
    assert (source.azimuth_deg, source.elevation_deg) == pytest.approx((60, 20), abs=3)
    assert "+y" in result.ambiguity


def test_two_noise_sources_three_degrees_apart_are_resolved():
    signals = np.random.default_rng(1).normal(size=(2, 2 * RATE_HZ))
    samples = render_plane_wave(signals[0], LINE_M, 80) + render_plane_wave(signals[1], LINE_M, 83)
    result = estimate_directions(add_noise(samples, 15), RATE_HZ, array=LINE_M)
    assert get_azimuths(result) == pytest.approx([80, 83], abs=0.6)


def test_two_narrowband_sources_one_and_a_half_degrees_apart_are_resolved():
    spectra = np.fft.rfft(np.random.default_rng(2).normal(size=(2, 2 * RATE_HZ)))
    frequencies_hz = np.fft.rfftfreq(2 * RATE_HZ, 1 / RATE_HZ)
    signals = np.fft.irfft(spectra * (np.abs(frequencies_hz - 3900) < 100))
    samples = render_plane_wave(signals[0], LINE_M, 88) + render_plane_wave(
        signals[1], LINE_M, 89.5
    )
    result = estimate_directions(add_noise(samples, 15), RATE_HZ, array=LINE_M)
    assert get_azimuths(result) == pytest.approx([88, 89.5], abs=0.5)


def test_a_reflection_is_not_a_second_talker():
    speech = get_speech(0)
    samples = render_plane_wave(speech, CIRCLE_M, 30)
    samples += render_plane_wave(0.4 * speech, CIRCLE_M, 150, delay_s=0.008)
    result = estimate_directions(add_noise(samples), RATE_HZ, array=CIRCLE_M)
    assert get_azimuths(result) == pytest.approx([30], abs=3)


@parametrize_arrays
@pytest.mark.parametrize("method", ["peaks", "ensemble"])
def test_silence_noise_and_copies_give_no_direction(array, method):
    diffuse = render_diffuse_noise(array, RATE_HZ)
    recordings = {
        "silent": np.zeros_like(diffuse),
        "copies": np.tile(get_speech(0), (len(diffuse), 1)),
        "No talker": diffuse,
        "": np.random.default_rng(0).normal(size=(len(diffuse), 3 * RATE_HZ)),
    }
    for reason, samples in recordings.items():
        result = estimate_directions(samples, RATE_HZ, array=array, method=method)
        assert (result.status, result.sources) == ("unmeasurable", ())
        assert reason in result.message


def test_a_dead_microphone_is_named():
    samples = render_talkers(CIRCLE_M, [70])
    samples[2] = 0
    assert "Microphone 3" in estimate_directions(samples, RATE_HZ, array=CIRCLE_M).message


@pytest.mark.parametrize(("recorded", "stated"), [("ambix", "fuma"), ("fuma", "ambix")])
def test_the_wrong_ambisonic_format_gets_a_warning(recorded, stated):
    result = estimate_directions(render_talkers(recorded, [70]), RATE_HZ, array=stated)
    assert "AmbiX or FuMa" in result.warnings[0]


def test_a_wrong_channel_count_names_both_numbers():
    with pytest.raises(AudioError, match=r"has 6 channels.*ambix has 4"):
        estimate_directions(render_talkers(CIRCLE_M, [70]), RATE_HZ, array="ambix")


@pytest.mark.parametrize("keywords", [{"method": "music"}, {"content": "claps"}, {"start_s": -1}])
def test_invalid_options_are_named(keywords):
    with pytest.raises(UsageError, match=next(iter(keywords))):
        estimate_directions(np.zeros((4, 100)), RATE_HZ, array="ambix", **keywords)


@pytest.mark.parametrize("rate_hz", [8000, 44_100])
@pytest.mark.parametrize("gain", [1e-4, 1e4])
def test_the_sample_rate_and_level_do_not_matter(rate_hz, gain):
    samples = soxr.resample(render_talkers(CIRCLE_M, [40, 200]).T, RATE_HZ, rate_hz)
    result = estimate_directions(gain * samples, rate_hz, array=CIRCLE_M)
    assert get_azimuths(result) == pytest.approx([40, 200], abs=3)


def test_invalid_samples_are_skipped_with_a_warning():
    samples = render_talkers(CIRCLE_M, [70])
    samples[1, 1000:1100] = np.nan
    result = estimate_directions(samples, RATE_HZ, array=CIRCLE_M)
    assert get_azimuths(result) == pytest.approx([70], abs=2)
    assert "NaN" in result.warnings[0]


def test_talkers_who_take_turns_are_all_found_with_their_activity():
    turns = [(60, 14), (240, 3.5)]
    parts = [render_plane_wave(get_speech(0, duration_s), "ambix", a) for a, duration_s in turns]
    samples = add_noise(np.hstack(parts), 30)
    result = estimate_directions(samples, RATE_HZ, array="ambix")
    assert [source.azimuth_deg for source in result.sources] == pytest.approx([60, 240], abs=2)
    assert [source.activity for source in result.sources] == [0.8, 0.2]
    part = estimate_directions(samples, RATE_HZ, array="ambix", start_s=14)
    assert get_azimuths(part) == pytest.approx([240], abs=2)


def test_memory_does_not_grow_with_the_duration(tmp_path):
    samples, peak_bytes = render_talkers("ambix", [70]).T, []
    for repeat_count in 30, 90:
        soundfile.write(tmp_path / "long.wav", np.tile(samples, (repeat_count, 1)), RATE_HZ)
        tracemalloc.start()
        result = estimate_directions(tmp_path / "long.wav", array="ambix")
        peak_bytes.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
        assert get_azimuths(result) == pytest.approx([70], abs=2)
    assert peak_bytes[1] < 1.1 * peak_bytes[0]
