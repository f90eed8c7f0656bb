"""The hyperparameters of a training run, and the presets."""

from dataclasses import dataclass, replace

from roomest.blind.detector import PartialDetector
from roomest.blind.detector_v1 import DecayDetector
from roomest.blind.envelope_spectrum import EnvelopeSpectrum
from roomest.blind.filterbank import STEP_S, STEP_SIZE
from roomest.blind.model import Detector
from roomest.errors import UsageError

_MAX_SEED = 4000  # each seed owns a million room seeds, which must fit 32 bits


@dataclass(frozen=True, kw_only=True)
class Recipe:
    """The settings that a model stores. Sizes are in samples at 16 kHz.

    A quarter of each batch consists of groups of `joined_clips` clips in one scene, whose features
    are also pooled together, so that the model learns the precision of long recordings. New clips
    are mixed every `remix_every` epochs, and each response, source and noise serves `reuse_count`
    of them. `patience` is that of early stopping, in epochs.
    """

    detector: Detector
    hidden: tuple[int, ...]
    head_count: int
    rooms: int
    synthetic_talkers: int
    synthetic_pieces: int
    sampled_pieces: int
    clip_size: int
    joined_clips: int
    response_size: int
    batch: int
    epoch_batches: int
    held_out_batches: int
    epochs: int
    remix_every: int
    reuse_count: int
    patience: int
    learning_rate: float
    seed: int = 0

    @property
    def longest_s(self) -> float:
        return self.joined_clips * (self.clip_size // STEP_SIZE) * STEP_S


_FULL = Recipe(
    detector=DecayDetector(8, (3,), 32, (1, 3), (1, 2, 4, 8), 64),
    hidden=(256, 256),
    head_count=1,
    rooms=3000,
    synthetic_talkers=120,
    synthetic_pieces=200,
    sampled_pieces=250,
    clip_size=3 * 2**16,
    joined_clips=4,
    response_size=3 * 2**15,
    batch=32,
    epoch_batches=380,
    held_out_batches=30,
    epochs=25,
    remix_every=1,
    reuse_count=6,
    patience=15,
    learning_rate=3.5e-3,
)
_REFINE = replace(
    _FULL,
    detector=DecayDetector(8, (3, 8), 48, (1, 3), (1, 2, 4, 8, 16), 96),
    head_count=3,
    synthetic_talkers=60,
    synthetic_pieces=100,
    epoch_batches=240,
    held_out_batches=24,
    epochs=16,
    learning_rate=1.8e-3,
    seed=1,
)

PRESETS = {
    "quick": Recipe(
        detector=PartialDetector(
            hop_size=640,
            overlap=2,
            bands_per_octave=(5, 9, 14, 14, 12, 6),
            narrow_channels=8,
            narrow_dilations=(2,),
            fast_channels=12,
            fast_dilations=(),
            channels=24,
            slow_dilations=(1, 2, 4),
            mix_channels=32,
        ),
        hidden=(128, 128),
        head_count=1,
        rooms=300,
        synthetic_talkers=80,
        synthetic_pieces=40,
        sampled_pieces=40,
        clip_size=2**17,
        joined_clips=1,
        response_size=2**16,
        batch=16,
        epoch_batches=110,
        held_out_batches=8,
        epochs=8,
        remix_every=2,
        reuse_count=4,
        patience=3,
        learning_rate=6e-3,
    ),
    "full": _FULL,
    "refine": _REFINE,
    "finish": replace(_REFINE, epochs=18, learning_rate=1.2e-3, seed=2),
    "large": Recipe(
        detector=PartialDetector(
            hop_size=640,
            overlap=2,
            bands_per_octave=(7, 13, 24, 28, 22, 10),
            narrow_channels=16,
            narrow_dilations=(2, 4, 8),
            fast_channels=24,
            fast_dilations=(1,),
            channels=56,
            slow_dilations=(1, 2, 4, 8, 16, 1),
            mix_channels=64,
        ),
        hidden=(256, 256),
        head_count=3,
        rooms=3000,
        synthetic_talkers=120,
        synthetic_pieces=300,
        sampled_pieces=700,
        clip_size=2**18,
        joined_clips=8,
        response_size=3 * 2**15,
        batch=128,
        epoch_batches=500,
        held_out_batches=30,
        epochs=40,
        remix_every=1,
        reuse_count=2,
        patience=15,
        learning_rate=3e-3,
    ),
}


def make_recipe(
    preset: str, *, features: str = "decay", epochs: int | None = None, seed: int | None = None
) -> Recipe:
    """Return a preset with overrides. `features` is "decay" or "envelope-spectrum"."""
    if seed is not None and not 0 <= seed <= _MAX_SEED:
        raise UsageError(f"`seed` ({seed}) must be from 0 to {_MAX_SEED}.")
    if epochs is not None and epochs < 1:
        raise UsageError(f"`epochs` ({epochs}) must be at least 1.")
    recipe = PRESETS[preset]
    return replace(
        recipe,
        detector=EnvelopeSpectrum() if features == EnvelopeSpectrum.kind else recipe.detector,
        epochs=epochs or recipe.epochs,
        seed=recipe.seed if seed is None else seed,
    )
