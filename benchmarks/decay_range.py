"""The RT60 error of an exact, noiseless decay curve that is known only down to a given level.

    python benchmarks/decay_range.py DATA

DATA holds rooms/ROOM.flac, and rooms.csv with each room's true RT60 per octave. Real decays are
curved, so this is the error of any estimator that extrapolates the audible part as a straight line.
"""

import argparse
import csv
from pathlib import Path

import numpy as np
import soundfile

from roomest.impulse.filters import compute_band_responses, find_fast_fft_length
from roomest.impulse.parameters import compute_decay_time, integrate_schroeder
from roomest.parameters import MID_OCTAVES, OCTAVES, OCTAVES_HZ
from roomest.response.rendering import find_onset_index

START_DB = -5.0
END_LEVELS_DB = (-15.0, -20.0, -25.0, -30.0)


def fit_decay_times(path: Path) -> np.ndarray:
    """Return the decay times of a response as (end levels, octaves)."""
    response, rate_hz = soundfile.read(path, dtype="float32")
    response = response[find_onset_index(response) :]
    fft_size = find_fast_fft_length(len(response) + rate_hz)
    filters = compute_band_responses(OCTAVES_HZ, fft_size=fft_size, rate_hz=rate_hz)
    bands = np.fft.irfft(np.fft.rfft(response, fft_size) * filters, fft_size).astype(float)
    curves = integrate_schroeder(bands[:, : len(response)] ** 2)
    ranges_db = [(START_DB, end_db) for end_db in END_LEVELS_DB]
    return np.array([compute_decay_time(curves, db, step_s=1 / rate_hz) for db in ranges_db])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path)
    data_directory = parser.parse_args().data
    with (data_directory / "rooms.csv").open(encoding="utf-8") as stream:
        rows = list(csv.DictReader(stream))
    true_s = np.array([[float(row[f"rt60_{o}"] or "nan") for o in OCTAVES] for row in rows])
    paths = [data_directory / "rooms" / f"{row['room']}.flac" for row in rows]
    fits_s, mid = np.stack(list(map(fit_decay_times, paths)), 1), np.isin(OCTAVES, MID_OCTAVES)
    print(f"{'Down to':<10}{'Mid-band':>10}{'Octaves':>10}")
    for end_db, fitted_s in zip(END_LEVELS_DB, fits_s, strict=True):
        ratios = fitted_s[:, mid].mean(axis=1) / true_s[:, mid].mean(axis=1), fitted_s / true_s
        errors = "".join(f"{np.nanmedian(np.abs(ratio - 1)):>10.1%}" for ratio in ratios)
        print(f"{f'{end_db:.0f} dB':<10}{errors}")


if __name__ == "__main__":
    main()
