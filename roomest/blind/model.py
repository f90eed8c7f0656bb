"""A trained model, and its file: plain arrays and one JSON description in an `.npz`."""

import itertools
import json
import zipfile
import zlib
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field, replace
from functools import cache, cached_property
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from roomest import data
from roomest.arrays import Array
from roomest.blind.detector import PartialDetector
from roomest.blind.detector_v1 import DecayDetector
from roomest.blind.envelope_spectrum import EnvelopeSpectrum
from roomest.blind.layers import Shapes, Weights
from roomest.blind.outputs import FLAGS, QUANTITIES, decode_scale, split_outputs
from roomest.errors import ModelError
from roomest.formats.output_files import atomic_write
from roomest.parameters import OCTAVES

FORMAT = "roomest-model"
FORMAT_VERSION = 2
MAX_BYTES = 100_000_000  # uncompressed
_NORMAL_QUANTILE_95 = 1.645
_OPTIONAL_OUTPUTS = {  # format 1 lacks them
    *("drr_db", "rt60_broadband", "c50_broadband", "source_reverberation", "free_field")
}
# Format 1 stores no correlation, so its octaves are assumed to share half of their error variance.
_DEFAULT_CORRELATION = tuple(tuple(1.0 if a == b else 0.5 for b in OCTAVES) for a in OCTAVES)

type Detector = PartialDetector | DecayDetector | EnvelopeSpectrum


class StackedOutputs(NamedTuple):
    """The weighted combination of the heads' outputs, before calibration."""

    median: Array
    lower: Array
    upper: Array
    probability: Array


@dataclass(frozen=True)
class Prediction:
    """The encoded estimates and the flags' probabilities for one set of features, by name.

    The 90% interval reaches from `median - lower` to `median + upper`.
    """

    median: Mapping[str, float]
    lower: Mapping[str, float]
    upper: Mapping[str, float]
    probability: Mapping[str, float]

    def get_half_width(self, quantity: str) -> float:
        return (self.lower[quantity] + self.upper[quantity]) / 2

    def has_flag(self, flag: str) -> bool:
        return self.probability.get(flag, 0.0) > 0.5


@dataclass(frozen=True, eq=False)
class Model:
    """A detector, and one MLP head for each of `head_weights`.

    `interval_factors` calibrate each quantity's 90% interval. `music_interval_factors` replace them
    for music, and `processed_interval_factors` in proportion to the probability of processing.
    `longest_s` is the longest duration that training pooled, and `range_s` the mid-band RT60s that
    get a value. `error_correlation` is that of log RT60 between the octaves.
    """

    name: str
    detector: Detector
    hidden: tuple[int, ...]
    weights: Weights = field(repr=False)
    interval_factors: Mapping[str, float] = field(repr=False)
    longest_s: float
    range_s: tuple[float, float]
    recipe: Mapping[str, Any] = field(repr=False)
    quantities: tuple[str, ...] = field(default=QUANTITIES, repr=False)
    flags: tuple[str, ...] = field(default=FLAGS, repr=False)
    head_weights: tuple[float, ...] = (1.0,)
    music_interval_factors: Mapping[str, float] = field(default_factory=dict, repr=False)
    processed_interval_factors: Mapping[str, float] = field(default_factory=dict, repr=False)
    error_correlation: tuple[tuple[float, ...], ...] = field(
        default=_DEFAULT_CORRELATION, repr=False
    )

    @cached_property
    def layer_names(self) -> list[list[str]]:
        """The names of each head's dense layers, from input to output."""
        prefixes = [f"head{head}_" if head else "" for head in range(len(self.head_weights))]
        return [[f"{p}mlp{index}" for index in range(len(self.hidden) + 1)] for p in prefixes]

    def get_shapes(self) -> Shapes:
        """Return the shape of every weight, by name."""
        shapes = self.detector.get_shapes()
        output_size = 4 * len(self.quantities) + len(self.flags)
        sizes = (self.detector.feature_count, *self.hidden, output_size)
        for names in self.layer_names:
            for name, shape in zip(names, itertools.pairwise(sizes), strict=True):
                shapes |= {name: shape, f"{name}_bias": shape[1:]}
        return shapes

    def run_heads(self, sums: Array, head_count: int | None = None) -> Array:
        """Return the raw (heads, rows, outputs) for (rows, features) of the detector's sums."""
        features = self.detector.compute_features(sums).astype(np.float32)
        outputs = []
        for names in self.layer_names[:head_count]:
            x = features
            for name in names:
                x = x @ self.weights[name] + self.weights[f"{name}_bias"]
                if name != names[-1]:
                    x = np.maximum(x, 0)
            outputs.append(x)
        return np.array(outputs, float)

    def stack_heads(self, raw: Array) -> StackedOutputs:
        """Average (heads, rows, outputs). The heads' disagreement widens each interval."""
        weights = np.array(self.head_weights)[:, None, None]
        mean = split_outputs((weights * raw).sum(axis=0), len(self.quantities))
        deviations = raw[..., : len(self.quantities)] - mean.median
        disagreement = _NORMAL_QUANTILE_95 * np.sqrt((weights * deviations**2).sum(axis=0))
        return StackedOutputs(
            mean.median,
            np.hypot(decode_scale(mean.log_lower), disagreement),
            np.hypot(decode_scale(mean.log_upper), disagreement),
            0.5 + 0.5 * np.tanh(mean.logits / 2),
        )

    def predict(self, sums: Array) -> Prediction:
        """Return the calibrated prediction for one vector of the detector's sums."""
        median, lower, upper, probability = (
            values[0] for values in self.stack_heads(self.run_heads(sums[None]))
        )
        factors = self.get_interval_factors(probability)
        median, lower, upper = (
            dict(zip(self.quantities, values.tolist(), strict=True))
            for values in (median, lower * factors, upper * factors)
        )
        flags = dict(zip(self.flags, probability.tolist(), strict=True))
        return Prediction(median, lower, upper, flags)

    def get_interval_factors(self, probability: Array) -> Array:
        """Return the quantities' factors, given the flags' `probability` along the last axis."""
        speech, music, processed = self._factors
        is_music = probability[..., [self.flags.index("music")]] > 0.5
        exponent = probability[..., [self.flags.index("processed")]]
        return np.where(is_music, music, speech * (processed / speech) ** exponent)

    @cached_property
    def _factors(self) -> Array:
        """The interval factors as (speech, music or processed speech, quantities)."""
        overrides = (
            self.interval_factors,
            self.music_interval_factors,
            self.processed_interval_factors,
        )
        tables = ({**self.interval_factors, **override} for override in overrides)
        return np.array([[table[name] for name in self.quantities] for table in tables])


