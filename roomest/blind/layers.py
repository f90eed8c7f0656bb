"""Causal layers over (clips, frames, ...), whose output does not depend on the block size."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Self

import numpy as np

from roomest.arrays import Array, Namespace

type Weights = Mapping[str, Array]
type Shapes = dict[str, tuple[int, ...]]

_MIN_ATTENTION = 0.01  # pulls the means of a head without evidence to zero


@dataclass
class CausalLayers:
    """The layers of one pass through a recording, with each named layer's most recent input."""

    xp: Namespace = np
    history: dict[str, Array] = field(default_factory=dict)

    def copy(self) -> Self:
        return type(self)(self.xp, dict(self.history))

    def prepend_history(self, name: str, x: Array, frame_count: int) -> Array:
        """Return `x` after the `frame_count` previous frames. The first frame pads the start."""
        previous = self.history.get(name)
        if previous is None:
            previous = self.xp.repeat(x[:, :1], frame_count, axis=1)
        extended = self.xp.concatenate([previous, x], axis=1)
        self.history[name] = extended[:, -frame_count:]
        return extended

    def compute_running_max(self, name: str, x: Array, frame_count: int) -> Array:
        """Return the maximum of the last `frame_count` frames, which is a power of two."""
        x = self.prepend_history(name, x, frame_count - 1)
        for exponent in range(frame_count.bit_length() - 1):
            x = self.xp.maximum(x[:, 2**exponent :], x[:, : -(2**exponent)])
        return x

    def apply_dense(self, x: Array, kernel: Array) -> Array:
        # One 2-D product: NumPy would otherwise make a small one for every frame.
        rows = self.xp.matmul(x.reshape(-1, x.shape[-1]), kernel)
        return rows.reshape(*x.shape[:-1], kernel.shape[1])

    def apply_planar_dense(self, x: Array, kernel: Array) -> Array:
        """`apply_dense` for (channels * clips, frames, bands), which is faster for few channels."""
        planes = self.xp.matmul(kernel.T, x.reshape(kernel.shape[0], -1))
        return planes.reshape(-1, *x.shape[1:])

    def apply_convolution(
        self,
        name: str,
        x: Array,
        kernel: Array,
        dilation: int,
        *,
        tap_count: int = 3,
        is_planar: bool = False,
    ) -> Array:
        """Convolve along time. `kernel` stacks the taps' matrices, the most recent first."""
        frame_count, channel_count = x.shape[1], kernel.shape[0] // tap_count
        multiply = self.apply_planar_dense if is_planar else self.apply_dense
        extended = self.prepend_history(name, x, (tap_count - 1) * dilation)
        output = multiply(x, kernel[:channel_count])
        for tap in range(1, tap_count):
            delayed = extended[:, (tap_count - 1 - tap) * dilation :][:, :frame_count]
            output += multiply(delayed, kernel[tap * channel_count : (tap + 1) * channel_count])
        return output

    def apply_relu(self, x: Array) -> Array:
        return x.clip(0.0, np.inf)  # in NumPy, twice as fast as `maximum` with a scalar

    def apply_residual_block(self, name: str, x: Array, weights: Weights, dilation: int) -> Array:
        """Add a dilated convolution, a ReLU and a projection to (clips, frames, octaves, C)."""
        hidden = self.apply_convolution(name, x, weights[name], dilation)
        hidden += weights[f"{name}_bias"]
        return x + self.apply_dense(self.apply_relu(hidden), weights[f"{name}_out"])

    def mix_octaves(self, name: str, x: Array, weights: Weights) -> Array:
        """Add a two-layer perceptron over all octaves of each frame."""
        hidden = self.apply_dense(x.reshape(*x.shape[:2], -1), weights[name])
        hidden += weights[f"{name}_bias"]
        update = self.apply_dense(self.apply_relu(hidden), weights[f"{name}_out"])
        return x + update.reshape(x.shape)

    def compute_attention_terms(self, x: Array, weights: Weights, value_count: int) -> Array:
        """Return each pooling head's attention and weighted values, as (clips, steps, features)."""
        xp = self.xp
        heads = self.apply_dense(x, weights["heads"]) + weights["heads_bias"]
        heads = xp.asarray(heads, dtype="float32").reshape(*x.shape[:2], -1, value_count + 1)
        attention = xp.logaddexp(heads[..., :1], 0.0)
        terms = xp.concatenate([attention, attention * heads[..., 1:]], axis=-1)
        return terms.reshape(*x.shape[:2], -1)


def normalize_attention_sums(sums: Array, value_count: int, *, xp: Namespace = np) -> Array:
    """Return each head's log total attention and weighted means, from summed attention terms."""
    heads = sums.reshape(len(sums), -1, value_count + 1)
    total = heads[..., :1] + _MIN_ATTENTION
    features = xp.concatenate([0.5 * xp.log(total) - 1, heads[..., 1:] / total], axis=-1)
    return features.reshape(sums.shape)


def get_residual_shapes(name: str, octave_count: int, channel_count: int) -> Shapes:
    """Return the weight shapes of `CausalLayers.apply_residual_block`."""
    return {
        name: (3 * channel_count, channel_count),
        f"{name}_bias": (octave_count, channel_count),
        f"{name}_out": (channel_count, channel_count),
    }


def get_mixing_shapes(name: str, input_size: int, hidden_size: int) -> Shapes:
    """Return the weight shapes of `CausalLayers.mix_octaves`."""
    return {
        name: (input_size, hidden_size),
        f"{name}_bias": (hidden_size,),
        f"{name}_out": (hidden_size, input_size),
    }
