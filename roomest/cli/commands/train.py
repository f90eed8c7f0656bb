"""`roomest train`: make a model from simulated rooms."""

import argparse
import sys
from importlib.util import find_spec
from pathlib import Path

from roomest.allocator import set_allocator_thresholds
from roomest.cli.arguments import add_overwrite_option
from roomest.errors import RoomestError, UsageError

_REQUIRED_MODULES = ("keras", "jax", "pyroomacoustics")
_REVERBERATION_OPTIONS = ("music", "noise", "responses", "start_from", "epochs")
_DIRECTORY_OPTIONS = {
    "speech": "dry speech",
    "music": "dry music",
    "noise": "background noise",
    "responses": "measured impulse responses, to add to the simulated rooms",
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "-o", "--out", type=Path, required=True, metavar="M.npz", help="the new model"
    )
    parser.add_argument(
        "--task",
        choices=("reverberation", "direction"),
        default="reverberation",
        help="the blind model (the default), or the talker model of `roomest direction`",
    )
    parser.add_argument(
        "--preset",
        choices=("quick", "full", "refine", "finish", "large"),
        default="quick",
        help="quick (the default) takes minutes, large needs a GPU, and the others take hours",
    )
    for name, content in _DIRECTORY_OPTIONS.items():
        parser.add_argument(
            f"--{name}",
            type=Path,
            action="append",
            default=[],
            metavar="DIR",
            help=f"a directory of {content}; may be repeated",
        )
    parser.add_argument(
        "--features",
        choices=("decay", "envelope-spectrum"),
        default="decay",
        help="the learned decay detector (the default), or the classic method as a baseline",
    )
    parser.add_argument("--start-from", type=Path, metavar="M.npz", help="continue a model")
    parser.add_argument("--epochs", type=int, help="the maximum, in place of the preset's")
    parser.add_argument("--seed", type=int, help="the seed of every random choice")
    add_overwrite_option(parser)
    parser.add_argument("--jobs", type=int, help="processes for rooms and sources (all cores)")
    parser.add_argument("--scheduler", metavar="ADDRESS", help="make those on a Dask cluster")


def run(args: argparse.Namespace) -> int:
    if not all(map(find_spec, _REQUIRED_MODULES)):
        raise RoomestError(
            "Training needs the `train` extra, on Python 3.14. "
            'In roomest\'s source directory, run: pip install ".[train]"'
        )
    set_allocator_thresholds(2**31 - 1)
    if args.task == "direction":
        _train_direction(args)
    else:
        _train_reverberation(args)
    return 0


def _train_direction(args: argparse.Namespace) -> None:
    unused = [name for name in _REVERBERATION_OPTIONS if getattr(args, name)]
    if unused := unused + ["features"] * (args.features != "decay"):
        raise UsageError(f"`{unused[0]}` does not apply to --task direction.")
    from roomest.training.direction.pipeline import SCENE_COUNTS, train_direction_model

    if args.preset not in SCENE_COUNTS:
        raise UsageError(f"`preset={args.preset}` does not apply to --task direction.")
    summary = train_direction_model(
        args.out,
        speech_directories=args.speech,
        scene_count=SCENE_COUNTS[args.preset],
        seed=args.seed or 0,
        overwrite=args.overwrite,
        jobs=args.jobs,
        scheduler=args.scheduler,
    )
    print(f"Wrote {args.out}.", file=sys.stderr)
    print(summary.describe())


def _train_reverberation(args: argparse.Namespace) -> None:
    from roomest.blind.model import load_model
    from roomest.training.pipeline import train_model
    from roomest.training.recipe import make_recipe
    from roomest.training.sources.corpus import KINDS

    errors = train_model(
        args.out,
        make_recipe(args.preset, features=args.features, epochs=args.epochs, seed=args.seed),
        directories={kind: getattr(args, kind) for kind in KINDS},
        response_directories=args.responses,
        start_from=load_model(args.start_from) if args.start_from else None,
        overwrite=args.overwrite,
        jobs=args.jobs,
        scheduler=args.scheduler,
    )
    print(f"Wrote {args.out}, with its learning curve and test errors beside it.", file=sys.stderr)
    for name, unit in ("rt60", "%"), ("edt", "%"), ("c50", " dB"):
        if (metrics := errors[f"{name}/mid"])["count"]:
            print(
                f"Mid-band {name.upper()} on simulated test rooms: median error "
                f"{metrics['median_error']:.1f}{unit}, {metrics['coverage']:.0%} coverage"
            )
