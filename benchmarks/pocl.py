"""Which PoCL the benchmarks measure: the one that `make bench` fetches, or else the system's."""

from __future__ import annotations

import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from unittest import mock

from harness import find

PINNED = Path(__file__).parents[1] / ".pocl/etc/OpenCL/vendors/pocl.icd"


@contextmanager
def pinned() -> Iterator[None]:
    """Show the OpenCL loaders the pinned PoCL in place of any other, and every other driver."""
    with tempfile.TemporaryDirectory() as folder, mock.patch.dict(os.environ):
        if PINNED.is_file():
            registered = Path(os.environ.get("OCL_ICD_VENDORS") or "/etc/OpenCL/vendors")
            others = [icd for icd in registered.glob("*.icd") if "pocl" not in icd.name]
            for icd in (*others, PINNED):
                shutil.copy(icd, folder)
            os.environ["OCL_ICD_VENDORS"] = folder
            find("sycl")  # SYCL makes no kernels if it starts after this PoCL.
        yield


def measured() -> str:
    """Name the PoCL that the benchmarks get."""
    if (dev := find("opencl-cpu-pocl")) is None:
        return "none, so its rows are left out"
    version = dev.native.devices[0].driver_version
    origin = "from conda-forge" if PINNED.is_file() else "not the pinned one that goals refer to"
    return f"{version}, {origin}"
