"""Random excerpts of the corpus, as the dry source of a clip.

`scene_rng` draws what the clips of one long recording share, and `clip_rng` what differs.
"""

import jax.numpy as jnp
import numpy as np

from roomest.arrays import Array
from roomest.blind.filterbank import RATE_HZ
from roomest.training.simulation.operations import (
    CONTROL_HOP,
    compute_if,
    convert_from_db,
    make_time_axis,
    upsample_linear,
)
from roomest.training.simulation.random_sampler import RandomSampler
from roomest.training.sources.corpus import Corpus

_SPEED_UNIT = 256  # speeds are multiples of 1 / 256, so that positions stay exact in 32 bits


def draw_dry_source(
    corpus: Corpus, is_music: Array, scene_rng: RandomSampler, clip_rng: RandomSampler, size: int
) -> Array:
    """Return `size` samples of speech or music, sometimes with a second source."""
    kind_index, rngs = is_music.astype(int), (scene_rng, clip_rng)
    primary = draw_excerpt(
        corpus,
        kind_index,
        *rngs,
        size,
        mean_gap_s=jnp.where(is_music, scene_rng.uniform(0, 0.3), scene_rng.log_uniform(0.02, 0.9)),
        speed_std=jnp.where(is_music, 0.22, 0.11),
        is_shuffled=scene_rng.bernoulli(jnp.where(is_music, 0.1, 0.3)),
    )
    # A second talker, more players, or a voice over the music.
    other_index, gap_s = kind_index * scene_rng.bernoulli(0.7), scene_rng.log_uniform(0.1, 3)
    secondary = convert_from_db(scene_rng.uniform(-22, 0) / 2) * compute_if(
        scene_rng.bernoulli(jnp.where(is_music, 0.25, 0.08)),
        lambda: draw_excerpt(corpus, other_index, *rngs, size, mean_gap_s=gap_s, speed_std=0.2),
        jnp.zeros(size),
    )
    drift = clip_rng.gaussian_process(make_time_axis(size, CONTROL_HOP) / 1.2)
    gain = convert_from_db(scene_rng.uniform(0, 3) * drift / 2)
    return (primary + secondary) * upsample_linear(gain, CONTROL_HOP)


def draw_excerpt(
    corpus: Corpus,
    kind_index: Array,
    scene_rng: RandomSampler,
    clip_rng: RandomSampler,
    size: int,
    *,
    mean_gap_s: Array,
    speed_std: Array,
    is_shuffled: Array = False,
) -> Array:
    """Return consecutive phrases of one take, resampled to a random speed.

    A take that is too short loops. With `is_shuffled`, each phrase is drawn from the whole corpus.
    """
    count, phrases, cdf = 3 * size // RATE_HZ, corpus.phrases, corpus.cdf[kind_index]
    quantiles = jnp.append(clip_rng.uniform(0, 1, count), scene_rng.uniform())
    drawn = jnp.searchsorted(cdf, quantiles)
    take_start, take_length = phrases.take_start[drawn[-1]], phrases.take_length[drawn[-1]]
    first = (clip_rng.uniform() * take_length).astype(int)
    consecutive = take_start + (first + np.arange(count)) % take_length
    selected = jnp.where(is_shuffled, drawn[:-1], consecutive)
    lengths = phrases.length[selected]
    slot_sizes = lengths - (mean_gap_s * RATE_HZ * jnp.log(clip_rng.uniform(0, 1, count))).astype(
        int
    )
    slot_starts = jnp.cumsum(slot_sizes) - slot_sizes
    slot_starts -= clip_rng.uniform(0, 0.8 * lengths[0]).astype(int)

    speed = (_SPEED_UNIT * jnp.exp(jnp.clip(scene_rng.normal(speed_std), -0.45, 0.3))).astype(int)
    position = np.arange(size, dtype=np.int32).reshape(-1, CONTROL_HOP) * speed
    integer, fraction = position // _SPEED_UNIT, position % _SPEED_UNIT / _SPEED_UNIT
    slot = jnp.searchsorted(slot_starts, integer[:, :1], side="right", method="compare_all") - 1
    offset = integer - slot_starts[slot]
    index = phrases.start[selected][slot] + jnp.minimum(offset, lengths[slot] - 2)
    before, after = (corpus.samples[index + k].astype(jnp.float32) for k in (0, 1))
    gains = convert_from_db(clip_rng.normal(1.0, count))[slot] * (offset < lengths[slot] - 1)
    return ((before + (after - before) * fraction) * gains).reshape(-1)
