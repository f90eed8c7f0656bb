"""Locating one impulse in its samples: time zero, the end of the valid signal, and clipping."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

LEAD_S = 0.01  # a band-limited impulse starts to ring a little before its onset
ONSET_DB = -20.0  # time zero is the first sample within 20 dB of the peak (ISO 3382-1)
MAX_BACKGROUND_S = 0.4

_LEAD_FADE_S = 0.007
_MAX_RISE_S = 0.25  # far from the source, reflections can peak this long after the direct sound
_HUM_WINDOW_S = 0.002  # subtracting a centred mean of this length attenuates 100 Hz by 24 dB
_RUMBLE_WINDOW_S = 0.004
_GATE_FRAME_S = 0.01
_GATE_DROP_DB = 20.0  # after the direct sound, no room decays this much within two frames
_DIRECT_SOUND_S = 0.06
_CLIPPING_TOLERANCE = 0.002  # relative to the peak
_MAX_UNCLIPPED_PEAK_COUNT = 6


@dataclass(frozen=True)
class ImpulseSegment:
    """One impulse, divided by its `peak`.

    `samples` starts `LEAD_S` before time zero, and `background` is the signal before that, with
    the same scaling. `is_gated` says that the signal ends in an abrupt drop. `clipped_s` is the
    total duration of the clipped samples, and `clipping_end_s` the time of the last one.
    """

    samples: NDArray[np.float32]
    background: NDArray[np.float32]
    peak: float
    is_gated: bool
    clipped_s: float
    clipping_end_s: float


def extract_impulse(
    samples: NDArray[np.float32], rate_hz: float, *, background: NDArray[np.float32] | None = None
) -> ImpulseSegment:
    """Return the strongest impulse in `samples`, from its onset to the end of the valid signal.

    `background` is the signal before the impulse. It defaults to the part of `samples` there.
    """
    samples = remove_offset(trim_padding(samples))
    onset = _find_onset_index(samples, rate_hz)
    end = onset + _find_gate_index(samples[onset:], rate_hz)
    lead_length = round(LEAD_S * rate_hz)
    start = max(onset - lead_length, 0)
    background = samples[:start] if background is None else background[:-lead_length]
    peak = np.abs(samples[start:end]).max() or np.float32(1)
    clipped_indices = _find_clipped_indices(samples[onset:end])
    impulse = np.pad(samples[start:end] / peak, (lead_length - (onset - start), 0))
    # An abrupt start of hum or rumble would be a click in the early sound.
    fade_length = round(_LEAD_FADE_S * rate_hz)
    impulse[:fade_length] *= np.sin(np.linspace(0, np.pi / 2, fade_length)) ** 2
    return ImpulseSegment(
        samples=impulse,
        background=background[-round(MAX_BACKGROUND_S * rate_hz) :] / peak,
        peak=float(peak),
        is_gated=end < len(samples) or end - onset < _DIRECT_SOUND_S * rate_hz,
        clipped_s=len(clipped_indices) / rate_hz,
        clipping_end_s=float(clipped_indices.max(initial=0)) / rate_hz,
    )


def trim_padding(samples: NDArray[np.float32]) -> NDArray[np.float32]:
    """Return `samples` without the run of equal values at their end."""
    return samples[: len(samples) - int((samples[::-1] != samples[-1]).argmax())]


def remove_offset(samples: NDArray[np.float32]) -> NDArray[np.float32]:
    """Subtract the DC offset. It is taken as the median, which a strong impulse does not move."""
    subsample = np.sort(samples[:: len(samples) // 1000 + 1])
    return samples - subsample[len(subsample) // 2]


def _find_onset_index(samples: NDArray[np.float32], rate_hz: float) -> int:
    """Return time zero, from high-passed samples so that hum and rumble cannot set it."""
    peak_index = int(np.abs(samples).argmax())
    start = max(peak_index - round(_MAX_RISE_S * rate_hz), 0)
    hum_length, rumble_length = (round(s * rate_hz) for s in (_HUM_WINDOW_S, _RUMBLE_WINDOW_S))
    half_length = hum_length // 2
    rise = samples[start : peak_index + half_length + 1].astype(float)
    before = np.full(rumble_length + 1, rise[0] if start else 0.0)
    cumulative = np.cumsum(np.concatenate([before, rise, np.full(half_length, rise[-1])]))
    indices = np.arange(len(rise)) + len(before)

    def find_crossing(first: int, length: int, *, delay: int) -> int:
        mean = (cumulative[indices - delay] - cumulative[indices - delay - length]) / length
        magnitude = np.abs(rise - mean)[first:]
        return first + int((magnitude >= magnitude.max() * 10 ** (ONSET_DB / 20)).argmax())

    # The centred mean rejects hum but responds early. The causal mean then gives the exact sample.
    coarse = find_crossing(0, 2 * half_length + 1, delay=-half_length)
    return start + find_crossing(max(coarse - half_length, 0), rumble_length, delay=1)


def _find_clipped_indices(samples: NDArray[np.float32]) -> NDArray[np.intp]:
    """Return the samples at the maximum or the minimum, if there are more than chance explains."""
    peak = float(np.abs(samples).max())
    is_clipped = np.zeros(len(samples), bool)
    for limit in (samples.max(), samples.min()):
        if abs(limit) > peak / 2:
            is_clipped |= np.abs(samples - limit) <= _CLIPPING_TOLERANCE * peak
    indices = np.flatnonzero(is_clipped)
    return indices if len(indices) > _MAX_UNCLIPPED_PEAK_COUNT else indices[:0]


def _find_gate_index(samples: NDArray[np.float32], rate_hz: float) -> int:
    """Return the index at which a gate closes or dithered padding starts, else the length."""
    frame_length = max(round(_GATE_FRAME_S * rate_hz), 1)
    frames = samples[: len(samples) // frame_length * frame_length].reshape(-1, frame_length)
    power = np.einsum("ij,ij->i", frames, frames)
    first = round(_DIRECT_SOUND_S / _GATE_FRAME_S)
    later_maximum = np.maximum.accumulate(power[::-1])[::-1]
    drops = np.flatnonzero(
        power[first:-2] > later_maximum[first + 2 :] * 10 ** (_GATE_DROP_DB / 10)
    )
    return (first + int(drops[0]) + 1) * frame_length if len(drops) else len(samples)
