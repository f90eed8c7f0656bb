"""One training clip: a dry source in a room, over noise, through a recording device.

Scenes, sources and backgrounds cost more to draw than to combine, so each serves several clips.
`scene_key` draws what the clips of one long recording share, and `clip_key` what differs.
"""

from typing import NamedTuple

import jax.numpy as jnp
import numpy as np

from roomest.arrays import Array
from roomest.blind.filterbank import (
    HISTORY_SIZE,
    RATE_HZ,
    STEP_S,
    STEP_SIZE,
    WIDEBAND,
    Filterbank,
    convert_power_to_db,
)
from roomest.parameters import OCTAVES
from roomest.training.simulation import noise, processing, responses
from roomest.training.simulation.excerpts import draw_dry_source
from roomest.training.simulation.labels import encode_labels, measure_parameters
from roomest.training.simulation.operations import (
    CONTROL_HOP,
    compute_if,
    compute_rms,
    convert_from_db,
    make_time_axis,
    materialize,
    upsample_linear,
)
from roomest.training.simulation.random_sampler import RandomSampler
from roomest.training.simulation.rooms import Room
from roomest.training.sources.corpus import Corpus

_MUSIC_PROBABILITY = 0.4
_REVERB_EFFECT_PROBABILITY = 0.2  # of music
_FREE_FIELD_PROBABILITY = 0.025
_DIFFUSE_PROBABILITY = 0.05
_T20_PROBABILITY = 0.15  # a measured RT60 is T20 where the noise leaves too little range for T30
_LEAKAGE_RATIO = 1e-5  # an octave this far below the strongest holds only spectral leakage
_HANN_MEAN_SQUARE = 0.375
_OCTAVE_BANK = Filterbank(STEP_SIZE, 1, (1,) * len(OCTAVES))


class Scene(NamedTuple):
    """The real FFT of a room's response, and its true parameters."""

    spectrum: Array
    parameters: dict[str, Array]
    is_free_field: Array


class Source(NamedTuple):
    """Dry samples, their real FFT after equalisation and effects, and their gain per step.

    `effect_rt60_s` is that of a studio reverb, or 0 without one.
    """

    dry: Array
    spectrum: Array
    step_gains: Array
    is_music: Array
    effect_rt60_s: Array


class Background(NamedTuple):
    """The real FFT of the noise in the room, and the samples of a recorder's white noise."""

    spectrum: Array
    dither: Array


class Clip(NamedTuple):
    """The band levels of a clip in dB, and its labels.

    `is_active` tells for each step whether the source sounds, and `is_audible` for each step and
    octave whether its reverberant sound exceeds the noise. `has_source_reverberation` is set where
    the source's own reverberation is about as long as the room's, or longer.
    """

    narrow_db: Array
    wide_db: Array
    labels: Array
    is_active: Array
    is_audible: Array
    is_music: Array
    is_processed: Array
    has_source_reverberation: Array
    is_free_field: Array


def draw_scene(key: Array, room: Room, measured: Array, *, clip_size: int) -> Scene:
    """Draw a response in `room` as long as `measured`, or use that unless it is all zeros."""
    rng, size = RandomSampler(key), len(measured)
    is_measured = measured.any()
    is_free_field = rng.bernoulli(_FREE_FIELD_PROBABILITY) & ~is_measured
    response = jnp.select(
        [is_measured, is_free_field, rng.bernoulli(_DIFFUSE_PROBABILITY)],
        [
            measured,
            responses.draw_free_field_response(rng, size=size),
            responses.draw_diffuse_response(rng, size=size),
        ],
        responses.draw_response(room, rng, size=size),
    )
    parameters = measure_parameters(response, use_t20=rng.bernoulli(_T20_PROBABILITY))
    spectrum = jnp.fft.rfft(response / jnp.linalg.norm(response), clip_size)
    return Scene(spectrum, parameters, is_free_field)


