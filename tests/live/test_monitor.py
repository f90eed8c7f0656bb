import tracemalloc

import numpy as np
import pytest

import roomest
from roomest.analysis.options import resolve_model
from roomest.analyzer import Analyzer
from roomest.audio.source import Block
from roomest.live.monitor import LiveMonitor
from support.audio_files import load_example_speech
from support.impulse_signals import (
    add_noise,
    make_claps,
    make_response,
    record_interrupted_noise,
    record_sweep,
)

RATE_HZ = 16_000
BLOCK_SIZE = 800


def create_monitor(channels=1):
    analyzer = Analyzer(RATE_HZ, model=resolve_model(None))
    return LiveMonitor(analyzer, rate_hz=RATE_HZ, channels=channels)


def collect_states(samples, *, is_lost=lambda time_s: False):
    """The state after each block, as a microphone would deliver them."""
    samples = np.atleast_2d(samples)
    monitor = create_monitor(len(samples))
    states = []
    for start in range(0, samples.shape[1], BLOCK_SIZE):
        if not is_lost(start / RATE_HZ):
            monitor.process_block(Block(start, samples[:, start : start + BLOCK_SIZE]))
            states.append(monitor.state)
    monitor.update()
    return [*states, monitor.state]


def get_mid_rt60(state):
    return state.result.rt60["mid"]


