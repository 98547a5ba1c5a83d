import ctypes
import os
import shutil
import sysconfig
import tempfile
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

pytest_plugins = ["support.needs", "support.libraries"]
# These tests need downloads, and run only when named, as `make test-outside` does.
collect_ignore = ["outside"]

# Wheels put their programs, such as ptxas, beside the interpreter.
os.environ["PATH"] = os.pathsep.join([*os.get_exec_path(), sysconfig.get_path("scripts")])
# Else JAX takes most of the GPU's memory from the other tests.
os.environ["XLA_PYTHON_CLIENT_PREALLOCATE"] = "false"
# Else NumPy's idle BLAS threads spin in each new interpreter, for a fifth of a short script's time.
os.environ["OPENBLAS_THREAD_TIMEOUT"] = "4"

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


def pytest_configure(config):
    config.addinivalue_line("markers", "usage: runs in `make test-usage`, not in `make test`")
    if hasattr(config, "workerinput"):
        return  # xdist's workers share the cache of the process that started them
    folder = tempfile.mkdtemp(prefix="anydev-tests-")
    config.add_cleanup(lambda: shutil.rmtree(folder, ignore_errors=True))
    os.environ["ANYDEV_CACHE_DIR"] = folder
    os.environ.pop("ANYDEV_TARGET", None)
    if may_have_gpu():
        # Many scripts must write nothing to stderr, and few GPUs have every backend's driver.
        filters = os.environ.get("PYTHONWARNINGS"), "ignore:falling back to the CPU:RuntimeWarning"
        os.environ["PYTHONWARNINGS"] = ",".join(filter(None, filters))


def may_have_gpu():
    kinds = map(Path.read_text, Path("/sys/bus/pci/devices").glob("*/class"))
    return any(kind.startswith("0x03") for kind in kinds) or has_nvidia_driver()


def has_nvidia_driver():
    try:
        ctypes.CDLL("libcuda.so.1")
    except OSError:
        return False
    return True


def pytest_runtest_setup(item):
    if item.get_closest_marker("gpu") and not has_nvidia_driver():
        pytest.skip("needs an NVIDIA GPU")
