"""The conformance suite on every backend. A device of `make setup`'s that is missing fails."""

import os
import subprocess
from pathlib import Path

import pytest
from support import needs

from anydev.testing import conformance_test


@pytest.fixture(scope="module", autouse=True)
def _a_locale_with_a_decimal_comma(tmp_path_factory):
    """The `settings` checks use one if they find it, and few machines have one compiled."""
    folder = tmp_path_factory.mktemp("locales")
    with pytest.MonkeyPatch.context() as patch:
        if os.path.exists(needs.DATA["locales"]):
            command = ["localedef", "-i", "de_DE", "-f", "ISO-8859-1", folder / "de_DE"]
            subprocess.run(command, check=True)
            patch.setenv("LOCPATH", str(folder))
        yield


def require(*tests):
    """A backend that stopped claiming a feature would otherwise pass, as unsupported."""
    return tuple(word for test in tests for word in ("--require", test))


PYTHON_LAUNCHER = {"ANYDEV_LAUNCHER": "python"}
BASICS = require("process", "settings.made*", "modules.dropped_modules_unload")
OPENCL_C = require("language", "offsets", "modules", "types.fp64")
TEXTURES = require("textures", "texture_pool", "image_kernels", "images", "image_reads", "copies")
DLPACK = require("exchange.peer*", "exchange.byte_offset_and_deleter")
OPENCL = (*BASICS, *OPENCL_C, *TEXTURES)
HOST = (*OPENCL_C, *TEXTURES, *DLPACK, *require("image_formats", "types"))
CUDA = (*BASICS, *HOST, "--peer", "torch", "--peer", "cupy")
# Of the checks of OpenCL C and CUDA C++, wgpu lacks only printf and images, which WGSL has not, and
# `types.fp64` and `types.fp16` on a device without the flag. `types.[!f]*` is all but those two.
WEBGPU = (*BASICS, *require("language", "offsets", "modules", "cuda_cpp", "specializing"))
WEBGPU += require("types.[!f]*")
# Mesa's Vulkan has features that laptops lack. That run leaves out the checks of memory alone.
LAPTOP = {"ANYDEV_WGPU_WITHOUT": "int64,fp64,fp16,subgroups,immediates"}
NO_WGSL = (f"--manifest={Path(__file__).with_name('webgpu_opencl_c.toml')}",)
NO_WGSL += tuple(f"--skip={each}" for each in ("buffers", "views", "copies"))

# The rest of the suite runs on plain `host` in tests/systems.
test_host_large = conformance_test("host", "--only", "large")
test_host_python_launcher = conformance_test("host", *BASICS, *HOST, env=PYTHON_LAUNCHER)
test_host_debug = conformance_test("host-debug", "--skip", "process", "--skip", "settings", *HOST)
test_pocl = conformance_test("opencl-pocl", *OPENCL)
test_intel_opencl = conformance_test("opencl-intel", *OPENCL)
test_sycl = conformance_test("sycl", *BASICS, *OPENCL_C)
test_vulkan = conformance_test("vulkan", *WEBGPU, *require("types"))
test_vulkan_as_on_a_laptop = conformance_test("vulkan", *WEBGPU, *NO_WGSL, env=LAPTOP)
test_opengl = conformance_test("opengl", *WEBGPU)

test_cuda = pytest.mark.gpu(conformance_test("cuda", "--large", *CUDA))
test_cuda_python_launcher = pytest.mark.gpu(conformance_test("cuda", *CUDA, env=PYTHON_LAUNCHER))
test_nvidia_vulkan = pytest.mark.gpu(conformance_test("vulkan-gpu", *WEBGPU, *require("types")))
test_nvidia_opencl = pytest.mark.gpu(
    conformance_test("opencl-nvidia", "--large", "--other", "cuda", *OPENCL)
)
