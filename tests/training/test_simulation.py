import numpy as np
import pytest

from support.simulated_recordings import RATE, make_diffuse_response

jax = pytest.importorskip("jax")

from roomest.impulse.measurement import measure_response  # noqa: E402
from roomest.parameters import OCTAVES  # noqa: E402
from roomest.training.simulation.labels import measure_parameters  # noqa: E402
from roomest.training.simulation.operations import convert_to_minimum_phase  # noqa: E402
from roomest.training.simulation.random_sampler import RandomSampler  # noqa: E402
from roomest.training.simulation.responses import draw_response  # noqa: E402
from roomest.training.simulation.rooms import (  # noqa: E402
    KNOT_COUNT,
    simulate_room,
    simulate_rooms,
)

SIZE = 2**17


def pad_response(sound):
    return np.pad(sound, (0, SIZE - len(sound))).astype(np.float32)


def test_labels_of_an_exponential_decay_match_the_closed_form():
    time_s = np.arange(SIZE) / RATE
    tones = sum(np.sin(2 * np.pi * int(hz) * time_s) for hz in OCTAVES)
    labels = measure_parameters(pad_response(tones * 10 ** (-3 * time_s / 1.2)))
    np.testing.assert_allclose(labels["rt60"], 1.2, rtol=0.01)
    np.testing.assert_allclose(labels["edt"], 1.2, rtol=0.03)
    assert labels["c80"][-1] == pytest.approx(10 * np.log10(10 ** (6 * 0.08 / 1.2) - 1), abs=0.1)
    assert labels["ts"][-1] == pytest.approx(1.2 / 13.82, rel=0.02)


def test_labels_are_what_a_user_would_measure():
    double_slope = pad_response(make_diffuse_response(0.4, direct_db=3)) + 0.15 * pad_response(
        make_diffuse_response(1.5, seed=1)
    )
    labels, measured = (
        measure_parameters(double_slope),
        measure_response(np.pad(double_slope, (100, 0)), RATE),
    )
    assert labels["rt60"][3] > 1.5 * labels["edt"][3]
    # Labels square a band and measurements take its envelope, so they differ by its ripple.
    for name, tolerance in ("rt60", {"rel": 0.03}), ("edt", {"rel": 0.05}), ("c50", {"abs": 0.5}):
        values = [getattr(measured, name)[octave].value for octave in OCTAVES]
        assert np.asarray(labels[name]) == pytest.approx(values, **tolerance)


def test_the_minimum_phase_of_a_maximum_phase_filter_is_its_reversal():
    gain = np.abs(np.fft.rfft([0.25, -0.5, 1.0], 256))
    response = np.fft.irfft(convert_to_minimum_phase(gain))
    np.testing.assert_allclose(response, np.pad([1.0, -0.5, 0.25], (0, 253)), atol=1e-5)


def test_a_room_is_repeatable_and_decays():
    room = simulate_room(7)
    for first, second in zip(room, simulate_room(7), strict=True):
        np.testing.assert_array_equal(first, second)
    assert (np.diff(room.decay_db) <= 0).all()
    assert (room.decay_db[:, -1] < -60).all()


def test_responses_span_the_range_and_follow_their_rooms():
    rooms = simulate_rooms(range(40))
    knots_s = rooms.span_s[:, None] * np.linspace(0, 1, KNOT_COUNT) ** 2
    simulated_s = [
        2 * np.ptp(np.interp([5, 35], -decay[3], times))
        for decay, times in zip(rooms.decay_db, knots_s, strict=True)
    ]

    def draw_label(key, room):
        return measure_parameters(draw_response(room, RandomSampler(key), size=SIZE))["rt60"][3]

    labelled_s = jax.jit(jax.vmap(draw_label))(jax.random.split(jax.random.key(0), 40), rooms)
    assert labelled_s.min() < 0.3
    assert labelled_s.max() > 3
    assert np.median(labelled_s / np.array(simulated_s)) == pytest.approx(1, abs=0.15)
