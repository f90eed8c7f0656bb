"""Accuracy and speed of the map, on a measured grid and in simulated rooms.

    python benchmarks/map.py [--grid DIRECTORY] [--rooms N] [--folds N] [SECTION...]

DIRECTORY holds responses and a positions.csv of file,x,y. Every leave-one-out fold fits a new map,
including the kernel search and the test for a uniform room. In each simulated room, --folds
positions are left out in turn.
"""

import argparse
import sys
import tempfile
import time
import tracemalloc
from pathlib import Path

import numpy as np

import roomest
from roomest.analysis.options import limit_blas_threads
from roomest.impulse.measurement import measure_response
from roomest.impulse.uncertainty import Z90
from roomest.survey import Measurement, Point, RoomMap, save_map
from roomest.survey.map.kernels import CompositeKernel
from roomest.survey.map.measurements import stack_points
from roomest.survey.map.position_table import read_recording_table
from roomest.survey.map.regression import SpatialRegression

sys.path.insert(0, str(Path(__file__).parent.parent / "tests"))
from support.simulated_rooms import RATE_HZ, draw_coordinates, draw_room

SECTIONS = ("rooms", "peaks", "dense", "noise", "speed")
DESIGNS = {
    "one exponential kernel": {"kernels": [CompositeKernel((("exponential",),))]},
    "default": {},
    "averaged blend": {"blend": "average"},
    "stacked blend": {"blend": "stack"},
}


def get_c50_arrays(results):
    """Return the mid-band C50 values and their variances."""
    estimates = [result.c50["mid"] for result in results]
    values, low, high = np.array([(e.value, e.low, e.high) for e in estimates]).T
    return values, ((high - low) / (2 * Z90)) ** 2


def simulate_room(seed, row_count):
    """Return coordinates, C50 values, variances and the source, from simulated responses."""
    rng = np.random.default_rng(seed)
    room = draw_room(rng)
    coordinates = draw_coordinates(room, rng, rows=row_count, is_grid=seed % 2)
    responses = (room.render_response(*xy, rng) for xy in coordinates)
    results = [measure_response(samples, RATE_HZ, is_deconvolved=True) for samples in responses]
    return coordinates, *get_c50_arrays(results), room.source_m[:2]


def simulate_peak(seed):
    """Return a reverberant classroom: 5 × 4 seats, close to a directional source."""
    rng = np.random.default_rng(1000 + seed)
    spacing_m = rng.uniform(1.2, 2)
    coordinates = spacing_m * np.stack(np.meshgrid(range(5), range(4)), axis=-1).reshape(-1, 2)
    source = np.array([2 * spacing_m + rng.normal(0, 0.3), -rng.uniform(0.4, 1.5)])
    offsets_m, directivity = coordinates - source, rng.uniform(0, 0.7)
    distances_m = np.hypot(*offsets_m.T)
    gains = rng.uniform(0.5, 1.3) * (1 - directivity * (1 - offsets_m[:, 1] / distances_m))
    values = 10 * np.log10(0.5 + (gains / distances_m) ** 2)
    return coordinates, values + rng.normal(0, rng.uniform(0.4, 0.9), 20), np.zeros(20), source


def simulate_field(rng, count, *, step_db=0.0):
    """Return random coordinates in a 20 m hall and their C50, with a step as under a balcony."""
    coordinates = rng.uniform(0, 20, (count, 2))
    values = 10 * np.log10(0.6 + 25 / ((coordinates - [10, -1]) ** 2).sum(axis=1))
    angle = rng.choice([0, rng.uniform(-0.5, 0.5)])
    values += step_db * (coordinates @ [np.sin(angle), np.cos(angle)] > 14)
    return coordinates, values + rng.normal(0, 0.4, count)


def evaluate_folds(coordinates, values, variances, fold_count, **options):
    """Return the mean error, that of the plain mean, and the intervals' coverage."""
    folds = []
    for index in np.random.default_rng(0).permutation(len(values))[:fold_count]:
        kept = np.arange(len(values)) != index
        model = SpatialRegression(
            coordinates[kept], values[kept], variances[kept], sign=1, **options
        )
        (prediction,), (half_width,) = model.predict(coordinates[[index]])
        error = abs(prediction - values[index])
        folds.append((error, abs(values[kept].mean() - values[index]), error <= half_width))
    return np.mean(folds, axis=0)


