"""From the model's prediction to a result, with a reason in place of every unreliable value."""

import math
from collections.abc import Collection
from dataclasses import replace
from itertools import starmap
from statistics import fmean
from typing import Any

import numpy as np

from roomest.blind.model import Model, Prediction
from roomest.blind.outputs import (
    BAND_PARAMETERS,
    SCALAR_PARAMETERS,
    decode_quantities,
    decode_value,
    encode_value,
    get_parameter,
)
from roomest.parameters import BANDS, MID_OCTAVES, OCTAVES
from roomest.result import Estimate, Result

INAUDIBLE_BAND = "too little sound in this band"
ABSENT_BAND = "the recording does not hold this band"
UNCERTAIN_BAND = "the decay in this band is too unclear"
PROCESSED_BAND = "noise suppression, a gate or compression hides the decay"
NO_MID_BAND = "needs both the 500 Hz and the 1 kHz band"
NOT_IN_MODEL = "this model does not estimate it"
SOURCE_REVERBERATION = "the music may have reverberation of its own, which adds to the room's"
NO_DECAY = (
    "no decay can be heard: the sound is steady, or it is lost in the noise. "
    "Record speech with breaks, louder than the background, or clap."
)
FREE_FIELD = (
    "no room can be heard clearly: the sound may hold single echoes only, as outdoors. "
    "Record inside the room, a few steps from the talker."
)
TOO_BRIEF = "too little sound to hear the room decay. Record at least 10 s of speech, or clap."
TOO_UNCERTAIN = "the decays are too unclear for an estimate. Record speech with breaks, or clap."
TOO_PROCESSED = f"{PROCESSED_BAND}. Switch that processing off, and record again."
SILENT = "the recording is silent. Check the microphone, then record speech with breaks, or clap."
PROCESSED_WARNING = (
    "The sound seems to have passed noise suppression, a gate or heavy compression, which bend "
    "decays, so the intervals are wide. Switch that processing off if you can."
)
SOURCE_REVERBERATION_WARNING = (
    "The music may have been recorded or mixed with reverberation, which cannot be told from "
    "the room's. The room's own reverberation time is at most the value shown."
)

_MAX_HALF_WIDTH = math.log(3.0)  # an RT60 known to no better than a factor of 3 is withheld
_MAX_FREE_FIELD_PROBABILITY = 0.1  # above this, no interval can be right 90% of the time
_OCTAVE_MARGIN = 1.6  # single octaves of a room within the range may lie this far outside it
_NOISY_SNR_DB = 20.0
_MIN_HINT_HALF_WIDTH = math.log(1.2)  # a narrower interval needs no advice
_DECAY_TIMES = ("rt60", "edt", "rt60_broadband")
_CLARITIES = ("c50", "c80", "c50_broadband")

type Estimates = dict[str, Estimate]
"""Estimates by quantity, such as `rt60/500` or `sti`."""


def make_unmeasurable_result(message: str) -> Result:
    """Return a blind result without values. The first sentence of `message` is their reason."""
    fields = _group_by_parameter({}, missing_reason=message.partition(". ")[0])
    return Result(status="unmeasurable", message=message, method="blind", **fields)


def get_audibility(prediction: Prediction) -> float:
    """Return the highest probability, among the octaves, that a decay is audible."""
    return max(prediction.probability[f"audible/{octave}"] for octave in OCTAVES)


def decode_prediction(
    prediction: Prediction,
    model: Model,
    *,
    absent_octaves: Collection[str] = (),
    stationary_octaves: Collection[str] = (),
    best_estimate: bool = False,
) -> Result:
    """Return one room's result.

    Args:
        prediction: The output of `model.predict`.
        model: The model, for its range.
        absent_octaves: Octaves above the recording's bandwidth, which are withheld.
        stationary_octaves: Octaves that hold only stationary noise, which are withheld.
        best_estimate: Give every audible band a value, never a bound, however wide its interval.
    """
    estimates = _decode_estimates(prediction, model.quantities)
    range_bound = _apply_range(estimates["rt60/mid"], model.range_s)
    is_bounded = not best_estimate and (
        range_bound.value is None or _may_have_source_reverberation(prediction)
    )
    reasons = {
        octave: _find_inaudibility(prediction, octave, absent_octaves, stationary_octaves)
        or (None if best_estimate or is_bounded else _find_uncertainty(prediction, octave))
        for octave in OCTAVES
    }
    if all(reasons.values()):
        if prediction.has_flag("brief"):
            return make_unmeasurable_result(TOO_BRIEF)
        if PROCESSED_BAND in reasons.values():
            return make_unmeasurable_result(TOO_PROCESSED)
        is_uncertain = UNCERTAIN_BAND in reasons.values()
        return make_unmeasurable_result(TOO_UNCERTAIN if is_uncertain else NO_DECAY)
    if (
        prediction.probability.get("free_field", 0) > _MAX_FREE_FIELD_PROBABILITY
        and not best_estimate
    ):
        return make_unmeasurable_result(FREE_FIELD)
    lacks_mid = not best_estimate and any(reasons[octave] for octave in MID_OCTAVES)
    reasons["mid"] = reasons[""] = NO_MID_BAND if lacks_mid else None

    warnings = [PROCESSED_WARNING] if prediction.has_flag("processed") else []
    if is_bounded and range_bound.value is None:
        estimates = _convert_to_bounds(estimates, range_bound, model.range_s)
        warnings.append(f"The reverberation time is {range_bound.reason}.")
    elif is_bounded:
        bound = Estimate(high=range_bound.high, reason=SOURCE_REVERBERATION)
        estimates = _convert_to_bounds(estimates, bound, model.range_s)
        warnings.append(SOURCE_REVERBERATION_WARNING)
    elif not best_estimate:
        range_s = model.range_s[0] / _OCTAVE_MARGIN, model.range_s[1] * _OCTAVE_MARGIN
        estimates |= {f"rt60/{o}": _apply_range(estimates[f"rt60/{o}"], range_s) for o in OCTAVES}
    for quantity in estimates.keys() - {"snr_db"}:
        if reason := reasons[quantity.partition("/")[2]]:
            estimates[quantity] = Estimate(reason=reason)
    return Result(
        status="ok",
        method="blind",
        content="music" if prediction.has_flag("music") else "speech",
        warnings=tuple(warnings),
        hint=_select_hint(prediction),
        **_group_by_parameter(estimates, missing_reason=NOT_IN_MODEL),
    )