def test_the_estimate_is_current_and_ends_as_that_of_the_file():
    states = collect_states(np.tile(load_example_speech(), 2))
    lags_s = [
        (i + 1) * BLOCK_SIZE / RATE_HZ - s.result.duration_s for i, s in enumerate(states[:-1])
    ]
    assert max(lags_s) < 0.6
    expected = roomest.analyze(np.tile(load_example_speech(), 2), RATE_HZ).rt60["mid"].value
    assert get_mid_rt60(states[-1]).value == pytest.approx(expected, rel=0.01)
    assert not states[15 * RATE_HZ // BLOCK_SIZE].enough
    assert states[-1].enough
    assert "Heard enough" in states[-1].advice


@pytest.fixture(scope="module")
def first_and_last_estimates():
    """The first estimate from each of 16 starts in the example, and the estimate of all of it."""
    last = get_mid_rt60(collect_states(load_example_speech())[-1])
    firsts = [
        next(
            get_mid_rt60(state)
            for state in collect_states(load_example_speech()[start:][: 4 * RATE_HZ])
            if get_mid_rt60(state).value
        )
        for start in range(0, 32 * RATE_HZ, 2 * RATE_HZ)
    ]
    return firsts, last


def test_the_interval_narrows_from_every_start(first_and_last_estimates):
    firsts, last = first_and_last_estimates
    widths = np.log([first.high / first.low for first in firsts]) / np.log(last.high / last.low)
    assert widths.min() > 1
    assert np.median(widths) > 1.5


@pytest.mark.xfail(strict=True, reason="with the shipped model, 14 of these 16 90% intervals do")
def test_every_first_interval_contains_the_last_value(first_and_last_estimates):
    firsts, last = first_and_last_estimates
    assert all(first.low < last.value < first.high for first in firsts)


def test_a_word_that_was_under_way_is_not_taken_for_a_clap():
    states = collect_states(load_example_speech()[26 * RATE_HZ : 30 * RATE_HZ])
    assert {(state.result.method, state.enough) for state in states} == {("blind", False)}


def record_claps(rt60_s=0.9):
    samples = add_noise(make_claps(make_response(rt60_s), count=6), 60)
    return (0.5 * samples / np.abs(samples).max()).astype(np.float32)


def test_five_claps_are_enough_and_fewer_are_not():
    verdicts = {(state.result.impulses, state.enough) for state in collect_states(record_claps())}
    assert {count for count, enough in verdicts if enough} == {5, 6}
    assert {count for count, enough in verdicts if not enough} >= {1, 2, 3, 4}


def test_speech_that_contradicts_the_claps_has_to_converge_anew():
    state = collect_states(np.r_[record_claps(0.3), load_example_speech()[: 16 * RATE_HZ]])[-1]
    assert (state.result.method, state.enough) == ("blind", False)
    assert "disagree" in state.result.warnings[0]


def test_three_decays_of_interrupted_noise_are_enough():
    states = collect_states(record_interrupted_noise(make_response(0.6), count=3))
    assert {state.result.impulses for state in states if state.enough} == {3}
    assert any("Switch the noise" in state.advice for state in states)


@pytest.mark.parametrize("speech_s", [0, 8])
def test_the_advice_never_asks_for_speech_during_a_sweep(speech_s):
    sweep = record_sweep(make_response(0.9), delay_s=0, snr_db=45)
    states = collect_states(np.r_[load_example_speech()[: speech_s * RATE_HZ], sweep])
    recognised_s = speech_s + 1 + 0.3  # the sweep starts after 1 s of silence
    advice = {state.advice for state in states[round(recognised_s * RATE_HZ / BLOCK_SIZE) :]}
    assert all(text.startswith(("Stay quiet", "Heard enough")) for text in advice)
    assert speech_s or not any("talk" in state.advice.lower() for state in states)


def test_speech_is_never_told_to_stop():
    assert not any("Stay quiet" in state.advice for state in collect_states(load_example_speech()))


def test_silence_after_a_sweep_is_no_level_problem():
    state = collect_states(record_sweep(make_response(0.5), snr_db=70))[-1]
    assert (state.enough, state.signal) == (True, "ok")
    assert state.level_db < -50


@pytest.mark.parametrize("rt60_s", [0.9, 3])
def test_a_sweep_is_enough_once_it_has_decayed(rt60_s):
    states = collect_states(record_sweep(make_response(rt60_s)))
    state = next(state for state in states if state.enough)
    assert state.result.content == "sweep"
    assert "Heard enough" in state.advice
    before = [each for each in states if each.result.content == "sweep" and not each.enough]
    assert "Stay quiet" in before[0].advice
    assert "Stay quiet" in before[-1].advice
    for band, final in states[-1].result.rt60.items():
        assert state.result.rt60[band].value == (
            final.value and pytest.approx(final.value, rel=0.01)
        )


def test_time_in_a_quiet_room_does_not_count_as_enough():
    background = np.random.default_rng(0).normal(0, 1e-3, 40 * RATE_HZ)
    assert not collect_states(np.r_[load_example_speech()[: 8 * RATE_HZ], background])[-1].enough


@pytest.mark.parametrize(
    ("gain", "signal", "advice"),
    [(0, "none", "permission"), (1e-3, "quiet", "Turn up"), (100, "clipping", "Turn down")],
)
def test_a_bad_level_gets_its_advice(gain, signal, advice):
    state = collect_states(np.clip(gain * load_example_speech()[: 6 * RATE_HZ], -1, 1))[-1]
    assert state.signal == signal
    assert advice in state.advice
    assert any("clipped" in text for text in state.result.warnings) == (signal == "clipping")


def test_the_meter_shows_the_peak():
    state = collect_states(0.1 * np.sin(np.arange(RATE_HZ)))[-1]
    assert (state.signal, state.level_db) == ("ok", pytest.approx(-20, abs=0.1))


@pytest.mark.parametrize("as_zeros", [False, True])
def test_gaps_in_steady_noise_are_not_taken_for_decays(as_zeros):
    noise = np.random.default_rng(0).normal(0, 0.1, 30 * RATE_HZ)
    if as_zeros:
        state = collect_states(noise * (np.arange(len(noise)) / RATE_HZ % 2 < 1.62))[-1]
    else:
        state = collect_states(noise, is_lost=lambda time_s: time_s % 2 > 1.6)[-1]
    assert state.result.status == "unmeasurable"


def test_an_overrun_is_reported_and_keeps_the_estimate():
    state = collect_states(load_example_speech(), is_lost=lambda time_s: 10 < time_s < 10.5)[-1]
    assert any("lost once" in warning for warning in state.result.warnings)
    assert state.result.duration_s == pytest.approx(len(load_example_speech()) / RATE_HZ)
    assert get_mid_rt60(state).value == pytest.approx(
        get_mid_rt60(collect_states(load_example_speech())[-1]).value, rel=0.1
    )


def test_the_input_that_is_plugged_in_is_found():
    hiss = np.random.default_rng(0).normal(0, 1e-3, len(load_example_speech()))
    state = collect_states(np.array([hiss, load_example_speech()]))[-1]
    assert state.result.channel == 2
    alone = get_mid_rt60(collect_states(load_example_speech())[-1])
    assert alone.low < get_mid_rt60(state).value < alone.high


def test_memory_stays_flat():
    monitor, samples, sizes = create_monitor(), load_example_speech()[None, : 20 * RATE_HZ], []
    tracemalloc.start()
    for index in range(32):
        monitor.process_block(Block(index * samples.size, samples))
        sizes.append(tracemalloc.get_traced_memory()[0])
    tracemalloc.stop()
    assert max(sizes[24:]) < max(sizes[:8]) + 500_000  # the sound in between is 30 MB
