"""The ways in which OpenCV and Halide find a platform. tests/outside runs those packages."""

import pytest
from support.scripts import python, run_script

FIND = """
import ctypes, sys

loader, platform, count = ctypes.CDLL(sys.argv[1]), ctypes.c_void_p(), ctypes.c_uint()
name, every_type = ctypes.create_string_buffer(99), ctypes.c_int64(-1)
assert not loader.clGetPlatformIDs(1, ctypes.byref(platform), None)
assert not loader.clGetPlatformInfo(platform, 0x902, ctypes.c_size_t(99), name, None)
assert not loader.clGetDeviceIDs(platform, every_type, 0, None, ctypes.byref(count))
print(name.value.decode(), count.value)
"""
ENABLE = "import anydev_icd; anydev_icd.enable('host')"


@pytest.fixture(autouse=True)
def own_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "a cache"))


@pytest.mark.parametrize("loader", ["libOpenCL.so", "libOpenCL.so.1"])
def test_either_name_of_the_loader_leads_to_the_device(loader, tmp_path):
    (script := tmp_path / "find.py").write_text(FIND)
    assert python("-m", "anydev_icd", "--target", "host", script, loader).stdout == "anydev 1\n"
    assert run_script(ENABLE, FIND, arguments=[loader]) == "anydev 1\n"


def test_the_versioned_name_needs_no_wheel_with_a_loader(tmp_path):
    no_wheels = f"import anydev, sysconfig; sysconfig.get_path = lambda _: {str(tmp_path)!r}"
    assert run_script(no_wheels, ENABLE, FIND, arguments=["libOpenCL.so.1"]) == "anydev 1\n"


def test_sycl_keeps_its_devices_beside_an_alias_of_its_loader(tmp_path):
    program = "import anydev; print([dev.name for dev in anydev.devices('sycl')])"
    (script := tmp_path / "sycl.py").write_text(program)
    expected = run_script(program)
    assert run_script(ENABLE, program) == expected
    assert python("-m", "anydev_icd", "--target", "host", script).stdout == expected
