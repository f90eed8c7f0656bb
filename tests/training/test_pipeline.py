import json
import pickle
import subprocess
import sys
import time
from dataclasses import replace

import numpy as np
import pytest
import soundfile

from support.simulated_recordings import (
    RATE,
    VERSION_1_MODEL,
    convolve_in_room,
    make_diffuse_response,
    make_talker,
)

pytest.importorskip("jax")

import jax

import roomest
from roomest import data
from roomest.blind.envelope_spectrum import EnvelopeSpectrum
from roomest.blind.filterbank import HISTORY_SIZE, STEP_SIZE, WIDEBAND, convert_power_to_db
from roomest.blind.layers import CausalLayers
from roomest.blind.model import load_model
from roomest.blind.outputs import FLAGS, QUANTITIES, split_outputs
from roomest.cli.main import main
from roomest.errors import UsageError
from roomest.parallel.worker_pool import WorkerPool
from roomest.training.fitting import calibration, objective
from roomest.training.fitting.batches import Batch, Mixer
from roomest.training.fitting.network import Network
from roomest.training.fitting.trainer import Trainer
from roomest.training.pipeline import create_initial_model, train_model
from roomest.training.preparation import TrainingFiles, prepare_corpus, prepare_rooms
from roomest.training.recipe import PRESETS
from roomest.training.simulation.mixing import Clip

TINY = replace(
    PRESETS["quick"],
    detector=replace(PRESETS["quick"].detector, narrow_channels=4, channels=8, slow_dilations=(1,)),
    hidden=(16,),
    rooms=12,
    synthetic_talkers=4,
    synthetic_pieces=3,
    clip_size=2**16,
    response_size=2**15,
    batch=4,
    epoch_batches=12,
    held_out_batches=2,
    epochs=4,
    remix_every=2,
    reuse_count=2,
    patience=4,
)
SCRIPT = """
import pathlib, pickle, sys
from roomest.training.pipeline import train_model
path, responses = map(pathlib.Path, sys.argv[1:])
train_model(path, pickle.load(sys.stdin.buffer), response_directories=[responses], jobs=1)
"""


@pytest.fixture(scope="module")
def response_directory(tmp_path_factory):
    directory = tmp_path_factory.mktemp("responses")
    soundfile.write(directory / "room.wav", make_diffuse_response(0.7), RATE, "FLOAT")
    return directory


@pytest.fixture(scope="module")
def model_path(tmp_path_factory, response_directory):
    path = tmp_path_factory.mktemp("training") / "tiny.npz"
    train_model(path, TINY, response_directories=[response_directory], jobs=2)
    return path


def make_batch(recipe, label, flag, rng=None):
    """Return 40 steps of constant levels, or of random ones with `rng`."""
    count, bank = recipe.batch, recipe.detector.narrowband
    shapes = [(count, 40 * b.frames_per_step, b.band_count) for b in (bank, WIDEBAND)]
    levels = [
        rng.standard_normal(s, np.float32) if rng else np.zeros(s, np.float32) for s in shapes
    ]
    labels = np.full((count, len(QUANTITIES)), label, np.float32)
    masks = np.ones((count, 40), bool), np.ones((count, 40, 6), bool)
    flags = np.full(count, flag), np.full(count, flag), np.zeros(count, bool), np.zeros(count, bool)
    return Batch(Clip(*levels, labels, *masks, *flags), np.arange(count))


def test_training_writes_a_model_a_curve_and_test_errors(model_path):
    names = {path.name for path in model_path.parent.iterdir()}
    assert names == {"tiny.npz", "tiny.curve.png", "tiny.errors.json"}
    report = json.loads(model_path.with_suffix(".errors.json").read_text())
    assert report["loss"]["training"][-1] < report["loss"]["training"][0]
    recipe = load_model(model_path).recipe
    assert (recipe["rooms"], recipe["sources"]["responses"]["files"]) == (TINY.rooms, 1)
    assert roomest.analyze(data.EXAMPLE, model=model_path).model == "tiny"


def test_a_killed_run_resumes_to_the_same_model(model_path, response_directory, tmp_path):
    path = tmp_path / "tiny.npz"
    command = [sys.executable, "-c", SCRIPT, path, response_directory]
    with subprocess.Popen(command, stdin=subprocess.PIPE) as child:
        with child.stdin:
            pickle.dump(TINY, child.stdin)
        while not (tmp_path / "tiny.unfinished/checkpoint.npz").exists():
            assert child.poll() is None
            time.sleep(0.01)
        child.kill()
    assert not path.exists()
    with pytest.raises(UsageError, match="unfinished run with other settings"):
        train_model(path, replace(TINY, seed=1))
    train_model(path, TINY, response_directories=[response_directory], jobs=1)
    resumed, expected = load_model(path), load_model(model_path)
    assert resumed.interval_factors == expected.interval_factors
    for name, weight in expected.weights.items():
        np.testing.assert_array_equal(resumed.weights[name], weight)


