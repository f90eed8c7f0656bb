"""Any supported file as blocks of samples. The content selects the decoder, not the name."""

from collections.abc import Iterator
from contextlib import ExitStack, closing
from typing import Self

from roomest.audio.decoding.headers import read_header
from roomest.audio.decoding.input_file import FileSource, get_source_name, open_input_file, read_at
from roomest.audio.decoding.pcm_decoder import PcmDecoder
from roomest.audio.decoding.rew_text import MAGIC_BYTES, is_rew_text, read_rew_text
from roomest.audio.decoding.sofa import HDF5_MAGIC, read_sofa
from roomest.audio.source import AudioSource, Block, check_track
from roomest.errors import AudioError

SYNTHESIS_TAG = "The response is synthesized"
"""The start of the comment tag of a response that was made from an estimate."""
_TAG_SEARCH_BYTES = 256
_SYNTHESIS_WARNING = (
    "This file is a response that roomest synthesized from an estimate. The values describe the "
    "file, and are no measurement of the room."
)


class AudioFile:
    """An `AudioSource` for a recording, a video's audio, a SOFA file or a REW text export.

    Args:
        source: A path, or a binary file object, which is read from its position and left open.
        track: The audio track, counted from 1. None selects the container's default track.

    Attributes:
        track: The selected track.
        track_count: The number of decodable audio tracks, or of measurements in a SOFA file.
        is_response: Whether the format declares the content to be impulse responses.
        warnings: Damage found in the blocks last read, and whether they are synthesized.

    Raises:
        AudioError: There is no such track, or no audio that can be decoded.
    """

    def __init__(self, source: FileSource, *, track: int | None = None) -> None:
        self.name = get_source_name(source)
        with ExitStack() as resources:
            self._file = resources.enter_context(open_input_file(source))
            self._decoder_resources = resources.enter_context(ExitStack())
            self.select_track(track)
            self._resources = resources.pop_all()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """Release the decoder and the file."""
        self._resources.close()

    def select_track(self, track: int | None) -> None:
        """Switch to another track, which may have another rate, channel count and duration."""
        self._decoder_resources.close()
        self.track, self.track_count, self.is_response = track or 1, 1, False
        try:
            self._decoder = self._create_decoder(track)
        except OSError as error:
            raise AudioError(f"{self.name}: it cannot be read ({error.strerror}).") from error
        check_track(self.name, self.track, self.track_count)
        self.rate_hz = self._decoder.rate_hz
        self.channels = self._decoder.channels
        self.duration_s = self._decoder.duration_s
        self.warnings: list[str] = []

    def read_blocks(
        self, start_s: float | None = None, end_s: float | None = None
    ) -> Iterator[Block]:
        """Yield the track, or a part of it, in order. A new call invalidates the last one."""
        self.warnings = []
        try:
            yield from self._decoder.read_blocks(start_s, end_s)
        except OSError as error:
            raise AudioError(f"{self.name}: it cannot be read ({error.strerror}).") from error
        self.warnings = [*self._decoder.warnings, *[_SYNTHESIS_WARNING] * self._is_synthesized]

    def _create_decoder(self, track: int | None) -> AudioSource:
        file, name = self._file, self.name
        magic = read_at(file, 0, _TAG_SEARCH_BYTES)
        self._is_synthesized = SYNTHESIS_TAG.encode() in magic
        if is_rew_text(magic[:MAGIC_BYTES]):
            self.is_response = True
            return read_rew_text(file, name)
        if magic.startswith(HDF5_MAGIC):
            self.is_response = True
            response, self.track_count = read_sofa(file, name, track=self.track)
            if self.track_count > 1 and track is None:
                response.warnings.append(
                    f"The file holds {self.track_count} measurements, and this result is for the "
                    "first. Each is a track that can be selected."
                )
            return response
        header = read_header(file)
        if header.pcm:
            return PcmDecoder(file, name, header.pcm, is_truncated=header.is_truncated)

        from roomest.audio.decoding.ffmpeg_decoder import FfmpegDecoder  # slow to import

        decoder = FfmpegDecoder(file, name, header, track=track)
        self.track, self.track_count = decoder.track, decoder.track_count
        return self._decoder_resources.enter_context(closing(decoder))
