"""`anydev demo`: filter a picture on each device, check the results and time them."""

from __future__ import annotations

import argparse
import sys
from pathlib import Path

import numpy as np

import anydev
from anydev.cli.demo import landscape, pictures, pipeline, reference, sheet
from anydev.messages import render_table


def configure(parser: argparse.ArgumentParser) -> None:
    """Declare the command's arguments."""
    parser.add_argument(
        "image", nargs="?", type=Path, metavar="IMAGE", help="a picture (default: a generated one)"
    )
    parser.add_argument(
        "--target", metavar="T", help="run on the devices that match (default: on every device)"
    )
    parser.add_argument(
        "-o",
        "--output",
        type=Path,
        default=Path("anydev-demo.png"),
        metavar="OUT.png",
        help="where to write the results (default: %(default)s)",
    )


def run(args: argparse.Namespace) -> int:
    """Run the demo. The status is 1 if a device failed or was wrong, or if none could run it."""
    given = landscape.paint() if args.image is None else pictures.read(args.image)
    _check_output(args.output, args.image)
    devices = _devices(args.target)
    picture = pictures.fitted(given)
    if picture is not given:
        print(f"Reduced from {given.width} x {given.height}, so that it fits every device.")
    print(f"Blur, edges and histogram of {picture.width} x {picture.height} pixels\n", flush=True)
    pixels = reference.pack(np.asarray(picture))
    expected = pipeline.in_numpy(pixels)

    rows, problems, shown = [], [], None
    for dev in devices:
        seconds: dict[str, float] = {}
        verdict = "skipped: no OpenCL C"
        if "opencl-c" in dev.languages:
            try:
                done = pipeline.on_device(dev, pixels)
            except Exception as error:  # whatever one backend raises, the others still run
                verdict = "FAILED"
                problems.append(f"{dev.target}: {type(error).__name__}: {error}")
            else:
                differences = pipeline.differences(done.results, expected.results)
                seconds, verdict = done.seconds, "WRONG" if differences else "ok"
                problems += [f"{dev.target}: {each}" for each in differences]
                if not differences and shown is None:
                    shown = sheet.compose(picture, done.results, str(dev.target))
        rows.append([str(dev.target), _short(dev.name), *_times(seconds), verdict])
    rows.append(["-", "NumPy", *_times(expected.seconds), "reference"])
    print(render_table(["target", "device", *pipeline.STAGES, "result"], rows))
    print("\nTimes are in milliseconds.", flush=True)

    if shown is None:
        problems.append(f"no device gave the right result, so {args.output} was not written")
    for problem in problems:
        print(f"anydev: {problem}", file=sys.stderr)
    if shown is not None:
        shown.save(args.output, "PNG", compress_level=3)
        print(f"Wrote {args.output}")
    return 1 if problems else 0


def _devices(target: str | None) -> list[anydev.Device]:
    if target is not None:
        anydev.device(target)  # where nothing matches, this raises the error that says why
    return anydev.devices(target) or [anydev.device("auto")]


def _check_output(output: Path, image: Path | None) -> None:
    if image is not None and output.exists() and output.samefile(image):
        reason = "it is the input picture"
    elif output.is_dir():
        reason = "it is a folder"
    elif not output.parent.is_dir():
        reason = f"there is no folder {output.parent}"
    elif output.suffix.lower() not in ("", ".png"):
        reason = "the demo writes PNG, so the name must end in .png"
    else:
        return
    raise anydev.ArgumentError(f"cannot write {output}: {reason}. Name another file with -o.")


def _short(name: str, most: int = 32) -> str:
    return name if len(name) <= most else name[: most - 3] + "..."


def _times(seconds: dict[str, float]) -> list[str]:
    return [f"{seconds[s] * 1e3:.2f}" if s in seconds else "-" for s in pipeline.STAGES]
