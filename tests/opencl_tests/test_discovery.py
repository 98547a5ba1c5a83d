from importlib import metadata

import pytest
from opencl_tests.drivers import run_python

import anydev

LIST = """
    import anydev
    for dev in anydev.devices("opencl-cpu"):
        assert dev.upload([1, 2]).numpy().tolist() == [1, 2]
        print(*dev.features & {"pocl", "intel"})
"""


def installed(distribution, prefix):
    return next(f.locate() for f in metadata.files(distribution) if f.name.startswith(prefix))


@pytest.mark.parametrize(("flag", "platform"), [("pocl", "Portable"), ("intel", "Intel")])
def test_a_flag_picks_one_runtime(flag, platform):
    (dev,) = anydev.devices(f"opencl-cpu-{flag}")
    assert dev.native.devices[0].platform.name.startswith(platform)


@pytest.mark.parametrize(
    "first",
    ["pass", "import pyopencl; pyopencl.get_platforms()", "import anydev; anydev.device('sycl')"],
)
def test_intels_runtime_comes_last_whatever_started_first(first):
    assert run_python(f"\n    {first}{LIST}") == ["pocl", "intel"]


def test_the_environment_is_left_as_it_was():
    assert run_python("""
        import anydev, os
        anydev.device("opencl-intel")
        print(os.environ.get("OCL_ICD_FILENAMES"))
    """) == ["None"]


def test_a_driver_registered_twice_is_listed_once(tmp_path):
    (tmp_path / "pocl.icd").write_text(f"{installed('pocl-binary-distribution', 'libpocl')}\n")
    (tmp_path / "intel.icd").write_text(f"{installed('intel-opencl-rt', 'libintelocl.so')}\n")
    assert run_python(LIST, OCL_ICD_VENDORS=str(tmp_path)) == ["pocl", "intel"]


def test_no_driver_says_how_to_get_one():
    (message,) = run_python("""
        import anydev, anydev_opencl.devices
        anydev_opencl.devices.find_devices = list
        try:
            anydev.device("opencl")
        except anydev.TargetError as error:
            print(repr(str(error)))
    """)
    assert "pyopencl[pocl]" in message


def test_importing_starts_no_driver():
    assert run_python("""
        import anydev_opencl, anydev_sycl
        maps = open("/proc/self/maps").read()
        print("libpocl" in maps, "libintelocl" in maps)
    """) == ["False False"]
