"""From the readings of a recording's decays to its result: averages, intervals and warnings."""

import math
import statistics
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace

from roomest.impulse import messages, uncertainty
from roomest.impulse.band_analysis import (
    EARLY_PARAMETERS,
    FIT_RANGES_DB,
    READING_PARAMETERS,
    BandReading,
)
from roomest.impulse.decay_check import MID_BANDS, DecayCheck, DecayCheckInput, check_decays
from roomest.impulse.decay_features import DecayContext
from roomest.impulse.filters import OCTAVE_BANDS, THIRD_BANDS, UNFILTERED, Band
from roomest.parameters import MID_OCTAVES
from roomest.result import Bands, Content, Decay, Estimate, Result, withhold_bands

CORRECTED_RANGE = "corrected"
"""The `rt60_range` of a band whose RT60 comes from the decay check instead of a line fit."""

_MAX_CURVATURE = 0.1  # T30 / T20 - 1 above which a decay counts as bent (ISO 3382-2)
_MIN_HARMFUL_CLIPPING_S = 0.0005  # shorter clipping changes clarity by about 1 dB at most
_MAX_CORRECTED_INTERVAL_RATIO = 3.0  # high / low; a wider interval is withheld
# For bands without a check: T30 / T20 is within this factor in 90% of the simulated rooms' bands.
_T20_FALLBACK_FACTOR = 1.19

type _BandEstimates = dict[str, Estimate]


@dataclass(frozen=True)
class DecayReading:
    """The evaluation of one impulse, or of one average of noise decays, in every band."""

    bands: Mapping[Band, BandReading]
    context: DecayContext
    check_input: DecayCheckInput
    sti: float | None = None
    sti_substituted_octaves: tuple[str, ...] = ()


def make_unmeasurable_result(message: str) -> Result:
    """Return the impulse method's result for a recording without values."""
    bands = withhold_bands("no measurable decay")
    return Result(
        status="unmeasurable",
        message=message,
        method="impulse",
        rt60=bands,
        edt=bands,
        c50=bands,
        c80=bands,
    )


def summarize_decays(
    readings: Sequence[DecayReading], *, content: Content, decay_count: int
) -> Result:
    """Average `readings` from one position, which rest on `decay_count` decays, and check them."""
    thirds = THIRD_BANDS["1000"] in readings[0].bands
    named_bands = THIRD_BANDS if thirds else OCTAVE_BANDS
    check = check_decays(
        [reading.check_input for reading in readings],
        is_deconvolved=readings[0].context.is_deconvolved,
    )
    averages = {
        name: _average_band(readings, band, decay_count) for name, band in named_bands.items()
    }
    mid = average_mid_band(readings, decay_count=decay_count)
    rows = {name: _apply_check(averages[name], check, [band]) for name, band in named_bands.items()}
    rows["mid"] = _apply_check(mid, check, MID_BANDS)
    broadband = _apply_check(_average_band(readings, UNFILTERED, decay_count), check, [UNFILTERED])

    distortion = check.confirmed_distortion
    if rows["mid"]["rt60"].value is None and (
        message := _explain_failure(averages.values(), mid["rt60"], readings, check.distortion)
    ):
        failure = make_unmeasurable_result(message)
        return replace(failure, content=content, impulses=decay_count, drr_db=broadband["drr"])

    def get_column(parameter: str) -> Bands:
        return {name: row[parameter] for name, row in rows.items()}

    range_names = {name: _select_range(readings, band) for name, band in named_bands.items()}
    range_names["mid"] = "/".join(sorted({_select_range(readings, band) for band in MID_BANDS}))
    result = Result(
        status="ok",
        method="impulse",
        content=content,
        impulses=decay_count,
        thirds=thirds,
        rt60=get_column("rt60"),
        rt60_range={
            name: CORRECTED_RANGE if distortion else range_name
            for name, range_name in range_names.items()
            if rows[name]["rt60"].value is not None
        },
        t20=get_column("t20"),
        t30=get_column("t30"),
        edt=get_column("edt"),
        c50=get_column("c50"),
        c80=get_column("c80"),
        d50=get_column("d50"),
        ts=get_column("ts"),
        sti=_average_sti(readings, check),
        drr_db=broadband["drr"],
        rt60_broadband=broadband["rt60"],
        c50_broadband=broadband["c50"],
        decays=_select_decay_plots(readings, named_bands),
        hint=_make_hint(rows["mid"]["rt60"], check),
    )
    return replace(result, warnings=tuple(_make_warnings(result, readings, check)))


