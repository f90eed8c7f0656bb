"""A room's impulse response from any recording: measured if possible, and else synthesized."""

from dataclasses import dataclass, field, replace
from typing import Unpack

import numpy as np
from numpy.typing import ArrayLike, NDArray

from roomest.analysis.options import AnalysisKeywords, AnalysisOptions, StrPath, merge_options
from roomest.analysis.recording import extract_response
from roomest.audio.decoding.audio_file import SYNTHESIS_TAG
from roomest.audio.writer import write_audio
from roomest.errors import AudioError, UsageError
from roomest.formats.display import describe_origin
from roomest.impulse.measurement import measure_response
from roomest.parameters import MEASURED_OCTAVES, OCTAVES, format_band
from roomest.response import synthesis
from roomest.result import Result

_MAX_RT60_DEVIATION = 0.05  # relative
_MAX_C50_DEVIATION_DB = 1.0


@dataclass(frozen=True, eq=False)
class RoomResponse:
    """An impulse response, and the result of the recording that it comes from.

    Attributes:
        samples: one channel, with its peak just below full scale.
        is_synthesized: whether it is decaying noise with the RT60 and C50 of `result`.
        warnings: where a synthesized response does not follow `result`.
    """

    samples: NDArray[np.float32] = field(repr=False)
    rate_hz: int
    result: Result = field(repr=False)
    is_synthesized: bool
    warnings: tuple[str, ...] = ()

    @property
    def description(self) -> str:
        """A sentence that says whether the response is measured or synthesized."""
        origin = describe_origin(self.result)
        if not self.is_synthesized:
            is_unchanged = self.result.content == "response"
            return "The response is measured." if is_unchanged else f"The response is {origin}."
        return (
            f"{SYNTHESIS_TAG} from the RT60 and C50 {origin}. "
            "It does not have the room's own reflections or resonances."
        )

    def save(self, path: StrPath, *, overwrite: bool = False) -> None:
        """Write it as 24-bit WAV or FLAC, with `description` in the comment tag."""
        write_audio(path, self.samples, self.rate_hz, overwrite=overwrite, comment=self.description)


def build_response(
    recording: StrPath | ArrayLike | Result,
    rate_hz: float | None = None,
    *,
    options: AnalysisOptions | None = None,
    **keywords: Unpack[AnalysisKeywords],
) -> RoomResponse:
    """Return the impulse response of the room in `recording`.

    A response, claps or a sweep give the measured response. For any other recording, and for a
    `Result`, one is synthesized. The other arguments are those of `analyze`.

    Raises:
        AudioError: the recording cannot be read, or gives no RT60.
    """
    if isinstance(recording, Result):
        return _synthesize_from_result(recording)
    options = replace(merge_options(options, keywords), thirds=False)
    result, response = extract_response(recording, rate_hz, options=options)
    if response is None or result.status != "ok":
        return _synthesize_from_result(result)
    return RoomResponse(response.samples, response.rate_hz, result, is_synthesized=False)


def _synthesize_from_result(result: Result) -> RoomResponse:
    if result.thirds:
        raise UsageError("A response is synthesized from octaves: analyse with `thirds=False`.")
    rt60_s = synthesis.get_octave_values(result.rt60)
    if not rt60_s:
        reason = result.message or f"no octave has an RT60 ({result.rt60['mid'].reason})."
        raise AudioError(f"{result.file or 'The recording'} gives no response: {reason}")
    samples = synthesis.synthesize_response(result.rt60, result.c50)

    warnings = []
    if missing := [octave for octave in OCTAVES if result.rt60[octave].value is None]:
        names = ", ".join(map(format_band, missing))
        warnings.append(f"There is no RT60 at {names}, so the neighbouring bands' is used there.")
    if deviating := _find_deviating_octaves(result, measure_response(samples, synthesis.RATE_HZ)):
        warnings.append(
            f"At {', '.join(map(format_band, deviating))} the response misses the estimate by more "
            f"than {_MAX_RT60_DEVIATION:.0%} in RT60 or {_MAX_C50_DEVIATION_DB:g} dB in C50."
        )
    return RoomResponse(samples, synthesis.RATE_HZ, result, True, tuple(warnings))


def _find_deviating_octaves(expected: Result, measured: Result) -> list[str]:
    rt60_errors = synthesis.compute_errors(measured.rt60, expected.rt60, relative=True)
    c50_errors_db = synthesis.compute_errors(measured.c50, expected.c50, relative=False)
    is_within = (abs(rt60_errors) <= _MAX_RT60_DEVIATION) & (
        abs(c50_errors_db) <= _MAX_C50_DEVIATION_DB
    )
    return [octave for octave, ok in zip(MEASURED_OCTAVES, is_within, strict=True) if not ok]
