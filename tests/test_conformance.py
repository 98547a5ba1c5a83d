"""The conformance suite on every backend. A device that is missing fails; nothing is skipped."""

import pytest

from anydev.testing import conformance_test

PYTHON_LAUNCHER = {"ANYDEV_LAUNCHER": "python"}
GPU_PEERS = ("--peer", "torch", "--peer", "cupy")

test_host = conformance_test("host", "--large")
test_host_python_launcher = conformance_test("host", env=PYTHON_LAUNCHER)
test_host_debug = conformance_test("host-debug", "--skip", "process")
test_pocl = conformance_test("opencl-pocl")
test_intel_opencl = conformance_test("opencl-intel")
test_sycl = conformance_test("sycl")
test_vulkan = conformance_test("vulkan")
test_opengl = conformance_test("opengl")

test_cuda = pytest.mark.gpu(conformance_test("cuda", "--large", *GPU_PEERS))
test_cuda_python_launcher = pytest.mark.gpu(
    conformance_test("cuda", *GPU_PEERS, env=PYTHON_LAUNCHER)
)
test_nvidia_opencl = pytest.mark.gpu(
    conformance_test("opencl-nvidia", "--large", "--other", "cuda")
)
