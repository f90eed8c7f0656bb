"""The detector of format 1 models and of the shipped one: 80 narrow bands at 25 frames a second."""

from dataclasses import dataclass
from itertools import pairwise
from typing import ClassVar

import numpy as np

from roomest.arrays import Array, Namespace
from roomest.blind.filterbank import NARROWBAND_V1, WIDEBAND, Filterbank
from roomest.blind.layers import (
    CausalLayers,
    Shapes,
    Weights,
    get_mixing_shapes,
    get_residual_shapes,
    normalize_attention_sums,
)
from roomest.parameters import OCTAVES

_OCTAVE_COUNT = len(OCTAVES)
_REFERENCE_FRAMES = 128  # 5 s of peak and floor, at 25 frames a second
_RANGE_DB = 80.0
_LEVEL_SCALE, _DELTA_SCALE = 0.05, 0.15  # per dB
_NARROW_TAPS = 6
_WIDE_TAPS = 8
_NARROW_INPUT_COUNT = _NARROW_TAPS + 7
_OCTAVE_INPUT_COUNT = _WIDE_TAPS * WIDEBAND.bands_per_octave[0] + 2


@dataclass(frozen=True)
class DecayDetector:
    """The detector's sizes. Dilations count 40 ms frames, or 80 ms steps for the slow blocks."""

    kind: ClassVar[str] = "decay"
    narrowband: ClassVar[Filterbank] = NARROWBAND_V1

    narrow_channels: int
    narrow_dilations: tuple[int, ...]
    channels: int
    fast_dilations: tuple[int, ...]
    slow_dilations: tuple[int, ...]
    mix_channels: int
    heads: int = 4
    values: int = 7

    @property
    def feature_count(self) -> int:
        return _OCTAVE_COUNT * self.heads * (self.values + 1)

    def get_shapes(self) -> Shapes:
        """Return the shape of every weight, by name."""
        narrow, wide = self.narrow_channels, self.channels
        shapes: Shapes = {"narrow": (_NARROW_INPUT_COUNT, narrow)}
        for index in range(len(self.narrow_dilations)):
            shapes[f"narrow{index}"] = (3 * narrow, narrow)
        shapes["stem"] = (_OCTAVE_INPUT_COUNT + narrow * len(self.narrow_dilations), wide)
        shapes["stem_bias"] = (_OCTAVE_COUNT, wide)
        shapes["halve"] = (2 * wide, wide)
        for stage, dilations in ("fast", self.fast_dilations), ("slow", self.slow_dilations):
            for index in range(len(dilations)):
                shapes |= get_residual_shapes(f"{stage}{index}", _OCTAVE_COUNT, wide)
        for index in range(0, len(self.slow_dilations), 2):
            shapes |= get_mixing_shapes(f"mix{index}", _OCTAVE_COUNT * wide, self.mix_channels)
        output_size = self.feature_count // _OCTAVE_COUNT
        return shapes | {"heads": (wide, output_size), "heads_bias": (_OCTAVE_COUNT, output_size)}

    def compute_terms(
        self, weights: Weights, narrow_db: Array, wide_db: Array, layers: CausalLayers
    ) -> Array:
        """Return what each step adds to the running sums, as (clips, steps, features)."""
        xp = layers.xp
        narrow, octaves = _compute_inputs(narrow_db, wide_db, layers)
        narrow = layers.apply_relu(layers.apply_planar_dense(narrow, weights["narrow"]))
        inputs = [octaves]
        for index, dilation in enumerate(self.narrow_dilations):
            name = f"narrow{index}"
            narrow = layers.apply_relu(
                layers.apply_convolution(name, narrow, weights[name], dilation, is_planar=True)
            )
            means = layers.apply_dense(narrow, self.narrowband.octave_mean.T)
            inputs.append(means.reshape(-1, *octaves.shape[:3]).transpose(1, 2, 3, 0))
        x = layers.apply_dense(xp.concatenate(inputs, axis=-1), weights["stem"])
        x += weights["stem_bias"]
        for index, dilation in enumerate(self.fast_dilations):
            x = layers.apply_residual_block(f"fast{index}", x, weights, dilation)
        x = layers.apply_dense(xp.concatenate([x[:, ::2], x[:, 1::2]], axis=-1), weights["halve"])
        for index, dilation in enumerate(self.slow_dilations):
            if index % 2 == 0:
                x = layers.mix_octaves(f"mix{index}", x, weights)
            x = layers.apply_residual_block(f"slow{index}", x, weights, dilation)
        return layers.compute_attention_terms(x, weights, self.values)

    def compute_features(self, sums: Array, *, xp: Namespace = np) -> Array:
        """Return the MLP's input for (rows, features) of summed terms."""
        return normalize_attention_sums(sums, self.values, xp=xp)