def compare_designs(title, rooms, fold_count, *, blends):
    print(title)
    designs = {name: o for name, o in DESIGNS.items() if blends or "blend" not in o}
    if rooms[0][-1] is not None:
        designs["source given"] = None
    for name, options in designs.items():
        errors, baselines, coverages = np.array(
            [
                evaluate_folds(
                    *arrays, fold_count, **({"source": source} if options is None else options)
                )
                for *arrays, source in rooms
            ]
        ).T
        print(
            f"  {name:24}{errors.mean():.2f} dB, {errors.sum() / baselines.sum():.2f} of the plain "
            f"mean's, at most 0.95 in {np.sum(errors <= 0.95 * baselines)} of {len(rooms)} rooms, "
            f"coverage {coverages.mean():.0%}",
            flush=True,
        )


def compare_dense_blends(room_count, step_db):
    """Print the errors at 300 new points, of maps from 100 and 300 positions."""
    print(f"Dense maps with a step of {step_db} dB")
    for blend in ("none", "average", "stack", "auto"):
        scores = []
        for seed in range(room_count):
            count = (100, 300)[seed % 2]
            coordinates, values = simulate_field(
                np.random.default_rng(seed), count + 300, step_db=step_db
            )
            model = SpatialRegression(
                coordinates[:count], values[:count], np.zeros(count), sign=1, blend=blend
            )
            predictions, half_widths = model.predict(coordinates[count:])
            errors = np.abs(predictions - values[count:])
            scores.append((errors.mean(), np.mean(errors <= half_widths)))
        error, coverage = np.mean(scores, axis=0)
        print(f"  {blend:24}{error:.3f} dB, coverage {coverage:.0%}", flush=True)


def count_uniform_maps(count, trial_count=50):
    rng = np.random.default_rng(count)
    uniform_count = sum(
        SpatialRegression(
            rng.uniform(0, 10, (count, 2)), rng.normal(size=count), np.zeros(count), sign=1
        ).is_uniform
        for _ in range(trial_count)
    )
    print(f"{count:6} positions of noise: {uniform_count} of {trial_count} uniform", flush=True)


def measure_speed(count):
    coordinates, values = simulate_field(np.random.default_rng(count), count)
    rows = [Measurement(Point(*xy), v) for xy, v in zip(coordinates.tolist(), values, strict=True)]
    with tempfile.TemporaryDirectory() as directory:

        def time_map():
            start_s = time.process_time()
            save_map(RoomMap(rows), f"{directory}/map.png")
            return time.process_time() - start_s

        cpu_time_s = min(time_map(), time_map())  # the first call also loads libraries and fonts
        tracemalloc.start()
        time_map()
        peak_mb = tracemalloc.get_traced_memory()[1] / 1e6
        tracemalloc.stop()
    print(f"{count:6} positions: fit and image in {cpu_time_s:.2f} s and {peak_mb:.0f} MB")


def draw_example(path):
    coordinates, values, variances, source = simulate_room(1, 5)
    half_widths = Z90 * np.sqrt(variances)
    rows = [
        Measurement(Point(*xy), value, value - half_width, value + half_width)
        for xy, value, half_width in zip(coordinates.tolist(), values, half_widths, strict=True)
    ]
    save_map(RoomMap(rows, source=Point(*source)), path)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("sections", nargs="*", choices=SECTIONS, default=SECTIONS)
    parser.add_argument("--grid", type=Path)
    parser.add_argument("--rooms", type=int, default=12)
    parser.add_argument("--folds", type=int, default=20)
    parser.add_argument("--blends", action="store_true", help="also try blends with few positions")
    parser.add_argument("--image", type=Path, help="only draw the manual's map, docs/map.png")
    args = parser.parse_args()
    if args.image:
        draw_example(args.image)
        return
    if args.grid:
        recordings = read_recording_table(args.grid / "positions.csv").recordings
        arrays = get_c50_arrays([roomest.analyze(recording.path) for recording in recordings])
        hall = stack_points(recording.point for recording in recordings), *arrays, None
        compare_designs("Measured grid", [hall], None, blends=args.blends)
    for row_count in (5, 2) if "rooms" in args.sections else ():
        rooms = [simulate_room(seed, row_count) for seed in range(args.rooms)]
        title = f"Simulated rooms, {5 * row_count} positions"
        compare_designs(title, rooms, args.folds, blends=args.blends)
    if "peaks" in args.sections:
        rooms = list(map(simulate_peak, range(args.rooms)))
        compare_designs("Classrooms with a sharp peak", rooms, args.folds, blends=args.blends)
    for step_db in (0, 3) if "dense" in args.sections else ():
        compare_dense_blends(args.rooms, step_db)
    for count in (5, 10, 25) if "noise" in args.sections else ():
        count_uniform_maps(count)
    for count in (25, 50, 500, 5000) if "speed" in args.sections else ():
        measure_speed(count)


if __name__ == "__main__":
    with limit_blas_threads():
        main()
