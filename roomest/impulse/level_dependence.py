"""A test of linearity across repeated impulses, which needs no assumption about the room.

Through a linear recorder, a clap that is 3 dB louder is so along its whole decay. Gain control
shrinks the differences between claps early in the decay, and a gate or a noise suppressor enlarges
them late. Either way, the late level minus the early one rises with the clap's level.
"""

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from roomest.impulse.noise_floor import CompensatedDecay

_BIN_EDGES = np.round(15 * 1.25 ** np.arange(32)).astype(int)  # steps; excludes the direct sound
_MIN_SNR = 10.0  # as a ratio of energies
_WINDOW_FRACTION = 0.2  # of the range in dB, at its top and at its bottom
_MIN_RANGE_DB = 12.0
_MIN_IMPULSE_COUNT = 3
_MIN_BAND_COUNT = 2
_MIN_LENGTH_RATIO = 0.8  # a decay with fewer valid bins than this fraction of the median is skipped
# The distribution of the slope in simulation, as Student's t. Some processors leave it at 0.
_DEGREES_OF_FREEDOM = 5
_LINEAR_SCALE = 0.03
_PROCESSED_MEAN, _PROCESSED_SCALE = 0.5, 0.3
_UNAFFECTED_FRACTION = 0.4

type Levels = NDArray[np.float64]


def compute_bin_levels(decay: CompensatedDecay | None, gain: float) -> Levels:
    """Return the level in dB in bins of logarithmic time, or NaN from where it nears the noise.

    `gain` restores the amplitude that the decay had in the recording.
    """
    levels_db = np.full(len(_BIN_EDGES) - 1, np.nan)
    if decay is not None:
        edges = _BIN_EDGES[: np.searchsorted(_BIN_EDGES, len(decay.energy))]
        means = np.add.reduceat(decay.energy, edges)[:-1] / np.diff(edges)
        count = np.logical_and.accumulate(means > _MIN_SNR * decay.noise).sum()
        levels_db[:count] = 10 * np.log10(means[:count] * gain**2)
    return levels_db


def estimate_level_slope(levels_db: Sequence[Levels]) -> tuple[float, float] | None:
    """Return the slope of late minus early level against level, and its standard error.

    `levels_db` has the (bands, bins) of each impulse. Returns None if they are too few or short.
    """
    stacked_db = np.array(levels_db)
    lengths = np.isfinite(stacked_db).sum(axis=(1, 2))
    is_long = lengths >= _MIN_LENGTH_RATIO * np.sort(lengths)[len(lengths) // 2]
    if is_long.sum() < _MIN_IMPULSE_COUNT:
        return None
    bands = stacked_db[is_long].swapaxes(0, 1)
    windows = [window for band in bands if (window := _average_windows(band)) is not None]
    if len(windows) < _MIN_BAND_COUNT:
        return None
    early, late = np.stack(windows, axis=1)  # each (bands, impulses), with a zero mean in each band
    differences, level = late - early, (early + late).mean(axis=0) / 2
    spread = len(windows) * (level @ level) + 1e-9
    slope = (differences @ level).sum() / spread
    degrees_of_freedom = differences.size - len(windows) - 1
    variance = np.square(differences - slope * level).sum() / degrees_of_freedom
    return float(slope), math.sqrt(variance / spread)


def compute_likelihood_ratio(levels_db: Sequence[Levels]) -> float:
    """Return the factor by which the levels change the odds that a processor acted on them."""
    if (estimate := estimate_level_slope(levels_db)) is None:
        return 1.0
    slope, standard_error = estimate

    def compute_density(mean: float, scale: float) -> float:
        scale = math.hypot(scale, standard_error)
        squared_score = ((slope - mean) / scale) ** 2
        return (1 + squared_score / _DEGREES_OF_FREEDOM) ** (-(_DEGREES_OF_FREEDOM + 1) / 2) / scale

    ratio = compute_density(_PROCESSED_MEAN, _PROCESSED_SCALE) / compute_density(0, _LINEAR_SCALE)
    if slope < 0:  # louder claps that are also closer give this without any processor
        ratio = min(ratio, 1)
    return _UNAFFECTED_FRACTION + (1 - _UNAFFECTED_FRACTION) * ratio


def _average_windows(levels_db: Levels) -> Levels | None:
    """Return each impulse's early and late deviation from the mean decay in one band."""
    levels_db = levels_db[:, np.isfinite(levels_db).all(axis=0)]
    if not levels_db.size or np.ptp(mean_db := levels_db.mean(axis=0)) < _MIN_RANGE_DB:
        return None
    height = (mean_db - mean_db.min()) / np.ptp(mean_db)
    masks = np.array([height > 1 - _WINDOW_FRACTION, height < _WINDOW_FRACTION])
    weights = masks * np.diff(_BIN_EDGES)[: len(mean_db)]
    return weights @ (levels_db - mean_db).T / weights.sum(axis=1, keepdims=True)
