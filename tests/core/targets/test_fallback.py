"""The warning for an unusable GPU, and the choice between GPUs, on machines of made-up devices."""

import importlib
import os
import pickle
import warnings

import pytest
from support.fakes import Listing, card

import anydev
from anydev import TargetError
from anydev.cli import main
from anydev.plugin import Format, hookimpl, unlisted_gpus
from anydev.plugin.khronos import drm
from anydev.targets.routing import _LOCAL_RANKS

pytestmark = pytest.mark.filterwarnings("error")
OLD = "the driver is too old. Run: pip install the-other-one"


class Missing(Listing):
    """A backend that knows of GPUs which it does not list."""

    def __init__(self, *infos, missing):
        super().__init__()
        self.infos, self.missing, self.asked = list(infos), missing, []

    @hookimpl
    def anydev_devices(self):
        if not self.infos:
            raise TargetError(OLD)
        return self.infos

    @hookimpl
    def anydev_missing_gpus(self, devices):
        self.asked.append(list(devices))
        return self.missing


class Broken(Listing):
    @hookimpl
    def anydev_diagnose(self, info):
        return "it builds nothing. Reinstall it." if "broken" in info.name else None


@pytest.fixture(autouse=True)
def host(no_backends, register, monkeypatch):
    for variable in (*_LOCAL_RANKS, "ANYDEV_TARGET"):
        monkeypatch.delenv(variable, raising=False)
    register(Listing(card("cpu", ["cpu", "fp64", "avx2"], rank=80)), "host")


@pytest.fixture
def cuda(register):
    backend = Missing(missing=[card("Some GPU", ["gpu", "nvidia"])])
    register(backend, "cuda")
    return backend


def warned(target):
    with pytest.warns(RuntimeWarning) as caught:
        assert "cpu" in anydev.device(target).features
    (warning,) = caught
    assert warning.filename == __file__
    return str(warning.message)


@pytest.mark.parametrize(
    "target",
    [None, "auto", "fp64", "auto:local", "cuda,host", "gpu,cpu", "cuda-sm_80:1,sycl,host:0"],
)
def test_a_fallback_warns_once_with_the_cause(cuda, target):
    assert f"cuda (Some GPU): {OLD}" in warned(target)
    assert anydev.device(target) is anydev.device() is anydev.device("cuda,host")
    assert cuda.asked == [[]]


def test_the_variable_warns_too(cuda, monkeypatch):
    monkeypatch.setenv("ANYDEV_TARGET", "cuda,host")
    assert OLD in warned(None)


@pytest.mark.parametrize(
    "target", ["host", "cpu", "avx2", "host,cuda", "auto:0", "amd,host", "wgsl,host", "sycl,host"]
)
def test_a_target_that_could_not_have_had_the_gpu_is_silent(cuda, target):
    assert anydev.device(target).name == "cpu"
    assert [dev.name for dev in anydev.devices("cuda,host")] == ["cpu"]
    assert OLD in warned("auto")


def test_a_machine_with_no_gpu_is_silent(register):
    register(Missing(missing=[]), "cuda")
    assert anydev.device() is anydev.device("cuda,host")


def test_nothing_is_asked_when_a_gpu_is_picked(cuda, register):
    register(Listing(card("cl gpu", ["gpu"])), "opencl")
    assert anydev.device().name == anydev.device("cuda,opencl").name == "cl gpu"
    assert cuda.asked == []


def test_a_cpu_of_the_same_backend_is_a_fallback(register):
    cpu = card("cl cpu", ["cpu", "pocl"])
    backend = Missing(cpu, missing=[card("Arc", ["gpu", "intel"], warning="Run: apt install it")])
    register(backend, "opencl")
    for target in ("opencl-cpu", "opencl-pocl", "opencl:0"):
        assert anydev.device(target).name == "cl cpu"
    assert "opencl (Arc): Run: apt install it" in warned("opencl")
    assert backend.asked == [[cpu]]


def test_a_broken_gpu_needs_no_new_hook(register):
    register(Broken(card("broken cpu", ["cpu"]), card("broken gpu", ["gpu"])), "opencl")
    assert anydev.device("opencl-fp64,host").name == "cpu"
    message = warned("opencl,host")
    assert "opencl:1 (broken gpu): it builds nothing. Reinstall it." in message
    assert "broken cpu" not in message


