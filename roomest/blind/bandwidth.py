"""Detection of octaves above a recording's bandwidth, set by its sample rate or a codec."""

from statistics import fmean

from roomest.arrays import Array
from roomest.blind.filterbank import Filterbank
from roomest.parameters import OCTAVES, OCTAVES_HZ

_MIN_CUTOFF_RATIO = 2**0.25  # over the centre frequency: three quarters of the octave's width
_MAX_STOPBAND_RATIO = 1e-3  # no natural source falls 30 dB within an octave and stays there


def find_absent_octaves(power: Array, filterbank: Filterbank, rate_hz: float) -> frozenset[str]:
    """Return the absent octaves, from each band's total `power` and the original `rate_hz`."""
    powers, end = power.tolist(), 0
    for index, centre_hz in enumerate(OCTAVES_HZ):
        count = filterbank.bands_per_octave[index]
        start, end = end, end + count
        passband = fmean(powers[start : start + count // 2])
        stopband = max(powers[start + count * 3 // 4 :])
        if rate_hz / 2 < centre_hz * _MIN_CUTOFF_RATIO or stopband < _MAX_STOPBAND_RATIO * passband:
            return frozenset(OCTAVES[index:])
    return frozenset()
