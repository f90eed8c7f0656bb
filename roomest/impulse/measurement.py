"""Measuring impulse responses and claps, evaluated as in ISO 3382."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike, NDArray

from roomest.audio.source import check_limits
from roomest.errors import AudioError, UsageError
from roomest.impulse import messages, parameters
from roomest.impulse.band_analysis import MIN_RANGES_DB, BandAnalysis, analyze_band
from roomest.impulse.band_energy import STEP_S, SegmentSpectrum
from roomest.impulse.decay_check import CHECKED_BANDS, make_check_input
from roomest.impulse.decay_features import DecayContext
from roomest.impulse.filters import OCTAVE_BANDS, Band, select_bands
from roomest.impulse.noise_floor import CompensatedDecay
from roomest.impulse.segment import LEAD_S, extract_impulse, remove_offset
from roomest.impulse.summary import DecayReading, make_unmeasurable_result, summarize_decays
from roomest.parameters import format_band
from roomest.result import Content, Result

_STI_OCTAVES = ("125", "250", "500", "1000", "2000", "4000", "8000")
# Claps and small loudspeakers are weak in the outer octaves, where the neighbour is the best guess.
_STI_SUBSTITUTES = {"125": "250", "8000": "4000"}
_STI_STRIDE = 4  # steps; the highest modulation frequency is 12.5 Hz
_BACKGROUND_FADE_S = 0.02
_BACKGROUND_SETTLING_STEPS = 40


def measure_response(
    samples: ArrayLike, rate_hz: float, *, thirds: bool = False, is_deconvolved: bool = False
) -> Result:
    """Measure one channel that is known to hold one impulse response, as in ISO 3382.

    `thirds` selects third-octaves instead of octaves. Set `is_deconvolved` for a response that was
    recovered from a sweep: gain control and gates cannot have acted on its decay as on a clap's.
    """
    response: NDArray[np.float32] = np.asarray(samples, dtype=np.float32)
    if response.ndim != 1:
        raise UsageError(f"`samples` must have one axis (one channel), not {response.ndim}.")
    check_limits("The response", rate_hz=rate_hz, channels=1)
    if not np.isfinite(response).all():
        raise AudioError("The response has samples that are not valid numbers (NaN or infinite).")
    impulses = []
    if response.any():
        impulses = [
            measure_impulse(response, rate_hz, thirds=thirds, is_deconvolved=is_deconvolved)
        ]
    return replace(average_impulses(impulses), duration_s=len(response) / rate_hz)


def measure_impulse(
    samples: NDArray[np.float32],
    rate_hz: float,
    *,
    background: NDArray[np.float32] | None = None,
    thirds: bool = False,
    is_deconvolved: bool = False,
) -> DecayReading:
    """Evaluate the strongest impulse in `samples`, for `average_impulses`.

    `background` is the signal just before the impulse, if `samples` does not include it. Its level
    against the noise after the decay is evidence of gain control. The reading keeps no samples.
    """
    if background is not None and len(background):
        background = remove_offset(background)
    segment = extract_impulse(samples, rate_hz, background=background)
    spectrum = SegmentSpectrum(segment.samples, rate_hz, lead_s=LEAD_S)
    analyses = {band: analyze_band(spectrum, band) for band in select_bands(thirds=thirds)}
    context = DecayContext(
        is_deconvolved=is_deconvolved,
        is_gated=segment.is_gated,
        clipped_s=0.0 if is_deconvolved else segment.clipped_s,
        clipping_end_s=0.0 if is_deconvolved else segment.clipping_end_s,
    )
    # Before a deconvolved response lie its harmonic distortion products, not the background.
    backgrounds = _compute_background_envelopes(
        segment.background[:0] if is_deconvolved else segment.background, rate_hz
    )
    sti, substituted_octaves = _compute_sti(analyses)
    return DecayReading(
        bands={band: analysis.reading for band, analysis in analyses.items()},
        context=context,
        check_input=make_check_input(analyses, backgrounds, context, gain=segment.peak),
        sti=sti,
        sti_substituted_octaves=substituted_octaves,
    )


def average_impulses(impulses: Sequence[DecayReading]) -> Result:
    """Return the checked average of impulses from one source and microphone position."""
    if not impulses:
        return make_unmeasurable_result(messages.NO_IMPULSE_MESSAGE)
    content: Content = "claps" if len(impulses) > 1 else "response"
    return summarize_decays(impulses, content=content, decay_count=len(impulses))


def _compute_background_envelopes(
    background: NDArray[np.float32], rate_hz: float
) -> dict[Band, NDArray[np.float64]]:
    if len(background) <= _BACKGROUND_SETTLING_STEPS * STEP_S * rate_hz:
        return dict.fromkeys(CHECKED_BANDS, np.empty(0))
    # Without the fade-in, hum that starts abruptly would leak into every band.
    fade = np.minimum(
        np.arange(len(background), dtype=np.float32) / _BACKGROUND_FADE_S / rate_hz, 1
    )
    spectrum = SegmentSpectrum(background * fade, rate_hz)
    return {
        band: spectrum.compute_envelope(band)[_BACKGROUND_SETTLING_STEPS:] for band in CHECKED_BANDS
    }


def _compute_sti(analyses: Mapping[Band, BandAnalysis]) -> tuple[float | None, tuple[str, ...]]:
    """Return the STI, and the outer octaves that were replaced by their neighbours."""
    usable: dict[str, CompensatedDecay] = {}
    for name in _STI_OCTAVES:
        decay = analyses[OCTAVE_BANDS[name]].compensated
        if decay and decay.range_db >= MIN_RANGES_DB["edt"]:
            usable[name] = decay
    sources = [
        name if name in usable else _STI_SUBSTITUTES.get(name, name) for name in _STI_OCTAVES
    ]
    if not usable.keys() >= set(sources):
        return None, ()
    step_count = max(decay.curve_step_count for decay in usable.values())
    curves = np.stack([usable[name].compute_curve(step_count)[::_STI_STRIDE] for name in sources])
    sti = float(parameters.compute_sti(curves, step_s=_STI_STRIDE * STEP_S))
    return sti, tuple(format_band(name) for name in _STI_OCTAVES if name not in usable)