def test_a_gpu_for_another_language_is_not_missed(register):
    gpu = card("Radeon", ["gpu"], "wgsl", apis=("vulkan", "webgpu"), warning="Install Mesa.")
    backend = Missing(card("soft", ["cpu"], "wgsl", apis=("opengl", "webgpu")), missing=[gpu])
    for api in ("opengl", "vulkan", "webgpu"):
        register(backend, api)
    assert (anydev.device().name, anydev.device("opengl").name) == ("cpu", "soft")
    assert warned("wgsl").count("vulkan (Radeon): Install Mesa.") == 1


def test_a_warning_made_an_error_stays_one(cuda):
    for _ in range(2):
        with warnings.catch_warnings(action="error"), pytest.raises(RuntimeWarning, match="old"):
            anydev.device()


def test_a_fault_in_the_hook_is_logged_and_the_cpu_works(register, caplog):
    register(Missing(missing=["not a record"]), "cuda")
    assert anydev.device().name == "cpu"
    assert "failed in anydev_missing_gpus" in caplog.text


def test_the_command_line_shows_a_missing_gpu(register, capsys):
    gpu = card("Arc", ["gpu"], warning="Run: apt install it")
    register(Missing(card("cl cpu", ["cpu"]), missing=[gpu]), "opencl")
    assert main(["devices"]) == 0
    assert "opencl (Arc): Run: apt install it" in capsys.readouterr().out


# Discrete and integrated GPUs


@pytest.fixture
def laptop(register):
    gpus = [
        card("integrated", ["gpu", "intel"], rank=50),
        card("broken card", ["gpu", "discrete"], rank=50),
        card("card", ["gpu", "discrete"], rank=50),
    ]
    register(Broken(*gpus, card("cl cpu", ["cpu"], rank=50)), "opencl")


@pytest.mark.parametrize("target", [None, "opencl", "opencl-gpu", "opencl:local", "discrete"])
def test_no_index_prefers_a_discrete_gpu(laptop, target):
    dev = anydev.device(target)
    assert (dev.name, str(dev.target)) == ("card", "opencl:2")
    assert dev is anydev.devices(target)[0] is pickle.loads(pickle.dumps(dev))


def test_an_index_keeps_the_backends_order(laptop):
    names = ["integrated", "broken card", "card"]
    for prefix in ("opencl", "opencl-gpu", "gpu"):
        assert [anydev.device(f"{prefix}:{i}").name for i in range(3)] == names
    assert [dev.name for dev in anydev.devices("opencl")] == ["card", "integrated", "cl cpu"]
    assert all(anydev.device(str(dev.target)) is dev for dev in anydev.devices())


def test_a_backends_rank_comes_before_the_kind_of_gpu(laptop, register):
    register(Listing(card("cuda gpu", ["gpu"], rank=90)), "cuda")
    assert [dev.name for dev in anydev.devices("gpu")] == ["cuda gpu", "card", "integrated"]


# Linux's render nodes


@pytest.fixture
def node(tmp_path, monkeypatch):
    monkeypatch.setattr(drm, "_DESCRIPTIONS", tmp_path / "sys")
    for names in drm._MASKS.values():
        for name in names:
            monkeypatch.delenv(name, raising=False)

    def add(name, vendor):
        (tmp_path / "sys" / name / "device").mkdir(parents=True)
        (tmp_path / "sys" / name / "device/vendor").write_text(f"{vendor}\n")
        (tmp_path / "dev").mkdir(exist_ok=True)
        (tmp_path / "dev" / name).touch()
        return tmp_path / "dev" / name

    return add


def unlisted(*devices):
    advice = {"amd": "get AMD's", "intel": "get Intel's", "nvidia": "get NVIDIA's"}
    return {gpu.name: gpu.warning for gpu in unlisted_gpus(devices, advice, (Format("wgsl"),))}