def draw_source(scene_key: Array, clip_key: Array, *, corpus: Corpus, size: int) -> Source:
    """Draw `size` samples of speech or music from `corpus`, which holds one split's weights."""
    rng, clip_rng = RandomSampler(scene_key), RandomSampler(clip_key)
    is_music, gain = rng.bernoulli(_MUSIC_PROBABILITY), _draw_source_gain(clip_rng, size)
    dry = draw_dry_source(corpus, is_music, rng, clip_rng, size) * gain
    effect, effect_rt60_s = compute_if(
        is_music & rng.bernoulli(_REVERB_EFFECT_PROBABILITY),
        lambda: responses.draw_reverb_effect(rng, size=size),
        (jnp.zeros(size // 2 + 1, jnp.complex64), jnp.float32(0)),
    )
    spectrum = jnp.fft.rfft(dry) * (1 + convert_from_db(rng.uniform(-16, 2) / 2) * effect)
    spectrum *= processing.draw_equalizer(rng, size, slope_std_db=1.2, max_ripple_db=3.5)
    return Source(dry, spectrum, _average_steps(gain), is_music, effect_rt60_s)


def draw_background(scene_key: Array, clip_key: Array, *, corpus: Corpus, size: int) -> Background:
    """Draw `size` samples of noise."""
    rng, clip_rng = RandomSampler(scene_key), RandomSampler(clip_key)
    spectrum = noise.draw_noise_spectrum(corpus, rng, clip_rng, size)
    return Background(spectrum, clip_rng.white_noise(size))


def mix_clip(
    scene_key: Array,
    clip_key: Array,
    scene: Scene,
    source: Source,
    background: Background,
    *,
    narrowband: Filterbank,
) -> Clip:
    """Record `source` in `scene`. Convolution is circular, so the room is excited at the start."""
    rng, clip_rng, size = RandomSampler(scene_key), RandomSampler(clip_key), len(source.dry)
    passband, is_recorded = processing.draw_passband(rng, size), _draw_cuts(clip_rng, size)
    wet = source.spectrum * scene.spectrum
    scale = jnp.sqrt(source.step_gains.mean()) / compute_rms(wet) * ~rng.bernoulli(0.06)
    ambient = background.spectrum * jnp.where(rng.bernoulli(0.3), scene.spectrum, 1)
    ambient *= convert_from_db(-noise.draw_snr_db(rng) / 2) / compute_rms(ambient)
    wet, ambient = wet * scale * passband, ambient * passband
    samples = jnp.fft.irfft(wet + ambient) + compute_if(
        clip_rng.bernoulli(0.04), lambda: noise.draw_knocks(clip_rng, size), jnp.zeros(size)
    )
    samples, is_processed = processing.apply_processing(samples, source.dry, ambient, rng)
    dither = rng.bernoulli(0.8) * convert_from_db(rng.uniform(-90, -50) / 2) * samples.std()
    samples = (samples + dither * background.dither) * is_recorded

    def compute_power(filterbank: Filterbank, signal: Array) -> Array:
        padded = jnp.pad(signal[: size // STEP_SIZE * STEP_SIZE], (HISTORY_SIZE, 0))
        return filterbank.compute_power(padded[None], xp=jnp)[0]

    recorded_steps = _average_steps(is_recorded)
    wet_power = compute_power(_OCTAVE_BANK, jnp.fft.irfft(wet)) * recorded_steps[:, None]
    noise_power = _compute_octave_density(ambient) + _HANN_MEAN_SQUARE * dither**2
    leakage = _LEAKAGE_RATIO * wet_power.max(axis=1, keepdims=True)
    is_audible = wet_power > 2 * noise_power + leakage
    dry_power = _average_steps(jnp.square(source.dry)) * recorded_steps
    bandwidths = 2.0 ** np.arange(len(noise_power))
    active_steps = source.step_gains @ recorded_steps + 1
    snr = (wet_power @ bandwidths).sum() / active_steps / (noise_power @ bandwidths)
    snr_db = (10 * jnp.log10(snr + 1e-9)).clip(-10, 60)
    narrow_db, wide_db = (
        convert_power_to_db(compute_power(filterbank, samples), xp=jnp).astype(jnp.float16)
        for filterbank in (narrowband, WIDEBAND)
    )
    return Clip(
        narrow_db,
        wide_db,
        encode_labels(scene.parameters | {"snr_db": snr_db}),
        (dry_power > 3e-3 * dry_power.max()) & is_audible.any(axis=1),
        is_audible,
        source.is_music,
        is_processed,
        source.effect_rt60_s > scene.parameters["rt60"][2:4].mean(),
        scene.is_free_field,
    )


def _average_steps(samples: Array) -> Array:
    return samples[: len(samples) // STEP_SIZE * STEP_SIZE].reshape(-1, STEP_SIZE).mean(1)


def _draw_source_gain(rng: RandomSampler, size: int) -> Array:
    """Return the gain per sample of a source that may start late and stop early."""
    time_s, clip_s = make_time_axis(size, CONTROL_HOP), size / RATE_HZ
    start_s = jnp.where(rng.bernoulli(0.2), rng.log_uniform(0.2, 0.6 * clip_s), -1)
    length_s = jnp.where(rng.bernoulli(0.12), rng.uniform(2, clip_s), 2 * clip_s)
    length_s = jnp.where(rng.bernoulli(0.03), rng.uniform(2 * STEP_S, 1.5), length_s)
    end_s = jnp.maximum(start_s, 0) + length_s
    margin_s = jnp.minimum(time_s - start_s, jnp.minimum(end_s, clip_s) - time_s)
    return upsample_linear(jnp.clip(margin_s / rng.uniform(0.03, 0.15), 0, 1) ** 2, CONTROL_HOP)


def _draw_cuts(rng: RandomSampler, size: int) -> Array:
    """Return a mask of the samples that no edit, mute button or dropout has zeroed."""
    time_s, clip_s = make_time_axis(size, CONTROL_HOP), size / RATE_HZ
    cut_starts_s = rng.uniform(-0.3 * clip_s, clip_s, 8)
    cut_lengths_s = jnp.append(rng.log_uniform(0.05, clip_s, 2), rng.log_uniform(0.03, 0.5, 6))
    is_cut = (time_s > cut_starts_s[:, None]) & (time_s < (cut_starts_s + cut_lengths_s)[:, None])
    is_recorded = ~(rng.bernoulli(0.07) & is_cut.any(axis=0)) | (time_s > clip_s - 2)
    return jnp.repeat(materialize(is_recorded), CONTROL_HOP)


def _compute_octave_density(spectrum: Array) -> Array:
    """Return the mean power in each octave, on the scale of `Filterbank.compute_power`."""
    size = 2 * (len(spectrum) - 1)
    edges = (125 * 2 ** np.arange(-0.5, 6) * size / RATE_HZ).astype(int)
    power = jnp.abs(spectrum) ** 2 * (_HANN_MEAN_SQUARE / size)
    return jnp.stack([band.mean() for band in jnp.split(power, edges)[1:-1]])
