"""Initial weights: random ones, and those of a trained detector inside a larger one."""

import numpy as np

from roomest.arrays import Array
from roomest.blind.detector_v1 import DecayDetector
from roomest.blind.model import Detector, Model


def draw_weight(
    name: str, shape: tuple[int, ...], rng: np.random.Generator, *, is_output: bool = False
) -> Array:
    """Return random weights for a layer, or zeros for a bias."""
    # Residual branches that start small let a deep stack train without normalisation.
    is_small = is_output or name.endswith("_out")
    gain = 0.0 if name.endswith("_bias") else 0.03 if is_small else 1.2
    return rng.normal(0, (gain / shape[0]) ** 0.5, shape).astype(np.float32)


def can_grow(small: Detector, large: Detector) -> bool:
    """Return whether `large` only adds channels and final layers to `small`."""
    return (
        isinstance(small, DecayDetector)
        and isinstance(large, DecayDetector)
        and all(
            getattr(large, name)[: len(getattr(small, name))] == getattr(small, name)
            for name in ("narrow_dilations", "fast_dilations", "slow_dilations")
        )
        and small.channels <= large.channels
        and small.mix_channels <= large.mix_channels
        and (small.narrow_channels, small.heads, small.values)
        == (large.narrow_channels, large.heads, large.values)
    )


def grow_weights(model: Model, detector: Detector, seed: int) -> dict[str, Array]:
    """Return weights with which `detector` computes the same features as `model.detector`.

    New channels read their inputs with random weights, and are read with weights of zero.
    """
    assert isinstance(model.detector, DecayDetector)
    assert isinstance(detector, DecayDetector)
    rng = np.random.default_rng(seed)
    old_count, new_count = model.detector.channels, detector.channels

    def get_indices(old_size: int, new_size: int) -> Array:
        """An axis of several taps or octaves has one block of channels for each."""
        indices = np.arange(old_size)
        is_blocked = old_size * new_count == new_size * old_count
        return indices // old_count * new_count + indices % old_count if is_blocked else indices

    weights = {}
    for name, shape in detector.get_shapes().items():
        weight = weights[name] = draw_weight(name, shape, rng)
        if (old := model.weights.get(name)) is not None:
            indices = list(map(get_indices, old.shape, shape, strict=True))
            weight[..., indices[-1]] = 0
            weight[np.ix_(*indices)] = old
        elif name.endswith("_out"):
            weight[:] = 0
    return weights
