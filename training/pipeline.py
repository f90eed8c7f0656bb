"""A whole training run: preparation, fitting, calibration, and its output files."""

import json
import shutil
from collections.abc import Mapping, Sequence
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import numpy as np

from roomest.blind.envelope_spectrum import EnvelopeSpectrum
from roomest.blind.model import Model, save_model
from roomest.blind.outputs import FLAGS, QUANTITIES, split_outputs
from roomest.errors import UsageError
from roomest.formats.output_files import atomic_write, check_output_path
from roomest.parallel.worker_pool import WorkerPool
from roomest.training.evaluation.plots import save_learning_curve
from roomest.training.initialization import can_grow, grow_weights
from roomest.training.preparation import (
    TrainingFiles,
    find_training_files,
    prepare_corpus,
    prepare_rooms,
    show_progress,
)
from roomest.training.recipe import Recipe
from roomest.training.sources.corpus import Kind
from roomest.training.sources.measured_responses import load_measured_response
from roomest.version import VERSION

RANGE_S = (0.15, 6.0)


def train_model(
    path: Path,
    recipe: Recipe,
    *,
    directories: Mapping[Kind, Sequence[Path]] | None = None,
    response_directories: Sequence[Path] = (),
    start_from: Model | None = None,
    overwrite: bool = False,
    jobs: int | None = None,
    scheduler: str | None = None,
) -> dict[str, Any]:
    """Train a model, save it at `path`, and return its test errors. A killed run resumes.

    Args:
        path: The model file. The learning curve and the errors are saved beside it.
        recipe: The hyperparameters.
        directories: The recorded dry speech, dry music and noise.
        response_directories: Measured impulse responses, to use beside the simulated rooms.
        start_from: The model to continue. It keeps its sizes, unless it can grow to `recipe`'s.
        overwrite: Whether existing output files may be replaced.
        jobs: The number of processes that prepare rooms and sources.
        scheduler: The address of a Dask cluster that prepares them instead.
    """
    errors_path, curve_path = path.with_suffix(".errors.json"), path.with_suffix(".curve.png")
    check_output_path(path, overwrite=overwrite, suffixes=(".npz",))
    if start_from and isinstance(recipe.detector, EnvelopeSpectrum):
        raise UsageError("`start_from` keeps the model's own features. Leave out `features`.")
    files = find_training_files(directories or {}, response_directories)
    responses = [load_measured_response(file, recipe.response_size) for file in files.responses]
    model = create_initial_model(path.stem, recipe, start_from)
    recipe = replace(
        recipe, detector=model.detector, hidden=model.hidden, head_count=len(model.head_weights)
    )
    description = _describe_run(recipe, files, start_from)
    work_directory = path.with_suffix(".unfinished")
    if not work_directory.exists():  # otherwise they may be this run's own
        check_output_path(errors_path, overwrite=overwrite)
        check_output_path(curve_path, overwrite=overwrite)
    _claim_work_directory(work_directory, description)
    with WorkerPool(jobs, scheduler) as workers:
        corpus = prepare_corpus(files, recipe, workers)
        rooms = prepare_rooms(recipe, work_directory / "rooms.npz", workers)

    # JAX and Keras take seconds to import, so a wrong call is refused before this.
    from roomest.training.fitting import calibration
    from roomest.training.fitting.batches import Mixer
    from roomest.training.fitting.network import Network
    from roomest.training.fitting.trainer import Trainer

    network, mixer = Network(model, recipe.seed), Mixer(recipe, rooms, corpus, responses)
    trainer = Trainer(network, recipe, mixer, work_directory / "checkpoint.npz")
    with show_progress("Mixing and fitting", trainer.remaining_work) as progress_bar:
        trainer.fit(progress_bar.update)

    def evaluate_split(split: str) -> calibration.HeldOutOutputs:
        # The first batches of the validation split decided when to stop.
        indices = range(recipe.held_out_batches, 6 * recipe.held_out_batches)
        batches = mixer.mix_batches(split, indices)
        evaluations = trainer.evaluate_batches(
            batches, [v.value for v in network.trainable_variables]
        )
        return calibration.HeldOutOutputs.from_evaluations(evaluations)

    model = replace(model, weights=network.export_weights(), recipe=description)
    model = calibration.calibrate_model(model, evaluate_split("validation"))
    errors = calibration.compute_test_errors(model, evaluate_split("test"))
    history = asdict(trainer.history)
    with atomic_write(errors_path, overwrite=True) as stream:
        stream.write(json.dumps({"test": errors, "loss": history}, indent=1).encode())
    save_learning_curve(curve_path, **history)
    save_model(model, path, overwrite=overwrite)
    shutil.rmtree(work_directory)
    return errors


def create_initial_model(name: str, recipe: Recipe, start_from: Model | None = None) -> Model:
    """Return an uncalibrated model, without weights or with those of `start_from`.

    Outputs that `start_from` lacks start with zero weights.
    """
    head_weights = (1 / recipe.head_count,) * recipe.head_count
    model = Model(name, recipe.detector, recipe.hidden, {}, {}, recipe.longest_s, RANGE_S, {})
    if start_from is None:
        return replace(model, head_weights=head_weights)
    quantity_indices = list(map(QUANTITIES.index, start_from.quantities))
    flag_indices = list(map(FLAGS.index, start_from.flags))
    output_size = 4 * len(QUANTITIES) + len(FLAGS)
    layout = split_outputs(np.arange(output_size))
    columns = [part[flag_indices if part is layout.logits else quantity_indices] for part in layout]
    weights = dict(start_from.weights)
    for *_, layer in start_from.layer_names:
        for key in layer, f"{layer}_bias":
            weights[key] = np.zeros((*weights[key].shape[:-1], output_size), np.float32)
            weights[key][..., np.concatenate(columns)] = start_from.weights[key]
    is_growing = can_grow(start_from.detector, recipe.detector)
    if is_growing:
        weights |= grow_weights(start_from, recipe.detector, recipe.seed)
    return replace(
        model,
        detector=recipe.detector if is_growing else start_from.detector,
        hidden=start_from.hidden,
        head_weights=(
            max(start_from.head_weights, head_weights, key=len)
            if is_growing
            else start_from.head_weights
        ),
        weights=weights,
    )


def _describe_run(recipe: Recipe, files: TrainingFiles, start_from: Model | None) -> dict[str, Any]:
    description = asdict(recipe) | {"version": VERSION, "sources": files.summarize()}
    description["features"] = recipe.detector.kind
    return description | ({"start_from": start_from.recipe} if start_from else {})


def _claim_work_directory(directory: Path, description: dict[str, Any]) -> None:
    """Create `directory`, or verify that it holds the checkpoint of this same run."""
    recipe_path, text = directory / "recipe.json", json.dumps(description).encode()
    is_same_run = recipe_path.exists() and recipe_path.read_bytes() == text
    if any(directory.glob("[!.]*")) and not is_same_run:
        raise UsageError(
            f"{directory} holds an unfinished run with other settings or sources. "
            "Repeat that run's command to finish it, or delete the directory."
        )
    directory.mkdir(exist_ok=True)
    with atomic_write(recipe_path, overwrite=True) as stream:
        stream.write(text)
