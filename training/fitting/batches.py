"""Batches of mixed clips, on every CPU core or on the GPU."""

from collections.abc import Callable, Sequence
from functools import partial
from itertools import groupby
from typing import Any, NamedTuple

import jax
import numpy as np

from roomest.arrays import Array
from roomest.training.devices import IS_CPU, compile_for_threads, create_executor
from roomest.training.recipe import Recipe
from roomest.training.simulation import mixing
from roomest.training.simulation.mixing import Background, Clip, Scene, Source
from roomest.training.simulation.rooms import Room
from roomest.training.sources.corpus import SPLITS, Corpus, assign_splits

_JOINED_GROUP_PERIOD = 4
_MEASURED_PROBABILITY = 0.3


class Batch(NamedTuple):
    """Stacked clips. Neighbours with the same scene index are parts of one long recording."""

    clips: Clip
    scene_indices: Array


class Mixer:
    """Mixes batches. The same split and index always give the same batch.

    The `recipe.reuse_count` batches of a block pair the same scenes, sources and backgrounds anew.
    """

    def __init__(
        self, recipe: Recipe, rooms: Room, corpus: Corpus, responses: Sequence[Array] = ()
    ) -> None:
        self._recipe, self._rooms, self._responses = recipe, rooms, responses
        self._room_splits = assign_splits(len(rooms.span_s))
        self._response_splits = assign_splits(len(responses))
        corpus = jax.device_put(corpus)
        self._corpora = [corpus._replace(cdf=cdf) for cdf in corpus.cdf]
        group, offset = np.divmod(np.arange(recipe.batch), recipe.joined_clips)
        self._scene_indices = np.cumsum((offset == 0) | (group % _JOINED_GROUP_PERIOD > 0)) - 1
        self._single_rows = np.flatnonzero(group % _JOINED_GROUP_PERIOD > 0)
        self._scene_count = int(self._scene_indices[-1]) + 1
        self._no_responses = jax.numpy.zeros((self._scene_count, recipe.response_size))
        # Separate programs: as one, concurrent calls can deadlock XLA's thread pool on a CPU.
        self._draw_scenes = compile_for_threads(self._draw_all_scenes)
        self._draw_sources = compile_for_threads(partial(self._draw_sounds, mixing.draw_source))
        self._draw_noises = compile_for_threads(partial(self._draw_sounds, mixing.draw_background))
        self._mix_clips = compile_for_threads(self._mix_all_clips)

    def mix_batches(
        self, split: str, indices: range, *, on_batch: Callable[[], object] = lambda: None
    ) -> list[Batch]:
        blocks = groupby(indices, lambda index: index // self._recipe.reuse_count)
        batches = []
        with create_executor() as executor:
            mix_block = partial(self._mix_block, SPLITS.index(split))
            for block in executor.map(mix_block, [list(block) for _, block in blocks]):
                for batch in block:
                    batches.append(batch)
                    on_batch()
        return batches

    def _mix_block(self, split_index: int, indices: list[int]) -> list[Batch]:
        recipe, corpus = self._recipe, self._corpora[split_index]
        rng = np.random.default_rng([recipe.seed, split_index, indices[0] // recipe.reuse_count])
        selected = rng.choice(np.flatnonzero(self._room_splits == split_index), self._scene_count)
        rooms = Room(*(values[selected] for values in self._rooms))
        seeds = rng.integers(2**32, size=3, dtype=np.uint32)
        scenes = self._draw_scenes(seeds[0], rooms, self._draw_responses(split_index, rng))
        sounds = self._draw_sources(seeds[1], corpus), self._draw_noises(seeds[2], corpus)
        batch_rngs, batches = rng.spawn(recipe.reuse_count), []
        for index in indices:
            rng = batch_rngs[index % recipe.reuse_count]
            scene_rows = rng.permutation(self._scene_count)[self._scene_indices]
            noise_rows = np.arange(recipe.batch)
            noise_rows[self._single_rows] = rng.permutation(self._single_rows)
            seed = rng.integers(2**32, dtype=np.uint32)
            clips = self._mix_clips(seed, scenes, *sounds, scene_rows, noise_rows)
            batches.append(Batch(clips, self._scene_indices))
        return batches

    def _draw_responses(self, split_index: int, rng: np.random.Generator) -> Array:
        """Return a measured response for some of the scenes, and zeros for the others."""
        if not len(candidates := np.flatnonzero(self._response_splits == split_index)):
            return self._no_responses
        responses = np.zeros(self._no_responses.shape, np.float32)
        for row in np.flatnonzero(rng.random(len(responses)) < _MEASURED_PROBABILITY):
            response = self._responses[int(rng.choice(candidates))]
            responses[row, : len(response)] = response
        return responses

    def _draw_all_scenes(self, seed: Array, rooms: Room, measured: Array) -> Scene:
        keys = jax.random.split(jax.random.key(seed), self._scene_count)
        draw = partial(mixing.draw_scene, clip_size=self._recipe.clip_size)
        return _map_rows(draw, keys, rooms, measured)

    def _draw_sounds(self, draw: Callable[..., Any], seed: Array, corpus: Corpus) -> Any:
        draw_row = partial(draw, corpus=corpus, size=self._recipe.clip_size)
        return _map_rows(draw_row, *self._create_keys(seed))

    def _mix_all_clips(
        self,
        seed: Array,
        scenes: Scene,
        sources: Source,
        backgrounds: Background,
        scene_rows: Array,
        noise_rows: Array,
    ) -> Clip:
        def mix_row(
            keys: tuple[Array, Array], source: Source, scene_row: Array, noise_row: Array
        ) -> Clip:
            scene = jax.tree.map(lambda values: values[scene_row], scenes)
            background = jax.tree.map(lambda values: values[noise_row], backgrounds)
            narrowband = self._recipe.detector.narrowband
            return mixing.mix_clip(*keys, scene, source, background, narrowband=narrowband)

        return _map_rows(mix_row, self._create_keys(seed), sources, scene_rows, noise_rows)

    def _create_keys(self, seed: Array) -> tuple[Array, Array]:
        """Return for each row the key that its scene shares, and its own."""
        scene_keys, clip_keys = jax.random.split(jax.random.key(seed), (2, self._recipe.batch))
        return scene_keys[self._scene_indices], clip_keys


def _map_rows(function: Callable[..., Any], *arguments: Any) -> Any:
    """Vectorise on a GPU. On a CPU, loop: one row fits the cache, and branches can be skipped."""
    if IS_CPU:
        return jax.lax.map(lambda row: function(*row), arguments)
    return jax.vmap(function)(*arguments)
