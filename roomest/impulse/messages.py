"""What the user reads about a measured decay: why a value is missing, and what to do about it.

A `_REASON` goes into an `Estimate`, and a `_MESSAGE` into a result without values.
"""

import math
from dataclasses import dataclass

NO_IMPULSE_MESSAGE = (
    "no impulse with a decay after it. Clap once or pop a balloon, keep still until the room "
    "is quiet, and repeat."
)
NO_ROOM_MESSAGE = (
    "the sound stops at once, so no room can be heard after it. Record with noise suppression "
    "and gates turned off, a few metres from the source."
)
TOO_NOISY_MESSAGE = (
    "the sound is not far enough above the noise to follow its decay. Pop a balloon, play a "
    "sweep (roomest sweep), or make the room quieter."
)
TRUNCATED_MESSAGE = (
    "the decay is cut short, by the end of the recording or by the next sound. Keep recording, "
    "and keep still, until the room is quiet."
)

NO_SIGNAL_REASON = "too little sound in this band"
NO_DECAY_REASON = "no decay above the noise in this band"
NO_LATE_REASON = "the late sound is under the noise"
TOO_SHORT_REASON = "the decay is too short to tell from the band filter's own"
CLIPPED_REASON = "the impulse is clipped, which hides the early sound"
INTERRUPTED_NOISE_REASON = "interrupted noise gives only the reverberation time"
STI_RANGE_REASON = "it needs 25 dB of decay in every octave from 250 Hz to 4 kHz"

_TRUNCATED_PREFIX = "the decay is cut short"


@dataclass(frozen=True)
class Distortion:
    """Something that makes a recorded decay differ from the room's.

    If `alters_response`, the recording is no longer the room's response at any position, so its
    early parameters are wrong too. One that `is_correctable` follows known physics. The others
    depend on a processor's or an editor's settings, so a correction cannot be relied on. One that
    `is_level_dependent` changes loud and quiet claps differently.
    """

    reason: str
    advice: str
    alters_response: bool = True
    is_correctable: bool = False
    is_level_dependent: bool = False


DISTORTIONS = {
    "gain_control": Distortion(
        "automatic gain control or compression has changed the decay",
        "Record with automatic gain, compression and limiting turned off.",
        is_level_dependent=True,
    ),
    "noise_suppression": Distortion(
        "noise suppression or a gate has shortened the decay",
        "Record with noise suppression, voice isolation and gates turned off.",
        is_level_dependent=True,
    ),
    "fade": Distortion(
        "the decay has been faded out or cut short",
        "Use the recording as it was before editing, with all of its decay.",
    ),
    "clipping": Distortion(
        "clipping has flattened the start of the decay",
        "Turn the input level down.",
        is_correctable=True,
        is_level_dependent=True,
    ),
    "close_source": Distortion(
        "the source is so close to the microphone that its direct sound hides the room",
        "Move a few metres away from the microphone.",
        alters_response=False,
        is_correctable=True,
    ),
}
"""In the order of the decay check's classes, after class 0 for an undistorted decay."""


def format_range_reason(range_db: float, min_range_db: int, *, is_truncated: bool) -> str:
    """Return the reason for a decay of `range_db` where a parameter needs `min_range_db`."""
    whole_db = max(math.floor(range_db), 0)
    if is_truncated:
        return f"{_TRUNCATED_PREFIX} after {whole_db} dB, and {min_range_db} dB are needed"
    return f"only {whole_db} dB of decay above the noise, and {min_range_db} dB are needed"


def is_truncation_reason(reason: str | None) -> bool:
    """Return whether `reason` says that the decay ended before it reached the noise."""
    return _TRUNCATED_PREFIX in (reason or "")


def capitalize_sentence(text: str) -> str:
    """Return `text` with its first letter in upper case, and the rest unchanged."""
    return text[:1].upper() + text[1:]
