"""Stacking and interval calibration on held-out simulation, and the errors on the test split."""

from collections.abc import Iterable
from dataclasses import asdict, dataclass, replace
from typing import Any, Self

import numpy as np
from scipy.optimize import nnls

from roomest.arrays import Array
from roomest.blind.model import Model, StackedOutputs
from roomest.blind.outputs import (
    FLAGS,
    QUANTITIES,
    decode_scale,
    decode_value,
    get_parameter,
    split_outputs,
)
from roomest.parameters import MID_OCTAVES, OCTAVES
from roomest.training.evaluation.metrics import compute_metrics
from roomest.training.fitting.objective import WHOLE_CLIP_WINDOW

COVERAGE = 0.9
_MIN_ROW_COUNT = 30  # with fewer rows, a statistic keeps its default
_ITERATION_COUNT = 12
_MAX_PROCESSED_WIDENING = 2.0  # no width covers the processing that the model does not detect


@dataclass(frozen=True)
class HeldOutOutputs:
    """Raw (heads, rows, outputs), with each row's labels, true flags and window index."""

    raw: Array
    labels: Array
    flags: Array
    window_indices: Array

    @classmethod
    def from_evaluations(cls, evaluations: Iterable[tuple[Any, ...]]) -> Self:
        _, outputs, targets = zip(*evaluations, strict=True)
        raw = np.concatenate(outputs, axis=1)
        window_count = raw.shape[2]
        labels = np.concatenate([target.labels for target in targets]).repeat(window_count, axis=1)
        flags = np.concatenate([target.flags for target in targets])
        raw = raw.reshape(len(raw), -1, raw.shape[-1])
        labels, flags = labels.reshape(-1, len(QUANTITIES)), flags.reshape(-1, len(FLAGS))
        rows = np.flatnonzero(np.isfinite(raw).all(axis=(0, 2)) & np.isfinite(labels).all(axis=1))
        return cls(raw[:, rows], labels[rows], flags[rows], rows % window_count)

    def get_flag(self, flag: str) -> Array:
        return self.flags[:, FLAGS.index(flag)]

    def select_answered(self, stacked: StackedOutputs, quantity: str) -> Array:
        """Return the mask of rows that have a room, and in which `quantity` gets a value."""
        band = quantity.partition("/")[2]
        octaves = [band] if band in OCTAVES else MID_OCTAVES
        audible = [FLAGS.index(f"audible/{octave}") for octave in octaves]
        withholding = [FLAGS.index("source_reverberation"), FLAGS.index("free_field")]
        predicted = stacked.probability > 0.5
        is_audible = (predicted & self.flags)[:, audible].all(axis=1)
        return is_audible & ~predicted[:, withholding].any(axis=1) & ~self.get_flag("free_field")


def calibrate_model(model: Model, outputs: HeldOutOutputs) -> Model:
    """Return `model` with its stacking weights, interval factors and error correlation."""
    model = replace(model, head_weights=_fit_head_weights(model, outputs))
    stacked = model.stack_heads(outputs.raw)
    errors = outputs.labels - stacked.median
    ratios = errors / np.where(errors > 0, stacked.upper, stacked.lower)
    is_music = stacked.probability[:, FLAGS.index("music")] > 0.5
    processed_probability = stacked.probability[:, FLAGS.index("processed")]
    speech, music, processed = {}, {}, {}
    for quantity, values in zip(QUANTITIES, np.abs(ratios).T, strict=True):
        is_answered = outputs.select_answered(stacked, quantity)
        music[quantity] = _fit_factor(values[is_answered & is_music])
        rows = is_answered & ~is_music
        speech[quantity], processed[quantity] = _fit_speech_factors(
            values[rows], processed_probability[rows], outputs.get_flag("processed")[rows]
        )
    model = replace(
        model,
        interval_factors=speech,
        music_interval_factors=music,
        processed_interval_factors=processed,
    )
    names = [f"rt60/{octave}" for octave in OCTAVES]
    rows = np.all([outputs.select_answered(stacked, name) for name in names], axis=0) & ~is_music
    rows &= outputs.window_indices >= WHOLE_CLIP_WINDOW
    if rows.sum() < _MIN_ROW_COUNT:
        return model
    correlation = np.corrcoef(ratios[rows][:, list(map(QUANTITIES.index, names))].clip(-3, 3).T)
    return replace(model, error_correlation=tuple(map(tuple, correlation.round(3).tolist())))


