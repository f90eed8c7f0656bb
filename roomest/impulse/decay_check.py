"""The decay check: how far a room's RT60 can lie from the measured one, and why.

Gain control, noise suppression, fades, clipping and a close source all give a decay that can be
measured, but is not the room's. Small networks read the shape of the decay in each octave, and
return quantiles of the true RT60 and the probability of each distortion. The octaves share one
encoder and see each other through the mean of their embeddings, because a processor acts on all
of them. `roomest.training.decay_check` trains and calibrates it on simulation.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from roomest import data
from roomest.arrays import Array, Namespace
from roomest.impulse.band_analysis import BandAnalysis
from roomest.impulse.decay_features import (
    FEATURE_COUNT,
    DecayContext,
    compute_decay_features,
    get_reference_time,
)
from roomest.impulse.filters import OCTAVE_BANDS, UNFILTERED, Band
from roomest.impulse.level_dependence import compute_bin_levels, compute_likelihood_ratio
from roomest.impulse.messages import DISTORTIONS, Distortion
from roomest.parameters import MID_OCTAVES, OCTAVES

WEIGHTS_PATH = data.DIRECTORY / "decay_check.npz"
CHECKED_BANDS = (*(OCTAVE_BANDS[name] for name in OCTAVES), UNFILTERED)
MID_BANDS = tuple(OCTAVE_BANDS[name] for name in MID_OCTAVES)
QUANTILES = (0.05, 0.5, 0.95)
DISTORTED_QUANTILES = (0.02, 0.5, 0.98)
OUTPUT_COUNT = 3 * len(QUANTILES) + 1 + len(DISTORTIONS)

_COMPARED_BANDS = CHECKED_BANDS[1:-1]  # the decay at 125 Hz fluctuates too much
_MIN_RANGE_DB = 15.0  # a band with less dynamic range is left out of the input
# Of an undistorted decay's errors in simulation, between octaves and between repeated claps.
_ERROR_CORRELATION = 0.3


@dataclass(frozen=True)
class DecayCheckCalibration:
    """The thresholds and interval scales that training derives from held-out simulation.

    A distortion is suspected above `suspicion_probability`, and confirmed above
    `confirmation_probability`. Each scale multiplies the distances from a median to its limits:
    `t20_scale` and `t30_scale` for an undistorted mid-band RT60, the others for distorted bands.
    """

    suspicion_probability: float
    confirmation_probability: float
    t20_scale: float
    t30_scale: float
    suspected_scale: float
    confirmed_scale: float


class DecayCheckModel(NamedTuple):
    """The weights of the networks, stacked along a first axis, and their calibration."""

    weights: Mapping[str, Array]
    calibration: DecayCheckCalibration


@dataclass(frozen=True)
class DecayCheckInput:
    """One decay, with a row for each of `CHECKED_BANDS`.

    `rt60_s` is NaN where no T30 or T20 was measured, and `features` is 0 where not `is_valid`.
    `levels_db` has the octaves' `compute_bin_levels`, to compare repeated impulses.
    """

    features: NDArray[np.float32]
    is_valid: NDArray[np.bool]
    rt60_s: NDArray[np.float64]
    levels_db: NDArray[np.float64] | None = None


@dataclass(frozen=True)
class DecayCheck:
    """The check of a recording's decays.

    `distortion` is the most probable one, if any is suspected. Unless it `is_confirmed`, the
    measured values stand, with intervals that allow for it. `rt60_quantiles_s` holds the lower
    limit, the median and the upper limit of the room's RT60 for each checked band that was
    measured, and `rt60_ratios` the same relative to the measured value. `drr_error_quantiles_db`
    holds those of the true minus the measured DRR. `probability` is that of any distortion.
    """

    distortion: Distortion | None
    is_confirmed: bool
    probability: float
    calibration: DecayCheckCalibration
    decay_count: int
    rt60_quantiles_s: Mapping[Band, NDArray[np.float64]]
    rt60_ratios: Mapping[Band, NDArray[np.float64]]
    drr_error_quantiles_db: NDArray[np.float64]

    @property
    def confirmed_distortion(self) -> Distortion | None:
        return self.distortion if self.is_confirmed else None

    @property
    def distortion_reason(self) -> str:
        prefix = "" if self.is_confirmed else "it is possible that "
        return prefix + self.distortion.reason if self.distortion else ""

    def get_nearest_ratios(self, band: Band) -> list[float]:
        """Return the quantiles of true / measured RT60 in the checked octave nearest to `band`."""
        octaves = [octave for octave in self.rt60_ratios if octave.is_filtered]
        if not octaves:
            return []
        nearest = min(octaves, key=lambda octave: abs(math.log(octave.centre_hz / band.centre_hz)))
        return self.rt60_ratios[nearest].tolist()

    def average_rt60_quantiles(self, bands: Sequence[Band], *, is_t30: bool) -> list[float]:
        """Return the lower limit, median and upper limit of the mean RT60 of `bands`, in seconds.

        Without a distortion, errors partly average out over the bands, and those of T30 over the
        decays too. The error of T20 is mostly the room's curvature, which every decay shares.
        """
        quantiles_s = np.mean([self.rt60_quantiles_s[band] for band in bands], axis=0)
        if self.distortion:
            return quantiles_s.tolist()
        counts = np.array([len(bands), self.decay_count if is_t30 else 1])
        scale = np.sqrt(_ERROR_CORRELATION + (1 - _ERROR_CORRELATION) / counts).prod()
        if len(bands) > 1:
            scale *= self.calibration.t30_scale if is_t30 else self.calibration.t20_scale
        return (quantiles_s[1] + scale * (quantiles_s - quantiles_s[1])).tolist()


class NetworkOutput(NamedTuple):
    """The network's outputs, with the decays along the first axis and quantiles along the last.

    The errors are ln(true RT60 / measured RT60) in each band: `QUANTILES` of them if the decay is
    undistorted, and `DISTORTED_QUANTILES` if it is distorted. Class 0 of `logits` is undistorted.
    """

    undistorted_errors: Array
    distorted_errors: Array
    drr_errors_db: Array
    logits: Array


def make_check_input(
    analyses: Mapping[Band, BandAnalysis],
    backgrounds: Mapping[Band, NDArray[np.float64]],
    context: DecayContext,
    *,
    gain: float | None = None,
) -> DecayCheckInput:
    """Return the check's input. `backgrounds` holds each band's envelope before time zero.

    `gain` restores the amplitude that an impulse had in the recording.
    """
    features = np.zeros((len(CHECKED_BANDS), FEATURE_COUNT), np.float32)
    rt60_s = np.full(len(CHECKED_BANDS), np.nan)
    for index, band in enumerate(CHECKED_BANDS):
        envelope, decay = analyses[band].envelope, analyses[band].compensated
        if envelope is None or decay is None or decay.range_db < _MIN_RANGE_DB:
            continue
        values = analyses[band].reading.values
        rt60_s[index] = get_reference_time(values) or np.nan
        features[index] = compute_decay_features(
            envelope, decay, values, background=backgrounds[band], band=band, context=context
        )
    levels_db = None
    if gain:
        decays = (analyses[band].compensated for band in _COMPARED_BANDS)
        levels_db = np.stack([compute_bin_levels(decay, gain) for decay in decays])
    return DecayCheckInput(features, features.any(axis=1), rt60_s, levels_db)


def apply_network(
    weights: Mapping[str, Array], features: Array, is_valid: Array, *, xp: Namespace = np
) -> NetworkOutput:
    """Run the network on `features`, of shape (decay, band, feature)."""

    def apply_layer(name: str, inputs: Array) -> Array:
        return inputs @ weights[f"{name}_kernel"] + weights[f"{name}_bias"]

    # The unfiltered band depends on the sample rate, so the octaves must not depend on it.
    is_pooled = is_valid & np.array([band.is_filtered for band in CHECKED_BANDS])
    pooling = (is_pooled / xp.maximum(is_pooled.sum(axis=1, keepdims=True), 1))[..., None]
    pooling = pooling.astype(features.dtype)

    def pool_octaves(inputs: Array) -> Array:
        return xp.sum(pooling * inputs, axis=1, keepdims=True)

    hidden = apply_layer("input", features) + apply_layer("input_pooled", pool_octaves(features))
    hidden = xp.maximum(hidden, 0)
    for name in ("first", "second"):
        update = apply_layer(name, hidden) + apply_layer(f"{name}_pooled", pool_octaves(hidden))
        hidden = hidden + xp.maximum(update, 0)
    outputs = apply_layer("output", hidden)
    undistorted, distorted, drr, logits = xp.split(outputs, [3, 6, 9], axis=-1)
    return NetworkOutput(
        0.03 * _order_quantiles(undistorted, xp),
        0.15 * _order_quantiles(distorted, xp),
        _order_quantiles(drr[:, -1], xp),
        pool_octaves(logits)[:, 0],
    )


def apply_ensemble(weights: Mapping[str, Array], features: Array, is_valid: Array) -> NetworkOutput:
    """Return the mean output of the networks whose `weights` are stacked along a first axis."""
    outputs = [
        apply_network(dict(zip(weights, member, strict=True)), features, is_valid)
        for member in zip(*weights.values(), strict=True)
    ]
    return NetworkOutput(*(np.mean(field, axis=0) for field in zip(*outputs, strict=True)))


def check_decays(
    inputs: Sequence[DecayCheckInput],
    *,
    is_deconvolved: bool = False,
    model: DecayCheckModel | None = None,
) -> DecayCheck:
    """Check the decays of one recording, which share a room and any processing.

    If `is_deconvolved`, no processor can have acted on the decay, and the direct sound is too
    short to bias it much. A close source is then the only distortion, and is never confirmed.
    `model` defaults to the one in `WEIGHTS_PATH`.
    """
    weights, calibration = model or load_check_model()
    is_valid = np.stack([decay.is_valid for decay in inputs])
    measured_s = np.stack([decay.rt60_s for decay in inputs])
    output = apply_ensemble(weights, np.stack([decay.features for decay in inputs]), is_valid)
    # A decay counts by its measured octaves: one that the next clap cuts short says little.
    decay_weights = np.isfinite(measured_s[:, :-1]).sum(axis=1) + 0.1 * is_valid[:, :-1].sum(axis=1)
    probabilities = np.exp(
        output.logits - np.logaddexp.reduce(output.logits, axis=1, keepdims=True)
    )
    distortion_probabilities = decay_weights @ probabilities[:, 1:] / max(decay_weights.sum(), 0.1)
    if is_deconvolved:
        distortion_probabilities *= [not d.alters_response for d in DISTORTIONS.values()]
    elif levels_db := [decay.levels_db for decay in inputs if decay.levels_db is not None]:
        is_level_dependent = [d.is_level_dependent for d in DISTORTIONS.values()]
        factors = np.where(is_level_dependent, compute_likelihood_ratio(levels_db), 1)
        evidence = 1 + distortion_probabilities @ (factors - 1)
        distortion_probabilities = distortion_probabilities * factors / evidence
    probability = float(distortion_probabilities.sum())
    distortion, errors = None, output.undistorted_errors
    is_confirmed = probability > calibration.confirmation_probability and not is_deconvolved
    if probability > calibration.suspicion_probability:
        distortion = list(DISTORTIONS.values())[distortion_probabilities.argmax()]
        scale = calibration.confirmed_scale if is_confirmed else calibration.suspected_scale
        median = output.distorted_errors[..., 1:2]
        errors = median + scale * (output.distorted_errors - median)
    ratios, is_measured = np.exp(errors), np.isfinite(measured_s)

    def compute_medians(values: NDArray[np.float64]) -> dict[Band, NDArray[np.float64]]:
        return {
            band: np.median(values[is_measured[:, index], index], axis=0)
            for index, band in enumerate(CHECKED_BANDS)
            if is_measured[:, index].any()
        }

    return DecayCheck(
        distortion=distortion,
        is_confirmed=is_confirmed,
        probability=probability,
        calibration=calibration,
        decay_count=int(is_measured.sum(axis=0).max()),
        rt60_quantiles_s=compute_medians(measured_s[..., None] * ratios),
        rt60_ratios=compute_medians(ratios),
        drr_error_quantiles_db=np.median(output.drr_errors_db, axis=0).astype(float),
    )


def _order_quantiles(outputs: Array, xp: Namespace) -> Array:
    """Return three outputs as a lower limit, a median and an upper limit, in rising order."""
    median, gaps = outputs[..., 1], xp.logaddexp(outputs, 0)
    return xp.stack([median - gaps[..., 0], median, median + gaps[..., 2]], axis=-1)


@cache
def load_check_model(path: Path = WEIGHTS_PATH) -> DecayCheckModel:
    """Read an archive of the weights and one scalar for each field of the calibration."""
    with np.load(path) as archive:
        arrays = {name: archive[name].astype(np.float32) for name in archive}
    scalars = {field.name: float(arrays.pop(field.name)) for field in fields(DecayCheckCalibration)}
    return DecayCheckModel(arrays, DecayCheckCalibration(**scalars))
