"""Resolution of two sources within one histogram peak, by signal subspace fitting.

The fit of two steering vectors to the two principal eigenvectors (Viberg and Ottersten) resolves
closer sources than a search for peaks does. It applies only where the covariance supports its
model: two uncorrelated plane waves of similar level, above a flat noise floor. That requires a dry
room or nearby sources.
"""

import numpy as np

from roomest.arrays import Array
from roomest.spatial.geometry import MicrophoneArray
from roomest.spatial.plane_wave import compute_power
from roomest.spatial.talkers.spectra import compute_covariances
from roomest.spatial.talkers.votes import BIN_WIDTH_HZ

SEARCH_RADIUS_DEG = 12.0

_MIN_CHANNEL_COUNT = 4
_FIRST_BIN = 16
_BIN_STEP = 6
_MIN_BIN_COUNT = 6
_MIN_EIGENVALUE_GAP = 2.0  # of the second eigenvalue over the third
_MAX_NOISE_SPREAD = 2.5  # of the third eigenvalue over the smallest
_MAX_MISFIT = 0.05  # of the subspace fit, whose range is 0 to 2
_MAX_COHERENCE = 0.3  # a reflection is coherent with its source
_MIN_POWER_RATIO = 0.05
_SEARCH_STEP_DEG = 0.4
_MIN_SEPARATION_DEG = 0.7


def resolve_close_pair(
    stft: Array, array: MicrophoneArray, azimuth_deg: float, elevation_deg: float
) -> tuple[float, float] | None:
    """Return two azimuths within `SEARCH_RADIUS_DEG` of `azimuth_deg`, if they explain `stft`.

    `stft` has shape (channels, frames, bins). Both sources are assumed to be at `elevation_deg`.
    """
    if array.channel_count < _MIN_CHANNEL_COUNT:
        return None
    # The strongest bin of each group, and the strongest of all, which cover a narrow band.
    bin_powers = np.abs(stft[0, ::4]).mean(axis=0) ** 2
    starts = np.arange(_FIRST_BIN, stft.shape[2] - _BIN_STEP + 1, _BIN_STEP)
    bins = starts + bin_powers[starts[:, None] + np.arange(_BIN_STEP)].argmax(axis=1)
    bins = np.union1d(bins, _FIRST_BIN + bin_powers[_FIRST_BIN:].argsort()[-_MIN_BIN_COUNT:])
    covariances = compute_covariances(stft[..., bins])
    eigenvalues = np.linalg.eigvalsh(covariances)
    # Rounding errors are not a noise floor.
    eigenvalues = np.maximum(eigenvalues, 1e-6 * eigenvalues[:, -1:])
    has_rank_two = (eigenvalues[:, -2] > _MIN_EIGENVALUE_GAP * eigenvalues[:, -3]) & (
        eigenvalues[:, -3] < _MAX_NOISE_SPREAD * eigenvalues[:, 0]
    )
    is_dominant = bin_powers[bins[has_rank_two]].sum() > bin_powers[bins].sum() / 2
    if has_rank_two.sum() < _MIN_BIN_COUNT and not is_dominant:
        return None
    frequencies_hz = bins[has_rank_two] * BIN_WIDTH_HZ
    offsets_deg = np.arange(-SEARCH_RADIUS_DEG, SEARCH_RADIUS_DEG + 0.01, _SEARCH_STEP_DEG)
    grid_deg = azimuth_deg + offsets_deg
    if array.layout == "linear":
        grid_deg = grid_deg[(grid_deg >= 0) & (grid_deg <= 180)]
    cosines = array.convert_to_cosines(grid_deg, elevation_deg)
    steering = array.compute_steering_vectors(cosines, frequencies_hz[:, None]).astype(complex)
    steering /= np.linalg.norm(steering, axis=-1, keepdims=True)

    first, second = np.triu_indices(len(grid_deg), round(_MIN_SEPARATION_DEG / _SEARCH_STEP_DEG))
    projections = steering.conj() @ np.linalg.eigh(covariances[has_rank_two]).eigenvectors[..., -2:]
    captured = projections @ projections.conj().mT
    powers = np.einsum("fgg->fg", captured).real
    overlaps = (steering.conj() @ steering.mT)[:, first, second]
    cross_terms = 2 * (overlaps.conj() * captured[:, first, second]).real
    fits = (powers[:, first] + powers[:, second] - cross_terms) / (
        1 + 1e-9 - compute_power(overlaps)
    )
    best = fits.mean(axis=0).argmax()
    pair = [first[best], second[best]]

    unmixing = np.linalg.pinv(steering[:, pair].mT)
    noise = eigenvalues[has_rank_two, :-2].mean(axis=1)[:, None, None] * np.eye(array.channel_count)
    sources = unmixing @ (covariances[has_rank_two] - noise) @ unmixing.conj().mT
    source_powers = np.abs(np.einsum("fss->fs", sources))
    coherence = compute_power(sources[:, 0, 1]) / source_powers.prod(axis=1)
    power_ratios = source_powers.min(axis=1) / source_powers.max(axis=1)
    is_resolved = (
        2 - np.median(fits[:, best]) < _MAX_MISFIT
        and np.median(coherence) < _MAX_COHERENCE
        and np.median(power_ratios) > _MIN_POWER_RATIO
        and 0 < pair[0] < pair[1] < len(grid_deg) - 1
    )
    return (float(grid_deg[pair[0]] % 360), float(grid_deg[pair[1]] % 360)) if is_resolved else None
