"""Impulse responses from simulated rooms, randomised to vary as measured ones do.

Geometric simulation gives exponential decays, smooth spectra and an omnidirectional source. Real
decays are curved, real rooms have modes and irregular spectra, and talkers face the microphone from
nearby. Every draw randomises its room anew, and is labelled by measuring it.
"""

import jax
import jax.numpy as jnp
import numpy as np

from roomest.arrays import Array
from roomest.blind.filterbank import RATE_HZ
from roomest.training.simulation.operations import (
    compute_if,
    convert_from_db,
    convert_to_minimum_phase,
    make_time_axis,
    materialize,
    upsample_linear,
)
from roomest.training.simulation.processing import draw_equalizer
from roomest.training.simulation.random_sampler import RandomSampler
from roomest.training.simulation.rooms import CENTRES_HZ, GUARD_SIZE, KNOT_COUNT, Room

_STEP_SIZE = 16  # samples per value of an energy envelope
_STEP_S = _STEP_SIZE / RATE_HZ
_BAND_OCTAVES = np.arange(-0.5, 6.1, 0.5)  # the synthesis bands, in octaves above 125 Hz
_OCTAVES_FROM_MID = (_BAND_OCTAVES - 2.5).astype(np.float32)
_BASS_WEIGHT = np.clip(-_OCTAVES_FROM_MID / 2.5, 0, 1)
_MODE_COUNT = 8
_FACADE_COUNT = 5
_FREE_FIELD_SIZE = 2**14


