from importlib import metadata

import pytest
from backends.opencl.drivers import pocl_library, run_python

import anydev

LIST = """
    import anydev
    for dev in anydev.devices("opencl-cpu"):
        assert dev.upload([1, 2]).numpy().tolist() == [1, 2]
        print(*dev.features & {"pocl", "intel"})
"""


def installed(distribution, prefix):
    return next(f.locate() for f in metadata.files(distribution) if f.name.startswith(prefix))


@pytest.mark.parametrize(
    ("target", "platform"), [("opencl-pocl", "Portable"), ("opencl-cpu-intel", "Intel")]
)
def test_a_flag_picks_one_runtime(target, platform):
    (dev,) = anydev.devices(target)
    assert dev.native.devices[0].platform.name.startswith(platform)


@pytest.mark.needs("opencl-pocl")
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
    for name in ("pocl.icd", "pocl-again.icd"):
        (tmp_path / name).write_text(f"{pocl_library()}\n")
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
    assert "pip install intel-opencl-rt" in message


def test_importing_starts_no_driver():
    assert run_python("""
        import anydev_opencl, anydev_sycl
        maps = open("/proc/self/maps").read()
        print("libpocl" in maps, "libintelocl" in maps)
    """) == ["False False"]
