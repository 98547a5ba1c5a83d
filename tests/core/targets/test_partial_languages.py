"""A device that takes only part of a language is picked only by a target that asks for it."""

from dataclasses import replace

import pytest
from core.targets.test_fallback import Broken, Missing, node, warned  # noqa: F401
from support.fakes import Listing, card

import anydev
from anydev.plugin import Compiler, Format, hookimpl
from anydev.registry import compilers

pytestmark = pytest.mark.filterwarnings("error")
ADVICE = "vulkan (Radeon) takes only part of opencl_c, so a target picks it only by its API flag"
UNNAMED = [
    None,
    "auto",
    "fp64",
    "opencl_c",
    "cuda_cpp",
    "opencl_c-cuda_cpp",
    "auto:local",
    "gpu,cpu",
]


class Translating:
    """Turns OpenCL C and CUDA C++ into `wgsl-2`."""

    offers = (("opencl-c", "wgsl-2"), ("cuda", "wgsl-2"))

    @hookimpl
    def anydev_compilers(self):
        return [Compiler(language=each, format=to, version=str) for each, to in self.offers]

    @hookimpl
    def anydev_compile(self):
        raise AssertionError("nothing is compiled here")


class Shaders(Translating, Missing, Broken):
    pass


def radeon(name="Radeon", **fields):
    info = card(name, ["gpu", "amd", "fp64"], apis=("vulkan", "webgpu"), rank=30, **fields)
    return replace(info, formats=(Format("wgsl-2"), Format("wgsl")))


@pytest.fixture
def install(no_backends, register, monkeypatch):
    monkeypatch.delenv("ANYDEV_TARGET", raising=False)
    cpu = card("cpu", ["cpu", "fp64"], rank=80)
    register(Listing(replace(cpu, formats=(Format("opencl-c"), Format("cuda")))), "host")

    def add(*infos, missing=()):
        backend = Shaders(*infos, missing=list(missing))
        for api in ("vulkan", "webgpu"):
            register(backend, api)
        return backend

    return add


@pytest.mark.parametrize("target", UNNAMED)
def test_a_target_that_does_not_name_it_passes_over_it_in_silence(install, target):
    install(radeon(), radeon("broken"), missing=[radeon("absent", warning="Install Mesa.")])
    anydev.devices()  # which finds the broken one
    assert anydev.device(target).name == "cpu"
    assert [dev.name for dev in anydev.devices(target or "auto")] == ["cpu"]


@pytest.mark.parametrize(
    "target", ["vulkan", "webgpu-opencl_c", "vulkan-cuda_cpp", "wgsl", "wgsl-opencl_c", "gpu,wgpu"]
)
def test_its_api_or_a_shader_language_picks_it(install, target):
    install(radeon())
    dev = anydev.device(target)
    assert dev.name == "Radeon" and anydev.devices() == [dev, anydev.device("host")]
    assert {"opencl_c", "cuda_cpp", "wgsl"} <= dev.features
    assert {"opencl-c", "cuda", "wgsl"} <= dev.languages and "wgsl-2" not in dev.languages


def test_an_index_does_not_count_it(install):
    install(radeon())
    assert anydev.device("fp64:0").name == "cpu"


def test_the_error_says_how_to_pick_it(install):
    install(radeon())
    with pytest.raises(anydev.TargetError) as caught:
        anydev.device("gpu")
    assert f"{ADVICE}, 'vulkan' or 'webgpu'" in str(caught.value)
    with pytest.raises(anydev.TargetError, match=r"vulkan \(Radeon\) lacks images$|lacks images\n"):
        anydev.device("gpu-images")


def test_a_warning_of_another_gpu_says_how_to_pick_it(install, node):  # noqa: F811
    install(radeon())
    node("renderD128", "0x1002")
    message = warned("auto")
    assert "opencl (AMD GPU)" in message and message.count(ADVICE) == 1


def test_it_is_missed_only_by_a_target_that_names_it(install):
    install(missing=[radeon(warning="Install Mesa.")])
    assert anydev.device().name == "cpu"
    assert "vulkan (Radeon): Install Mesa." in warned("vulkan-opencl_c,host")


def test_its_package_is_missed_only_by_a_target_that_names_it(install, node):  # noqa: F811
    node("renderD128", "0x1002")
    assert "vulkan" not in warned("auto")
    assert "pip install ./plugins/wgpu" in warned("vulkan-opencl_c,host")


def test_a_compiler_of_the_whole_language_comes_first(install):
    install(radeon()).offers += (("opencl-c", "wgsl"),)
    adapter = anydev.device("gpu")._adapter
    for language, format in (("opencl-c", "wgsl"), ("cuda", "wgsl-2")):
        routes = compilers.routes(adapter.plugin, language, adapter.info.formats)
        assert [route.format.name for route in routes] == [format]