def _compute_inputs(narrow_db: Array, wide_db: Array, layers: CausalLayers) -> tuple[Array, Array]:
    """Return the narrowband planes and the per-octave inputs, at 25 frames a second.

    Every level is relative to its band's recent peak. The network gets the newest level and the
    preceding differences.
    """
    xp = layers.xp
    clip_count, frame_count, band_count = (
        narrow_db.shape[0],
        narrow_db.shape[1] // 2,
        narrow_db.shape[2],
    )
    narrow_history = layers.prepend_history("narrow_history", narrow_db, _NARROW_TAPS - 2)
    narrow_taps = [
        narrow_history[:, tap : tap + 2 * frame_count - 1 : 2] for tap in range(_NARROW_TAPS)
    ]
    # Each frame's 16 levels go on the first axis, since NumPy is slow along a short last one.
    wide_history = layers.prepend_history("wide_history", wide_db, 4)
    wide_history = wide_history.reshape(clip_count, frame_count + 1, 4, _OCTAVE_COUNT, -1)
    wide_history = wide_history.transpose(2, 4, 0, 1, 3).reshape(
        -1, clip_count, frame_count + 1, _OCTAVE_COUNT
    )

    level = xp.concatenate(
        [sum(narrow_taps[-3:], narrow_taps[-4]) / 4, wide_history.mean(axis=0)[:, 1:]], axis=-1
    )  # smoothed, so that one dip of the noise is not taken for its floor
    maximum = xp.concatenate(
        [xp.maximum(narrow_taps[-1], narrow_taps[-2]), wide_history.max(axis=0)[:, 1:]], axis=-1
    )
    extrema = layers.compute_running_max(
        "extrema", xp.stack([maximum, -level], axis=2), _REFERENCE_FRAMES
    )
    highest_peak = xp.max(extrema[:, :, 0, band_count:], axis=-1, keepdims=True)
    peak = xp.maximum(extrema[:, :, 0], highest_peak - _RANGE_DB)

    def scale_level(level_db: Array, reference_db: Array) -> Array:
        return xp.maximum(level_db - reference_db, -_RANGE_DB) * _LEVEL_SCALE

    floor = scale_level(-extrema[:, :, 1], peak) + 2
    narrow_peak, octave_peak = peak[..., :band_count], peak[..., band_count:]
    min_db = narrow_peak - _RANGE_DB
    taps = [xp.maximum(tap, min_db) for tap in narrow_taps]
    padded = xp.concatenate(
        [narrow_history[..., :1], narrow_history, narrow_history[..., -1:]], axis=-1
    )
    neighbours = [
        xp.maximum(padded[:, tap::2][:, :frame_count, side : side + band_count], min_db) - taps[tap]
        for tap in (_NARROW_TAPS - 3, _NARROW_TAPS - 1)
        for side in (0, 2)
    ]
    narrow = [
        (taps[-1] - narrow_peak) * _LEVEL_SCALE + 1.5,
        *((later - earlier) * _DELTA_SCALE for earlier, later in pairwise(taps)),
        *(difference * _LEVEL_SCALE for difference in neighbours),
        floor[..., :band_count],
        scale_level(narrow_peak, xp.take(octave_peak, NARROWBAND_V1.octave_indices, axis=-1)) + 0.5,
        xp.ones_like(taps[-1]),
    ]
    wide_taps = xp.concatenate([wide_history[:, :, :-1], wide_history[:, :, 1:]])
    wide_taps = xp.maximum(wide_taps, octave_peak - _RANGE_DB)
    width = WIDEBAND.bands_per_octave[0]
    octaves = [
        (wide_taps[-width:] - octave_peak) * _LEVEL_SCALE + 1.5,
        (wide_taps[width:] - wide_taps[:-width]) * _DELTA_SCALE,
        floor[None, ..., band_count:],
        scale_level(octave_peak, highest_peak)[None] + 0.5,
    ]
    return xp.concatenate(narrow), xp.concatenate(octaves).transpose(1, 2, 3, 0)