def test_a_cluster_prepares_the_same_rooms_and_sources_as_this_machine(tmp_path):
    distributed = pytest.importorskip("distributed")

    def prepare_arrays(name, scheduler):
        with WorkerPool(1, scheduler) as workers:
            rooms = prepare_rooms(TINY, tmp_path / name, workers)
            return *rooms, prepare_corpus(TrainingFiles(), TINY, workers).samples

    with distributed.LocalCluster(
        n_workers=1, threads_per_worker=1, host="127.0.0.1", dashboard_address=None
    ) as cluster:
        remote = prepare_arrays("remote.npz", cluster.scheduler_address)
    for actual, expected in zip(remote, prepare_arrays("local.npz", None), strict=True):
        np.testing.assert_array_equal(actual, expected)


def test_the_shards_of_a_batch_sum_to_its_gradient(tmp_path):
    batch = make_batch(TINY, 0.5, True, np.random.default_rng(0))
    network = Network(create_initial_model("tiny", TINY), 0)
    weights = [variable.value for variable in network.trainable_variables]
    sharded, whole = (Trainer(network, TINY, None, tmp_path / "none.npz") for _ in range(2))
    whole.shard_count = 1
    shards = [sharded.compute_gradients(weights, batch, 3, index) for index in range(4)]
    total = whole.compute_gradients(weights, batch, 3, 0)
    for expected, *terms in zip(*map(jax.tree.leaves, [total, *shards]), strict=True):
        np.testing.assert_allclose(sum(terms), expected, atol=1e-5)


def test_the_last_window_pools_the_earlier_clips_of_its_scene():
    windows = objective.draw_windows(0, np.array([0, 0, 0, 1]), 40)
    sums = objective.sum_windows(windows, np.ones((4, 40, 1)))[..., 0]
    assert sums[:, objective.WHOLE_CLIP_WINDOW].tolist() == [40] * 4
    assert sums[:, -1].tolist() == [40, 80, 120, 40]


def test_fitting_stops_early_and_restores_the_best_weights(tmp_path):
    recipe = replace(TINY, detector=EnvelopeSpectrum(), epochs=30, patience=2, learning_rate=0.03)

    class ContradictoryMixer:
        """Training labels oppose the validation labels, so that every epoch is worse."""

        def mix_batches(self, split, indices, on_batch=None):
            is_training = split == "training"
            return [make_batch(recipe, 1.0 if is_training else -0.1, is_training)] * len(indices)

    network = Network(create_initial_model("tiny", recipe), 0)
    trainer = Trainer(network, recipe, ContradictoryMixer(), tmp_path / "checkpoint.npz")
    trainer.fit(lambda work: None)
    losses = trainer.history.validation
    assert len(losses) == np.argmin(losses) + 3 < 30
    restored = [variable.value for variable in network.trainable_variables]
    batches = ContradictoryMixer().mix_batches("validation", range(2))
    restored_losses = [loss for loss, *_ in trainer.evaluate_batches(batches, restored)]
    assert np.mean(restored_losses) == pytest.approx(min(losses))


def test_calibration_recovers_head_weights_coverage_and_correlation():
    rng, row_count = np.random.default_rng(0), 6000
    raw = np.zeros((2, row_count, 4 * len(QUANTITIES) + len(FLAGS)))
    heads = split_outputs(raw)
    common = rng.normal(size=(2, row_count, 1))
    heads.median[:] = (common + rng.normal(size=heads.median.shape)) * [[[0.1]], [[0.2]]]
    flags = np.tile(np.arange(len(FLAGS)) < 6, (row_count, 1))
    heads.logits[:] = np.where(flags, 5, -5)
    labels = np.zeros((row_count, len(QUANTITIES)))
    outputs = calibration.HeldOutOutputs(raw, labels, flags, np.arange(row_count) % 6)
    model = create_initial_model("tiny", replace(TINY, head_count=2))
    model = calibration.calibrate_model(model, outputs)
    assert model.head_weights == pytest.approx((0.8, 0.2), abs=0.02)  # inverse variances
    assert model.error_correlation[0][1] == pytest.approx(0.5, abs=0.05)
    coverage = calibration.compute_test_errors(model, outputs)["rt60/mid"]["coverage"]
    assert coverage == pytest.approx(0.9, abs=0.03)


def test_calibration_covers_unprocessed_and_processed_speech_separately():
    rng, row_count = np.random.default_rng(0), 20_000
    raw = np.zeros((1, row_count, 4 * len(QUANTITIES) + len(FLAGS)))
    head, flags = split_outputs(raw[0]), np.tile(np.arange(len(FLAGS)) < 6, (row_count, 1))
    is_processed = flags[:, FLAGS.index("processed")] = rng.random(row_count) < 0.25
    head.logits[:] = np.where(flags, 5, -5)
    head.logits[:, FLAGS.index("processed")] = rng.normal(np.where(is_processed, 1, -3))
    head.median[:] = rng.normal(0, np.where(is_processed, 0.14, 0.1))[:, None]
    labels = np.zeros((row_count, len(QUANTITIES)))
    outputs = calibration.HeldOutOutputs(raw, labels, flags, np.full(row_count, 4))
    model = calibration.calibrate_model(create_initial_model("tiny", TINY), outputs)
    conditions = calibration.compute_test_errors(model, outputs)["rt60/mid by condition"]
    for name in "clean speech", "processed speech":
        assert conditions[name]["coverage"] == pytest.approx(0.9, abs=0.01)