def save_model(model: Model, path: Path, *, overwrite: bool = False) -> None:
    """Write `model` in the current format, with half-precision weights."""
    description: dict[str, Any] = asdict(model)
    description |= {"format": FORMAT, "format_version": FORMAT_VERSION}
    arrays = {name: np.asarray(w, np.float16) for name, w in description.pop("weights").items()}
    description["detector"]["kind"] = model.detector.kind
    text = np.frombuffer(json.dumps(description).encode(), np.uint8)
    with atomic_write(path, overwrite=overwrite) as stream:
        np.savez(stream, allow_pickle=False, description=text, **arrays)


def load_model(path: Path | str | None = None) -> Model:
    """Read a model file, or the shipped model. Nothing in the file is ever executed.

    Raises ModelError for a file that is missing, damaged, foreign or of a newer format.
    """
    if path is None:
        return _load_shipped_model()
    try:
        with Path(path).open("rb") as stream, np.lib.npyio.NpzFile(stream) as arrays:
            return _read_model(arrays)
    except ModelError as error:
        raise ModelError(f"{path}: {error}") from None
    except OSError as error:
        raise ModelError(f"{path}: cannot read the model: {error.strerror or error}.") from error
    except (
        zipfile.BadZipFile,
        zlib.error,
        AttributeError,
        EOFError,
        LookupError,
        MemoryError,
        NotImplementedError,
        TypeError,
        ValueError,
    ) as error:
        raise ModelError(
            f"{path}: this is not a roomest model, or it is damaged. "
            "Copy it again, or make one with `roomest train`."
        ) from error


@cache
def _load_shipped_model() -> Model:
    return load_model(data.MODEL)


def _read_model(arrays: Any) -> Model:
    if sum(member.file_size for member in arrays.zip.infolist()) > MAX_BYTES:
        raise ModelError(f"the model is larger than the limit of {MAX_BYTES // 10**6} MB.")
    description = json.loads(arrays["description"].tobytes())
    if description.pop("format") != FORMAT:
        raise ValueError(f"format is not {FORMAT!r}")
    if (version := description.pop("format_version")) > FORMAT_VERSION:
        raise ModelError(
            f"the model has format version {version}, which is newer than this roomest reads "
            f"({FORMAT_VERSION}). Upgrade roomest."
        )
    sizes = {name: _freeze_lists(value) for name, value in description.pop("detector").items()}
    classes: dict[str, Any] = {
        detector.kind: detector for detector in (PartialDetector, DecayDetector, EnvelopeSpectrum)
    }
    model = Model(
        detector=classes[sizes.pop("kind")](**sizes),
        weights={name: arrays[name].astype(np.float32) for name in arrays if name != "description"},
        **{name: _freeze_lists(value) for name, value in description.items()},
    )
    if version == 1:
        model = _migrate_version_1(model)
    if not (
        {name: weight.shape for name, weight in model.weights.items()} == model.get_shapes()
        and all(np.isfinite(weight).all() for weight in model.weights.values())
        and {*QUANTITIES, *FLAGS} - _OPTIONAL_OUTPUTS <= {*model.quantities, *model.flags}
        and 0 < model.range_s[0] < model.range_s[1]
        and min(model.longest_s, model._factors.min()) > 0
        and np.isclose(sum(model.head_weights), 1)
        and np.shape(model.error_correlation) == (len(OCTAVES), len(OCTAVES))
    ):
        raise ValueError("the weights do not match the description")
    return model


def _migrate_version_1(model: Model) -> Model:
    """Format 1 has symmetric intervals, so its scale outputs serve as both quantile outputs."""
    count, layer = len(model.quantities), model.layer_names[0][-1]
    weights = dict(model.weights)
    for name in layer, f"{layer}_bias":
        log_scale = weights[name][..., count : 2 * count]
        weights[name] = np.concatenate([weights[name], log_scale, log_scale], axis=-1)
    return replace(model, weights=weights)


def _freeze_lists(value: Any) -> Any:
    return tuple(map(_freeze_lists, value)) if isinstance(value, list) else value