def compute_test_errors(model: Model, outputs: HeldOutOutputs) -> dict[str, Any]:
    """Return the metrics on whole clips: by quantity, by flag, by condition and by head."""
    stacked = model.stack_heads(outputs.raw)
    is_whole = outputs.window_indices == WHOLE_CLIP_WINDOW
    factors = model.get_interval_factors(stacked.probability)

    def score_rows(quantity: str, rows: Array, median: Array = stacked.median) -> dict[str, Any]:
        lower, upper = median - factors * stacked.lower, median + factors * stacked.upper
        rows = rows & outputs.select_answered(stacked, quantity)
        encoded = np.array([outputs.labels, median, lower, upper])[..., QUANTITIES.index(quantity)]
        columns = decode_value(get_parameter(quantity), encoded[:, rows])
        return asdict(compute_metrics(quantity, *columns))

    report = {quantity: score_rows(quantity, is_whole) for quantity in QUANTITIES}
    accuracies = ((stacked.probability > 0.5) == outputs.flags)[is_whole].mean(axis=0).tolist()
    report |= {flag: {"right": value} for flag, value in zip(FLAGS, accuracies, strict=True)}
    rt60_s = decode_value("rt60", outputs.labels[:, QUANTITIES.index("rt60/mid")])
    snr_db = decode_value("snr_db", outputs.labels[:, QUANTITIES.index("snr_db")])
    is_music, is_processed = outputs.get_flag("music"), outputs.get_flag("processed")
    is_clean_speech = ~is_music & ~is_processed & (snr_db >= 20)
    conditions = {
        "clean speech": is_clean_speech,
        "clean speech, RT60 under 0.5 s": is_clean_speech & (rt60_s < 0.5),
        "clean speech, RT60 over 1.5 s": is_clean_speech & (rt60_s > 1.5),
        "noisy speech": ~is_music & ~is_processed & (snr_db < 20),
        "processed speech": ~is_music & is_processed,
        "music": is_music & ~outputs.get_flag("source_reverberation"),
    }
    report["rt60/mid by condition"] = {
        name: score_rows("rt60/mid", is_whole & rows) for name, rows in conditions.items()
    }
    report["rt60/mid by head"] = {
        str(head): score_rows("rt60/mid", is_whole, split_outputs(raw).median)
        for head, raw in enumerate(outputs.raw)
    }
    return report


def _fit_factor(ratios: Array) -> float:
    """Return the factor that covers `COVERAGE` of the errors' `ratios` to their intervals."""
    return float(np.quantile(ratios, COVERAGE)) if len(ratios) >= _MIN_ROW_COUNT else 1.0


def _fit_speech_factors(
    ratios: Array, processed_probability: Array, is_processed: Array
) -> tuple[float, float]:
    """Return the factors for unprocessed and processed speech that give each `COVERAGE`.

    A model interpolates them by `processed_probability`, so each depends on the other.
    """
    factor, widening = 1.0, 1.0
    for _ in range(_ITERATION_COUNT):
        remaining = ratios / widening**processed_probability
        factor = _fit_factor(remaining[~is_processed])
        widening *= _fit_factor(remaining[is_processed] / factor)
        widening = min(max(widening, 1.0), _MAX_PROCESSED_WIDENING)
    return factor, factor * widening


def _fit_head_weights(model: Model, outputs: HeldOutOutputs) -> tuple[float, ...]:
    """Return non-negative least-squares weights for the heads' medians, with a sum of 1."""
    rows = outputs.select_answered(model.stack_heads(outputs.raw), "rt60/mid")
    if rows.sum() < _MIN_ROW_COUNT:
        return model.head_weights
    heads = split_outputs(outputs.raw[:, rows])
    errors = (heads.median - outputs.labels[rows]) / decode_scale(heads.log_scale.mean(axis=0))
    errors = errors.reshape(len(errors), -1).T.clip(-5, 5)
    # The last equation rules out the zero solution, and rescaling then enforces the sum.
    matrix = np.vstack([errors / len(errors) ** 0.5, np.ones(len(outputs.raw))])
    weights = nnls(matrix, np.append(np.zeros(len(errors)), 1))[0]
    return tuple((weights / weights.sum()).tolist())
