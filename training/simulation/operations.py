"""JAX operations that the simulation modules share."""

import math
from collections.abc import Callable
from functools import partial

import jax
import jax.numpy as jnp
import numpy as np

from roomest.arrays import Array
from roomest.blind.filterbank import RATE_HZ
from roomest.training.devices import IS_CPU

CONTROL_HOP = 128  # samples, or FFT bins, between the points of a slowly varying gain


def materialize[T](values: T) -> T:
    """Keep the compiler from recomputing `values` for each element that uses them."""
    stored: T = jax.lax.optimization_barrier(values)
    return stored


def compute_if(condition: Array, compute: Callable[[], Array], default: Array) -> Array:
    """Like `where`, but on a CPU, `compute` runs only if `condition` is true."""
    if IS_CPU:
        return jax.lax.cond(condition, compute, lambda: default)
    # Under `vmap`, `cond` would broadcast what `compute` reads, such as the corpus, to each row.
    return jax.tree.map(partial(jnp.where, condition), compute(), default)


def upsample_linear(values: Array, factor: int) -> Array:
    """Return `factor` times as many values along the last axis, by linear interpolation."""
    following = jnp.concatenate([values[..., 1:], values[..., -1:]], axis=-1)
    values, following = materialize((values, following))
    ramp = np.arange(factor, dtype=np.float32) / factor
    upsampled = values[..., None] + (following - values)[..., None] * ramp
    return upsampled.reshape(*values.shape[:-1], -1)


def convert_from_db(level_db: Array) -> Array:
    """Return the energy ratio. For an amplitude ratio, halve `level_db`."""
    return jnp.exp(level_db * (math.log(10) / 10))


def convert_to_minimum_phase(gain: Array) -> Array:
    """Return the real FFT of the causal filter with the magnitude `gain` and the least delay."""
    cepstrum = jnp.fft.irfft(jnp.log(gain))
    causal_weights = np.concatenate([[1], np.full(len(gain) - 2, 2), [1]]).astype(np.float32)
    return jnp.exp(jnp.fft.rfft(cepstrum[: len(gain)] * causal_weights, len(cepstrum)))


def make_time_axis(sample_count: int, hop_size: int = 1) -> np.ndarray:
    """Return the time in seconds of every `hop_size`-th sample."""
    return np.arange(0, sample_count, hop_size, dtype=np.float32) / RATE_HZ


def compute_rms(spectrum: Array) -> Array:
    """Return the RMS of the signal whose real FFT is `spectrum`."""
    return jnp.linalg.norm(spectrum) / (len(spectrum) * 2**0.5) + 1e-9
