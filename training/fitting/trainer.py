"""The training loop, with early stopping and a checkpoint after every epoch."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from roomest.arrays import Array
from roomest.errors import RoomestError
from roomest.formats.output_files import atomic_write
from roomest.training.devices import IS_CPU, compile_for_threads, create_executor
from roomest.training.fitting import objective
from roomest.training.fitting.batches import Batch, Mixer
from roomest.training.fitting.network import Network, keras
from roomest.training.recipe import Recipe

_SHARD_COUNT = 4  # of a batch on a CPU; fixed, so that the number of cores changes no result
_WARMUP_EPOCHS = 0.5
_DECAY_START_FRACTION = 0.3  # from here, the learning rate falls linearly to zero

type Evaluation = tuple[Array, Array, objective.Targets]
"""A batch's loss, raw outputs and targets."""


@dataclass
class LossHistory:
    """The mean loss of each finished epoch."""

    training: list[float] = field(default_factory=list)
    validation: list[float] = field(default_factory=list)

    @property
    def epochs_since_best(self) -> int:
        return len(self.validation) - 1 - int(np.argmin(self.validation)) if self.validation else 0


class Trainer:
    """Trains `network`, whose own variables change only when `fit` restores the best epoch."""

    def __init__(self, network: Network, recipe: Recipe, mixer: Mixer, checkpoint: Path) -> None:
        self._network, self._recipe, self._mixer = network, recipe, mixer
        self._checkpoint = checkpoint
        self._optimizer = keras.optimizers.Muon(
            recipe.learning_rate, weight_decay=0.03, global_clipnorm=2.0, exclude_layers=["bias"]
        )
        self._optimizer.build(network.trainable_variables)
        self._weights = self._best_weights = [v.value for v in network.trainable_variables]
        self._optimizer_state = [v.value for v in self._optimizer.variables]
        self._microbatch_size = recipe.joined_clips if IS_CPU else recipe.batch
        self.shard_count = math.gcd(recipe.batch // self._microbatch_size, _SHARD_COUNT)
        self.compute_gradients = compile_for_threads(self._compute_gradients)
        self._evaluate_batch = compile_for_threads(self._compute_evaluation)
        self._update = jax.jit(self._apply_gradients)
        self.history = LossHistory()
        if checkpoint.exists():
            self._load_checkpoint()

    @property
    def remaining_work(self) -> int:
        """The total that `fit` will report as progress, unless it stops early."""
        recipe = self._recipe
        epochs = range(len(self.history.validation), recipe.epochs)
        mix_count = len({epoch // recipe.remix_every for epoch in epochs})
        return (len(epochs) + mix_count) * recipe.epoch_batches

    def fit(self, on_progress: Callable[[int], object]) -> None:
        """Run the remaining epochs, and call `on_progress` with each increment of work."""
        recipe, history = self._recipe, self.history
        validation = self._mixer.mix_batches("validation", range(recipe.held_out_batches))
        batches: list[Batch] = []
        for epoch in range(len(history.validation), recipe.epochs):
            if history.epochs_since_best >= recipe.patience:
                break
            if epoch % recipe.remix_every == 0 or not batches:
                start = epoch // recipe.remix_every * recipe.epoch_batches
                batches.clear()
                batches = self._mixer.mix_batches(
                    "training",
                    range(start, start + recipe.epoch_batches),
                    on_batch=lambda: on_progress(1),
                )
            order = np.random.default_rng([recipe.seed, epoch]).permutation(recipe.epoch_batches)
            losses = self._train_epoch([batches[index] for index in order], epoch, on_progress)
            self._finish_epoch(losses, validation)
        variables = self._network.trainable_variables
        for variable, value in zip(variables, self._best_weights, strict=True):
            variable.assign(value)

    def evaluate_batches(self, batches: list[Batch], weights: Any = None) -> Iterator[Evaluation]:
        """Evaluate `batches` with `weights`, by default the best so far."""
        with create_executor() as executor:
            evaluate = partial(self._evaluate_batch, weights or self._best_weights)
            yield from executor.map(evaluate, batches, range(len(batches)))

    def _train_epoch(
        self, batches: list[Batch], epoch: int, on_progress: Callable[[int], object]
    ) -> list[Array]:
        losses = []
        with create_executor() as executor:
            for step, batch in enumerate(batches, epoch * len(batches)):
                compute = partial(self.compute_gradients, self._weights, batch, step)
                shards = list(executor.map(compute, range(self.shard_count)))
                loss, self._weights, self._optimizer_state = self._update(
                    self._weights, self._optimizer_state, shards, self._get_learning_rate(step)
                )
                losses.append(loss)
                jax.block_until_ready(losses[-3:][0])  # JAX would queue the whole epoch at once
                on_progress(1)
        return losses

    def _get_learning_rate(self, step: int) -> float:
        epoch = (step + 0.5) / self._recipe.epoch_batches
        decay = (1 - epoch / self._recipe.epochs) / (1 - _DECAY_START_FRACTION)
        return self._recipe.learning_rate * min(epoch / _WARMUP_EPOCHS, 1, decay)

    def _compute_evaluation(self, weights: Any, batch: Batch, seed: Array) -> Evaluation:
        clips = batch.clips
        windows = objective.draw_windows(seed, batch.scene_indices, clips.is_active.shape[1])
        inputs = clips.narrow_db.astype(jnp.float32), clips.wide_db.astype(jnp.float32), windows
        outputs, _ = self._network.stateless_call(weights, [], inputs)
        targets = objective.compute_targets(clips, windows)
        return objective.compute_loss(outputs, targets), outputs, targets

    def _compute_gradients(self, weights: Any, batch: Batch, step: Array, shard: Array) -> Any:
        """Return (loss, gradients) of one shard, scaled so that their sum is the batch mean."""
        microbatch_count = self._recipe.batch // self._microbatch_size
        shape = (self.shard_count, -1, self._microbatch_size)
        microbatches = jax.tree.map(lambda x: x.reshape(*shape, *x.shape[1:])[shard], batch)
        seeds = step * microbatch_count + jnp.arange(microbatch_count).reshape(shape[:2])[shard]

        def accumulate(total: Any, arguments: tuple[Batch, Array]) -> tuple[Any, None]:
            def compute_loss(weights: Any) -> Array:
                return self._compute_evaluation(weights, *arguments)[0] / microbatch_count

            return jax.tree.map(jnp.add, total, jax.value_and_grad(compute_loss)(weights)), None

        zeros = 0.0, jax.tree.map(jnp.zeros_like, weights)
        return jax.lax.scan(accumulate, zeros, (microbatches, seeds))[0]

    def _apply_gradients(
        self, weights: Any, state: Any, shards: list[Any], learning_rate: Array
    ) -> Any:
        loss, gradients = jax.tree.map(lambda *values: sum(values), *shards)
        # One degenerate clip in millions must not end the run.
        gradients = [jnp.nan_to_num(g, posinf=0, neginf=0) for g in gradients]
        state = [
            learning_rate.astype(value.dtype)
            if variable is self._optimizer.learning_rate
            else value
            for variable, value in zip(self._optimizer.variables, state, strict=True)
        ]
        return loss, *self._optimizer.stateless_apply(state, gradients, weights)

    def _finish_epoch(self, losses: list[Array], validation: list[Batch]) -> None:
        held_out = [loss for loss, *_ in self.evaluate_batches(validation, self._weights)]
        self.history.training.append(float(np.nanmean(jax.device_get(losses))))
        self.history.validation.append(float(np.nanmean(jax.device_get(held_out))))
        if not np.isfinite(self.history.validation[-1]):
            raise RoomestError("Training diverged. Try another `seed`.")
        if self.history.epochs_since_best == 0:
            self._best_weights = self._weights
        with atomic_write(self._checkpoint, overwrite=True) as stream:
            curves = [self.history.training, self.history.validation]
            np.savez(stream, curves, *self._weights, *self._best_weights, *self._optimizer_state)

    def _load_checkpoint(self) -> None:
        with np.load(self._checkpoint) as checkpoint:
            curves, *arrays = checkpoint.values()
        count, arrays = len(self._weights), jax.device_put(arrays)
        self.history = LossHistory(*curves.tolist())
        self._weights, self._best_weights = arrays[:count], arrays[count : 2 * count]
        self._optimizer_state = arrays[2 * count :]