def _select_unclipped(readings: Sequence[DecayReading]) -> list[DecayReading]:
    return [reading for reading in readings if reading.context.clipped_s < _MIN_HARMFUL_CLIPPING_S]


def _average_band(readings: Sequence[DecayReading], band: Band, decay_count: int) -> _BandEstimates:
    """Return each parameter's mean and statistical interval, or the commonest reason for none."""
    estimates = {}
    for name in READING_PARAMETERS:
        usable = _select_unclipped(readings) if name in EARLY_PARAMETERS else readings
        band_readings = [reading.bands[band] for reading in usable]
        if measured := [reading.values for reading in band_readings if name in reading.values]:
            std = uncertainty.estimate_spatial_std(name, measured[0], width_hz=band.width_hz)
            if readings[0].context.is_interrupted_noise:
                std *= uncertainty.compute_noise_decay_factor(name, decay_count)
            values = [reading[name] for reading in measured]
            estimates[name] = uncertainty.average_values(name, values, spatial_std=std)
        else:
            reasons = Counter(reading.reasons[name] for reading in band_readings)
            reason = max(reasons, key=reasons.__getitem__, default=messages.CLIPPED_REASON)
            estimates[name] = Estimate(reason=reason)
    return estimates | {"rt60": estimates[_select_range(readings, band).lower()]}


def _select_range(readings: Sequence[DecayReading], band: Band) -> str:
    """Return "T30" if at least half of the readings with a T20 have one, else "T20"."""
    t20_count, t30_count = (
        sum(name in reading.bands[band].values for reading in readings) for name in ("t20", "t30")
    )
    return "T30" if t30_count and 2 * t30_count >= t20_count else "T20"


def _apply_check(
    estimates: _BandEstimates, check: DecayCheck, bands: Sequence[Band]
) -> _BandEstimates:
    """Return the estimates of the mean of `bands`, corrected, widened or withheld by `check`."""
    checked = dict(estimates)
    if (drr_db := estimates["drr"].value) is not None:
        low, _, high = drr_db + check.drr_error_quantiles_db
        checked["drr"] = _extend_interval(estimates["drr"], low, high)
    checked["rt60"] = rt60 = _check_rt60(estimates, check, bands)
    if not check.distortion or not check.distortion.alters_response:
        return checked
    for name in READING_PARAMETERS:
        if (value := estimates[name].value) is None:
            continue
        if not check.is_confirmed and name not in FIT_RANGES_DB:
            continue  # the energy ratios are the least affected
        if not check.is_confirmed and rt60.value and rt60.low and rt60.high:
            low, high = value * rt60.low / rt60.value, value * rt60.high / rt60.value
            checked[name] = _extend_interval(estimates[name], low, high)
        else:
            checked[name] = Estimate(reason=check.distortion_reason)
    return checked


def _check_rt60(estimates: _BandEstimates, check: DecayCheck, bands: Sequence[Band]) -> Estimate:
    rt60 = estimates["rt60"]
    if rt60.value is None:
        return rt60
    is_t30 = rt60 == estimates["t30"]
    if check.rt60_quantiles_s.keys() >= set(bands):
        low, median, high = check.average_rt60_quantiles(bands, is_t30=is_t30)
    elif check.distortion:  # the outer octaves and third-octaves have no quantiles of their own
        if check.is_confirmed or not (ratios := check.get_nearest_ratios(bands[0])):
            return Estimate(reason=check.distortion_reason)
        low, median, high = (rt60.value * ratio for ratio in ratios)
    else:
        factor = 1 if is_t30 else _T20_FALLBACK_FACTOR
        low, median, high = rt60.value / factor, rt60.value, rt60.value * factor
    if not (distortion := check.confirmed_distortion):
        return _extend_interval(rt60, low, high)
    if not distortion.is_correctable or high / low > _MAX_CORRECTED_INTERVAL_RATIO:
        return Estimate(reason=distortion.reason)
    return Estimate(median, low, high)


def _extend_interval(estimate: Estimate, low: float, high: float) -> Estimate:
    assert estimate.low is not None and estimate.high is not None
    return replace(
        estimate, low=min(estimate.low, float(low)), high=max(estimate.high, float(high))
    )


