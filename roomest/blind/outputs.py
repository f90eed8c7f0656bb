"""The layout and the units of the MLP's output.

A quantity's name is a parameter, or `parameter/band`. Times are encoded as logarithms, and other
quantities linearly, so that every encoded value is of order 1.
"""

from functools import cache
from typing import NamedTuple

import numpy as np

from roomest.arrays import Array, Namespace
from roomest.parameters import OCTAVES

OUTPUT_BANDS = (*OCTAVES, "mid")
BAND_PARAMETERS = ("rt60", "edt", "c50", "c80", "ts")
SCALAR_PARAMETERS = ("sti", "drr_db", "rt60_broadband", "c50_broadband", "snr_db")
QUANTITIES = (
    *(f"{name}/{band}" for name in BAND_PARAMETERS for band in OUTPUT_BANDS),
    *SCALAR_PARAMETERS,
)
FLAGS = (
    *(f"audible/{octave}" for octave in OCTAVES),
    *("music", "processed", "brief", "source_reverberation", "free_field"),
)

# The offset and the scale of each parameter. Times have no scale.
_ENCODINGS: dict[str, tuple[float, float | None]] = {
    "rt60": (0.8, None),
    "edt": (0.5, None),
    "ts": (0.04, None),
    "c50": (7.0, 8.0),
    "c80": (10.0, 10.0),
    "sti": (0.7, 0.2),
    "snr_db": (25.0, 20.0),
    "drr_db": (2.0, 8.0),
    "rt60_broadband": (0.8, None),
    "c50_broadband": (7.0, 8.0),
}


class Outputs(NamedTuple):
    """One MLP's output, with the quantities or the flags along the last axis.

    `log_scale` is that of a Laplace error. `log_lower` and `log_upper` are those of the distances
    from `median` to the 5% and the 95% quantile.
    """

    median: Array
    log_scale: Array
    logits: Array
    log_lower: Array
    log_upper: Array


def split_outputs(raw: Array, quantity_count: int = len(QUANTITIES)) -> Outputs:
    """Split the last axis of an MLP's output."""
    n = quantity_count
    parts = slice(n), slice(n, 2 * n), slice(2 * n, -2 * n), slice(-2 * n, -n), slice(-n, None)
    return Outputs(*(raw[..., part] for part in parts))


def get_parameter(quantity: str) -> str:
    return quantity.partition("/")[0]


def is_time(parameter: str) -> bool:
    return _ENCODINGS[parameter][1] is None


def encode_value(parameter: str, value: Array, *, xp: Namespace = np) -> Array:
    offset, scale = _ENCODINGS[parameter]
    return xp.log(value / offset) if scale is None else (value - offset) / scale


def decode_value(parameter: str, encoded: Array) -> Array:
    return decode_quantities((parameter,), np.asarray(encoded)[..., None])[..., 0]


def decode_quantities(quantities: tuple[str, ...], encoded: Array) -> Array:
    """Return the inverse of `encode_value` for (..., quantities)."""
    offsets, scales = _get_encodings(quantities)
    return np.where(np.isnan(scales), offsets * np.exp(encoded), offsets + scales * encoded)


@cache
def _get_encodings(quantities: tuple[str, ...]) -> Array:
    return np.array([_ENCODINGS[get_parameter(name)] for name in quantities], float).T


def decode_scale(log_scale: Array, *, xp: Namespace = np) -> Array:
    """Return an error scale or distance. Its floor keeps easy clips from dominating the loss."""
    return xp.exp(xp.minimum(log_scale, 3)) + 0.01
