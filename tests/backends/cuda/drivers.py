"""Stand-ins for NVIDIA's driver, each as the environment that makes Python load it."""

import ctypes
import os
import subprocess
from pathlib import Path

from support.needs import need


def _build(folder, source, *options):
    need("gcc")
    command = ["gcc", "-shared", "-fPIC", Path(__file__).with_name(source), *options]
    subprocess.run(
        [*command, "-Wl,-soname,libcuda.so.1", "-o", folder / "libcuda.so.1"], check=True
    )
    return {"LD_LIBRARY_PATH": f"{folder}:{os.environ.get('LD_LIBRARY_PATH', '')}".rstrip(":")}


def failing(folder, version, status):
    """A driver that has a version, answers `cuInit` with `status`, and can do nothing else."""
    return _build(folder, "failing_driver.c", f"-DVERSION={version}", f"-DSTATUS={status}")


def older(folder):
    """This machine's driver, as one for CUDA 12.0 would show itself."""
    ctypes.CDLL("libcuda.so.1")
    lines = Path("/proc/self/maps").read_text().splitlines()
    real = next(line.split(maxsplit=5)[5] for line in lines if "/libcuda.so" in line)
    # To depend on the real library by its path, link with an empty one that has that for a name.
    link = ["gcc", "-shared", "-xc", os.devnull, f"-Wl,-soname,{real}", "-o", folder / "real.so"]
    subprocess.run(link, check=True)
    options = f'-DREAL="{real}"', "-Wl,--no-as-needed,-Bsymbolic", folder / "real.so", "-ldl"
    return _build(folder, "older_driver.c", *options)