def draw_response(room: Room, rng: RandomSampler, *, size: int) -> Array:
    """Return a response of `size` samples in `room`, with the direct sound at sample 0."""
    energy = _draw_energy_envelopes(room, rng, size // _STEP_SIZE)
    masks = _make_band_masks(size)
    bands = jnp.fft.irfft(jnp.fft.rfft(_draw_excitation(room, rng, size)) * masks)
    amplitudes = upsample_linear(jnp.sqrt(energy / _STEP_SIZE), _STEP_SIZE)
    reverberant = jnp.sum(bands * amplitudes, axis=0)
    reverberant += compute_if(
        rng.bernoulli(0.4), lambda: _draw_modes(energy, rng, size), jnp.zeros(size)
    )
    reverberant = reverberant.at[(room.echo_s * RATE_HZ).astype(int)].add(
        room.echo_gain * rng.uniform(0.2, 1.1) * jnp.exp(rng.normal(0.4, len(room.echo_s)))
    )
    late_echo = rng.bernoulli(0.12) * rng.uniform(0.05, 0.45) * jnp.sqrt(energy[6].sum())
    late_echo_s = jnp.minimum(rng.uniform(0.02, 0.2), room.span_s / 8)
    reverberant = reverberant.at[(late_echo_s * RATE_HZ).astype(int)].add(late_echo)

    # A talker is directional at high frequencies, and often closer than in the simulation.
    direct_db = rng.normal(3) + rng.bernoulli(0.65) * rng.uniform(2, 16)
    direct_db -= rng.bernoulli(0.18) * rng.uniform(5, 25)  # facing away, or behind an obstacle
    direct_db += rng.bernoulli(0.03) * rng.uniform(10, 22)  # a lapel microphone
    direct_db += rng.bernoulli(0.015) * rng.uniform(35, 70)  # an anechoic chamber
    direct_db += rng.uniform(-0.3, 2.3) * _OCTAVES_FROM_MID
    direct_db += 1.7 * rng.gaussian_process(_BAND_OCTAVES / 0.7)
    # Filtering the reverberation instead leaves the direct sound one sample long.
    spectrum = 1 + jnp.fft.rfft(reverberant) * (convert_from_db(-direct_db / 2) @ masks)
    # A measured response includes its loudspeaker, which weights the broadband parameters.
    loudspeaker = draw_equalizer(rng, size, slope_std_db=1.5, max_ripple_db=4, slope_db=-0.5)
    spectrum *= jnp.where(rng.bernoulli(0.7), convert_to_minimum_phase(loudspeaker), 1)
    return jnp.fft.irfft(spectrum) * _make_fade_out(size)


def draw_diffuse_response(rng: RandomSampler, *, size: int) -> Array:
    """Return a direct sound and an ideal diffuse field: white noise with an exponential decay."""
    envelope = convert_from_db(-30 * make_time_axis(size) / rng.log_uniform(0.15, 9))
    reverberant = rng.white_noise(size) * envelope / jnp.linalg.norm(envelope)
    return reverberant.at[0].set(convert_from_db(rng.uniform(-20, 12) / 2)) * _make_fade_out(size)


def draw_free_field_response(rng: RandomSampler, *, size: int) -> Array:
    """Return an outdoor response: the ground reflection, and scattered echoes from facades."""
    time_s = make_time_axis(_FREE_FIELD_SIZE)
    delays_s = rng.log_uniform(0.015, 0.5, _FACADE_COUNT, 1)
    widths_s = rng.log_uniform(0.0003, 0.006, _FACADE_COUNT, 1)
    energies = convert_from_db(rng.uniform(-30, -8, _FACADE_COUNT, 1))
    energies *= rng.bernoulli(np.linspace(1, 0.2, _FACADE_COUNT)[:, None], _FACADE_COUNT, 1)
    decays = jnp.exp(-jnp.abs(time_s - delays_s) / widths_s) / (2 * widths_s * RATE_HZ)
    response = rng.white_noise(_FREE_FIELD_SIZE) * jnp.sqrt((energies * decays).sum(axis=0))
    ground_index = (rng.uniform(0.0005, 0.008) * RATE_HZ).astype(int)
    response = response.at[0].add(1.0).at[ground_index].add(rng.uniform(0.1, 0.9))
    return jnp.pad(response, (0, size - _FREE_FIELD_SIZE))


def draw_reverb_effect(rng: RandomSampler, *, size: int) -> tuple[Array, Array]:
    """Return the spectrum of a studio reverb's response with unit energy, and its RT60."""
    rt60_s = rng.log_uniform(0.6, 4)
    time_s = make_time_axis(size) - rng.uniform(0, 0.06)
    decays_s = rt60_s * jnp.stack([1.0, rng.uniform(0.4, 1)])[:, None]  # the treble is damped
    envelopes = (time_s > 0) * convert_from_db(-30 * time_s / decays_s)
    bass, treble = jnp.fft.rfft(rng.white_noise(size) * envelopes)
    frequency_hz = np.fft.rfftfreq(size, 1 / RATE_HZ).astype(np.float32)
    crossover = 1 / (1 + (frequency_hz / rng.uniform(1500, 5000)) ** 4)
    spectrum = crossover * bass + (1 - crossover) * treble
    return spectrum / jnp.linalg.norm(envelopes[0]), rt60_s


def _make_fade_out(size: int) -> np.ndarray:
    return np.clip((size - GUARD_SIZE - np.arange(size)) / (size / 16), 0, 1).astype(np.float32)


def _make_band_masks(size: int) -> np.ndarray:
    """Return raised-cosine masks of (synthesis bands, FFT bins) that sum to 1."""
    octave = np.log2(np.maximum(np.fft.rfftfreq(size, 1 / RATE_HZ), 1) / 125)
    octave = octave.clip(_BAND_OCTAVES[0], _BAND_OCTAVES[-1])
    distance = np.abs(octave - _BAND_OCTAVES[:, None]) / 0.5
    return (np.cos(np.pi / 2 * distance.clip(0, 1)) ** 2).astype(np.float32)


def _draw_energy_envelopes(room: Room, rng: RandomSampler, step_count: int) -> Array:
    """Return the reverberant energy as (synthesis bands, steps)."""
    time_s = np.arange(step_count + 1, dtype=np.float32) * _STEP_S
    distance = np.abs(_BAND_OCTAVES.clip(0, 6)[:, None] - np.arange(len(CENTRES_HZ)))
    interpolation = (1 - distance).clip(0).astype(np.float32)
    decay_db = jnp.matmul(interpolation, room.decay_db, precision="highest")

    def scale_decay(time_scale: Array) -> Array:
        """Return the room's decay, slowed by each band's `time_scale`, with a total of 1."""
        knot_rate = materialize((KNOT_COUNT - 1) / jnp.sqrt(time_scale * room.span_s))
        position = np.sqrt(time_s) * knot_rate[:, None]
        knot = jnp.minimum(position.astype(int), KNOT_COUNT - 2)
        index = materialize(knot + KNOT_COUNT * np.arange(len(_BAND_OCTAVES))[:, None])
        before, after = (decay_db.take(index + k, mode="clip") for k in (0, 1))
        level_db = before + (after - before) * (position**2 - knot**2) / (2 * knot + 1)
        curve = materialize(convert_from_db(level_db))
        return jnp.maximum(curve[:, :-1] - curve[:, 1:], 0)

    def draw_ripple(std: Array, width_octaves: float = 1.0) -> Array:
        return std * rng.gaussian_process(_BAND_OCTAVES / width_octaves)

    irregularity = rng.log_uniform(0.3, 1.6)
    log_scale = rng.normal(0.12) + rng.normal(0.04) * _OCTAVES_FROM_MID
    log_scale += rng.uniform(0, 0.13) * _OCTAVES_FROM_MID.clip(0)  # glass and tile reflect treble
    log_scale += draw_ripple(0.09 * irregularity, 1.5)
    log_scale += draw_ripple(irregularity * (0.04 + 0.16 * _BASS_WEIGHT**2), 0.6)
    log_scale += (rng.normal(0.15) - rng.bernoulli(0.08) * rng.uniform(0.3, 1.4)) * _BASS_WEIGHT**2
    time_scale = jnp.exp(log_scale)
    energy = scale_decay(time_scale)

    # A slower second slope, from a reflective part of the room or a coupled volume.
    slow_scale = rng.uniform(0.15, 0.95) + draw_ripple(0.15) + rng.normal(0.05) * _OCTAVES_FROM_MID
    slow_db = rng.uniform(-26, -4) + draw_ripple(3) - rng.uniform(0, 1.5) * _OCTAVES_FROM_MID
    slow_gain = materialize(rng.bernoulli(0.35) * convert_from_db(slow_db))
    energy += slow_gain[:, None] * scale_decay(time_scale * jnp.exp(slow_scale))
    # Faster early slopes, from furniture and nearby walls.
    for probability, min_scale, max_scale in (0.45, 0.2, 0.7), (0.4, 0.04, 0.25):
        fast_scale = rng.log_uniform(min_scale, max_scale) * jnp.exp(draw_ripple(0.2))
        fast_db = rng.uniform(-8, 8) + draw_ripple(2.5) + rng.uniform(-0.5, 1.2) * _OCTAVES_FROM_MID
        fast_gain = materialize(rng.bernoulli(probability) * convert_from_db(fast_db))
        energy += fast_gain[:, None] * scale_decay(time_scale * fast_scale)

    warped_time = 22 * np.sqrt(time_s[:-1:4])
    ripple_db = rng.gaussian_process(warped_time)
    ripple_db += 0.7 * rng.gaussian_process(warped_time, len(_BAND_OCTAVES))
    ripple_db = upsample_linear(ripple_db * rng.log_uniform(0.2, 1.6), 4)
    flutter = jnp.cos(2 * np.pi * time_s[:-1] / rng.log_uniform(0.012, 0.12))
    ripple_db += rng.bernoulli(0.06) * rng.uniform(1, 5) * flutter
    rise_s = jnp.minimum(rng.uniform(0, 0.002) * room.volume_m3 ** (1 / 3), 0.04)
    # Far down a hall or around a corner, the energy builds up slowly.
    rise_s += rng.bernoulli(0.06) * rng.uniform(0.005, 0.04) * room.span_s
    onset = materialize(1 - jnp.exp(-time_s[:-1] / (rise_s + 1e-3)))
    level_db = interpolation @ room.energy_db + 10 * jnp.log10(time_scale) + draw_ripple(1.0, 0.5)
    gain = convert_from_db(materialize(ripple_db) + materialize(level_db)[:, None])
    return materialize(energy * onset * gain)


def _draw_excitation(room: Room, rng: RandomSampler, size: int) -> Array:
    """Return noise of unit power whose echo density rises until the room's mixing time."""
    mixing_s = 0.004 * jnp.sqrt(room.volume_m3) * rng.log_uniform(0.3, 2)
    density = jnp.clip((make_time_axis(size) / mixing_s) ** 2, 0.02, 1)
    noise = rng.white_noise(2, size)
    return noise[0] * (jax.scipy.special.ndtr(noise[1]) <= density) / jnp.sqrt(density)


def _draw_modes(energy: Array, rng: RandomSampler, size: int) -> Array:
    """Return a few damped sinusoids that stand out of the diffuse field, mostly in the bass."""
    octave = -0.5 + 5 * rng.uniform(0, 1, _MODE_COUNT) ** 2
    envelopes = energy[jnp.round(2 * (octave + 0.5)).astype(int)]
    total = envelopes.sum(axis=1)
    centroid_s = envelopes @ (np.arange(envelopes.shape[1]) * _STEP_S) / total
    decay_s = jnp.clip(centroid_s * jnp.exp(0.25 + rng.normal(0.35, _MODE_COUNT)), 0.003, 0.9)
    frequency_hz = 125 * 2**octave
    relative_bandwidth = 0.35 * frequency_hz / (RATE_HZ / 2)
    gain = convert_from_db(rng.uniform(-20, 0, _MODE_COUNT) - 2 * octave)
    amplitude = jnp.sqrt(2 * total * relative_bandwidth * gain / (decay_s * RATE_HZ))
    time_s = make_time_axis(size)
    waves = jnp.sin(2 * np.pi * frequency_hz[:, None] * time_s)
    return jnp.sum(amplitude[:, None] * waves * jnp.exp(-time_s / (2 * decay_s[:, None])), axis=0)
