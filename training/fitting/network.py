"""The Keras network: the detector, its pooling over windows, and the MLP heads."""

import os
from collections.abc import Callable

os.environ["KERAS_BACKEND"] = "jax"

import jax.numpy as jnp
import keras
import numpy as np

from roomest.arrays import Array
from roomest.blind.layers import CausalLayers
from roomest.blind.model import Model
from roomest.training.devices import IS_CPU
from roomest.training.fitting.objective import Windows, sum_windows
from roomest.training.initialization import draw_weight

__all__ = ["Network", "keras"]  # importing Keras from here selects the JAX backend

_DETECTOR_DTYPE = jnp.float32 if IS_CPU else jnp.bfloat16


class Network(keras.Model):
    """The trainable form of `model`. Weights that `model` lacks are initialised at random."""

    def __init__(self, model: Model, seed: int) -> None:
        super().__init__(name="roomest")
        self._detector = model.detector
        rng, shapes = np.random.default_rng(seed), model.get_shapes()
        output_layers = {names[-1] for names in model.layer_names}

        def make_initializer(name: str) -> Callable[..., Array]:
            # Keras' own initialisers would be compiled once for every shape.
            values = draw_weight(name, shapes[name], rng, is_output=name in output_layers)
            return lambda *_, **__: model.weights.get(name, values).astype(np.float32)

        def build_dense(name: str, activation: str | None) -> keras.layers.Dense:
            layer = keras.layers.Dense(
                shapes[name][1],
                activation,
                kernel_initializer=make_initializer(name),
                bias_initializer=make_initializer(f"{name}_bias"),
                name=name,
            )
            layer.build((None, shapes[name][0]))
            return layer

        self._kernels = {
            name: self.add_weight(shape, make_initializer(name), name=name)
            for name, shape in model.detector.get_shapes().items()
        }
        self._heads = [
            [build_dense(name, None if name == names[-1] else "relu") for name in names]
            for names in model.layer_names
        ]
        self.built = True

    def call(self, inputs: tuple[Array, Array, Windows]) -> Array:
        """Return raw (heads, clips, windows, outputs) for narrowband and wideband levels."""
        narrow_db, wide_db, windows = inputs
        weights = {
            name: keras.ops.convert_to_tensor(kernel).astype(_DETECTOR_DTYPE)
            for name, kernel in self._kernels.items()
        }
        terms = self._detector.compute_terms(weights, narrow_db, wide_db, CausalLayers(jnp))
        sums = sum_windows(windows, terms)
        features = self._detector.compute_features(sums.reshape(-1, sums.shape[-1]), xp=jnp)
        outputs = []
        for layers in self._heads:
            x = features
            for layer in layers:
                x = layer(x)
            outputs.append(x.reshape(*sums.shape[:2], -1))
        return jnp.stack(outputs)

    def export_weights(self) -> dict[str, Array]:
        """Return the weights as NumPy arrays, under the names that `Model` uses."""
        return {name: np.asarray(v.value) for name, v in self._get_named_variables().items()}

    def _get_named_variables(self) -> dict[str, keras.Variable]:
        variables = dict(self._kernels)
        for layers in self._heads:
            for layer in layers:
                variables |= {layer.name: layer.kernel, f"{layer.name}_bias": layer.bias}
        return variables
