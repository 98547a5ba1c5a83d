"""What the OpenCL and SYCL tests share."""

import os
from pathlib import Path

import numpy as np
import pytest
from support.needs import need
from support.scripts import run_script

TARGETS = ["opencl-pocl", "opencl-intel", pytest.param("opencl-nvidia", marks=pytest.mark.gpu)]
SAMPLE = Path(__file__).with_name("sample.cl")
SPIRV = SAMPLE.with_suffix(".spv").read_bytes()


def run_python(program, **settings):
    """Run a script with no OpenCL settings but those given, and return the lines it printed."""
    unset = {name: None for name in os.environ if name.startswith("OCL_ICD")}
    return run_script(program, seconds=280, **unset | settings).splitlines()


def pocl_library():
    """What the system's PoCL is registered as."""
    need("opencl-pocl")
    return next(Path("/etc/OpenCL/vendors").glob("*pocl*.icd")).read_text().strip()


def check_sample(dev, module):
    """Run each kernel of `sample.cl`, whose signatures the module must know."""
    y, x = dev.zeros(5, "float32"), dev.upload(np.arange(5, dtype="float32"))
    module["saxpy"](y, x, 2, 4, cover=5)
    assert y.numpy().tolist() == [0, 2, 4, 6, 0]

    values = dev.upload(np.arange(8, dtype="uint32"))
    module["reverse"](values, size=8)
    assert values.numpy().tolist() == [3, 2, 1, 0, 7, 6, 5, 4]
