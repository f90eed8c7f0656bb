"""Measured and synthesized responses, in Python and through `roomest response`."""

import numpy as np
import pytest
import soundfile

from roomest import AudioError, analyze, build_response, measure_response
from roomest.cli.main import main
from roomest.data import EXAMPLE
from roomest.impulse.sweep.files import make_sweep
from roomest.parameters import BANDS
from roomest.response.octave_split import compute_fft_size, split_octaves
from roomest.response.rendering import convolve_level_matched
from support.responses import RATE_HZ, generate_decay, make_blind_result


def assert_measures_as(measured, expected):
    for band in BANDS:
        if (expected_s := expected.rt60[band].value) is not None:
            assert measured.rt60[band].value == pytest.approx(expected_s, rel=0.05), band
        if (expected_db := expected.c50[band].value) is not None:
            assert measured.c50[band].value == pytest.approx(expected_db, abs=1), band


@pytest.mark.parametrize(
    ("rt60_s", "c50_db"),
    [
        pytest.param((0.3, 0.25, 0.2, 0.18, 0.17, 0.15), (10, 14, 17, 19, 20, 22), id="studio"),
        pytest.param((1.3, 1.1, 0.9, 0.85, 0.75, 0.6), (-5, -1, 0, 1, 2, 3), id="classroom"),
        pytest.param((1.3, 1.1, 1.1, 1.0, 0.8, 0.6), (9, 13, 15, 17, 21, 22), id="close talker"),
        pytest.param((4.5, 4.2, 3.8, 3.2, 2.5, 1.6), (-12, -11, -10, -9, -7, -4), id="church"),
        pytest.param((None, 0.7, None, 0.5, 0.5, None), (None, 2, None, 6, None, None), id="gaps"),
    ],
)
def test_a_synthesized_response_measures_as_its_estimate(rt60_s, c50_db):
    result = make_blind_result(rt60_s, c50_db)
    response = build_response(result)
    assert response.is_synthesized
    assert_measures_as(measure_response(response.samples, response.rate_hz), result)
    assert bool(response.warnings) == (None in rt60_s)


def test_a_target_that_no_response_can_meet_gets_a_warning():
    response = build_response(make_blind_result((0.2,) * 6, (60, 15, 15, 15, 15, 15)))
    assert response.warnings[0].startswith("At 125 Hz")


def test_the_command_says_that_a_response_from_speech_is_synthesized(tmp_path, capsys):
    path = tmp_path / "response.wav"
    assert main(["response", str(EXAMPLE), "-o", str(path)]) == 0
    assert "synthesized" in capsys.readouterr().out
    with soundfile.SoundFile(path) as file:
        assert "synthesized" in file.comment
    assert_measures_as(analyze(path), analyze(EXAMPLE))


@pytest.mark.parametrize("suffix", [".wav", ".flac"])
def test_the_result_of_a_synthesized_file_says_that_it_is_no_measurement(tmp_path, suffix):
    path = (tmp_path / "response").with_suffix(suffix)
    build_response(EXAMPLE).save(path)
    assert "no measurement of the room" in analyze(path).warnings[0]


def test_the_command_writes_the_measured_response_of_a_sweep(tmp_path, capsys):
    room = generate_decay(0.6, duration_s=1, noise_db=-120)
    recording = convolve_level_matched(make_sweep(duration_s=5), room)
    soundfile.write(tmp_path / "sweep.wav", 0.3 * recording, RATE_HZ)
    assert main(["response", str(tmp_path / "sweep.wav"), "-o", str(tmp_path / "out.wav")]) == 0
    assert "is measured from a sweep" in capsys.readouterr().out
    assert_measures_as(analyze(tmp_path / "out.wav"), measure_response(room, RATE_HZ))


@pytest.mark.parametrize("command", ["response", "auralize"])
def test_the_commands_replace_neither_their_input_nor_unasked_another_file(tmp_path, command):
    recording, other = tmp_path / "room.wav", tmp_path / "other.wav"
    soundfile.write(recording, generate_decay(0.5), RATE_HZ)
    original_bytes = recording.read_bytes()
    other.write_text("precious")
    assert main([command, str(recording), "-o", str(recording), "--overwrite"]) == 2
    assert main([command, str(recording), "-o", str(other)]) == 2
    assert (recording.read_bytes(), other.read_text()) == (original_bytes, "precious")


def test_a_recording_without_a_decay_gives_no_response():
    with pytest.raises(AudioError, match="gives no response"):
        build_response(np.random.default_rng(0).normal(0, 0.1, 5 * 16_000), 16_000)


def test_the_octave_bands_sum_to_their_input_and_separate_tones():
    tone = np.sin(2 * np.pi * 500 * np.arange(RATE_HZ) / RATE_HZ).astype(np.float32)
    bands = np.array(list(split_octaves(tone, RATE_HZ)))
    np.testing.assert_allclose(bands.sum(axis=0), tone, atol=1e-5)
    assert bands[3].var() == pytest.approx(tone.var(), rel=0.01)


def test_an_fft_size_is_even_and_at_most_a_quarter_larger():
    for min_size in range(8, 3000):
        assert min_size <= (size := compute_fft_size(min_size)) <= 1.25 * min_size
        assert size % 2 == 0