@pytest.mark.parametrize(
    "detector", [PRESETS["full"].detector, PRESETS["large"].detector, EnvelopeSpectrum()]
)
def test_numpy_and_keras_give_the_same_outputs(detector):
    model = create_initial_model("random", replace(PRESETS["large"], detector=detector))
    network = Network(model, seed=1)
    rng = np.random.default_rng(0)
    for variable in network.trainable_variables:
        variable.assign(variable.numpy() + 0.03 * rng.standard_normal(variable.shape, np.float32))
    model = replace(model, weights=network.export_weights())
    samples = convolve_in_room(make_talker(), 0.8)[None, : HISTORY_SIZE + 60 * STEP_SIZE]
    levels = [
        convert_power_to_db(b.compute_power(samples)) for b in (detector.narrowband, WIDEBAND)
    ]
    windows = objective.Windows(np.ones((1, 1, 60), np.float32), np.ones((1, 1), np.float32))
    from_keras = np.asarray(jax.jit(network.call)((*levels, windows)))[:, :, 0]
    terms = detector.compute_terms(model.weights, *levels, CausalLayers())
    assert from_keras.std() > 0.1
    np.testing.assert_allclose(model.run_heads(terms.sum(axis=1)), from_keras, atol=2e-3)


@pytest.mark.parametrize("path", [None, VERSION_1_MODEL])
def test_a_network_that_starts_from_a_model_predicts_the_same(path):
    original = load_model(path)
    model = create_initial_model("continued", TINY, original)
    weights = Network(model, seed=1).export_weights()
    model = replace(model, weights=weights, interval_factors=dict.fromkeys(QUANTITIES, 1.0))
    sums = np.random.default_rng(0).random(model.detector.feature_count)
    actual, expected = model.predict(sums), original.predict(sums)
    assert {name: actual.median[name] for name in expected.median} == pytest.approx(expected.median)
    assert actual.probability["brief"] == pytest.approx(expected.probability["brief"])


def test_a_grown_detector_computes_the_same_features():
    original = load_model(VERSION_1_MODEL)
    grown = create_initial_model("grown", PRESETS["refine"], original)
    assert (grown.detector, len(grown.head_weights)) == (PRESETS["refine"].detector, 3)
    samples = convolve_in_room(make_talker(), 0.8)[None, : HISTORY_SIZE + 60 * STEP_SIZE]
    banks = original.detector.narrowband, WIDEBAND
    levels = [convert_power_to_db(bank.compute_power(samples)) for bank in banks]
    actual, expected = (
        model.detector.compute_terms(model.weights, *levels, CausalLayers())
        for model in (grown, original)
    )
    np.testing.assert_allclose(actual, expected, atol=1e-3)


def test_a_block_of_batches_pairs_its_rooms_and_sources_anew(tmp_path):
    recipe = replace(TINY, batch=8, joined_clips=2, reuse_count=3)
    with WorkerPool(1, None) as workers:
        rooms = prepare_rooms(recipe, tmp_path / "rooms.npz", workers)
        mixer = Mixer(recipe, rooms, prepare_corpus(TrainingFiles(), recipe, workers))
    first, second, _, next_block = (b.clips for b in mixer.mix_batches("training", range(4)))
    first_rt60s, second_rt60s, next_rt60s = (
        clips.labels[:, QUANTITIES.index("rt60/mid")].tolist()
        for clips in (first, second, next_block)
    )
    assert first_rt60s[0] == first_rt60s[1]  # joined clips share their room
    assert first_rt60s != second_rt60s and set(first_rt60s) == set(second_rt60s)
    assert set(first_rt60s).isdisjoint(next_rt60s)
    (alone,) = mixer.mix_batches("training", range(1, 2))
    np.testing.assert_array_equal(alone.clips.wide_db, second.wide_db)


def test_wrong_calls_are_refused_before_any_work(tmp_path, capsys):
    (tmp_path / "mine.npz").write_text("existing")
    for arguments, message in [
        (["--out", tmp_path / "mine.npz"], "--overwrite"),
        (["--out", tmp_path / "none/m.npz"], "does not exist"),
        (["--out", tmp_path / "m.txt"], ".npz"),
        (["--out", tmp_path / "m.npz", "--seed", "-1"], "--seed (-1)"),
        (["--out", tmp_path / "m.npz", "--speech", tmp_path / "none"], "does not exist"),
        (["--out", tmp_path / "m.npz", "--responses", tmp_path], "no audio files"),
    ]:
        assert main(["train", *map(str, arguments)]) == 2
        assert message in capsys.readouterr().err
    assert [path.read_text() for path in tmp_path.iterdir()] == ["existing"]