def _group_by_parameter(estimates: Estimates, *, missing_reason: str) -> dict[str, Any]:
    """Return the fields of a `Result`."""
    missing = Estimate(reason=missing_reason)
    return {name: estimates.get(name, missing) for name in SCALAR_PARAMETERS} | {
        name: {band: estimates.get(f"{name}/{band}", missing) for band in BANDS}
        for name in BAND_PARAMETERS
    }


def _may_have_source_reverberation(prediction: Prediction) -> bool:
    """Return whether it is likely, or the interval of music is too wide on its lower side only."""
    return prediction.has_flag("source_reverberation") or (
        prediction.has_flag("music")
        and "source_reverberation" in prediction.probability
        and prediction.upper["rt60/mid"] < _MAX_HALF_WIDTH < prediction.get_half_width("rt60/mid")
    )


def _find_inaudibility(
    prediction: Prediction, octave: str, absent: Collection[str], stationary: Collection[str]
) -> str | None:
    if octave in absent:
        return ABSENT_BAND
    is_audible = prediction.has_flag(f"audible/{octave}") and octave not in stationary
    return None if is_audible else INAUDIBLE_BAND


def _find_uncertainty(prediction: Prediction, octave: str) -> str | None:
    band = "mid" if octave in MID_OCTAVES else octave
    if prediction.get_half_width(f"rt60/{band}") <= _MAX_HALF_WIDTH:
        return None
    return PROCESSED_BAND if prediction.has_flag("processed") else UNCERTAIN_BAND


def _decode_estimates(prediction: Prediction, quantities: tuple[str, ...]) -> Estimates:
    medians = dict(prediction.median)
    for name in BAND_PARAMETERS:  # the mid band is by definition the mean of its two octaves
        mid = fmean([decode_value(name, medians[f"{name}/{octave}"]) for octave in MID_OCTAVES])
        medians[f"{name}/mid"] = encode_value(name, mid)
    tables = medians, prediction.lower, prediction.upper
    median, lower, upper = np.array([[table[name] for name in quantities] for table in tables])
    columns = decode_quantities(quantities, np.array([median, median - lower, median + upper]))
    sti = columns[:, quantities.index("sti")]
    sti.clip(0, 1, out=sti)
    return dict(zip(quantities, starmap(Estimate, columns.T.tolist()), strict=True))


def _apply_range(estimate: Estimate, range_s: tuple[float, float]) -> Estimate:
    """Return `estimate`, or the limit of `range_s` that its value exceeds, as a bound."""
    min_s, max_s = range_s
    if estimate.value is not None and estimate.value < min_s:
        return Estimate(high=min_s, reason=f"below the model's range ({min_s:.2g} s)")
    if estimate.value is not None and estimate.value > max_s:
        return Estimate(low=max_s, reason=f"above the model's range ({max_s:.2g} s)")
    return estimate


def _convert_to_bounds(
    estimates: Estimates, mid_bound: Estimate, range_s: tuple[float, float]
) -> Estimates:
    """Keep one end of each interval, given the one-sided `mid_bound` of the mid-band RT60.

    Clarity falls as the decay time rises, so it keeps the opposite end.
    """

    def convert(parameter: str, estimate: Estimate) -> Estimate:
        if parameter == "snr_db":
            return estimate
        if parameter not in (*_DECAY_TIMES, *_CLARITIES):
            return Estimate(reason=mid_bound.reason)
        if parameter in _DECAY_TIMES and _apply_range(estimate, range_s) == mid_bound:
            return mid_bound
        is_upper_bound = (mid_bound.high is not None) == (parameter in _DECAY_TIMES)
        bound = replace(estimate, value=None, reason=mid_bound.reason)
        return replace(bound, low=None) if is_upper_bound else replace(bound, high=None)

    return {name: convert(get_parameter(name), estimate) for name, estimate in estimates.items()}


def _select_hint(prediction: Prediction) -> str | None:
    if _may_have_source_reverberation(prediction):
        return "Talk or clap in the room instead."
    if prediction.get_half_width("rt60/mid") < _MIN_HINT_HALF_WIDTH:
        return None
    if prediction.has_flag("processed"):
        return None  # the warning says what to do
    if decode_value("snr_db", prediction.median["snr_db"]) < _NOISY_SNR_DB:
        return "Too noisy for a close estimate: speak up, or switch off fans and other noise."
    if prediction.has_flag("music"):
        return "Speech, or music with rests, gives a closer estimate."
    return "Leave short pauses between phrases, and stand a few steps from the microphone."