def average_mid_band(readings: Sequence[DecayReading], *, decay_count: int) -> _BandEstimates:
    """Return the unchecked mean of the mid octaves, whose statistical errors are independent."""
    octaves = [_average_band(readings, band, decay_count) for band in MID_BANDS]
    mid = {}
    for name in octaves[0]:
        values, low_margins, high_margins = [], [], []
        for octave_name, octave in zip(MID_OCTAVES, octaves, strict=True):
            estimate = octave[name]
            if estimate.value is None or estimate.low is None or estimate.high is None:
                mid[name] = Estimate(reason=f"at {octave_name} Hz, {estimate.reason}")
                break
            values.append(estimate.value)
            low_margins.append(estimate.value - estimate.low)
            high_margins.append(estimate.high - estimate.value)
        else:
            mean = statistics.fmean(values)
            low_margin, high_margin = math.hypot(*low_margins) / 2, math.hypot(*high_margins) / 2
            mid[name] = Estimate(mean, mean - low_margin, mean + high_margin)
    return mid


def _average_sti(readings: Sequence[DecayReading], check: DecayCheck) -> Estimate:
    unclipped = _select_unclipped(readings)
    if readings[0].context.is_interrupted_noise:
        return Estimate(reason=messages.INTERRUPTED_NOISE_REASON)
    if (distortion := check.confirmed_distortion) and distortion.alters_response:
        return Estimate(reason=distortion.reason)
    if values := [reading.sti for reading in unclipped if reading.sti is not None]:
        return uncertainty.average_values("sti", values, spatial_std=uncertainty.STI_STD)
    return Estimate(reason=messages.STI_RANGE_REASON if unclipped else messages.CLIPPED_REASON)


def _select_decay_plots(
    readings: Sequence[DecayReading], named_bands: Mapping[str, Band]
) -> dict[str, Decay]:
    """Return the curve with the largest dynamic range in each band."""
    return {
        name: max(decays, key=lambda decay: decay.range_db)
        for name, band in named_bands.items()
        if (decays := [decay for reading in readings if (decay := reading.bands[band].decay)])
    }


def _explain_failure(
    bands: Collection[_BandEstimates],
    mid_rt60: Estimate,
    readings: Sequence[DecayReading],
    distortion: messages.Distortion | None,
) -> str | None:
    """Return why there is no result, from the unchecked averages. None if some values stand."""
    measured_count = sum(band["t20"].value is not None for band in bands)
    if sum(band["t20"].reason == messages.TOO_SHORT_REASON for band in bands) > measured_count:
        return messages.NO_ROOM_MESSAGE
    has_values = measured_count or any(band["edt"].value is not None for band in bands)
    if has_values and not distortion:
        return None
    if not has_values and all(reading.context.is_gated for reading in readings):
        return messages.NO_ROOM_MESSAGE
    if messages.is_truncation_reason(mid_rt60.reason):
        return messages.TRUNCATED_MESSAGE
    if has_values and distortion:
        return f"{distortion.reason}. {distortion.advice}"
    return messages.TOO_NOISY_MESSAGE


def _make_hint(mid_rt60: Estimate, check: DecayCheck) -> str | None:
    if check.distortion:
        return check.distortion.advice
    if mid_rt60.value is not None:
        return None
    is_truncated = messages.is_truncation_reason(mid_rt60.reason)
    message = messages.TRUNCATED_MESSAGE if is_truncated else messages.TOO_NOISY_MESSAGE
    return messages.capitalize_sentence(message)


def _make_warnings(
    result: Result, readings: Sequence[DecayReading], check: DecayCheck
) -> list[str]:
    warnings = []
    if clipped_count := sum(reading.context.clipped_s > 0 for reading in readings):
        subject = f"{clipped_count} of {len(readings)} impulses"
        warnings.append(
            f"{subject if len(readings) > 1 else 'The recording'} clipped, which lowers clarity "
            "and lengthens EDT. Turn the input down."
        )
    if distortion := check.confirmed_distortion:
        cause = messages.capitalize_sentence(distortion.reason)
        warnings.append(f"{cause}. RT60 is corrected for that, and has a wider interval.")
    elif check.distortion:
        cause = messages.capitalize_sentence(check.distortion_reason)
        warnings.append(f"{cause}, so RT60 has a wider interval.")
    t20_s, t30_s = result.t20["mid"].value, result.t30["mid"].value
    if t20_s and t30_s and t30_s / t20_s - 1 > _MAX_CURVATURE and not check.distortion:
        warnings.append(
            f"The decay is bent: T30 is {t30_s / t20_s - 1:.0%} over T20, so one RT60 describes "
            "it poorly."
        )
    substitutions = [
        reading.sti_substituted_octaves
        for reading in _select_unclipped(readings)
        if reading.sti is not None
    ]
    if result.sti.value is not None and (octaves := min(substitutions, key=len)):
        warnings.append(
            f"STI repeats the next octave for {' and '.join(octaves)}, where the recording has too "
            "little sound."
        )
    return warnings