def test_a_render_node_with_no_device_is_a_missing_gpu(node, monkeypatch):
    assert unlisted() == {}
    node("card0", "0x1002")  # a display alone
    node("renderD128", "0x1af4")  # a virtual machine's
    node("renderD129", "0x1002").unlink()  # the host's, seen from a container
    assert unlisted() == {}
    node("renderD130", "0x8086")
    node("renderD131", "0x10de")
    both = {"Intel GPU": "get Intel's", "NVIDIA GPU": "get NVIDIA's"}
    assert unlisted(card(features=["cpu", "intel"])) == both
    assert list(unlisted(card(features=["gpu", "intel"]))) == ["NVIDIA GPU"]
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    assert list(unlisted()) == ["Intel GPU"]
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "1")
    assert unlisted() == both


def test_a_container_with_only_nvidia_s_own_node_has_a_missing_gpu(node, monkeypatch):
    node("nvidiactl", "")
    assert unlisted() == {}
    node("nvidia0", "")
    assert unlisted() == {"NVIDIA GPU": "get NVIDIA's"}
    assert unlisted(card(features=["gpu", "nvidia"])) == {}
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    assert unlisted() == {}


def test_a_node_of_another_group_says_which_to_join(node, monkeypatch):
    path = node("renderD128", "0x1002")
    path.chmod(0o660)
    monkeypatch.setattr(os, "access", lambda *_: False)
    monkeypatch.setattr(os, "geteuid", lambda: 1000)
    assert unlisted() == {}  # in the group and yet refused, as by a scheduler
    monkeypatch.setattr(os, "getegid", lambda: -1)
    monkeypatch.setattr(os, "getgroups", list)
    assert f"sudo usermod -aG {path.group()} $USER" in unlisted()["AMD GPU"]


# A GPU whose backend is not installed


@pytest.mark.parametrize(
    ("vendor", "target", "advice"),
    [
        ("0x10de", "auto", "cuda (NVIDIA GPU)"),
        ("0x10de", "cuda-sm_80,host", "cuda (NVIDIA GPU)"),
        ("0x10de", "opencl,host", "opencl (NVIDIA GPU)"),
        ("0x1002", "gpu-fp64,cpu", "opencl (AMD GPU)"),
        ("0x1002", "wgsl,host", "vulkan (AMD GPU)"),
        ("0x8086", "sycl,host", "sycl (Intel GPU)"),
    ],
)
def test_a_gpu_with_no_backend_names_the_package(node, vendor, target, advice):
    node("renderD128", vendor)
    api = advice.split()[0]
    command = f"pip install ./plugins/{api.replace('vulkan', 'wgpu')}"
    (line,) = (line for line in warned(target).splitlines() if advice in line)
    assert f"the {api} backend is not installed" in line and command in line
    assert anydev.device(target).name == "cpu"


@pytest.mark.parametrize("target", ["host", "cpu", "avx2", "cuda,host", "intel,host", "c,host"])
def test_a_missing_backend_that_would_not_have_helped_is_silent(node, target):
    node("renderD128", "0x1002")
    assert anydev.device(target).name == "cpu"


def test_an_installed_backend_speaks_for_its_own_gpus(node, cuda):
    node("renderD128", "0x10de")
    assert "not installed" not in warned("auto")


def test_a_servers_card_needs_no_render_node(node, monkeypatch):
    node("nvidiactl", "")
    assert anydev.device().name == "cpu"
    node("nvidia3", "")
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "-1")
    assert anydev.device("fp64").name == "cpu"
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "0")
    assert "./plugins/cuda" in warned("cuda,host")


# The shipped backends' own answers


@pytest.mark.parametrize(
    ("package", "vendor", "command"),
    [
        ("anydev_opencl", "0x1002", "apt install rocm-opencl-runtime"),
        ("anydev_opencl", "0x8086", "apt install intel-opencl-icd"),
        ("anydev_sycl", "0x8086", "apt install intel-opencl-icd"),
        ("anydev_wgpu", "0x10de", "apt install nvidia-vulkan-icd"),
    ],
)
def test_a_shipped_backend_gives_the_command(node, register, monkeypatch, package, vendor, command):
    monkeypatch.delenv("ONEAPI_DEVICE_SELECTOR", raising=False)
    backend = Listing(card("soft", ["cpu"]))
    backend.anydev_missing_gpus = importlib.import_module(package).anydev_missing_gpus
    api = register(backend, package.removeprefix("anydev_").replace("wgpu", "vulkan"))
    node("renderD128", vendor)
    assert command in warned(api)
